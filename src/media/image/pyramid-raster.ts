import { intersectRects, sizeToRect, type Rect, type Size } from '../../core/geometry.ts';
import type { Pixels, Raster } from '../../core/raster.ts';
import {
  blitPixels,
  createEmptyPixels,
  downsamplePixels,
  makeOpaque,
  resampleBilinear,
  type PackedPixels,
} from '../tiff/packed-pixels.ts';

/** A larger level is recomputed for each window, which bounds the cache to 85 MB. */
const MAX_CACHED_LEVEL_PIXELS = 16e6;
/** A source up to this size is read once, since each read of a canvas copies its pixels three times. */
const MAX_CACHED_SOURCE_PIXELS = 4e6;
/** The size of one read from the source. */
const STRIP_PIXELS = 1e6;

/** Returns a view of the same bytes. */
export function packPixels({ width, height, data }: Pixels): PackedPixels {
  return { width, height, words: new Uint32Array(data.buffer, data.byteOffset, width * height) };
}

/** Returns a view of the same bytes. */
export function unpackPixels({ width, height, words }: PackedPixels): Pixels {
  return {
    width,
    height,
    data: new Uint8ClampedArray(words.buffer as ArrayBuffer, words.byteOffset, words.byteLength),
  };
}

function copyRegion(source: PackedPixels, { x, y, width, height }: Rect): PackedPixels {
  const region = { width, height, words: new Uint32Array(width * height) };
  blitPixels(region, source, -x, -y);
  return region;
}

function isUnscaled({ x, y, width, height }: Rect, size: Size): boolean {
  return width === size.width && height === size.height && Number.isInteger(x) && Number.isInteger(y);
}

/** Resamples `window` of an image of `imageSize`. `readRegion` resolves to a new copy of an integer region. */
export async function resampleWindow(
  imageSize: Size,
  window: Rect,
  size: Size,
  readRegion: (region: Rect) => Promise<PackedPixels | undefined>,
): Promise<Pixels | undefined> {
  if (isUnscaled(window, size)) {
    const pixels = await readRegion(window);
    if (pixels) makeOpaque(pixels);
    return pixels && unpackPixels(pixels);
  }
  // Bilinear interpolation needs half a pixel of padding.
  const [x, y] = [Math.floor(window.x - 0.5), Math.floor(window.y - 0.5)];
  const [right, bottom] = [Math.ceil(window.x + window.width + 0.5), Math.ceil(window.y + window.height + 0.5)];
  const region = intersectRects(
    { x, y, width: right - x, height: bottom - y },
    sizeToRect({ width: Math.ceil(imageSize.width), height: Math.ceil(imageSize.height) }),
  );
  const pixels = await readRegion(region);
  return pixels && resampleBilinear(pixels, { ...window, x: window.x - region.x, y: window.y - region.y }, size);
}

function createPyramid(imageSize: Size, readSource: (region: Rect) => Promise<PackedPixels>): Raster {
  const cachedLevels = new Map<number, Promise<PackedPixels>>();
  const getLevelRect = (level: number): Rect =>
    sizeToRect({ width: Math.ceil(imageSize.width / 2 ** level), height: Math.ceil(imageSize.height / 2 ** level) });

  async function computeRegion(level: number, { x, y, width, height }: Rect): Promise<PackedPixels> {
    const region = { width, height, words: new Uint32Array(width * height) };
    const stripHeight = Math.ceil(STRIP_PIXELS / (4 * width));
    for (let row = 0; row < height; row += stripHeight) {
      const strip = { x: 2 * x, y: 2 * (y + row), width: 2 * width, height: 2 * Math.min(stripHeight, height - row) };
      const finer = await readRegion(level - 1, intersectRects(strip, getLevelRect(level - 1)));
      blitPixels(region, downsamplePixels(finer), 0, row);
    }
    return region;
  }

  async function readRegion(level: number, region: Rect): Promise<PackedPixels> {
    if (level === 0) return readSource(region);
    const levelRect = getLevelRect(level);
    if (levelRect.width * levelRect.height > MAX_CACHED_LEVEL_PIXELS) return computeRegion(level, region);
    if (!cachedLevels.has(level)) cachedLevels.set(level, computeRegion(level, levelRect));
    return copyRegion(await cachedLevels.get(level)!, region);
  }

  return {
    width: imageSize.width,
    height: imageSize.height,
    async readWindow(window, size) {
      const { x, y, width, height } = window;
      if (isUnscaled(window, size)) return unpackPixels(await readSource(window));
      const level = Math.max(0, Math.floor(Math.log2(Math.min(width / size.width, height / size.height))));
      const scale = 2 ** -level;
      return resampleWindow(
        { width: imageSize.width * scale, height: imageSize.height * scale },
        { x: x * scale, y: y * scale, width: width * scale, height: height * scale },
        size,
        (region) => readRegion(level, region),
      );
    },
    close: () => cachedLevels.clear(),
  };
}

/** Wraps decoded, opaque pixels. */
export function createPixelRaster(pixels: Pixels): Raster {
  const packed = packPixels(pixels);
  return createPyramid(pixels, async (region) => copyRegion(packed, region));
}

/**
 * Reads `source` only unscaled, and resamples with integer arithmetic. Each browser's canvas filters differently, so
 * this is what gives a network the same input in all of them and in Node. Closing it does not close `source`.
 */
export function createPyramidRaster(source: Raster): Raster {
  const readSource = async (region: Rect): Promise<PackedPixels> => {
    const pixels = await source.readWindow(region, region);
    return pixels ? packPixels(pixels) : createEmptyPixels(region);
  };
  if (source.width * source.height > MAX_CACHED_SOURCE_PIXELS) return createPyramid(source, readSource);
  let whole: Promise<PackedPixels> | undefined;
  return createPyramid(source, async (region) => copyRegion(await (whole ??= readSource(sizeToRect(source))), region));
}
