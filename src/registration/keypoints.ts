import type { Point, Size } from '../core/geometry.ts';
import type { Pixels } from '../core/raster.ts';

/** Corners with rotation-invariant descriptors: oriented BRIEF, as in ORB. */
export interface ImageFeatures {
  points: Point[];
  /** `DESCRIPTOR_WORD_COUNT` 32-bit words for each point. */
  descriptors: Int32Array;
}

export interface FeatureMatch {
  queryIndex: number;
  trainIndex: number;
}

const DESCRIPTOR_WORD_COUNT = 8;
const PATCH_RADIUS = 14;
/** Corners are selected per grid cell, so that low-texture regions are represented too. */
const CELL_SIZE = 48;
const CORNERS_PER_CELL = 9;
/** Weaker corners are JPEG noise on snow or water. */
const MIN_CORNER_RESPONSE = 1;
const MAX_HAMMING_DISTANCE = 72;
/** Lowe's ratio test, which rejects matches in repetitive texture. */
const MAX_DISTANCE_RATIO = 0.85;

/** The BRIEF point pairs (x1, y1, x2, y2), distributed over a disc by a low-discrepancy sequence. */
const SAMPLING_PATTERN = Float32Array.from({ length: DESCRIPTOR_WORD_COUNT * 32 * 4 }, (_, index) => {
  const probe = index >> 1;
  const radius = (PATCH_RADIUS - 1) * ((probe * 0.7548776662) % 1) ** 0.6;
  const angle = 2 * Math.PI * ((probe * probe * 0.6180339887) % 1);
  return radius * (index % 2 ? Math.sin(angle) : Math.cos(angle));
});

/** A separable 5-tap binomial filter. */
function blurImage(values: Float32Array, { width }: Size): Float32Array {
  return [1, width].reduce((source, stride) => {
    const target = source.slice();
    for (let index = 2 * stride; index < source.length - 2 * stride; index++) {
      target[index] =
        (source[index - 2 * stride]! +
          4 * (source[index - stride]! + source[index + stride]!) +
          6 * source[index]! +
          source[index + 2 * stride]!) /
        16;
    }
    return target;
  }, values);
}

/** The Shi-Tomasi response: the smaller eigenvalue of each pixel's structure tensor. */
function computeCornerResponses(gray: Float32Array, size: Size): Float32Array {
  const { width } = size;
  const products = [0, 1, 2].map(() => new Float32Array(gray.length)) as [Float32Array, Float32Array, Float32Array];
  for (let index = width; index < gray.length - width; index++) {
    const dx = gray[index + 1]! - gray[index - 1]!;
    const dy = gray[index + width]! - gray[index - width]!;
    products[0][index] = dx * dx;
    products[1][index] = dx * dy;
    products[2][index] = dy * dy;
  }
  const [xx, xy, yy] = products.map((product) => blurImage(product, size)) as typeof products;
  for (let index = 0; index < xx.length; index++) {
    xx[index] = (xx[index]! + yy[index]! - Math.sqrt((xx[index]! - yy[index]!) ** 2 + 4 * xy[index]! ** 2)) / 2;
  }
  return xx;
}

function detectCorners(gray: Float32Array, size: Size): number[] {
  const { width, height } = size;
  const responses = computeCornerResponses(gray, size);
  const neighborOffsets = [-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1];
  const peaks: number[] = [];
  for (let y = PATCH_RADIUS; y < height - PATCH_RADIUS; y++) {
    for (let index = y * width + PATCH_RADIUS; index < (y + 1) * width - PATCH_RADIUS; index++) {
      let isPeak = responses[index]! > MIN_CORNER_RESPONSE;
      for (let neighbor = 0; isPeak && neighbor < neighborOffsets.length; neighbor++)
        isPeak = responses[index]! > responses[index + neighborOffsets[neighbor]!]!;
      if (isPeak) peaks.push(index);
    }
  }
  const cellCounts = new Uint8Array(width * Math.ceil(height / CELL_SIZE));
  const getCellIndex = (index: number): number =>
    Math.floor(index / width / CELL_SIZE) * width + Math.floor((index % width) / CELL_SIZE);
  return peaks
    .sort((a, b) => responses[b]! - responses[a]!)
    .filter((index) => cellCounts[getCellIndex(index)]!++ < CORNERS_PER_CELL);
}

