import type { GeoTIFFImage } from 'geotiff';
import type { ColorBands } from '../../core/raster.ts';
import { applyToneCurve, type ToneCurve } from '../../detection/contrast.ts';
import { SAMPLE_FORMAT_FLOAT, SAMPLE_FORMAT_UNSIGNED, type BandView } from './blocks.ts';
import { isDecodedToRgba } from './decoders.ts';
import { tiffErrors } from './errors.ts';
import { getTagValue } from './file.ts';
import { NO_DATA_PIXEL, packRgb } from './packed-pixels.ts';

/** Converts the first `count` pixels of a block to packed pixels. */
export type ColorConverter = (bands: BandView[], count: number) => Uint32Array;

/** PhotometricInterpretation. */
const [WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK] = [0, 1, 2, 3, 5];
const MAX_NAMED_BANDS = 16;

export interface BandLayout {
  colorBands: ColorBands;
  alphaBand?: number;
  noDataValue: number;
  /** The value of a border that the file does not declare as no-data. */
  fillValue?: number;
}

const getPhotometric = (image: GeoTIFFImage): number =>
  isDecodedToRgba(image) ? RGB : (image.fileDirectory.getValue('PhotometricInterpretation') ?? BLACK_IS_ZERO);

/** Resolves to the bands that GDAL's metadata names red, green and blue. Multispectral mosaics start with blue. */
async function findNamedColorBands(image: GeoTIFFImage): Promise<ColorBands | undefined> {
  const count = Math.min(image.getSamplesPerPixel(), MAX_NAMED_BANDS);
  const metadata = await Promise.all(Array.from({ length: count }, (_, band) => image.getGDALMetadata(band)));
  const findBandsByKey = (key: string): number[] =>
    ['red', 'green', 'blue'].map((color) =>
      metadata.findIndex((items) => String(items?.[key]).toLowerCase() === color),
    );
  return ['COLORINTERP', 'DESCRIPTION'].map(findBandsByKey).find((bands) => !bands.includes(-1)) as ColorBands;
}

/** `image` is the full-resolution level, since overviews lack the band metadata. */
export async function readBandLayout(image: GeoTIFFImage, selectedBands?: ColorBands): Promise<BandLayout> {
  const count = image.getSamplesPerPixel();
  const missingBand = selectedBands?.find((band) => band < 0 || band >= count);
  if (missingBand !== undefined) throw tiffErrors.createError('missing-band', { band: missingBand + 1, count });
  const extras = Array.from(image.fileDirectory.getValue('ExtraSamples') ?? []);
  const extraAlpha = extras.findIndex((kind) => kind === 1 || kind === 2);
  const alphaBand = extraAlpha < 0 ? undefined : count - extras.length + extraAlpha;
  // Satellite and multispectral files declare one gray band, and the others as extra samples.
  const colorBands =
    selectedBands ?? (await findNamedColorBands(image)) ?? ((alphaBand ?? count) >= 3 ? [0, 1, 2] : [0, 0, 0]);
  const noData = image.getGDALNoData() ?? NaN;
  const floatBitDepth = image.getSampleFormat() === SAMPLE_FORMAT_FLOAT ? image.getBitsPerSample() : 0;
  const roundToSample = { 16: Math.f16round, 32: Math.fround }[floatBitDepth];
  return { colorBands, alphaBand, noDataValue: roundToSample?.(noData) ?? noData };
}

export function createNoDataPredicate(
  bands: BandView[],
  { colorBands, alphaBand, noDataValue, fillValue }: BandLayout,
): (pixel: number) => boolean {
  const [red, green, blue] = colorBands.map((band) => bands[band]!) as [BandView, BandView, BandView];
  const opacity = alphaBand === undefined ? undefined : bands[alphaBand];
  return (pixel) => {
    const offset = pixel * red.stride;
    if (opacity && opacity.samples[opacity.offset + offset] === 0) return true;
    const first = red.samples[red.offset + offset]!;
    if (first !== first) return true;
    return (
      (first === noDataValue || first === fillValue) &&
      green.samples[green.offset + offset] === first &&
      blue.samples[blue.offset + offset] === first
    );
  };
}

