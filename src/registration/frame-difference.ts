import type { Rect } from '../core/geometry.ts';
import type { Pixels } from '../core/raster.ts';
import { projectPoint, type Homography } from './homography.ts';

/** A channel has changed if it leaves the range of the reference's 3 × 3 nearest pixels by more than this, out of 255. */
const MIN_DIFFERENCE = 12;
/** The threshold grows by this fraction of that range, since fine texture aliases as the camera drifts. */
const TEXTURE_TOLERANCE = 0.25;
/** A single changed pixel is a glint or noise. The smallest object that a model finds covers four. */
const MIN_CHANGED_PIXEL_COUNT = 2;

function getWords({ data, width, height }: Pixels): Int32Array {
  return new Int32Array(data.buffer, data.byteOffset, width * height);
}

/** Returns the mean of each 2 × 2 block, which also halves the noise. An odd last row or column is dropped. */
export function halvePixels(pixels: Pixels): Pixels {
  const width = pixels.width >> 1;
  const height = pixels.height >> 1;
  const source = getWords(pixels);
  const stride = pixels.width;
  const words = new Int32Array(width * height);
  for (let y = 0, target = 0; y < height; y++) {
    for (let x = 0, index = 2 * y * stride; x < width; x++, index += 2) {
      const a = source[index]!;
      const b = source[index + 1]!;
      const c = source[index + stride]!;
      const d = source[index + stride + 1]!;
      const redBlue = (a & 0xff00ff) + (b & 0xff00ff) + (c & 0xff00ff) + (d & 0xff00ff) + 0x20002;
      const green = (a & 0xff00) + (b & 0xff00) + (c & 0xff00) + (d & 0xff00) + 0x200;
      words[target++] = 0xff000000 | ((redBlue >> 2) & 0xff00ff) | ((green >> 2) & 0xff00);
    }
  }
  return { width, height, data: new Uint8ClampedArray(words.buffer) };
}

/** Whether `value` differs from all of the 3 × 3 values of one channel around `offset`. */
function isOutsideRange(value: number, data: Uint8ClampedArray, offset: number, stride: number): boolean {
  if (Math.abs(value - data[offset]!) <= MIN_DIFFERENCE) return false;
  let min = 255;
  let max = 0;
  for (let row = offset - stride; row <= offset + stride; row += stride) {
    min = Math.min(min, data[row - 4]!, data[row]!, data[row + 4]!);
    max = Math.max(max, data[row - 4]!, data[row]!, data[row + 4]!);
  }
  return Math.max(value - max, min - value) > MIN_DIFFERENCE + TEXTURE_TOLERANCE * (max - min);
}

/**
 * Whether `rect` of `image` differs from `reference`, into which `motion` maps it. The comparison tolerates a pixel
 * of registration error, and includes color, since a red car can be as bright as the road. `rect` must be small enough
 * for `motion` to be a translation across it.
 */
export function hasRectChanged(image: Pixels, rect: Rect, reference: Pixels, motion: Homography): boolean {
  const { data, width, height } = image;
  const { data: referenceData } = reference;
  const center = { x: rect.x + rect.width / 2, y: rect.y + rect.height / 2 };
  const target = projectPoint(motion, center);
  const [shiftX, shiftY] = [Math.round(target.x - center.x), Math.round(target.y - center.y)];
  // Ground that the reference does not show is new.
  const isOutside = (start: number, length: number, limit: number): boolean => start < -2 || start + length > limit + 2;
  const [right, bottom] = [Math.min(width, rect.x + rect.width), Math.min(height, rect.y + rect.height)];
  if (isOutside(rect.x + shiftX, right - rect.x, width) || isOutside(rect.y + shiftY, bottom - rect.y, height))
    return true;
  const [startX, endX] = [Math.max(0, rect.x, 1 - shiftX), Math.min(right, width - 1 - shiftX)];
  const stride = 4 * width;
  let changedCount = 0;
  const shift = shiftY * stride + 4 * shiftX;
  for (let y = Math.max(0, rect.y, 1 - shiftY); y < Math.min(bottom, height - 1 - shiftY); y++) {
    for (let index = y * stride + 4 * startX, end = y * stride + 4 * endX; index < end; index += 4) {
      const other = index + shift;
      // One branch for all channels, since most pixels are equal: a term is negative if its channel differs.
      const red = data[index]! - referenceData[other]!;
      const green = data[index + 1]! - referenceData[other + 1]!;
      const blue = data[index + 2]! - referenceData[other + 2]!;
      const limit = MIN_DIFFERENCE * MIN_DIFFERENCE;
      if (((limit - red * red) | (limit - green * green) | (limit - blue * blue)) >= 0) continue;
      const hasChanged =
        isOutsideRange(data[index]!, referenceData, other, stride) ||
        isOutsideRange(data[index + 1]!, referenceData, other + 1, stride) ||
        isOutsideRange(data[index + 2]!, referenceData, other + 2, stride);
      if (hasChanged && ++changedCount >= MIN_CHANGED_PIXEL_COUNT) return true;
    }
  }
  return false;
}
