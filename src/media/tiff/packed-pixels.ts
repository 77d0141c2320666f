import { clamp, type Rect, type Size } from '../../core/geometry.ts';
import { NO_DATA_GRAY, type Pixels } from '../../core/raster.ts';

/** RGBA as one uint32 per pixel, so that one operation averages two channels. Alpha is 0 where there is no data. */
export interface PackedPixels extends Size {
  words: Uint32Array;
}

const ALPHA_MASK = 0xff000000;
const RED_BLUE_MASK = 0x00ff00ff;

export const NO_DATA_PIXEL = NO_DATA_GRAY * 0x010101;

export function packRgb(red: number, green: number, blue: number): number {
  return ALPHA_MASK | (blue << 16) | (green << 8) | red;
}

export function createEmptyPixels({ width, height }: Size): PackedPixels {
  return { width, height, words: new Uint32Array(width * height).fill(NO_DATA_PIXEL) };
}

export function hasData({ words }: PackedPixels): boolean {
  for (let index = 0; index < words.length; index++) if (words[index]! >>> 24) return true;
  return false;
}

/** Sets the alpha of the pixels that have no data. */
export function makeOpaque({ words }: PackedPixels): void {
  for (let index = 0; index < words.length; index++) words[index]! |= 0xff << 24;
}

/** Copies `source` into `target` at offset `x`, `y`, clipped to `target`. */
export function blitPixels(target: PackedPixels, source: PackedPixels, x: number, y: number): void {
  const [left, right] = [Math.max(0, -x), Math.min(source.width, target.width - x)];
  for (let row = Math.max(0, -y); left < right && row < Math.min(source.height, target.height - y); row++) {
    const start = row * source.width;
    target.words.set(source.words.subarray(start + left, start + right), (row + y) * target.width + left + x);
  }
}

export function downsamplePixels({ width, height, words }: PackedPixels): PackedPixels {
  const half = { width: Math.ceil(width / 2), height: Math.ceil(height / 2) };
  const result = new Uint32Array(half.width * half.height);
  for (let y = 0, index = 0; y < height; y += 2) {
    const [upper, lower] = [y * width, Math.min(y + 1, height - 1) * width];
    for (let x = 0; x < width; x += 2) {
      const next = x + 1 < width ? x + 1 : x;
      const a = words[upper + x]!;
      const b = words[upper + next]!;
      const c = words[lower + x]!;
      const d = words[lower + next]!;
      const redBlue = (a & RED_BLUE_MASK) + (b & RED_BLUE_MASK) + (c & RED_BLUE_MASK) + (d & RED_BLUE_MASK) + 0x020002;
      const green = (a & 0xff00) + (b & 0xff00) + (c & 0xff00) + (d & 0xff00) + 0x200;
      result[index++] = ((redBlue >> 2) & RED_BLUE_MASK) | ((green >> 2) & 0xff00) | ((a | b | c | d) & ALPHA_MASK);
    }
  }
  return { ...half, words: result };
}

/** Resamples `window` to the given size. Aliases if it downscales by 2 or more. */
export function resampleBilinear(source: PackedPixels, window: Rect, { width, height }: Size): Pixels {
  const computeFixedPointPositions = (start: number, span: number, count: number, limit: number): Int32Array =>
    Int32Array.from({ length: count }, (_, index) =>
      Math.round(256 * clamp(start + ((index + 0.5) * span) / count - 0.5, 0, limit - 1)),
    );
  const columns = computeFixedPointPositions(window.x, window.width, width, source.width);
  const rows = computeFixedPointPositions(window.y, window.height, height, source.height);
  // As int32, a pixel needs no heap number. The arithmetic is inline, since a call for each pixel doubles the time.
  const words = new Int32Array(source.words.buffer, source.words.byteOffset, source.words.length);
  const interpolateRow = (row: number, target: Int32Array): void => {
    for (let x = 0, start = row * source.width; x < width; x++) {
      const weight = columns[x]! & 255;
      const left = start + (columns[x]! >> 8);
      const a = words[left]!;
      const b = words[weight ? left + 1 : left]!;
      const redBlue = (Math.imul(a & 0xff00ff, 256 - weight) + Math.imul(b & 0xff00ff, weight) + 0x800080) | 0;
      const green = (a & 0xff00) * (256 - weight) + (b & 0xff00) * weight + 0x8000;
      target[x] = ((redBlue >> 8) & 0xff00ff) | ((green >> 8) & 0xff00);
    }
  };
  // The last two source rows, resampled horizontally, by the parity of their index.
  const cachedRows = [0, 1].map(() => ({ row: -1, words: new Int32Array(width) }));
  const getRow = (row: number): Int32Array => {
    const cached = cachedRows[row & 1]!;
    if (cached.row !== row) interpolateRow((cached.row = row), cached.words);
    return cached.words;
  };
  const result = new Int32Array(width * height);
  for (let y = 0, index = 0; y < height; y++) {
    const weight = rows[y]! & 255;
    const upper = getRow(rows[y]! >> 8);
    const lower = weight ? getRow((rows[y]! >> 8) + 1) : upper;
    for (let x = 0; x < width; x++) {
      const a = upper[x]!;
      const b = lower[x]!;
      const redBlue = (Math.imul(a & 0xff00ff, 256 - weight) + Math.imul(b & 0xff00ff, weight) + 0x800080) | 0;
      const green = (a & 0xff00) * (256 - weight) + (b & 0xff00) * weight + 0x8000;
      result[index++] = (0xff << 24) | ((redBlue >> 8) & 0xff00ff) | ((green >> 8) & 0xff00);
    }
  }
  return { width, height, data: new Uint8ClampedArray(result.buffer) };
}
