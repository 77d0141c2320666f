import type { GeoTIFFImage } from 'geotiff';
import type { BlockDecoder } from './decoders.ts';
import { tiffErrors } from './errors.ts';
import { getTagValue } from './file.ts';

const SUBSAMPLING_FACTORS = [1, 2, 4];

function getRationals(image: GeoTIFFImage, name: string): number[] | undefined {
  const pairs = getTagValue<ArrayLike<number>>(image, name);
  return pairs && Array.from({ length: pairs.length / 2 }, (_, index) => pairs[2 * index]! / pairs[2 * index + 1]!);
}

/**
 * Returns a decoder of YCbCr blocks to RGBA, for a compression other than JPEG. The samples are in data units: the
 * luma of a rectangle of pixels, and then its Cb and Cr.
 */
export function createYCbCrDecoder(image: GeoTIFFImage, decodeSamples: BlockDecoder): BlockDecoder {
  const [unitWidth = 0, unitHeight = 0] = getTagValue<number[]>(image, 'YCbCrSubSampling') ?? [2, 2];
  const lumaCount = unitWidth * unitHeight;
  const hasPredictor = (getTagValue<number>(image, 'Predictor') ?? 1) !== 1;
  const isSupported =
    image.getSamplesPerPixel() === 3 &&
    image.getBitsPerSample() === 8 &&
    image.planarConfiguration === 1 &&
    [unitWidth, unitHeight].every((factor) => SUBSAMPLING_FACTORS.includes(factor)) &&
    !(hasPredictor && lumaCount > 1);
  if (!isSupported) throw tiffErrors.createError('unsupported-color-space');

  const [redWeight = 0.299, greenWeight = 0.587, blueWeight = 0.114] = getRationals(image, 'YCbCrCoefficients') ?? [];
  const [black = 0, white = 255, cbZero = 128, cbMax = 255, crZero = 128, crMax = 255] =
    getRationals(image, 'ReferenceBlackWhite') ?? [];
  const width = image.getTileWidth();
  const unitsPerRow = Math.ceil(width / unitWidth);
  return async (bytes, length) => {
    const height = length / width / 4;
    const unitCount = unitsPerRow * Math.ceil(height / unitHeight);
    const samples = new Uint8Array(await decodeSamples(bytes, unitCount * (lumaCount + 2)));
    const rgba = new Uint8ClampedArray(length).fill(255);
    for (let y = 0, offset = 0; y < height; y++) {
      for (let x = 0; x < width; x++, offset += 4) {
        const unit = (Math.floor(y / unitHeight) * unitsPerRow + Math.floor(x / unitWidth)) * (lumaCount + 2);
        const luma =
          ((samples[unit + (y % unitHeight) * unitWidth + (x % unitWidth)]! - black) * 255) / (white - black);
        const blue = luma + ((samples[unit + lumaCount]! - cbZero) * 254 * (1 - blueWeight)) / (cbMax - cbZero);
        const red = luma + ((samples[unit + lumaCount + 1]! - crZero) * 254 * (1 - redWeight)) / (crMax - crZero);
        rgba[offset] = red;
        rgba[offset + 1] = (luma - redWeight * red - blueWeight * blue) / greenWeight;
        rgba[offset + 2] = blue;
      }
    }
    return rgba.buffer;
  };
}
