import type { Size } from '../core/geometry.ts';
import type { Pixels } from '../core/raster.ts';

/** Row-major intensities. The center of pixel (0, 0) is (0.5, 0.5). */
export interface GrayImage extends Size {
  data: Uint8Array;
}

export function convertToGrayscale({ data: rgba, width, height }: Pixels): GrayImage {
  const data = new Uint8Array(width * height);
  for (let index = 0; index < data.length; index++)
    data[index] = (rgba[4 * index]! + 2 * rgba[4 * index + 1]! + rgba[4 * index + 2]!) >> 2;
  return { data, width, height };
}

export function downsampleImage(image: GrayImage): GrayImage {
  const [width, height] = [image.width >> 1, image.height >> 1];
  const { data: source, width: stride } = image;
  const data = new Uint8Array(width * height);
  for (let y = 0; y < height; y++) {
    for (let x = 0, index = 2 * y * stride; x < width; x++, index += 2) {
      data[y * width + x] =
        (source[index]! + source[index + 1]! + source[index + stride]! + source[index + stride + 1]! + 2) >> 2;
    }
  }
  return { data, width, height };
}

/** Returns the interpolated intensity, or NaN outside the image. */
export function sampleBilinear({ data, width, height }: GrayImage, x: number, y: number): number {
  const left = Math.floor(x - 0.5);
  const top = Math.floor(y - 0.5);
  if (!(left >= 0 && top >= 0 && left < width - 1 && top < height - 1)) return NaN;
  const fractionX = x - 0.5 - left;
  const index = top * width + left;
  const upper = data[index]! + (data[index + 1]! - data[index]!) * fractionX;
  const lower = data[index + width]! + (data[index + width + 1]! - data[index + width]!) * fractionX;
  return upper + (lower - upper) * (y - 0.5 - top);
}
