import { decodeImageBlock, inflate } from '#image-codec';
import { BaseDecoder, getDecoder, type GeoTIFFImage } from 'geotiff';
import { isJpegIntact } from '../image/jpeg-integrity.ts';
import { tiffErrors } from './errors.ts';
import { getTagValue } from './file.ts';
import { decodeLzw } from './lzw.ts';
import { createYCbCrDecoder } from './ycbcr.ts';

/** Decodes a block to samples in native byte order. `length` is the expected decoded length in bytes. */
export type BlockDecoder = (bytes: Uint8Array<ArrayBuffer>, length: number) => Promise<ArrayBufferLike>;

type Decompress = (bytes: Uint8Array<ArrayBuffer>, length: number) => Uint8Array | Promise<Uint8Array>;

export const COMPRESSION_NONE = 1;
const JPEG = 7;
const LERC = 34887;
const WEBP = 50001;
const ALPHA = 2;
const YCBCR = 6;
const FLOAT_PREDICTOR = 3;
const COMPRESSION_NAMES: Record<number, string> = {
  2: 'fax',
  3: 'fax',
  4: 'fax',
  6: 'old-style JPEG',
  34712: 'JPEG 2000',
  34925: 'LZMA',
  50002: 'JPEG XL',
};

export const getCompression = (image: GeoTIFFImage): number =>
  image.fileDirectory.getValue('Compression') ?? COMPRESSION_NONE;

/** Whether blocks decode to interleaved RGBA, whatever the samples of the file. */
export function isDecodedToRgba(image: GeoTIFFImage): boolean {
  return getCompression(image) === WEBP || image.fileDirectory.getValue('PhotometricInterpretation') === YCBCR;
}

export async function createBlockDecoder(image: GeoTIFFImage): Promise<BlockDecoder> {
  if (!isDecodedToRgba(image)) return createSampleDecoder(image);
  const width = image.getTileWidth();
  if (getCompression(image) === WEBP)
    return (bytes, length) => decodeImageBlock(bytes, { width, height: length / width / 4 });
  if (getCompression(image) === JPEG) return createColorJpegDecoder(image);
  return createYCbCrDecoder(image, await createSampleDecoder(image));
}

async function createSampleDecoder(image: GeoTIFFImage): Promise<BlockDecoder> {
  const { fileDirectory, littleEndian } = image;
  const parameters = {
    tileWidth: image.getTileWidth(),
    tileHeight: image.getTileHeight(),
    planarConfiguration: image.planarConfiguration,
    bitsPerSample: fileDirectory.getValue('BitsPerSample') ?? [1],
    predictor: getTagValue<number>(image, 'Predictor') ?? 1,
  };
  const decompress = await createDecompressor(image, parameters);
  const sampleBytes = image.getBitsPerSample() / 8;
  const needsByteSwap = !littleEndian && [2, 4, 8].includes(sampleBytes) && parameters.predictor !== FLOAT_PREDICTOR;
  // geotiff reverses a predictor only inside `decode`, and assumes little-endian samples.
  const predictor = Object.assign(new BaseDecoder(parameters), { decodeBlock: (buffer: ArrayBufferLike) => buffer });
  return async (bytes, length) => {
    const decompressed = await decompress(bytes, length);
    if (decompressed.length < length)
      throw new Error(`a block decompresses to ${decompressed.length} bytes, expected ${length}`);
    const samples =
      decompressed.byteLength === length && decompressed.buffer.byteLength === length
        ? decompressed
        : decompressed.slice(0, length);
    for (let offset = 0; needsByteSwap && offset < length; offset += sampleBytes)
      samples.subarray(offset, offset + sampleBytes).reverse();
    return predictor.decode(samples.buffer);
  };
}

/** geotiff's LZW and Deflate decoders are replaced, since they do not bound their output length. */
async function createDecompressor(image: GeoTIFFImage, parameters: BaseDecoder['parameters']): Promise<Decompress> {
  const compression = getCompression(image);
  if (compression === COMPRESSION_NONE) return (bytes) => bytes;
  if (compression === 5) return decodeLzw;
  if (compression === 8 || compression === 32946) return inflate;
  // geotiff discards the LERC validity mask, which holds the alpha band.
  if (compression === LERC && image.fileDirectory.getValue('ExtraSamples')?.includes(ALPHA)) {
    throw tiffErrors.createError('unsupported-compression', { compression: 'LERC with transparency' });
  }
  const codecParameters = {
    JPEGTables: image.fileDirectory.getValue('JPEGTables'),
    LercParameters: image.fileDirectory.getValue('LercParameters'),
    samplesPerPixel: image.getSamplesPerPixel(),
  };
  const decoder = await getDecoder(compression, { ...parameters, ...codecParameters }).catch(() => {
    throw tiffErrors.createError('unsupported-compression', {
      compression: COMPRESSION_NAMES[compression] ?? `method ${compression}`,
    });
  });
  return async (bytes) => new Uint8Array(await decoder.decodeBlock(bytes.slice().buffer));
}

function createColorJpegDecoder(image: GeoTIFFImage): BlockDecoder {
  const tables = image.fileDirectory.getValue('JPEGTables');
  const width = image.getTileWidth();
  return async (bytes, length) => {
    // Concatenates JPEGTables without its end marker and the block without its start marker.
    const jpeg = tables ? new Uint8Array(tables.length + bytes.length - 4) : bytes;
    if (tables) {
      jpeg.set(bytes, tables.length - 4);
      jpeg.set(tables.slice(0, -2));
    }
    if (!isJpegIntact(jpeg)) throw new Error('a JPEG block is truncated or corrupt');
    return decodeImageBlock(jpeg, { width, height: length / width / 4 });
  };
}
