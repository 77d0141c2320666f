import { constants, createInflate } from 'node:zlib';
import sharp from 'sharp';
import type { Size } from '../../core/geometry.ts';
import { NO_DATA_GRAY, type Pixels, type Raster } from '../../core/raster.ts';
import { blitPixels } from '../tiff/packed-pixels.ts';
import { createPixelRaster, packPixels } from './pyramid-raster.ts';

// `#image-codec` in Node. browser-codec.ts documents the exports.

/** Each call of sharp takes about 3 ms. */
export const HAS_FAST_BLOCK_DECODER = false;

async function readRgba(pipeline: ReturnType<typeof sharp>): Promise<Pixels> {
  const { data, info } = await pipeline.toColorspace('srgb').ensureAlpha().raw().toBuffer({ resolveWithObject: true });
  return {
    width: info.width,
    height: info.height,
    data: new Uint8ClampedArray(data.buffer as ArrayBuffer, data.byteOffset, data.length),
  };
}

async function decodeBmp(bytes: Uint8Array): Promise<ReturnType<typeof sharp>> {
  const { decode } = await import('bmp-ts');
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const { data, width, height } = decode(buffer, { toRGBA: true, maxResolutionInMP: Infinity });
  // A BMP without transparency has an alpha of 0 throughout.
  if (data.every((byte, index) => index % 4 < 3 || byte === 0))
    for (let index = 3; index < data.length; index += 4) data[index] = 255;
  return sharp(data, { raw: { width, height, channels: 4 }, limitInputPixels: false });
}

export async function decodeImage(file: Blob): Promise<Raster> {
  const bytes = await file.bytes();
  // Callers check the size and the integrity, with the same rules as in a browser.
  const image =
    String.fromCharCode(...bytes.subarray(0, 2)) === 'BM'
      ? await decodeBmp(bytes)
      : sharp(bytes, { autoOrient: true, limitInputPixels: false, failOn: 'error' });
  const background = { r: NO_DATA_GRAY, g: NO_DATA_GRAY, b: NO_DATA_GRAY };
  return createPixelRaster(await readRgba(image.flatten({ background })));
}

export async function decodeImageBlock(bytes: Uint8Array<ArrayBuffer>, size: Size): Promise<ArrayBuffer> {
  const block = { ...size, words: new Uint32Array(size.width * size.height) };
  blitPixels(block, packPixels(await readRgba(sharp(bytes, { ignoreIcc: true, failOn: 'error' }))), 0, 0);
  return block.words.buffer;
}

export async function inflate(bytes: Uint8Array<ArrayBuffer>, length: number): Promise<Uint8Array> {
  // With room for all of the output, it takes one task of the thread pool. A last strip may be padded beyond `length`.
  const stream = createInflate({ chunkSize: Math.max(length + 1, constants.Z_MIN_CHUNK) }).end(bytes);
  const decompressed = new Uint8Array(length);
  let outputLength = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    decompressed.set(chunk.subarray(0, length - outputLength), outputLength);
    if ((outputLength += chunk.length) > length) break;
  }
  return decompressed.subarray(0, outputLength);
}

export async function encodePixels({ data, width, height }: Pixels, quality: number): Promise<Blob> {
  const jpeg = await sharp(data, { raw: { width, height, channels: 4 } })
    .jpeg({ quality: Math.round(100 * quality) })
    .toBuffer();
  return new Blob([jpeg as Uint8Array<ArrayBuffer>], { type: 'image/jpeg' });
}
