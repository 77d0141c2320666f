import crc32 from 'crc-32';
import { isJpegIntact } from './jpeg-integrity.ts';

type IntegrityCheck = (bytes: Uint8Array, view: DataView) => boolean;

const PNG = { signatureLength: 8, idatType: 0x49444154, iendType: 0x49454e44 };
const GIF = { screenFlagsOffset: 10, imageSeparator: 0x2c };
const MDAT_BOX_TYPE = 0x6d646174;

/** Verifies the CRC of each IDAT chunk. A chunk is its length, type, data, and a CRC of the type and data. */
const isPngIntact: IntegrityCheck = (bytes, view) => {
  for (let offset = PNG.signatureLength; view.getUint32(offset + 4) !== PNG.iendType;) {
    const end = offset + 8 + view.getUint32(offset);
    const checksum = view.getInt32(end);
    if (view.getUint32(offset + 4) === PNG.idatType && crc32.buf(bytes.subarray(offset + 4, end)) !== checksum)
      return false;
    offset = end + 4;
  }
  return true;
};

/** Verifies that the first frame, the only one decoded, is complete. */
const isGifIntact: IntegrityCheck = (_, view) => {
  const getPaletteLength = (flags: number): number => (flags & 0x80 ? 6 << (flags & 7) : 0);
  const skipSubBlocks = (startOffset: number): number => {
    let offset = startOffset;
    while (view.getUint8(offset) > 0) offset += 1 + view.getUint8(offset);
    return offset + 1;
  };
  let offset = GIF.screenFlagsOffset + 3 + getPaletteLength(view.getUint8(GIF.screenFlagsOffset));
  while (view.getUint8(offset) !== GIF.imageSeparator) offset = skipSubBlocks(offset + 2);
  return skipSubBlocks(offset + 11 + getPaletteLength(view.getUint8(offset + 9))) > offset;
};

/** Verifies the box sizes up to `mdat`. Size 0 extends to the end of the file; size 1 precedes a 64-bit size. */
const isIsoBmffIntact: IntegrityCheck = (bytes, view) => {
  for (let offset = 0; ;) {
    const declaredSize = view.getUint32(offset);
    const size = declaredSize === 1 ? Number(view.getBigUint64(offset + 8)) : declaredSize;
    if (size === 0 || view.getUint32(offset + 4) === MDAT_BOX_TYPE) return offset + size <= bytes.length;
    if ((offset += size) === bytes.length) return true;
  }
};

const INTEGRITY_CHECKS: Partial<Record<string, IntegrityCheck>> = {
  JPEG: isJpegIntact,
  PNG: isPngIntact,
  GIF: isGifIntact,
  WebP: (bytes, view) => 8 + view.getUint32(4, true) <= bytes.length,
  BMP: (bytes, view) => view.getUint32(2, true) <= bytes.length,
  AVIF: isIsoBmffIntact,
  HEIC: isIsoBmffIntact,
};

/** Detects truncation and corruption. Browsers decode such a file partially, with no error. */
export function isImageIntact(format: string, bytes: Uint8Array): boolean {
  try {
    return INTEGRITY_CHECKS[format]?.(bytes, new DataView(bytes.buffer, bytes.byteOffset, bytes.length)) ?? true;
  } catch (error) {
    // An out-of-bounds read means that the file is truncated.
    if (error instanceof RangeError) return false;
    throw error;
  }
}