/** Returns the curve over the type's full range, or undefined for deeper data, whose range must be measured. */
export function getFixedToneCurve(image: GeoTIFFImage): ToneCurve | undefined {
  const bitDepth = image.getBitsPerSample() || 1;
  if (bitDepth > 8 && getPhotometric(image) !== PALETTE) return undefined;
  return [
    [0, 0],
    [2 ** bitDepth - 1, 255],
  ];
}

export function createColorConverter(image: GeoTIFFImage, layout: BandLayout, toneCurve: ToneCurve): ColorConverter {
  const photometric = getPhotometric(image);
  if (![WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK].includes(photometric)) {
    throw tiffErrors.createError('unsupported-color-space');
  }
  const isInverted = photometric === WHITE_IS_ZERO || photometric === CMYK;
  const computeLevel = (sample: number): number => Math.abs((isInverted ? 255 : 0) - applyToneCurve(toneCurve, sample));
  const isTabulated = image.getSampleFormat() === SAMPLE_FORMAT_UNSIGNED && image.getBitsPerSample() <= 16;
  let levels: Uint8Array | undefined;
  const toByte = isTabulated ? (sample: number): number => levels![sample]! : computeLevel;
  const palette = photometric === PALETTE ? readPalette(image) : undefined;
  const isInOrder = layout.colorBands.every((band, index) => band === index);
  const isRgb8 = photometric === RGB && isInOrder && image.getBitsPerSample() === 8 && !(layout.noDataValue >= 0);

  return (bands, count) => {
    if (isRgb8 && isDecodedToRgba(image) && layout.alphaBand === undefined)
      return new Uint32Array(bands[0]!.samples.buffer, 0, count);
    const [red, green, blue] = layout.colorBands.map((band) => bands[band]!) as [BandView, BandView, BandView];
    if (isRgb8 && red.stride > 1)
      return convertInterleavedBytes(red.samples as Uint8Array, red.stride, layout.alphaBand, count);
    if (isTabulated)
      levels ??= Uint8Array.from({ length: 2 ** (image.getBitsPerSample() || 1) }, (_, sample) => computeLevel(sample));
    const blackBand = photometric === CMYK ? bands[3] : undefined;
    const isNoData = createNoDataPredicate(bands, layout);
    const pixels = new Uint32Array(count);
    for (let pixel = 0, offset = 0; pixel < count; pixel++, offset += red.stride) {
      const brightness = blackBand ? toByte(blackBand.samples[blackBand.offset + offset]!) / 255 : 1;
      if (isNoData(pixel)) pixels[pixel] = NO_DATA_PIXEL;
      else if (palette) pixels[pixel] = palette[red.samples[offset]!]!;
      else {
        pixels[pixel] = packRgb(
          brightness * toByte(red.samples[red.offset + offset]!),
          brightness * toByte(green.samples[green.offset + offset]!),
          brightness * toByte(blue.samples[blue.offset + offset]!),
        );
      }
    }
    return pixels;
  };
}

/** The fast path for interleaved 8-bit RGB, the usual layout of an orthomosaic. */
function convertInterleavedBytes(
  bytes: Uint8Array,
  step: number,
  alpha: number | undefined,
  count: number,
): Uint32Array {
  const pixels = new Uint32Array(count);
  for (let pixel = 0, offset = 0; pixel < count; pixel++, offset += step)
    pixels[pixel] = (0xff << 24) | (bytes[offset + 2]! << 16) | (bytes[offset + 1]! << 8) | bytes[offset]!;
  for (let pixel = 0; alpha && pixel < count; pixel++)
    if (bytes[pixel * step + alpha] === 0) pixels[pixel] = NO_DATA_PIXEL;
  return pixels;
}

function readPalette(image: GeoTIFFImage): Uint32Array {
  const map = getTagValue<Uint16Array>(image, 'ColorMap') ?? [];
  const count = map.length / 3;
  return Uint32Array.from({ length: count }, (_, offset) =>
    packRgb(map[offset]! >> 8, map[count + offset]! >> 8, map[2 * count + offset]! >> 8),
  );
}