/** Returns the angle of the patch's intensity centroid, in radians. */
function computeOrientation(gray: Float32Array, width: number, index: number): number {
  let [dx, dy] = [0, 0];
  for (let y = -PATCH_RADIUS; y <= PATCH_RADIUS; y++) {
    for (let x = -PATCH_RADIUS; x <= PATCH_RADIUS; x++) {
      const weighted = Math.max(0, PATCH_RADIUS * PATCH_RADIUS - x * x - y * y) * gray[index + y * width + x]!;
      dx += x * weighted;
      dy += y * weighted;
    }
  }
  return Math.atan2(dy, dx);
}

export function extractFeatures(pixels: Pixels): ImageFeatures {
  const { data, width, height } = pixels;
  const raw = new Float32Array(width * height);
  for (let index = 0; index < raw.length; index++)
    raw[index] = (data[4 * index]! + 2 * data[4 * index + 1]! + data[4 * index + 2]!) / 4;
  const gray = blurImage(raw, pixels);
  const smooth = blurImage(gray, pixels);
  const corners = detectCorners(gray, pixels);
  const descriptors = new Int32Array(corners.length * DESCRIPTOR_WORD_COUNT);
  corners.forEach((index, corner) => {
    const angle = computeOrientation(smooth, width, index);
    const [sin, cos] = [Math.sin(angle), Math.cos(angle)];
    const samplePatch = (x: number, y: number): number =>
      smooth[index + Math.round(x * sin + y * cos) * width + Math.round(x * cos - y * sin)]!;
    for (let bit = 0; bit < DESCRIPTOR_WORD_COUNT * 32; bit++) {
      const isDarker =
        samplePatch(SAMPLING_PATTERN[4 * bit]!, SAMPLING_PATTERN[4 * bit + 1]!) <
        samplePatch(SAMPLING_PATTERN[4 * bit + 2]!, SAMPLING_PATTERN[4 * bit + 3]!);
      descriptors[corner * DESCRIPTOR_WORD_COUNT + (bit >> 5)]! |= Number(isDarker) << (bit & 31);
    }
  });
  return {
    points: corners.map((index) => ({ x: (index % width) + 0.5, y: Math.floor(index / width) + 0.5 })),
    descriptors,
  };
}

function countSetBits(word: number): number {
  word -= (word >>> 1) & 0x55555555;
  word = (word & 0x33333333) + ((word >>> 2) & 0x33333333);
  return Math.imul((word + (word >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** Returns one-to-one matches, by ascending Hamming distance. */
export function matchFeatures(
  { descriptors: queryDescriptors }: ImageFeatures,
  { descriptors: trainDescriptors }: ImageFeatures,
): FeatureMatch[] {
  const matches: (FeatureMatch & { distance: number })[] = [];
  for (let a = 0; a < queryDescriptors.length; a += DESCRIPTOR_WORD_COUNT) {
    let [bestOffset, bestDistance, secondDistance] = [0, 256, MAX_HAMMING_DISTANCE / MAX_DISTANCE_RATIO];
    for (let b = 0; b < trainDescriptors.length; b += DESCRIPTOR_WORD_COUNT) {
      let distance = 0;
      for (let word = 0; word < DESCRIPTOR_WORD_COUNT && distance < secondDistance; word++)
        distance += countSetBits(queryDescriptors[a + word]! ^ trainDescriptors[b + word]!);
      if (distance >= secondDistance) continue;
      secondDistance = Math.min(secondDistance, Math.max(distance, bestDistance));
      if (distance < bestDistance) [bestOffset, bestDistance] = [b, distance];
    }
    if (bestDistance < MAX_DISTANCE_RATIO * secondDistance)
      matches.push({
        queryIndex: a / DESCRIPTOR_WORD_COUNT,
        trainIndex: bestOffset / DESCRIPTOR_WORD_COUNT,
        distance: bestDistance,
      });
  }
  const matchedIndices = new Set<number>();
  return matches
    .sort((first, second) => first.distance - second.distance)
    .filter(({ trainIndex }) => !matchedIndices.has(trainIndex) && matchedIndices.add(trainIndex));
}
