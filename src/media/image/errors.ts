import { defineErrors } from '../../core/errors.ts';

export const imageErrors = defineErrors('image', {
  'canvas-too-large': ({ width, height }: { width: number; height: number }) =>
    `A canvas of ${width} × ${height} pixels is too large.`,
  'canvas-unreadable':
    'This browser hides the pixels of pictures from pages, to resist fingerprinting. Turn that off for this site, or use another browser.',
  'raw-file': ({ format }: { format: string }) =>
    `This is a ${format} raw file, which browsers cannot open. Add the JPEG that the camera saved beside it, or export one from a photo editor.`,
  unrecognized: 'This file is not a photo, or its start is damaged. Speck opens JPEG, PNG, WebP, AVIF and TIFF.',
  damaged: ({ format }: { format: string }) =>
    `This ${format} file is damaged or cut short. Copy it from the card again.`,
  'unsupported-format': ({ format }: { format: string }) =>
    `This is a ${format} file, which this browser cannot open. Convert it to JPEG, or set the camera to save JPEG.`,
  unsearchable: ({ defect }: { defect: string }) => `It is ${defect}, so its ground has not been covered.`,
  'too-coarse': ({ metersPerPixel }: { metersPerPixel: number }) =>
    `This mosaic is too coarse to search: at ${Number(metersPerPixel.toPrecision(2))} m a pixel, it shows none of the model's classes.`,
  downscaled: ({ width, height }: { width: number; height: number }) =>
    `This device cannot open this photo at its full ${width} × ${height} pixels, and a smaller copy would hide people. Use a device with more memory.`,
  'empty-file': 'This file is empty. Copy it from the card again.',
  'too-large': (params: Record<'width' | 'height' | 'sizeBytes' | 'maxMegapixels' | 'maxBytes', number>) =>
    `This photo is too large: ${params.width} × ${params.height} pixels in ${Math.ceil(params.sizeBytes / 1e6)} MB. ` +
    `The limit is ${params.maxMegapixels} megapixels and ${params.maxBytes / 1e9} GB. Save a larger picture as a TIFF.`,
});
