import { HAS_FAST_BLOCK_DECODER } from '#image-codec';
import { SpeckError } from '../../core/errors.ts';
import type { Rect, Size } from '../../core/geometry.ts';
import type { ColorBands, Pixels, Raster } from '../../core/raster.ts';
import { resampleWindow } from '../image/pyramid-raster.ts';
import { BlockReader } from './blocks.ts';
import { createColorConverter, getFixedToneCurve, readBandLayout } from './colors.ts';
import { tiffErrors } from './errors.ts';
import { openTiffFile, readPyramidLevels } from './file.ts';
import { LevelReader } from './level-reader.ts';
import { PatchCache } from './patch-cache.ts';
import { measureSamples } from './sample-statistics.ts';

const MAX_SIDE = 500_000;
/**
 * Strips need 128 MB: a row of windows across a mosaic that is 20,000 pixels wide. Tiles need a window or two, and
 * with less than a row, those that two rows share are decoded twice.
 */
const CACHED_PIXELS = { strips: 32e6, tiles: HAS_FAST_BLOCK_DECODER ? 10e6 : 32e6 };
/** An overview's size is rounded, so its factor may slightly exceed the nominal power of two. */
const OVERVIEW_SCALE_TOLERANCE = 1.02;

/** Wraps the internal errors that geotiff throws for a malformed header. */
function rethrowAsTiffError(cause: unknown): never {
  if (cause instanceof SpeckError || cause instanceof DOMException) throw cause;
  throw tiffErrors.createError('invalid-header', { cause });
}

/** Opens a TIFF, BigTIFF or GeoTIFF of any size. Only the blocks that a window needs are read from the file. */
export async function openTiff(file: Blob, { bands }: { bands?: ColorBands } = {}): Promise<Raster> {
  const { readers, cache } = await openLevels(file, bands).catch(rethrowAsTiffError);
  return {
    ...readers[0]!.size,
    readWindow: (window, size) => readWindow(readers, window, size).catch(rethrowAsTiffError),
    close: () => cache.clear(),
  };
}

async function openLevels(
  file: Blob,
  bands: ColorBands | undefined,
): Promise<{ readers: LevelReader[]; cache: PatchCache }> {
  const levels = await readPyramidLevels(await openTiffFile(file));
  const sizes = levels.map(({ image }) => ({ width: image.getWidth(), height: image.getHeight() }));
  const { width, height } = sizes[0]!;
  if (Math.max(width, height) > MAX_SIDE) {
    throw tiffErrors.createError('too-large', { width, height, maxSide: MAX_SIDE });
  }
  const blocks = await Promise.all(levels.map(({ image }) => BlockReader.fromImage(file, image)));
  const masks = await Promise.all(levels.map(({ mask }) => mask && BlockReader.fromImage(file, mask)));
  const fullImage = levels[0]!.image;
  const layout = await readBandLayout(fullImage, bands);
  const fixedCurve = getFixedToneCurve(fullImage);
  const { toneCurve, fillValue } = fixedCurve
    ? { toneCurve: fixedCurve, fillValue: undefined }
    : await measureSamples(fullImage, blocks[0]!, layout);
  const cache = new PatchCache(CACHED_PIXELS[fullImage.isTiled ? 'tiles' : 'strips']);
  const readers = levels.map(
    ({ image }, index) =>
      new LevelReader(
        sizes[index]!,
        blocks[index]!,
        masks[index],
        createColorConverter(image, { ...layout, fillValue }, toneCurve),
        cache,
        index === levels.length - 1,
      ),
  );
  return { readers, cache };
}

async function readWindow(levels: LevelReader[], window: Rect, size: Size): Promise<Pixels | undefined> {
  const fullSize = levels[0]!.size;
  const maxFactor = OVERVIEW_SCALE_TOLERANCE * Math.min(window.width / size.width, window.height / size.height);
  const level = levels.findLast((each) => fullSize.width / each.size.width <= maxFactor) ?? levels[0]!;
  const downsampleFactor = 2 ** Math.max(0, Math.floor(Math.log2((maxFactor * level.size.width) / fullSize.width)));
  const downsampledSize = { width: level.size.width / downsampleFactor, height: level.size.height / downsampleFactor };
  const [scaleX, scaleY] = [downsampledSize.width / fullSize.width, downsampledSize.height / fullSize.height];
  const levelWindow = {
    x: window.x * scaleX,
    y: window.y * scaleY,
    width: window.width * scaleX,
    height: window.height * scaleY,
  };
  return resampleWindow(downsampledSize, levelWindow, size, (region) => level.readRegion(region, downsampleFactor));
}
