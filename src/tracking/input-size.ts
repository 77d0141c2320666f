import { clamp, getLongSide, scaleSize, type Box, type Size } from '../core/geometry.ts';
import type { DetailLevel } from '../detection/settings.ts';

/** The long side of the frames in which a video's object sizes are measured. */
export const PROBE_LONG_SIDE = 1920;
/** Close to the canvas size limit. */
const MAX_LONG_SIDE = 3840;
/** `targetLength` is the length that the small objects should have in the model input, in pixels. */
const DETAIL_PARAMETERS: Record<DetailLevel, { targetLength: number; minLongSide: number; maxUpscale: number }> = {
  quick: { targetLength: 12, minLongSide: 640, maxUpscale: 1 },
  standard: { targetLength: 20, minLongSide: 1280, maxUpscale: 1 },
  thorough: { targetLength: 32, minLongSide: 1920, maxUpscale: 2 },
};
const OBJECT_LENGTH_QUANTILE = 0.15;

export function limitLongSide(size: Size, maxLongSide: number): Size {
  return scaleSize(size, Math.min(1, maxLongSide / getLongSide(size)));
}

/** Returns the model input's long side, from the `objects` in sample frames. Without objects, returns the maximum. */
export function chooseInputLongSide(size: Size, objects: readonly Box[], detail: DetailLevel): number {
  const { targetLength, minLongSide, maxUpscale } = DETAIL_PARAMETERS[detail];
  const lengths = objects.map(({ w, h }) => Math.max(w, h)).sort((a, b) => a - b);
  const objectLength = lengths[Math.floor(lengths.length * OBJECT_LENGTH_QUANTILE)] ?? 0;
  return Math.round(
    clamp(
      (getLongSide(size) * targetLength) / objectLength,
      minLongSide,
      Math.min(getLongSide(size) * maxUpscale, MAX_LONG_SIDE),
    ),
  );
}
