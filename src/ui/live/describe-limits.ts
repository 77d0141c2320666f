import type { LiveResult } from '../../app/live-session.ts';
import { getLongSide } from '../../core/geometry.ts';
import { DEFAULT_TRACKER_PARAMETERS } from '../../tracking/parameters.ts';

/** A longer time to confirm a track is reported. */
const MAX_CONFIRMATION_SECONDS = 1;

/** Describes what the current input size and result rate can miss. */
export function describeLimits({ frame, inputLongSide, model }: LiveResult, resultsPerSecond: number): string {
  const scale = inputLongSide / getLongSide(frame.image);
  const confirmationSeconds = DEFAULT_TRACKER_PARAMETERS.minHitCount / resultsPerSecond;
  const messages = [
    scale < 1 &&
      `To keep up, the picture is searched at ${Math.round(100 * scale)}% of its size. A person under ` +
        `${Math.ceil(model.objectSizeRangePixels[0] / scale)} px in it cannot be seen, and small ones are missed more ` +
        'often. Fly lower or zoom in.',
    confirmationSeconds > MAX_CONFIRMATION_SECONDS &&
      `At this rate, anything in view for less than ${Math.ceil(confirmationSeconds)} seconds can be missed. Fly slowly.`,
  ];
  return messages.filter(Boolean).join('\n');
}
