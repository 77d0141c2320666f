import { splitIntoBatches } from '../core/collections.ts';
import { boxToRect, intersectRects, sizeToRect, type Rect, type Size } from '../core/geometry.ts';
import type { Observation } from '../survey/observations.ts';

/** Yields a line for each observation. `formatLine` receives its box clipped to the image. */
export function* generateLabelLines(
  observations: readonly Observation[],
  size: Size,
  formatLine: (observation: Observation, rect: Rect) => string,
): Generator<string> {
  for (const batch of splitIntoBatches(observations)) {
    yield batch
      .map((observation) => `${formatLine(observation, intersectRects(boxToRect(observation), sizeToRect(size)))}\n`)
      .join('');
  }
}
