import { NO_DATA_GRAY, type Pixels } from '../core/raster.ts';

export const IMAGE_DEFECTS = ['dark', 'overexposed', 'blank'] as const;
/** Why an image cannot show whether anything is there. */
export type ImageDefect = (typeof IMAGE_DEFECTS)[number];

/** For the user. */
export const IMAGE_DEFECT_DESCRIPTIONS: Record<ImageDefect, string> = {
  dark: 'too dark to search',
  overexposed: 'too bright to search',
  blank: 'too blank to search',
};

export const DARK = { maxLevel: 20, minFraction: 0.9 };
export const OVEREXPOSED = { minLevel: 246, minFraction: 2 / 3 };
/** In a blank image, no channel spans more levels than this. */
const MAX_BLANK_RANGE = 12;

/**
 * `overview` is a downscaled copy of the whole image, or undefined if it has no data. `fillLevels` are the grays that are
 * ignored, as a margin.
 */
export function findImageDefect(
  overview: Pixels | undefined,
  fillLevels: readonly number[] = [NO_DATA_GRAY],
): ImageDefect | undefined {
  const data = overview?.data ?? [];
  const [minLevels, maxLevels] = [Array<number>(3).fill(255), Array<number>(3).fill(0)];
  let [pixelCount, darkCount, clippedCount] = [0, 0, 0];
  for (let offset = 0; offset < data.length; offset += 4) {
    const max = Math.max(data[offset]!, data[offset + 1]!, data[offset + 2]!);
    const min = Math.min(data[offset]!, data[offset + 1]!, data[offset + 2]!);
    if (min === max && fillLevels.includes(min)) continue;
    pixelCount++;
    if (max <= DARK.maxLevel) darkCount++;
    if (min >= OVEREXPOSED.minLevel) clippedCount++;
    for (let channel = 0; channel < 3; channel++) {
      minLevels[channel] = Math.min(minLevels[channel]!, data[offset + channel]!);
      maxLevels[channel] = Math.max(maxLevels[channel]!, data[offset + channel]!);
    }
  }
  if (darkCount > DARK.minFraction * pixelCount) return 'dark';
  if (clippedCount > OVEREXPOSED.minFraction * pixelCount) return 'overexposed';
  return maxLevels.every((max, channel) => max - minLevels[channel]! <= MAX_BLANK_RANGE) ? 'blank' : undefined;
}
