import { defineErrors } from '../../core/errors.ts';

export const tiffErrors = defineErrors('tiff', {
  'size-mismatch': 'The TIFF is damaged: its stated size does not match the data in it.',
  'unsupported-samples': ({ bitCount }: { bitCount: number }) =>
    `The TIFF has ${bitCount}-bit samples of a kind that is not supported. Save it with whole numbers of 8 or 16 bits.`,
  'block-too-large':
    'The TIFF is stored in pieces too large to read. Save it with tiles, or as a cloud-optimised GeoTIFF.',
  'decode-failed': ({ cause }: { cause: string }) => `The TIFF is damaged: its pixels cannot be decoded (${cause}).`,
  'unsupported-color-space': "The TIFF's colour space is not supported. Save it as RGB.",
  'unsupported-compression': ({ compression }: { compression: string }) =>
    `The TIFF's compression (${compression}) is not supported. Save it with Deflate, LZW or JPEG.`,
  'missing-band': ({ band, count }: { band: number; count: number }) =>
    `The TIFF has no band ${band}: it has ${count}.`,
  'invalid-header': 'The TIFF is damaged or cut short: its header cannot be read.',
  'too-large': ({ width, height, maxSide }: { width: number; height: number; maxSide: number }) =>
    `The TIFF claims ${width} × ${height} pixels. The limit is ${maxSide} a side.`,
  truncated: 'The TIFF is cut short: part of it is missing. Copy it again.',
});
