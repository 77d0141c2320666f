import type { Rect, Size } from '../core/geometry.ts';

export interface Tile {
  /** The network's input region. */
  window: Rect;
  /** The tile keeps the boxes that are centered in this region. */
  core: Rect;
}

export interface TilingOptions {
  maxTileSize: Size;
  /** The context around a core: half of the maximum object size. */
  margin: number;
  /** Tiles start at multiples of this, so that their anchors coincide with those of the whole image. */
  alignment: number;
}

/** Without overlap, two tiles could each predict an object's center just outside their own core, and both drop it. */
const CORE_OVERLAP = 4;

/** Returns the object size that exactly fills a margin of whole `alignment` cells: at most `length`, if possible. */
export function computeMaxObjectSizeForMargin(length: number, alignment: number): number {
  return 2 * (Math.max(1, Math.floor((length / 2 + CORE_OVERLAP) / alignment)) * alignment - CORE_OVERLAP);
}

interface Interval {
  start: number;
  end: number;
  coreStart: number;
  coreEnd: number;
}

/** Returns the fewest intervals that cover `length`, with nearly equal sizes. */
function splitAxis(length: number, maxLength: number, tiling: TilingOptions): Interval[] {
  const { alignment } = tiling;
  const cellCount = Math.ceil(length / alignment);
  const tileCells = Math.max(3, Math.floor(maxLength / alignment));
  const margin = Math.min(Math.ceil((tiling.margin + CORE_OVERLAP) / alignment), Math.floor(tileCells / 3));
  const innerCells = cellCount - 2 * margin;
  const count = Math.max(1, Math.ceil(innerCells / (tileCells - 2 * margin)));
  const getBoundary = (index: number): number => (margin + Math.round((innerCells * index) / count)) * alignment;
  return Array.from({ length: count }, (_, index) => ({
    start: getBoundary(index) - margin * alignment,
    end: Math.min(length, getBoundary(index + 1) + margin * alignment),
    coreStart: index === 0 ? 0 : getBoundary(index) - CORE_OVERLAP,
    coreEnd: index === count - 1 ? length : getBoundary(index + 1) + CORE_OVERLAP,
  }));
}

export function computeTiles({ width, height }: Size, tiling: TilingOptions): Tile[] {
  const columns = splitAxis(width, tiling.maxTileSize.width, tiling);
  return splitAxis(height, tiling.maxTileSize.height, tiling).flatMap((y) =>
    columns.map((x) => ({
      window: { x: x.start, y: y.start, width: x.end - x.start, height: y.end - y.start },
      core: { x: x.coreStart, y: y.coreStart, width: x.coreEnd - x.coreStart, height: y.coreEnd - y.coreStart },
    })),
  );
}
