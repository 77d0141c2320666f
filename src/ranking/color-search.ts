import { lab, type LabColor } from 'd3-color';
import { clamp, intersectRects, rectToBox, sizeToRect, type Rect, type Size } from '../core/geometry.ts';
import type { Raster } from '../core/raster.ts';
import type { ColorSearch } from '../detection/settings.ts';
import { computeColorSurprisals, createColorTable, getColorIndex } from './color.ts';
import { DEFAULT_THRESHOLD, logitToScore } from './combined-score.ts';
import type { SearchRegion, SearchResult } from './extra-searches.ts';

/** Clothing as a camera records it from the air, which is duller than a pure color. */
export const CLOTHING_COLORS = new Map([
  ['#c8323c', 'Red'],
  ['#f07828', 'Orange'],
  ['#e6dc3c', 'Yellow'],
  ['#32c8aa', 'Turquoise'],
  ['#3c6ec8', 'Blue'],
  ['#8c46b4', 'Purple'],
  ['#eb64aa', 'Pink'],
  ['#f5f5f5', 'White'],
]);

/** A chromatic color matches by hue, at any lightness, since shade and sun change that most. */
const CHROMATIC_MATCH = { minChroma: 20, minChromaRatio: 0.45, maxHueDegrees: 18 };
/** A color that is picked from a close-up is more vivid than any that a camera records from the air. */
const MAX_TARGET_CHROMA = 70;
/** The CIELAB distance within which a gray, black or white matches. */
const MAX_ACHROMATIC_DISTANCE = 12;
const UNUSUAL_COLOR = { minChroma: 25, minSurprisal: 9.5 };
/** An image of more pixels is scanned at half size. */
const MAX_UNSCALED_PIXELS = 4e6;
const TILE_SIDE = 1024;
/** Matching pixels are counted in square cells, which bridges small gaps and ignores noise. */
const CELL = { side: 4, minPixelCount: 5 };
const MIN_CELL_COUNT = 2;
/** The cell counts of regions that score highest. */
const PREFERRED_CELL_COUNTS = { min: 20, max: 400 };
/** Only the best regions are kept, since a color that covers the ground would give thousands. */
const MAX_REGIONS = { min: 20, perMegapixel: 2 };
/** A chosen color with at most this many regions in an image is always shown by default. */
const MAX_DISTINCT_REGION_COUNT = 3;

/** Each cell holds the mean surprisal of its matching pixels, or 0. */
interface CellGrid extends Size {
  cells: Uint8Array;
}
const SURPRISAL_STEPS = 16;

function getChroma({ a, b }: LabColor): number {
  return Math.hypot(a, b);
}

function matchesColor(color: LabColor, target: LabColor): boolean {
  const { minChroma, minChromaRatio, maxHueDegrees } = CHROMATIC_MATCH;
  const [chroma, targetChroma] = [getChroma(color), getChroma(target)];
  if (targetChroma < minChroma)
    return Math.hypot(color.l - target.l, color.a - target.a, color.b - target.b) <= MAX_ACHROMATIC_DISTANCE;
  const hueCosine = (color.a * target.a + color.b * target.b) / (chroma * targetChroma);
  return (
    chroma >= minChromaRatio * Math.min(targetChroma, MAX_TARGET_CHROMA) &&
    hueCosine >= Math.cos((maxHueDegrees * Math.PI) / 180)
  );
}

/** Returns each color's surprisal if `isMatch` accepts it, and otherwise 0. */
function createMatchTable(
  surprisals: Float32Array,
  isMatch: (color: LabColor, surprisal: number) => boolean,
): Float32Array {
  return createColorTable((color, index) => (isMatch(color, surprisals[index]!) ? Math.max(1, surprisals[index]!) : 0));
}

function isUnusualColor(color: LabColor, surprisal: number): boolean {
  return surprisal >= UNUSUAL_COLOR.minSurprisal && getChroma(color) >= UNUSUAL_COLOR.minChroma;
}

