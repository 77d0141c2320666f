import pLimit from 'p-limit';
import { intersectRects, sizeToRect, type Rect, type Size } from '../../core/geometry.ts';
import type { BlockReader } from './blocks.ts';
import type { ColorConverter } from './colors.ts';
import {
  blitPixels,
  createEmptyPixels,
  downsamplePixels,
  hasData,
  NO_DATA_PIXEL,
  type PackedPixels,
} from './packed-pixels.ts';
import type { PatchCache } from './patch-cache.ts';

/** Blocks are read in groups of at least this many pixels, since a strip may be a single row. */
const MIN_GROUP_PIXELS = 250_000;
/** A group of strips is cached as patches of this width, so that distant patches can be evicted. */
const PATCH_WIDTH = 1024;
/** Overlaps file reads with asynchronous decoding. */
const GROUP_CONCURRENCY = 6;

/** Bounds a level's reduced copy to 32 MB. */
const MAX_REDUCED_PIXELS = 8e6;

/** Reads one pyramid level, downsampled by a power of two. */
export class LevelReader {
  readonly size: Size;
  private readonly blocks: BlockReader;
  private readonly mask: BlockReader | undefined;
  private readonly convertColors: ColorConverter;
  private readonly cache: PatchCache;
  /** Each decoded group, downsampled by `#reducedFactor`. A coarser read of it then needs no decoding. */
  readonly #reducedGroups = new Map<string, PackedPixels | null>();
  /** Undefined if the file has a coarser overview. */
  readonly #reducedFactor?: number;

  constructor(
    size: Size,
    blocks: BlockReader,
    mask: BlockReader | undefined,
    convertColors: ColorConverter,
    cache: PatchCache,
    isCoarsest: boolean,
  ) {
    this.size = size;
    this.blocks = blocks;
    this.mask = mask;
    this.convertColors = convertColors;
    this.cache = cache;
    const exponent = Math.ceil(Math.log2((size.width * size.height) / MAX_REDUCED_PIXELS) / 2);
    this.#reducedFactor = isCoarsest ? 2 ** Math.max(1, exponent) : undefined;
  }

  /** `region` is in integer pixels of the level after downsampling by `downsampleFactor`. */
  async readRegion(region: Rect, downsampleFactor: number): Promise<PackedPixels | undefined> {
    const group = this.#computeGroupSize(Math.max(downsampleFactor, this.#reducedFactor ?? 1));
    const [groupWidth, groupHeight] = [
      Math.ceil(group.width / downsampleFactor),
      Math.ceil(group.height / downsampleFactor),
    ];
    const right = region.x + region.width;
    // Windows are read in row-major order, so patches to the right are cached for the next windows.
    const cacheRight = Math.max(
      right,
      region.x + this.cache.maxPixels / (region.height + 2 * groupHeight) - 2 * PATCH_WIDTH,
    );
    let result: PackedPixels | undefined;

    const readGroup = async (left: number, top: number): Promise<void> => {
      const getPatchKey = (x: number): string => `${this.size.width}/${downsampleFactor}/${x}/${top}`;
      const patchLefts: number[] = [];
      for (let x = left; x < Math.min(left + groupWidth, cacheRight); x += PATCH_WIDTH) {
        if (x + PATCH_WIDTH > region.x) patchLefts.push(x);
      }
      let patches = patchLefts.filter((x) => x < right).map((x) => this.cache.get(getPatchKey(x)));
      if (patches.includes(undefined)) {
        const pixels = await this.#readGroup(
          { x: left * downsampleFactor, y: top * downsampleFactor, ...group },
          downsampleFactor,
        );
        patches = patchLefts.map((x) => this.cache.set(getPatchKey(x), pixels && extractPatch(pixels, x - left)));
      }
      patches.forEach((patch, index) => {
        if (patch && patchLefts[index]! < right)
          blitPixels((result ??= createEmptyPixels(region)), patch, patchLefts[index]! - region.x, top - region.y);
      });
    };

