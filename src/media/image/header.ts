import { imageSize } from 'image-size';
import type { Size } from '../../core/geometry.ts';
import { imageErrors } from './errors.ts';

/** Bounds memory: a photo is decoded whole, by the detector and by the viewer. A larger image must be a TIFF. */
const MAX_PHOTO_MEGAPIXELS = 130;
const MAX_PHOTO_BYTES = 1.5e9;
/** Thermal cameras write megabytes of APP segments before a JPEG's frame header. */
const HEADER_BYTES = 8e6;

export interface PhotoHeader extends Size {
  /** The display name, such as JPEG, PNG or HEIC. */
  format: string;
}

export async function isTiff(file: Blob): Promise<boolean> {
  return /^(II[*+]\0|MM\0[*+])/.test(await file.slice(0, 4).text());
}

/** Resolves to the directory offsets of a TIFF's pages after the first, or to none for any other file. */
export async function findLaterPageOffsets(file: Blob): Promise<number[]> {
  if (!(await isTiff(file))) return [];
  const { findTiffPageOffsets } = await import('../tiff/pages.ts');
  // An unreadable header is reported when the first page is opened.
  return (await findTiffPageOffsets(file).catch(() => [])).slice(1);
}

function getFormatName(type: string): string {
  if (/^(hei|hev|m[is]f1)/.test(type)) return 'HEIC';
  return { jpg: 'JPEG', webp: 'WebP', avis: 'AVIF' }[type] ?? type.toUpperCase();
}

async function parseHeader(file: Blob): Promise<PhotoHeader> {
  const bytes = new Uint8Array(await file.slice(0, HEADER_BYTES).arrayBuffer());
  try {
    const { width, height, type } = imageSize(bytes);
    return { width, height, format: getFormatName(type!) };
  } catch (cause) {
    throw imageErrors.createError('unrecognized', { cause });
  }
}

export async function isImageFile(file: Blob): Promise<boolean> {
  return (await isTiff(file)) || parseHeader(file).then(Boolean, () => false);
}

/** Reads the format and size from the file's content. Rejects if a size limit is exceeded. */
export async function readPhotoHeader(file: Blob): Promise<PhotoHeader> {
  const header = await parseHeader(file);
  const megapixels = (header.width * header.height) / 1e6;
  if (megapixels > MAX_PHOTO_MEGAPIXELS || file.size > MAX_PHOTO_BYTES) {
    const { width, height } = header;
    const limits = { maxMegapixels: MAX_PHOTO_MEGAPIXELS, maxBytes: MAX_PHOTO_BYTES };
    throw imageErrors.createError('too-large', { width, height, sizeBytes: file.size, ...limits });
  }
  return header;
}
