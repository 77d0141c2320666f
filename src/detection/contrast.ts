import { lerp } from '../core/geometry.ts';

/** Values sampled across an image. */
export interface IntensitySamples {
  values: number[];
  /** Absolute differences between adjacent pixels. Their median estimates the noise. */
  differences: number[];
}

/** A piecewise linear map from sample values to levels from 0 to 255, as knots in ascending order. */
export type ToneCurve = [value: number, level: number][];

/** The fraction of inliers clipped at each end. Small, since people are the warmest pixels of a thermal image. */
const CLIPPED_FRACTION = 0.0001;
/** A value beyond the fence is an outlier, such as a fire. In interquartile ranges from the nearer quartile. */
const OUTLIER_FENCE = { min: 4, max: 16 };
/** A tail ends if a doubling of the fence adds this many times as many samples as the next doubling. */
const MIN_TAIL_DECAY = 4;
/** The range spans this many times the noise, so that uniform ground is not stretched to noise. */
const MIN_NOISE_MULTIPLE = 30;
/** A minimum or maximum with this fraction of the samples is a fill value or saturation. */
const MIN_SPIKE_FRACTION = 0.01;
/** The outliers at one end get this many times their fraction of the samples, as a fraction of the levels. */
const OUTLIER_LEVEL_WEIGHT = 1.5;

function getQuantile(sorted: Float64Array, fraction: number): number {
  return sorted[Math.round(fraction * (sorted.length - 1))] ?? 0;
}

function removeExtremeSpikes(sorted: Float64Array): Float64Array {
  const [lowCount, highCount] = [sorted.lastIndexOf(sorted[0]!) + 1, sorted.length - sorted.indexOf(sorted.at(-1)!)];
  const getSpikeLength = (count: number): number => (count > MIN_SPIKE_FRACTION * sorted.length ? count : 0);
  const rest = sorted.subarray(getSpikeLength(lowCount), sorted.length - getSpikeLength(highCount));
  return rest[0] === rest.at(-1) ? sorted : rest;
}

/**
 * Returns the fence for samples at `distances` beyond a quartile. It takes in a tail that ends, as that of people on
 * cold ground does. The glow around a fire has as many samples in each doubling, and stays outside.
 */
function computeFence(distances: Float64Array): number {
  const countBetween = (start: number, end: number): number =>
    distances.filter((distance) => distance > start && distance <= end).length;
  let fence = OUTLIER_FENCE.min;
  while (
    fence < OUTLIER_FENCE.max &&
    countBetween(fence, 2 * fence) > MIN_TAIL_DECAY * countBetween(2 * fence, 4 * fence)
  )
    fence *= 2;
  return fence;
}

/** Returns the bounds of the values, without outliers and clipped tails. */
function computeInlierRange(sorted: Float64Array): [min: number, max: number] {
  const [lower, upper] = [getQuantile(sorted, 0.25), getQuantile(sorted, 0.75)];
  const range = upper - lower;
  const getDistances = (quartile: number, sign: number): Float64Array =>
    sorted
      .filter((value) => sign * (value - quartile) > OUTLIER_FENCE.min * range)
      .map((value) => Math.abs(value - quartile) / range);
  const min = lower - (computeFence(getDistances(lower, -1)) * range || Infinity);
  const max = upper + (computeFence(getDistances(upper, 1)) * range || Infinity);
  const inliers = sorted.filter((value) => value >= min && value <= max);
  return [getQuantile(inliers, CLIPPED_FRACTION), getQuantile(inliers, 1 - CLIPPED_FRACTION)];
}

/**
 * Returns a contrast stretch that is linear over the bulk of the samples. Outliers get levels in proportion to their
 * area, so a campfire takes no contrast from the ground, and a warm shore beside a lake is not saturated.
 * `centersMedian` makes the ground mid-gray in either polarity, as a thermal camera's own 8-bit output has it.
 */
export function computeToneCurve({ values, differences }: IntensitySamples, centersMedian = false): ToneCurve {
  const sorted = removeExtremeSpikes(Float64Array.from(values).filter(Number.isFinite).sort());
  const noise = getQuantile(Float64Array.from(differences).filter(Number.isFinite).sort(), 0.5);
  const [min, max] = computeInlierRange(sorted);
  const deficit = Math.max(0, MIN_NOISE_MULTIPLE * noise - (max - min));
  const black = Math.max(min - deficit, getQuantile(sorted, 0));
  const white = Math.min(max + deficit, getQuantile(sorted, 1));
  if (white <= black) return [[black, 0]];

  const [low, high] = [sorted.filter((value) => value < black), sorted.filter((value) => value > white)].map(
    (outliers) => {
      const [start, end] = computeInlierRange(outliers);
      const levelCount = end > start ? Math.floor((255 * OUTLIER_LEVEL_WEIGHT * outliers.length) / sorted.length) : 0;
      return { start, end, levelCount };
    },
  );
  const [minLevel, maxLevel] = [low!.levelCount, 255 - high!.levelCount];
  const median = getQuantile(sorted, 0.5);
  const slope = (maxLevel - minLevel) / 2 / Math.max(median - black, white - median);
  const getCenteredLevel = (value: number): number => Math.round((minLevel + maxLevel) / 2 + slope * (value - median));
  const curve: ToneCurve = [
    [black, centersMedian ? getCenteredLevel(black) : minLevel],
    [white, centersMedian ? getCenteredLevel(white) : maxLevel],
  ];
  if (low!.levelCount > 0) curve.unshift([low!.start, 0], [low!.end, minLevel]);
  if (high!.levelCount > 0) curve.push([high!.start, maxLevel], [high!.end, 255]);
  return curve;
}

/** Returns the integer level of `value`. Values beyond the first and last knots are clipped. */
export function applyToneCurve(curve: ToneCurve, value: number): number {
  let start = curve[0]!;
  if (value <= start[0]) return start[1];
  for (let index = 1; index < curve.length; index++) {
    const end = curve[index]!;
    if (value < end[0]) return (lerp(start[1], end[1], (value - start[0]) / (end[0] - start[0])) + 0.5) | 0;
    start = end;
  }
  return start[1];
}