    const limit = pLimit(GROUP_CONCURRENCY);
    const reads: Promise<void>[] = [];
    for (let top = region.y - (region.y % groupHeight); top < region.y + region.height; top += groupHeight) {
      for (let left = region.x - (region.x % groupWidth); left < right; left += groupWidth)
        reads.push(limit(readGroup, left, top));
    }
    await Promise.all(reads).finally(limit.clearQueue);
    return result && hasData(result) ? result : undefined;
  }

  /** Returns a size in whole blocks that is divisible by `downsampleFactor`. */
  #computeGroupSize(downsampleFactor: number): Size {
    const growSide = (side: number, minSide: number, maxSide: number): number => {
      while (side < maxSide && (side % downsampleFactor !== 0 || side < minSide)) side *= 2;
      return Math.min(side, maxSide);
    };
    const width = growSide(this.blocks.blockWidth, Math.sqrt(MIN_GROUP_PIXELS), this.size.width);
    return {
      width,
      height: growSide(this.blocks.blockHeight, Math.min(MIN_GROUP_PIXELS / width, 512), this.size.height),
    };
  }

  async #readGroup(unclipped: Rect, downsampleFactor: number): Promise<PackedPixels | null> {
    const group = intersectRects(unclipped, sizeToRect(this.size));
    const reducedFactor = this.#reducedFactor;
    if (!reducedFactor || downsampleFactor < reducedFactor) {
      const pixels = downsampleBy(await this.#decodeGroup(group), downsampleFactor);
      const key = `${group.x}/${group.y}`;
      if (reducedFactor && !this.#reducedGroups.has(key))
        this.#reducedGroups.set(key, downsampleBy(pixels, reducedFactor / downsampleFactor));
      return pixels;
    }
    const partSize = this.#computeGroupSize(reducedFactor);
    const [width, height] = [Math.ceil(group.width / reducedFactor), Math.ceil(group.height / reducedFactor)];
    let reduced: PackedPixels | null = null;
    for (let y = 0; y < group.height; y += partSize.height) {
      for (let x = 0; x < group.width; x += partSize.width) {
        const part = { ...partSize, x: group.x + x, y: group.y + y };
        const key = `${part.x}/${part.y}`;
        if (!this.#reducedGroups.has(key)) await this.#readGroup(part, reducedFactor / 2);
        const pixels = this.#reducedGroups.get(key);
        if (pixels)
          blitPixels((reduced ??= createEmptyPixels({ width, height })), pixels, x / reducedFactor, y / reducedFactor);
      }
    }
    return downsampleBy(reduced, downsampleFactor / reducedFactor);
  }

  async #decodeGroup(group: Rect): Promise<PackedPixels | null> {
    const { blocks } = this;
    const { width, height } = group;
    const groupBlocks: { column: number; row: number }[] = [];
    for (let y = group.y; y < group.y + height; y += blocks.blockHeight) {
      for (let x = group.x; x < group.x + width; x += blocks.blockWidth)
        groupBlocks.push({ column: x / blocks.blockWidth, row: y / blocks.blockHeight });
    }
    const masks = await this.mask?.readBlocks(groupBlocks);
    const unmaskedBlocks = groupBlocks
      .map((block, index) => ({ ...block, mask: masks?.[index]?.[0]!.samples }))
      .filter(({ mask }) => !masks || mask?.some(Boolean));
    if (unmaskedBlocks.length === 0) return null;

    let pixels: PackedPixels | undefined;
    (await blocks.readBlocks(unmaskedBlocks)).forEach((bands, index) => {
      if (!bands) return;
      const { column, row, mask } = unmaskedBlocks[index]!;
      const size = { width: blocks.blockWidth, height: blocks.getBlockHeight(row) };
      const words = this.convertColors(bands, size.width * size.height);
      for (let pixel = 0; mask && pixel < words.length; pixel++) if (!mask[pixel]) words[pixel] = NO_DATA_PIXEL;
      const [x, y] = [column * blocks.blockWidth - group.x, row * blocks.blockHeight - group.y];
      if (size.width === width && size.height === height) pixels = { ...size, words };
      else blitPixels((pixels ??= createEmptyPixels(group)), { ...size, words }, x, y);
    });
    return pixels && hasData(pixels) ? pixels : null;
  }
}

/** `factor` is a power of two. */
function downsampleBy(pixels: PackedPixels | null, factor: number): PackedPixels | null {
  return pixels && factor > 1 ? downsampleBy(downsamplePixels(pixels), factor / 2) : pixels;
}

function extractPatch(pixels: PackedPixels, x: number): PackedPixels | null {
  if (x >= pixels.width) return null;
  if (pixels.width <= PATCH_WIDTH) return pixels;
  const patch = createEmptyPixels({ width: Math.min(PATCH_WIDTH, pixels.width - x), height: pixels.height });
  blitPixels(patch, pixels, -x, 0);
  return hasData(patch) ? patch : null;
}
