import { clamp, lerp } from '../core/geometry.ts';

// The colors of a false-color image lie on one curve in RGB space. Cameras differ in their palettes, so the curve is
// fitted to the image: it is the longest path of a spanning tree over the color histogram.

type Color = [red: number, green: number, blue: number];

/** Returns the intensity that a color encodes, from 0 to 255. Its polarity is arbitrary. */
export type PaletteInverse = (red: number, green: number, blue: number) => number;

export interface PaletteFit {
  getIntensity: PaletteInverse;
  /** Whether the curve is too long and winding for natural ground, as a rainbow palette is. */
  isCertain: boolean;
}

interface HistogramBin {
  color: Color;
  count: number;
}

const MIN_BIN_COUNT = 3;
/** A palette occupies few of the histogram's 4096 bins. This also bounds the quadratic time of the spanning tree. */
const MAX_OCCUPIED_BINS = 700;
/** In RGB units. A shorter curve is the shading of one surface, such as grass or water. */
const MIN_CURVE_LENGTH = 200;
/** Longer than the diagonal of the RGB cube. */
const MIN_CERTAIN_CURVE_LENGTH = 450;
/** This fraction of the pixels must lie within MAX_CURVE_DISTANCE of the curve. JPEG blurs the colors at edges. */
const MIN_INLIER_FRACTION = 0.75;
const MAX_CURVE_DISTANCE = 20;
/** If this fraction of the luma's change along the curve has one direction, the luma is the intensity. */
const MIN_LUMA_MONOTONICITY = 0.8;

/** The weight of a luma error against a chroma error. JPEG and video blur the chroma of a small object. */
const LUMA_WEIGHT = 2.5;

export const computeLuma: PaletteInverse = (red, green, blue) => (77 * red + 150 * green + 29 * blue + 128) >> 8;

function computeColorDistance(a: Color, b: Color): number {
  return Math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2);
}

function computeMeanColor(bins: readonly HistogramBin[]): Color {
  const totalCount = bins.reduce((sum, { count }) => sum + count, 0);
  const getMean = (channel: number): number =>
    bins.reduce((sum, { color, count }) => sum + color[channel]! * count, 0) / totalCount;
  return [getMean(0), getMean(1), getMean(2)];
}

function computeHistogram(colors: readonly Color[]): HistogramBin[] {
  return Map.groupBy(colors, ([red, green, blue]) => ((red >> 4) << 8) | ((green >> 4) << 4) | (blue >> 4))
    .values()
    .filter(({ length }) => length >= MIN_BIN_COUNT)
    .map((members) => ({
      color: computeMeanColor(members.map((color) => ({ color, count: 1 }))),
      count: members.length,
    }))
    .toArray();
}

/** Prim's algorithm. Returns each bin's neighbors. Edges between full bins are cheap, so the tree follows the ridge. */
function buildSpanningTree(bins: readonly HistogramBin[]): number[][] {
  const neighbors = bins.map((): number[] => []);
  const pending = new Map(bins.map((_, index) => [index, { parent: 0, cost: Infinity }]));
  for (let current = 0; pending.delete(current) && pending.size > 0;) {
    const added = bins[current]!;
    let [next, minCost] = [0, Infinity];
    for (const [index, edge] of pending) {
      const { color, count } = bins[index]!;
      const cost = computeColorDistance(added.color, color) ** 2 / Math.sqrt(Math.min(added.count, count));
      if (cost < edge.cost) Object.assign(edge, { parent: current, cost });
      if (edge.cost < minCost) [next, minCost] = [index, edge.cost];
    }
    const { parent } = pending.get(next)!;
    neighbors[parent]!.push(next);
    neighbors[next]!.push(parent);
    current = next;
  }
  return neighbors;
}

function fitCurve(bins: readonly HistogramBin[]): Color[] {
  const neighbors = buildSpanningTree(bins);
  const findHeaviestPath = (index: number, parent = -1): { indices: number[]; weight: number } => {
    const { indices, weight } = neighbors[index]!.filter((each) => each !== parent)
      .map((child) => findHeaviestPath(child, index))
      .reduce((best, path) => (path.weight > best.weight ? path : best), { indices: [], weight: 0 });
    return { indices: [...indices, index], weight: weight + Math.log(bins[index]!.count) };
  };
  const path = findHeaviestPath(findHeaviestPath(0).indices[0]!).indices.map((index) => bins[index]!);
  return path.map((_, index) => computeMeanColor(path.slice(Math.max(0, index - 1), index + 2)));
}