async function scanCells({ raster, yieldPoint }: ColorSearchJob, step: number, table: Float32Array): Promise<CellGrid> {
  const [width, height] = [Math.ceil(raster.width / step / CELL.side), Math.ceil(raster.height / step / CELL.side)];
  const cells = new Uint8Array(width * height);
  const tileCells = TILE_SIDE / CELL.side;
  for (let top = 0; top < height; top += tileCells) {
    for (let left = 0; left < width; left += tileCells) {
      await yieldPoint();
      const [x, y, side] = [left * CELL.side * step, top * CELL.side * step, TILE_SIDE * step];
      const window = intersectRects({ x, y, width: side, height: side }, sizeToRect(raster));
      const size = { width: Math.ceil(window.width / step), height: Math.ceil(window.height / step) };
      const pixels = await raster.readWindow(window, size);
      if (!pixels) continue;
      const [counts, sums] = [new Uint8Array(tileCells ** 2), new Float32Array(tileCells ** 2)];
      for (let row = 0, offset = 0; row < size.height; row++) {
        for (let column = 0; column < size.width; column++, offset += 4) {
          const surprisal = table[getColorIndex(pixels.data, offset)]!;
          if (surprisal === 0) continue;
          const cell = Math.floor(row / CELL.side) * tileCells + Math.floor(column / CELL.side);
          counts[cell]!++;
          sums[cell]! += surprisal;
        }
      }
      counts.forEach((count, cell) => {
        if (count < CELL.minPixelCount) return;
        const index = (top + Math.floor(cell / tileCells)) * width + left + (cell % tileCells);
        cells[index] = (SURPRISAL_STEPS * sums[cell]!) / count;
      });
    }
  }
  return { width, height, cells };
}

/** Yields each 8-connected region's bounds in cells, and its log-odds. Clears the grid. */
function* extractRegions({ width, height, cells }: CellGrid): Generator<{ bounds: Rect; logit: number }> {
  for (let start = 0; start < cells.length; start++) {
    if (cells[start] === 0) continue;
    let [left, top, right, bottom, count, sum] = [width, height, 0, 0, 0, 0];
    const pending: number[] = [];
    const visit = (index: number): void => {
      if (cells[index] === 0) return;
      sum += cells[index]! / SURPRISAL_STEPS;
      cells[index] = 0;
      pending.push(index);
    };
    visit(start);
    for (let index = pending.pop(); index !== undefined; index = pending.pop(), count++) {
      const [x, y] = [index % width, Math.floor(index / width)];
      [left, top, right, bottom] = [Math.min(left, x), Math.min(top, y), Math.max(right, x), Math.max(bottom, y)];
      for (let row = Math.max(0, y - 1); row <= Math.min(height - 1, y + 1); row++)
        for (let column = Math.max(0, x - 1); column <= Math.min(width - 1, x + 1); column++)
          visit(row * width + column);
    }
    if (count < MIN_CELL_COUNT) continue;
    const sizePenalty = Math.abs(Math.log(count / clamp(count, PREFERRED_CELL_COUNTS.min, PREFERRED_CELL_COUNTS.max)));
    yield {
      bounds: { x: left, y: top, width: right - left + 1, height: bottom - top + 1 },
      logit: sum / count - UNUSUAL_COLOR.minSurprisal - sizePenalty,
    };
  }
}

export interface ColorSearchJob {
  raster: Raster;
  colorSearch: ColorSearch;
  /** Awaited before each tile. A rejection aborts the job. */
  yieldPoint(): Promise<void> | void;
}

async function findRegions(job: ColorSearchJob, table: Float32Array): Promise<SearchRegion[]> {
  const { raster } = job;
  const step = raster.width * raster.height > MAX_UNSCALED_PIXELS ? 2 : 1;
  const scale = CELL.side * step;
  return extractRegions(await scanCells(job, step, table))
    .map(({ bounds: { x, y, width, height }, logit }) => {
      const rect = { x: x * scale, y: y * scale, width: width * scale, height: height * scale };
      return { ...rectToBox(intersectRects(rect, sizeToRect(raster))), score: logitToScore(logit) };
    })
    .toArray();
}

/** Resolves to the patches of the colors that are searched for. */
export async function findColorMatches(job: ColorSearchJob): Promise<SearchResult> {
  const { raster, colorSearch } = job;
  const surprisals = await computeColorSurprisals(raster);
  const chosen: SearchRegion[] = [];
  for (const target of colorSearch.colors.map((color) => lab(color))) {
    const regions = await findRegions(
      job,
      createMatchTable(surprisals, (color) => matchesColor(color, target)),
    );
    // Clothing of a color that the ground lacks is a clue even where nobody wears it.
    const minScore = regions.length <= MAX_DISTINCT_REGION_COUNT ? DEFAULT_THRESHOLD.score : 0;
    for (const region of regions) chosen.push({ ...region, score: Math.max(region.score, minScore), minScore });
  }
  const unusual = colorSearch.includesUnusual
    ? await findRegions(job, createMatchTable(surprisals, isUnusualColor))
    : [];
  const maxCount = Math.max(MAX_REGIONS.min, (MAX_REGIONS.perMegapixel * raster.width * raster.height) / 1e6);
  return { regions: chosen.concat(unusual), maxCount };
}
