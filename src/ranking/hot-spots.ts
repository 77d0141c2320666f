import { boxToRect, intersectRects, rectToBox, sizeToRect, type Box, type Size } from '../core/geometry.ts';
import { computeIntersectionArea } from '../detection/gcd.ts';
import type { HotSpotSearch } from '../detection/settings.ts';
import { logitToScore } from './combined-score.ts';
import type { SearchRegion, SearchResult } from './extra-searches.ts';
import type { ThermalImage } from './thermal-image.ts';

// A hot spot is a square that is warmer than each of the eight squares around it, which no edge, road or roof is.

/** The sides of the squares, in pixels. */
const CELL_SIDES = [3, 5, 8, 12, 18, 28];
/** The distance to the surrounding squares, in sides. The gap lets an elongated body through. */
const SURROUND_DISTANCE = 1.5;
const TILE = { side: 1280, margin: 64 };
/** A tile's clutter is this quantile of the difference between a square and the mean of those around it. */
const CLUTTER_QUANTILE = 0.75;
const CLUTTER_SAMPLE_STEP = 7;
/** The least clutter, by unit, so that the quantization steps of uniform ground are no hot spots. */
const MIN_CLUTTER = { celsius: 0.05, raw: 1, level: 1 };
/** In multiples of the clutter. */
const MIN_CONTRAST = 3;
const LOGIT = { atMinContrast: -3, perDoubling: 1.5 };
const MAX_REGIONS = { min: 8, perMegapixel: 8 };

interface Spot extends Box {
  contrast: number;
}

/** Returns the mean of the square of `side` at each top left corner, or NaN where it is incomplete. */
function createMeanFilter(values: Float32Array, { width, height }: Size): (side: number) => Float32Array {
  const stride = width + 1;
  const [sums, counts] = [new Float64Array(stride * (height + 1)), new Uint32Array(stride * (height + 1))];
  for (let y = 0; y < height; y++) {
    for (let x = 0, rowSum = 0, rowCount = 0; x < width; x++) {
      const value = values[y * width + x]!;
      if (!Number.isNaN(value)) [rowSum, rowCount] = [rowSum + value, rowCount + 1];
      const index = (y + 1) * stride + x + 1;
      sums[index] = sums[index - stride]! + rowSum;
      counts[index] = counts[index - stride]! + rowCount;
    }
  }
  return (side) => {
    const means = new Float32Array(width * height).fill(NaN);
    const [right, below] = [side, side * stride];
    for (let y = 0; y + side <= height; y++) {
      for (let x = 0, index = y * stride; x + side <= width; x++, index++) {
        const count = counts[index + below + right]! - counts[index + below]! - counts[index + right]! + counts[index]!;
        const sum = sums[index + below + right]! - sums[index + below]! - sums[index + right]! + sums[index]!;
        if (count === side * side) means[y * width + x] = sum / count;
      }
    }
    return means;
  };
}

/** `signs` has 1 to find high values, and -1 to find low ones. */
function findSpots(
  means: Float32Array,
  { width, height }: Size,
  side: number,
  signs: number[],
  minClutter: number,
): Spot[] {
  const distance = Math.round(SURROUND_DISTANCE * side);
  const step = Math.ceil(side / 4);
  const candidates: Spot[] = [];
  const differences: number[] = [];
  let cellCount = 0;
  for (let y = 0; y + side <= height; y += step) {
    for (let x = 0; x + side <= width; x += step) {
      const center = means[y * width + x]!;
      let [min, max, sum, count] = [Infinity, -Infinity, 0, 0];
      for (let row = y - distance; row <= y + distance; row += distance) {
        for (let column = x - distance; column <= x + distance; column += distance) {
          const isOutside = row < 0 || row >= height || column < 0 || column >= width || (row === y && column === x);
          const value = isOutside ? NaN : means[row * width + column]!;
          if (Number.isNaN(value)) continue;
          min = Math.min(min, value);
          max = Math.max(max, value);
          sum += value;
          count++;
        }
      }
      // A corner has three neighbors, too few to tell a spot from the end of a larger shape.
      if (count < 5 || Number.isNaN(center)) continue;
      if (cellCount++ % CLUTTER_SAMPLE_STEP === 0) differences.push(Math.abs(center - sum / count));
      const contrast = Math.max(signs.includes(1) ? center - max : 0, signs.includes(-1) ? min - center : 0);
      if (contrast >= MIN_CONTRAST * minClutter)
        candidates.push({ cx: x + side / 2, cy: y + side / 2, w: side, h: side, contrast });
    }
  }
  const sorted = Float32Array.from(differences).sort();
  const clutter = Math.max(minClutter, sorted[Math.floor(CLUTTER_QUANTILE * sorted.length)] ?? 0);
  return candidates
    .filter(({ contrast }) => contrast >= MIN_CONTRAST * clutter)
    .map((spot) => ({ ...spot, w: 2 * side, h: 2 * side, contrast: spot.contrast / clutter }));
}

/** Greedy non-maximum suppression. */
function selectStrongestSpots(spots: Spot[], maxCount: number): Spot[] {
  const selected: Spot[] = [];
  for (const spot of spots.sort((a, b) => b.contrast - a.contrast)) {
    if (selected.length >= maxCount) break;
    if (selected.every((other) => computeIntersectionArea(spot, other) === 0)) selected.push(spot);
  }
  return selected;
}

/** Resolves to the small patches that are warmer than their surroundings. */
export async function findHotSpots(
  image: ThermalImage,
  { polarity }: HotSpotSearch,
  yieldPoint: () => Promise<void> | void,
): Promise<SearchResult> {
  const signs = image.unit === 'level' ? { light: [1], dark: [-1], either: [1, -1] }[polarity] : [1];
  const regions: SearchRegion[] = [];
  const { side, margin } = TILE;
  for (let top = 0; top < image.height; top += side) {
    for (let left = 0; left < image.width; left += side) {
      await yieldPoint();
      const padded = { x: left - margin, y: top - margin, width: side + 2 * margin, height: side + 2 * margin };
      const window = intersectRects(padded, sizeToRect(image));
      const computeMeans = createMeanFilter(await image.readValues(window, window), window);
      const spots = CELL_SIDES.flatMap((cellSide) =>
        findSpots(computeMeans(cellSide), window, cellSide, signs, MIN_CLUTTER[image.unit]),
      );
      // The limit only bounds the time. The caller keeps fewer.
      for (const { contrast, cx, cy, w, h } of selectStrongestSpots(spots, 500)) {
        const box = { cx: cx + window.x, cy: cy + window.y, w, h };
        if (box.cx < left || box.cx >= left + side || box.cy < top || box.cy >= top + side) continue;
        const logit = LOGIT.atMinContrast + LOGIT.perDoubling * Math.log2(contrast / MIN_CONTRAST);
        regions.push({ ...rectToBox(intersectRects(boxToRect(box), sizeToRect(image))), score: logitToScore(logit) });
      }
    }
  }
  return {
    regions,
    maxCount: Math.max(MAX_REGIONS.min, (MAX_REGIONS.perMegapixel * image.width * image.height) / 1e6),
  };
}