/** Returns the distance from `color` to the nearest point of `curve`. */
function computeCurveDistance(curve: readonly Color[], color: Color): number {
  let minDistance = Infinity;
  for (let index = 1; index < curve.length; index++) {
    const [start, end] = [curve[index - 1]!, curve[index]!];
    const length = computeColorDistance(start, end);
    if (length === 0) continue;
    const squaredToStart = computeColorDistance(color, start) ** 2;
    const along = (squaredToStart + length ** 2 - computeColorDistance(color, end) ** 2) / (2 * length);
    const offset = clamp(along, 0, length);
    minDistance = Math.min(minDistance, Math.sqrt(Math.max(0, squaredToStart - along ** 2 + (along - offset) ** 2)));
  }
  return minDistance;
}

function toLumaChroma(color: Color): Color {
  const luma = computeLuma(...color);
  return [LUMA_WEIGHT * luma, 0.564 * (color[2] - luma), 0.713 * (color[0] - luma)];
}

/** Returns the colors of 256 intensities, evenly spaced along `curve`, whose arc length is `length`. */
function sampleCurve(curve: readonly Color[], length: number): Color[] {
  const colors: Color[] = [];
  for (let index = 1, startPosition = 0; index < curve.length; index++) {
    const [start, end] = [curve[index - 1]!, curve[index]!];
    const segmentLength = computeColorDistance(start, end);
    for (let offset; (offset = (colors.length * length) / 255 - startPosition) < segmentLength;)
      colors.push(start.map((value, channel) => lerp(value, end[channel]!, offset / segmentLength)) as Color);
    startPosition += segmentLength;
  }
  return [...colors.slice(0, 255), curve.at(-1)!];
}

/** Returns the inverse of the palette that `colors` were sampled from, or undefined if they fit no single curve. */
export function fitPalette(colors: readonly Color[]): PaletteFit | undefined {
  const bins = computeHistogram(colors);
  if (bins.length < 2 || bins.length > MAX_OCCUPIED_BINS) return undefined;
  const curve = fitCurve(bins);
  const sumOverSegments = (measure: (start: Color, end: Color) => number): number =>
    curve.slice(1).reduce((sum, end, index) => sum + measure(curve[index]!, end), 0);
  const length = sumOverSegments(computeColorDistance);
  const inlierCount = bins
    .filter(({ color }) => computeCurveDistance(curve, color) <= MAX_CURVE_DISTANCE)
    .reduce((sum, { count }) => sum + count, 0);
  if (length < MIN_CURVE_LENGTH || inlierCount < MIN_INLIER_FRACTION * colors.length) return undefined;

  // Luma is preferred, since JPEG and video store it at full resolution.
  const lumaRange = Math.abs(computeLuma(...curve[0]!) - computeLuma(...curve.at(-1)!));
  const lumaVariation = sumOverSegments((start, end) => Math.abs(computeLuma(...start) - computeLuma(...end)));
  if (lumaRange >= MIN_LUMA_MONOTONICITY * lumaVariation) return { getIntensity: computeLuma, isCertain: false };

  const levels = sampleCurve(curve, length).map(toLumaChroma);
  const cache = new Int16Array(32 ** 3).fill(-1);
  const getIntensity: PaletteInverse = (red, green, blue) => {
    const key = ((red >> 3) << 10) | ((green >> 3) << 5) | (blue >> 3);
    if (cache[key]! < 0) {
      const binCenter = toLumaChroma([(red & ~7) + 4, (green & ~7) + 4, (blue & ~7) + 4]);
      const distances = levels.map((level) => computeColorDistance(level, binCenter));
      cache[key] = distances.indexOf(Math.min(...distances));
    }
    return cache[key]!;
  };
  return { getIntensity, isCertain: length >= MIN_CERTAIN_CURVE_LENGTH };
}
