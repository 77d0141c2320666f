import { clamp, type Point } from '../core/geometry.ts';
import { NO_DATA_GRAY, type Pixels } from '../core/raster.ts';
import { DARK, OVEREXPOSED } from './image-defects.ts';
import { fitIntensity } from './thermal.ts';

/** A coarse grid over an image that marks where it has no usable data. */
export interface NoDataMask {
  columnCount: number;
  /** In row-major order: 1 for a cell with no data. */
  cells: Uint8Array;
}

/** In overview pixels. Real ground may match a fill value in one pixel, but rarely in all 16 of a cell. */
const CELL_SIZE = 4;
/** Software that writes no no-data value fills the margin with black or white. */
export const FILL_LEVELS = [NO_DATA_GRAY, 0, 255];

/** `overview` is a downscaled copy of the whole mosaic, or undefined if the mosaic has no data at all. */
export function computeNoDataMask(overview: Pixels | undefined): NoDataMask {
  if (!overview) return { columnCount: 1, cells: Uint8Array.of(1) };
  return maskCells(overview, (red, green, blue) => red === green && red === blue && FILL_LEVELS.includes(red));
}

/** Marks the cells in which `isUnusable` holds for every pixel. */
function maskCells(
  { data, width, height }: Pixels,
  isUnusable: (red: number, green: number, blue: number) => boolean,
): NoDataMask {
  const [columnCount, rowCount] = [Math.ceil(width / CELL_SIZE), Math.ceil(height / CELL_SIZE)];
  const cells = new Uint8Array(columnCount * rowCount).fill(1);
  for (let y = 0, offset = 0; y < height; y++) {
    for (let x = 0; x < width; x++, offset += 4) {
      if (isUnusable(data[offset]!, data[offset + 1]!, data[offset + 2]!)) continue;
      cells[Math.floor(((y + 0.5) * rowCount) / height) * columnCount + Math.floor(((x + 0.5) * columnCount) / width)] =
        0;
    }
  }
  return { columnCount, cells };
}

/** `x` and `y` are fractions of the image's width and height. */
export function isNoDataAt({ columnCount, cells }: NoDataMask, { x, y }: Point): boolean {
  const getCellIndex = (fraction: number, count: number): number => clamp(Math.floor(fraction * count), 0, count - 1);
  return cells[getCellIndex(y, cells.length / columnCount) * columnCount + getCellIndex(x, columnCount)] === 1;
}

/** In cells. A smaller patch of clipped pixels is a shadow or a white roof, and too small to hide a person. */
const MIN_PATCH_SIDE = 4;

/** In a thermal image, cold ground is dark by design, so only these levels are unusable. */
const CLIPPED_LEVELS = { maxDark: 2, minBright: 253 };

/** Marks the black, burnt-out and transparent parts of a photo's `overview`. Returns undefined if it has none. */
export function computeExposureMask(overview: Pixels): NoDataMask | undefined {
  const mask = maskPatches(overview, { maxDark: DARK.maxLevel, minBright: OVEREXPOSED.minLevel });
  return mask && fitIntensity(overview) ? maskPatches(overview, CLIPPED_LEVELS) : mask;
}

function maskPatches(overview: Pixels, { maxDark, minBright }: typeof CLIPPED_LEVELS): NoDataMask | undefined {
  const { columnCount, cells } = maskCells(overview, (red, green, blue) => {
    const [min, max] = [Math.min(red, green, blue), Math.max(red, green, blue)];
    return max <= maxDark || min >= minBright || (min === max && min === NO_DATA_GRAY);
  });
  // A morphological opening.
  const offsets = Array.from(
    { length: MIN_PATCH_SIDE ** 2 },
    (_, index) => Math.floor(index / MIN_PATCH_SIDE) * columnCount + (index % MIN_PATCH_SIDE),
  );
  const opened = new Uint8Array(cells.length);
  for (let index = 0; index < cells.length; index++) {
    if (
      cells[index] &&
      (index % columnCount) + MIN_PATCH_SIDE <= columnCount &&
      offsets.every((offset) => cells[index + offset])
    )
      for (const offset of offsets) opened[index + offset] = 1;
  }
  return opened.includes(1) ? { columnCount, cells: opened } : undefined;
}
