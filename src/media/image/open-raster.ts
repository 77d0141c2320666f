import type { ColorBands, Raster } from '../../core/raster.ts';
import { getRawFormat } from '../../survey/file-kinds.ts';
import { imageErrors } from './errors.ts';
import { isTiff } from './header.ts';
import { openPhoto } from './open-photo.ts';
import { orientRaster, readOrientation } from './orientation.ts';
import { isPng16, openPng16 } from './png16.ts';

/** Opens a photo or a mosaic, upright. Rejects with a SpeckError if it cannot be decoded. */
export async function openRaster(file: Blob, options: { bands?: ColorBands } = {}): Promise<Raster> {
  if (file.size === 0) throw imageErrors.createError('empty-file');
  const rawFormat = file instanceof File && getRawFormat(file.name);
  // Most raw files are TIFFs whose first image is a thumbnail, which must not be decoded as the photo.
  if (rawFormat) throw imageErrors.createError('raw-file', { format: rawFormat });
  let stored: Raster;
  if (await isTiff(file)) stored = await (await import('../tiff/open-tiff.ts')).openTiff(file, options);
  else if (await isPng16(file)) stored = await openPng16(file);
  else return openPhoto(file);
  return orientRaster(stored, await readOrientation(file));
}
