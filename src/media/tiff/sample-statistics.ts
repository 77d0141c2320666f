import type { GeoTIFFImage } from 'geotiff';
import { computeToneCurve, type IntensitySamples, type ToneCurve } from '../../detection/contrast.ts';
import type { BandView, BlockReader } from './blocks.ts';
import { createNoDataPredicate, type BandLayout } from './colors.ts';

const TARGET_SAMPLE_COUNT = 100_000;
const MIN_SAMPLED_BLOCKS = 24;
/** A fill value has at least this fraction of the samples, and this many times the count of each adjacent value. */
const FILL_SPIKE = { minFraction: 0.01, minRatio: 20 };

async function readBlockAt(blocks: BlockReader, x: number, y: number): Promise<BandView[] | undefined> {
  const [column, row] = [Math.floor(x / blocks.blockWidth), Math.floor(y / blocks.blockHeight)];
  return (await blocks.readBlocks([{ column, row }]))[0];
}

function getColorSamples(bands: BandView[], { colorBands }: BandLayout, pixel: number): number[] {
  return colorBands.map((band) => bands[band]!.samples[bands[band]!.offset + pixel * bands[band]!.stride]!);
}

/** Resolves to the values of the corner pixels whose color bands are equal. */
async function readCornerValues(image: GeoTIFFImage, blocks: BlockReader, layout: BandLayout): Promise<number[]> {
  const values: number[] = [];
  for (const y of [0, image.getHeight() - 1]) {
    for (const x of [0, image.getWidth() - 1]) {
      const bands = await readBlockAt(blocks, x, y);
      const pixel = (y % blocks.blockHeight) * blocks.blockWidth + (x % blocks.blockWidth);
      const samples = new Set(bands && getColorSamples(bands, layout, pixel));
      if (samples.size === 1) values.push(...samples);
    }
  }
  return values;
}

/** Pixels with one of `cornerValues` are counted, and not sampled, so that a wide border cannot fill the sample. */
async function sampleImage(
  image: GeoTIFFImage,
  blocks: BlockReader,
  layout: BandLayout,
  cornerValues: number[],
): Promise<IntensitySamples & { cornerCounts: Map<number, number> }> {
  const samples = { values: [] as number[], differences: [] as number[] };
  const cornerCounts = new Map(cornerValues.map((value) => [value, 0]));
  const blockCount = blocks.columnCount * blocks.rowCount;
  const blockStep = Math.ceil(blockCount / MIN_SAMPLED_BLOCKS);
  const pixelStep = Math.ceil(
    (Math.min(blockCount, MIN_SAMPLED_BLOCKS) * blocks.blockWidth * blocks.blockHeight) / TARGET_SAMPLE_COUNT / 2,
  );
  // Each round samples the whole image. Further rounds run only if most of it has no data.
  for (let round = 0; round < blockStep && samples.values.length < TARGET_SAMPLE_COUNT; round++) {
    for (let index = round; index < blockCount; index += blockStep) {
      const left = (index % blocks.columnCount) * blocks.blockWidth;
      const top = Math.floor(index / blocks.columnCount) * blocks.blockHeight;
      const bands = await readBlockAt(blocks, left, top);
      if (!bands) continue;
      const isNoData = createNoDataPredicate(bands, layout);
      const width = Math.min(blocks.blockWidth, image.getWidth() - left);
      const height = Math.min(blocks.blockHeight, image.getHeight() - top);
      for (let position = 0; position < width * height; position += pixelStep) {
        const pixel = Math.floor(position / width) * blocks.blockWidth + (position % width);
        if (isNoData(pixel)) continue;
        const color = getColorSamples(bands, layout, pixel);
        const first = color[0]!;
        if (cornerCounts.has(first) && color.every((value) => value === first)) {
          cornerCounts.set(first, cornerCounts.get(first)! + color.length);
          continue;
        }
        samples.values.push(...color);
        samples.differences.push(Math.abs(first - getColorSamples(bands, layout, Math.max(0, pixel - 1))[0]!));
      }
    }
  }
  return { ...samples, cornerCounts };
}

/** Whether `count` samples of `value` are a spike in the histogram of the other values, which natural data lacks. */
function isFillValue(value: number, count: number, sorted: Float64Array, isSingleBand: boolean): boolean {
  const [below, above] = [sorted.findLast((each) => each < value), sorted.find((each) => each > value)];
  // In a thermal image, the maximum may be the saturated warmth of people.
  if (sorted[0] === sorted.at(-1) || (isSingleBand && above === undefined)) return false;
  const adjacentCount = sorted.filter((each) => each === below || each === above).length;
  return count >= FILL_SPIKE.minFraction * sorted.length && count >= FILL_SPIKE.minRatio * adjacentCount;
}

/**
 * Measures data of more than 8 bits, which fills a small part of its type's range. `fillValue` is that of a border
 * that the file does not declare as no-data.
 */
export async function measureSamples(
  image: GeoTIFFImage,
  blocks: BlockReader,
  layout: BandLayout,
): Promise<{ toneCurve: ToneCurve; fillValue?: number }> {
  const cornerValues = await readCornerValues(image, blocks, layout);
  const { values, differences, cornerCounts } = await sampleImage(image, blocks, layout, cornerValues);
  const sorted = Float64Array.from(values).sort();
  const isSingleBand = new Set(layout.colorBands).size === 1;
  const [fillValue] = [...cornerCounts].find(([value, count]) => isFillValue(value, count, sorted, isSingleBand)) ?? [];
  for (const [value, count] of cornerCounts) {
    for (let index = 0; value !== fillValue && index < Math.min(count, TARGET_SAMPLE_COUNT); index++)
      values.push(value);
  }
  return { toneCurve: computeToneCurve({ values, differences }, isSingleBand), fillValue };
}
