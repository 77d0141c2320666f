import type { LiveResult } from '../../app/live-session.ts';
import { passesFilter } from '../../counting/counts.ts';
import type { BoxAnnotation } from '../../media/image/annotations.ts';
import type { DetectionFilter } from '../../survey/survey.ts';
import { extrapolateBox } from '../../tracking/live-tracker.ts';
import { getLabelColor } from '../common/colors.ts';

const OVERLAY_COLOR = '#b0b0b0';

/** Returns a result's boxes, extrapolated to the frame captured at `presentedAt`. */
export function getLiveAnnotations(
  { tracks, overlays, model, frame }: LiveResult,
  filter: DetectionFilter,
  presentedAt: number,
): BoxAnnotation[] {
  const elapsedSeconds = Math.max(0, presentedAt - frame.capturedAt) / 1000;
  const overlayAnnotations = overlays
    .filter(({ classIndex, score }) => passesFilter(filter, model, classIndex, score))
    .map((box, index) => ({ id: `overlay-${index}`, box, color: OVERLAY_COLOR, text: 'Fixed on screen' }));
  const trackAnnotations = tracks
    .filter(({ classIndex, confidence }) => passesFilter(filter, model, classIndex, confidence))
    .map((track) => {
      const { label } = model.classes[track.classIndex]!;
      return {
        id: String(track.id),
        box: extrapolateBox(track, elapsedSeconds),
        color: getLabelColor(label),
        text: `${label} ${track.id}`,
      };
    });
  return [...overlayAnnotations, ...trackAnnotations];
}
