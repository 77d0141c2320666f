import type { Size } from '../../core/geometry.ts';
import { NO_DATA_GRAY, type Pixels } from '../../core/raster.ts';
import { imageErrors } from './errors.ts';

export type CanvasContext = CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D;

/** A larger canvas fails, or silently turns black, on iOS. */
export const MAX_CANVAS_PIXELS = 16e6;
/** The tolerated error of a read-back channel value, out of 255. */
const MAX_NOISE = 8;

/** Creates a canvas in CPU memory, for fast `getImageData` calls. */
export function createCanvasContext({ width, height }: Size): OffscreenCanvasRenderingContext2D {
  if (width * height > MAX_CANVAS_PIXELS) throw imageErrors.createError('canvas-too-large', { width, height });
  return new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true })!;
}

export function toImageData({ data, width, height }: Pixels): ImageData {
  return new ImageData(data, width, height);
}

export function fillNoData(context: CanvasContext, { width, height }: Size): void {
  context.fillStyle = `rgb(${NO_DATA_GRAY} ${NO_DATA_GRAY} ${NO_DATA_GRAY})`;
  context.fillRect(0, 0, width, height);
}

export function encodeJpeg({ canvas }: OffscreenCanvasRenderingContext2D, quality: number): Promise<Blob> {
  return canvas.convertToBlob({ type: 'image/jpeg', quality });
}

let isCanvasReadable = false;

/** Throws if anti-fingerprinting noise in `getImageData` exceeds MAX_NOISE, since detection would find nothing. */
export function assertCanvasReadable(): void {
  if (isCanvasReadable) return;
  const size = { width: 16, height: 16 };
  const context = createCanvasContext(size);
  fillNoData(context, size);
  const { data } = context.getImageData(0, 0, size.width, size.height);
  isCanvasReadable = data.every((byte, index) => index % 4 === 3 || Math.abs(byte - NO_DATA_GRAY) <= MAX_NOISE);
  if (isCanvasReadable) return;
  throw imageErrors.createError('canvas-unreadable');
}
