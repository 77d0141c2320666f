import { decodeImage } from '#image-codec';
import type { Raster } from '../../core/raster.ts';
import { createBitmapRaster } from './bitmap-raster.ts';
import { imageErrors } from './errors.ts';
import { readPhotoHeader } from './header.ts';
import { isImageIntact } from './integrity.ts';
import { orientRaster, readOrientation, removeExifChunk } from './orientation.ts';

const UNIVERSAL_FORMATS = ['JPEG', 'PNG', 'WebP', 'AVIF', 'GIF', 'BMP'];

async function decodeJpegInWasm(file: Blob): Promise<ImageBitmap> {
  const { default: decode } = await import('@jsquash/jpeg/decode.js');
  return createImageBitmap(await decode(await file.arrayBuffer(), { preserveOrientation: true }));
}

/** Decodes a whole photo and applies its EXIF orientation. */
export async function openPhoto(file: Blob): Promise<Raster> {
  const { format, width, height } = await readPhotoHeader(file);
  const bytes = new Uint8Array(await file.arrayBuffer());
  if (!isImageIntact(format, bytes)) throw imageErrors.createError('damaged', { format });
  const isOrientedByDecoder = format !== 'PNG' && format !== 'WebP';
  const raster = await decodeImage(isOrientedByDecoder ? file : removeExifChunk(bytes, format)).catch(
    (cause: unknown) => {
      if (UNIVERSAL_FORMATS.includes(format)) throw imageErrors.createError('damaged', { format, cause });
      throw imageErrors.createError('unsupported-format', { format, cause });
    },
  );
  if (!isOrientedByDecoder) return orientRaster(raster, await readOrientation(file));
  if (format !== 'JPEG' || raster.width * raster.height >= width * height) return raster;
  // Chrome on Android downscales a large JPEG while decoding it, with no error.
  raster.close();
  const fullSizeBitmap = await decodeJpegInWasm(file).catch((cause: unknown) => {
    throw imageErrors.createError('downscaled', { width, height, cause });
  });
  return createBitmapRaster(fullSizeBitmap);
}
