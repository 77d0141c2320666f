import { NO_DATA_GRAY, type Raster } from '../../core/raster.ts';
import { applyToneCurve, computeToneCurve, type IntensitySamples } from '../../detection/contrast.ts';
import { packRgb } from '../tiff/packed-pixels.ts';
import { imageErrors } from './errors.ts';
import { createPixelRaster, unpackPixels } from './pyramid-raster.ts';

const HEADER = { length: 26, signature: 0x89504e47, widthOffset: 16, heightOffset: 20, bitDepthOffset: 24 };
/** Bounds the decoder's memory. No thermal or multispectral camera has as many pixels. */
const MAX_PIXELS = 40e6;
const TARGET_SAMPLE_COUNT = 100_000;
/** A color image with values this high is a developed photo, which needs no stretch. */
const MIN_DEVELOPED_VALUE = 2 ** 15;

/** Whether `file` is a PNG with 16-bit samples, which image decoders truncate to their high byte. */
export async function isPng16(file: Blob): Promise<boolean> {
  const view = new DataView(await file.slice(0, HEADER.length).arrayBuffer());
  return (
    view.byteLength === HEADER.length &&
    view.getUint32(0) === HEADER.signature &&
    view.getUint8(HEADER.bitDepthOffset) === 16 &&
    view.getUint32(HEADER.widthOffset) * view.getUint32(HEADER.heightOffset) <= MAX_PIXELS
  );
}

/** Decodes a PNG for which `isPng16` holds, and stretches its contrast. */
export async function openPng16(file: Blob): Promise<Raster> {
  const { decode } = await import('fast-png');
  const { width, height, channels, data } = await file
    .arrayBuffer()
    .then((bytes) => decode(bytes, { checkCrc: true }))
    .catch((cause: unknown) => {
      throw imageErrors.createError('damaged', { format: 'PNG', cause });
    });
  const [red, green, blue] = channels >= 3 ? ([0, 1, 2] as const) : ([0, 0, 0] as const);
  const isTransparent = (offset: number): boolean => channels % 2 === 0 && data[offset + channels - 1] === 0;

  const samples: IntensitySamples = { values: [], differences: [] };
  let hasColor = false;
  const step = channels * Math.ceil((width * height) / TARGET_SAMPLE_COUNT);
  for (let offset = 0; offset < data.length; offset += step) {
    if (isTransparent(offset)) continue;
    samples.values.push(data[offset + red]!, data[offset + green]!, data[offset + blue]!);
    samples.differences.push(Math.abs(data[offset]! - data[Math.max(0, offset - channels)]!));
    hasColor ||= data[offset + red] !== data[offset + blue];
  }
  const curve = computeToneCurve(samples, !hasColor);
  const isDeveloped = hasColor && curve.at(-1)![0] >= MIN_DEVELOPED_VALUE;
  const levels = Uint8Array.from({ length: 2 ** 16 }, (_, value) =>
    isDeveloped ? value >> 8 : applyToneCurve(curve, value),
  );

  const words = new Uint32Array(width * height);
  for (let index = 0, offset = 0; index < words.length; index++, offset += channels) {
    words[index] = isTransparent(offset)
      ? packRgb(NO_DATA_GRAY, NO_DATA_GRAY, NO_DATA_GRAY)
      : packRgb(levels[data[offset + red]!]!, levels[data[offset + green]!]!, levels[data[offset + blue]!]!);
  }
  return createPixelRaster(unpackPixels({ width, height, words }));
}
