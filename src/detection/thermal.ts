import { NO_DATA_GRAY, type Pixels } from '../core/raster.ts';
import { applyToneCurve, computeToneCurve } from './contrast.ts';
import { computeLuma, fitPalette, type PaletteFit, type PaletteInverse } from './false-color.ts';

const SAMPLE_COUNTS = { classification: 2000, fitting: 40_000 };
/** An image is gray if this fraction of its pixels is. The rest may be overlay text or an isotherm. */
const MIN_GRAY_FRACTION = 0.9;
const MAX_GRAY_CHROMA = 4;
/** A false-color image has this fraction of saturated pixels, which natural ground rarely has. */
const MIN_SATURATED_FRACTION = 0.5;
const MIN_SATURATION = 0.6;
/**
 * In a tinted palette, such as sepia, this fraction of the pixels is within `maxError` of one color times its luma. The
 * luma must span `minRange`, and `minBulkRange` without its outer tenths, since flat ground also has one color.
 */
const TINT = { minFraction: 0.9, maxError: 3, minRange: 60, minBulkRange: 12 };
/** Intensities that span such a range are stretched. A narrower one is noise, and a wider one has enough contrast. */
const STRETCHED_RANGE = { min: 12, max: 100 };

const ALL_LEVELS = Uint8Array.from({ length: 256 }, (_, value) => value);

/** Returns the byte offsets of up to `count` evenly spread pixels that have data. */
function sampleOffsets({ data }: Pixels, count: number): number[] {
  const pixelCount = data.length / 4;
  const offsets: number[] = [];
  for (let index = 0; index < Math.min(count, pixelCount); index++) {
    // Steps of the golden ratio do not align with rows.
    const offset = 4 * Math.floor((((index * (Math.sqrt(5) - 1)) / 2) % 1) * pixelCount);
    if (data[offset] !== NO_DATA_GRAY || data[offset + 1] !== NO_DATA_GRAY || data[offset + 2] !== NO_DATA_GRAY)
      offsets.push(offset);
  }
  return offsets;
}

function classifyColors(pixels: Pixels): 'gray' | 'saturated' | 'natural' {
  const { data } = pixels;
  const offsets = sampleOffsets(pixels, SAMPLE_COUNTS.classification);
  let [grayCount, saturatedCount, blackCount] = [0, 0, 0];
  for (const offset of offsets) {
    const max = Math.max(data[offset]!, data[offset + 1]!, data[offset + 2]!);
    const chroma = max - Math.min(data[offset]!, data[offset + 1]!, data[offset + 2]!);
    // Black bars around a video, or a mosaic's margin, say nothing about the palette.
    if (max <= MAX_GRAY_CHROMA) blackCount++;
    else if (chroma <= MAX_GRAY_CHROMA) grayCount++;
    else if (chroma >= MIN_SATURATION * max) saturatedCount++;
  }
  const count = offsets.length - blackCount;
  if (grayCount + blackCount > 0 && grayCount >= MIN_GRAY_FRACTION * count) return 'gray';
  return saturatedCount > MIN_SATURATED_FRACTION * count ? 'saturated' : 'natural';
}

function isTinted(pixels: Pixels): boolean {
  const { data } = pixels;
  const samples = sampleOffsets(pixels, SAMPLE_COUNTS.classification).map((offset) => {
    const [red, blue] = [data[offset]!, data[offset + 2]!];
    return { red, blue, luma: computeLuma(red, data[offset + 1]!, blue) };
  });
  const lumas = Uint8Array.from(samples, ({ luma }) => luma).sort();
  const getRange = (tail: number): number =>
    lumas[Math.floor((1 - tail) * lumas.length)]! - lumas[Math.floor(tail * lumas.length)]!;
  if (!(getRange(0.01) >= TINT.minRange && getRange(0.1) >= TINT.minBulkRange)) return false;
  const sumChannel = (key: 'red' | 'blue' | 'luma'): number => samples.reduce((sum, sample) => sum + sample[key], 0);
  const [redGain, blueGain] = [sumChannel('red') / sumChannel('luma'), sumChannel('blue') / sumChannel('luma')];
  const inliers = samples.filter(
    ({ red, blue, luma }) =>
      Math.max(Math.abs(red - redGain * luma), Math.abs(blue - blueGain * luma)) <= TINT.maxError,
  );
  return inliers.length >= TINT.minFraction * samples.length;
}

