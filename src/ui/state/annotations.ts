import type { BoxAnnotation } from '../../media/image/annotations.ts';
import type { Observation } from '../../survey/observations.ts';
import { getLabelColor } from '../common/colors.ts';
import { formatObservation } from '../common/format.ts';

const EMPHASIS = { unreviewed: undefined, confirmed: 'strong', maybe: 'strong', rejected: 'faint' } as const;

const annotations = new WeakMap<Observation, BoxAnnotation>();

export function getObservationAnnotation(observation: Observation): BoxAnnotation {
  if (!annotations.has(observation)) {
    const { id, cx, cy, w, h, corners, label, reviewStatus } = observation;
    const text = formatObservation(observation) + (reviewStatus === 'unreviewed' ? '' : `, ${reviewStatus}`);
    annotations.set(observation, {
      id,
      box: { cx, cy, w, h },
      corners,
      color: getLabelColor(label),
      text,
      emphasis: EMPHASIS[reviewStatus],
    });
  }
  return annotations.get(observation)!;
}
