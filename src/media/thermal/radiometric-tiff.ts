import type { GeoTIFFImage } from 'geotiff';
import type { ThermalGrid } from '../../ranking/thermal-image.ts';
import { parseNumber, readTags } from '../metadata/tags.ts';
import { BlockReader } from '../tiff/blocks.ts';
import { createNoDataPredicate, readBandLayout } from '../tiff/colors.ts';
import { openTiffFile } from '../tiff/file.ts';
import { ZERO_CELSIUS_IN_KELVIN } from './flir.ts';

/** Bounds a grid to 100 MB. */
const MAX_GRID_PIXELS = 25e6;
/** MicaSense documents its LWIR band as centikelvin. */
const MICASENSE_KELVIN_PER_COUNT = 0.01;

type CelsiusConverter = (value: number) => number;

const kelvinToCelsius: CelsiusConverter = (kelvin) => (kelvin > 0 ? kelvin - ZERO_CELSIUS_IN_KELVIN : NaN);
/** By unit name, in lower case and without "degrees". */
const UNIT_CONVERTERS: [name: RegExp, toCelsius: CelsiusConverter][] = [
  [/^(k|kelvin)$/, kelvinToCelsius],
  [/^(c|celsius)$/, (celsius) => celsius],
  [/^(f|fahrenheit)$/, (fahrenheit) => (fahrenheit - 32) / 1.8],
];

/** A scale without a unit gives no temperature, since reflectance and elevation have scales too. */
async function findCelsiusConverter(file: Blob, image: GeoTIFFImage): Promise<CelsiusConverter | undefined> {
  const { UNITTYPE, SCALE, OFFSET } = (await image.getGDALMetadata(0)) ?? {};
  const unit = String(UNITTYPE)
    .toLowerCase()
    .replace(/degrees?|deg|[°º_\s]/g, '');
  const [, toCelsius] = UNIT_CONVERTERS.find(([name]) => name.test(unit)) ?? [];
  const [scale, offset] = [parseNumber(SCALE) ?? 1, parseNumber(OFFSET) ?? 0];
  if (toCelsius) return (value) => toCelsius(value * scale + offset);

  // An editor may keep a camera's tags on samples that it has converted, which are then no longer 16-bit counts.
  if (image.getBitsPerSample() > 16) return;
  const { exif, xmp } = await readTags(file);
  const isMicaSense = /^micasense/i.test(String(exif.Make)) && xmp.BandName === 'LWIR';
  // FLIR's cameras write a gain of 0 if they are not radiometric.
  const gain = isMicaSense ? MICASENSE_KELVIN_PER_COUNT : (parseNumber(xmp.TlinearGain) ?? 0);
  return gain > 0 ? (count) => kelvinToCelsius(count * gain) : undefined;
}

/** Resolves to the values of a TIFF with one band of more than 8 bits, or to undefined for any other TIFF. */
export async function readTiffGrid(file: Blob): Promise<ThermalGrid | undefined> {
  const image = await (await openTiffFile(file)).getImage();
  const [width, height] = [image.getWidth(), image.getHeight()];
  const layout = await readBandLayout(image);
  const bandCount = image.getSamplesPerPixel() - Number(layout.alphaBand !== undefined);
  if (bandCount !== 1 || image.getBitsPerSample() <= 8 || width * height > MAX_GRID_PIXELS) return;

  const blocks = await BlockReader.fromImage(file, image);
  const values = new Float32Array(width * height).fill(NaN);
  for (let row = 0; row < blocks.rowCount; row++) {
    const rowBlocks = await blocks.readBlocks(
      Array.from({ length: blocks.columnCount }, (_, column) => ({ column, row })),
    );
    for (const [column, bands] of rowBlocks.entries()) {
      if (!bands) continue;
      const [{ samples, offset, stride }, isNoData] = [bands[0]!, createNoDataPredicate(bands, layout)];
      const [left, top] = [column * blocks.blockWidth, row * blocks.blockHeight];
      for (let y = 0; y < Math.min(blocks.blockHeight, height - top); y++) {
        for (let x = 0, pixel = y * blocks.blockWidth; x < Math.min(blocks.blockWidth, width - left); x++, pixel++)
          if (!isNoData(pixel)) values[(top + y) * width + left + x] = samples[offset + pixel * stride]!;
      }
    }
  }
  const toCelsius = await findCelsiusConverter(file, image);
  return { width, height, unit: toCelsius ? 'celsius' : 'raw', values: toCelsius ? values.map(toCelsius) : values };
}