function renderGray({ data, width, height }: Pixels, getIntensity: PaletteInverse, levels: Uint8Array): Pixels {
  const words = new Uint32Array(width * height);
  for (let index = 0, offset = 0; index < words.length; index++, offset += 4)
    words[index] = 0xff000000 | (levels[getIntensity(data[offset]!, data[offset + 1]!, data[offset + 2]!)]! * 0x010101);
  return { width, height, data: new Uint8ClampedArray(words.buffer) };
}

/** Returns a linear map that puts the median of `values` at mid-gray, since a fitted palette has no absolute level. */
function centerLevels(values: readonly number[]): Uint8Array {
  const median = Uint8Array.from(values).sort()[values.length >> 1]!;
  return ALL_LEVELS.map((value) => 128 + (127 * (value - median)) / Math.max(median, 255 - median));
}

/** Returns the map from a color to its intensity, or undefined if `pixels` is neither gray nor in a palette. */
export function fitIntensity(pixels: Pixels): (PaletteFit & { isGray: boolean }) | undefined {
  const kind = classifyColors(pixels);
  if (kind === 'natural')
    return isTinted(pixels) ? { getIntensity: computeLuma, isCertain: false, isGray: false } : undefined;
  if (kind === 'gray') return { getIntensity: computeLuma, isCertain: false, isGray: true };
  const { data } = pixels;
  const offsets = sampleOffsets(pixels, SAMPLE_COUNTS.fitting);
  const fit = fitPalette(offsets.map((offset) => [data[offset]!, data[offset + 1]!, data[offset + 2]!]));
  return fit && { ...fit, isGray: false };
}

/**
 * Returns the renderings of `pixels` to search: `pixels` itself and, if it may be thermal, its intensity as gray in both
 * polarities. One of them is white-hot, whatever the palette. All are searched, since a wrong guess would hide a person.
 */
export function createThermalRenderings(pixels: Pixels): Pixels[] {
  const fit = fitIntensity(pixels);
  if (!fit) return [pixels];
  const { data } = pixels;
  const offsets = sampleOffsets(pixels, SAMPLE_COUNTS.fitting);
  const getColor = (offset: number): [number, number, number] => [data[offset]!, data[offset + 1]!, data[offset + 2]!];
  const { getIntensity, isCertain, isGray } = fit;

  const values = offsets.map((offset) => getIntensity(...getColor(offset)));
  const curve = computeToneCurve({
    values,
    differences: offsets.map((offset, index) =>
      Math.abs(values[index]! - getIntensity(...getColor(Math.max(0, offset - 4)))),
    ),
  });
  const range = curve.reduce(
    (sum, [value, level], index) => sum + (level > (curve[index - 1]?.[1] ?? 255) ? value - curve[index - 1]![0] : 0),
    0,
  );
  const isStretched = range >= STRETCHED_RANGE.min && range <= STRETCHED_RANGE.max;
  const levels = isStretched
    ? ALL_LEVELS.map((value) => applyToneCurve(curve, value))
    : getIntensity === computeLuma
      ? ALL_LEVELS
      : centerLevels(values);
  const invertedLevels = levels.map((level) => 255 - level);
  const tables = isGray && !isStretched ? [invertedLevels] : [levels, invertedLevels];
  const grayRenderings = tables.map((table) => renderGray(pixels, getIntensity, table));
  // A rainbow's contour lines give many false positives, so its own colors are not searched.
  return isCertain ? grayRenderings : [pixels, ...grayRenderings];
}
