import type { Size } from '../../core/geometry.ts';
import type { Pixels, Raster } from '../../core/raster.ts';
import { createBitmapRaster } from './bitmap-raster.ts';
import { createCanvasContext, encodeJpeg, toImageData } from './canvas.ts';

// `#image-codec` in browsers. node-codec.ts has the same exports.

/** Whether decoding a TIFF's tile again is better than spending memory on it. */
export const HAS_FAST_BLOCK_DECODER = true;

/** Drawing, reading and the start of encoding are synchronous, so all of a thread's calls can share one canvas. */
let sharedContext: OffscreenCanvasRenderingContext2D | undefined;

function getSharedContext(size: Size): OffscreenCanvasRenderingContext2D {
  if (sharedContext?.canvas.width !== size.width || sharedContext.canvas.height !== size.height)
    sharedContext = createCanvasContext(size);
  return sharedContext;
}

/** Decodes a whole image to sRGB, and applies its EXIF orientation. */
export async function decodeImage(file: Blob): Promise<Raster> {
  return createBitmapRaster(await createImageBitmap(file));
}

/** Decodes a TIFF's JPEG or WebP block to RGBA of `size`, ignoring any color profile. Pixels beyond it are zero. */
export async function decodeImageBlock(bytes: Uint8Array<ArrayBuffer>, size: Size): Promise<ArrayBuffer> {
  const bitmap = await createImageBitmap(new Blob([bytes]), { colorSpaceConversion: 'none' });
  const context = getSharedContext(size);
  context.clearRect(0, 0, size.width, size.height);
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  return context.getImageData(0, 0, size.width, size.height).data.buffer;
}

/** Decompresses zlib data to at most `length` bytes, and verifies its Adler-32 checksum. */
export async function inflate(bytes: Uint8Array<ArrayBuffer>, length: number): Promise<Uint8Array> {
  const { readable, writable } = new DecompressionStream('deflate');
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  // A write error also rejects `reader.read`.
  Promise.all([writer.write(bytes), writer.close()]).catch(() => undefined);
  const decompressed = new Uint8Array(length);
  for (let outputLength = 0; ;) {
    const { value } = await reader.read();
    if (!value) return decompressed.subarray(0, outputLength);
    decompressed.set(value.subarray(0, length - outputLength), outputLength);
    outputLength += value.length;
    if (outputLength > length) return reader.cancel().then(() => decompressed);
  }
}

/** Encodes a JPEG. `quality` is from 0 to 1. */
export function encodePixels(pixels: Pixels, quality: number): Promise<Blob> {
  const context = getSharedContext(pixels);
  context.putImageData(toImageData(pixels), 0, 0);
  return encodeJpeg(context, quality);
}
