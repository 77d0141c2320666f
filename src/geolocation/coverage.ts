import type { YieldPoint } from '../core/async.ts';
import { clamp, computeBounds, getRectCenter, intersectRects, type Point, type Rect } from '../core/geometry.ts';
import { clipRings, computeNestedArea, mergePolygons, traceCellOutlines, type Polygons } from '../core/polygon.ts';
import { createRectIndex } from '../core/spatial-index.ts';
import { isPersonClass } from '../detection/manifest.ts';
import type { GeoLocation } from '../geo/georeference.ts';
import { MapProjection } from '../geo/map-projection.ts';
import { getObservations } from '../survey/observations.ts';
import type { DetectionFilter, Photo } from '../survey/survey.ts';
import type { SurveyMap } from './survey-map.ts';
import {
  computeViewBounds,
  createElevationSampler,
  createVisibilityTest,
  getBoundsAbove,
  VISIBILITY,
  type ImageView,
  type Visibility,
} from './visibility.ts';

/** They partition an area. `reviewed` and `unreviewed` are the ground that was searched finely enough for a person. */
export const COVERAGE_CLASSES = ['reviewed', 'unreviewed', 'coarse', 'hidden', 'unseen'] as const;
export type CoverageClass = (typeof COVERAGE_CLASSES)[number];

/** Plain data for a worker. Points are in the `MapProjection` of `origin`. */
export interface CoverageRequest {
  origin: GeoLocation;
  /** `isPending` marks an image with a detection that awaits review. */
  images: { view: ImageView; isPending: boolean }[];
  areas: { id: string; polygons: Polygons }[];
}

export interface AreaCoverage {
  areaId: string;
  classes: Record<CoverageClass, { polygons: Polygons; squareMeters: number; fraction: number }>;
  /** The side of the cells on which visibility was sampled, in map units. */
  cellSize: number;
  /** `partial` means that some seen ground was taken to be flat. With `none`, no ground can be `hidden`. */
  terrainUse: 'none' | 'partial' | 'full';
}

interface CoverageGrid {
  origin: Point;
  cellSize: number;
  columnCount: number;
  /** A `Visibility` for each cell, in row-major order. */
  visibilities: Uint8Array;
  /** 1 where an image with a pending detection shows the cell. */
  pendingCells: Uint8Array;
  /** 1 where a cell has no terrain. Absent if no image uses any. */
  flatCells?: Uint8Array;
}

/** All areas share `total`, so that the time does not grow with their number until each has `min`. */
const CELL_COUNTS = { total: 2e6, min: 64 ** 2, max: 512 ** 2 };
const MIN_CELL_SIZE = 0.1;
/** Images are culled for square blocks of cells, by the lowest ground in each. */
const BLOCK_SIDE = 16;

/** A person awaits review even while people are hidden. */
function hasPendingDetection(photo: Photo, { confidenceThresholds, hiddenLabels }: DetectionFilter): boolean {
  return getObservations(photo, confidenceThresholds).some(
    ({ reviewStatus, label, group }) =>
      reviewStatus === 'unreviewed' && (!hiddenLabels.includes(label) || isPersonClass({ name: label, label, group })),
  );
}

export function createCoverageRequest(
  { projection, footprints, areaCounts }: SurveyMap,
  filter: DetectionFilter,
): CoverageRequest {
  return {
    origin: projection.origin,
    images: footprints.flatMap(({ photo, view }) =>
      view ? [{ view, isPending: hasPendingDetection(photo, filter) }] : [],
    ),
    areas: areaCounts
      .filter(({ isTooComplex }) => !isTooComplex)
      .map(({ area, polygons }) => ({ id: area.id, polygons })),
  };
}

/** Samples the visibility at the centers of about `cellCount` cells that cover the part of `bounds` in view. */
async function sampleVisibility(
  bounds: Rect,
  cellCount: number,
  images: CoverageRequest['images'],
  projection: MapProjection,
  yieldPoint: YieldPoint,
): Promise<CoverageGrid> {
  const views = images.map(({ view }) => view);
  const region =
    views.length > 0 ? intersectRects(bounds, computeViewBounds(views)) : { ...bounds, width: 0, height: 0 };
  const cellSize = Math.max(MIN_CELL_SIZE, Math.sqrt((region.width * region.height) / cellCount));
  // The grid extends beyond the region, so that rounding leaves no sliver at its edge.
  const [columnCount, rowCount] = [Math.ceil(region.width / cellSize) + 1, Math.ceil(region.height / cellSize) + 1];
  const center = getRectCenter(region);
  const origin = { x: center.x - (columnCount * cellSize) / 2, y: center.y - (rowCount * cellSize) / 2 };
  // A cell that straddles `bounds` is sampled inside them.
  const getCellCenter = (column: number, row: number): Point => ({
    x: clamp(origin.x + (column + 0.5) * cellSize, bounds.x + cellSize / 4, bounds.x + bounds.width - cellSize / 4),
    y: clamp(origin.y + (row + 0.5) * cellSize, bounds.y + cellSize / 4, bounds.y + bounds.height - cellSize / 4),
  });
  const [visibilities, pendingCells] = [new Uint8Array(columnCount * rowCount), new Uint8Array(columnCount * rowCount)];

  const getElevation = createElevationSampler(views, projection);
  const flatCells = getElevation && new Uint8Array(visibilities.length);
  const queryImages = createRectIndex(
    images.map((image) => ({ ...image, testVisibility: createVisibilityTest(image.view, projection) })),
    ({ view }) => view.bounds,
  );
  const sampleBlock = (firstColumn: number, firstRow: number): void => {
    const cells: { index: number; point: Point; elevation?: number }[] = [];
    for (let row = firstRow; row < Math.min(rowCount, firstRow + BLOCK_SIDE); row++) {
      for (let column = firstColumn; column < Math.min(columnCount, firstColumn + BLOCK_SIDE); column++) {
        const point = getCellCenter(column, row);
        cells.push({ index: row * columnCount + column, point, elevation: getElevation?.(point) });
      }
    }
    const { x, y, width, height } = computeBounds([cells[0]!.point, cells.at(-1)!.point]);
    const block = { x: x - cellSize / 2, y: y - cellSize / 2, width: width + cellSize, height: height + cellSize };
    const minElevation = Math.min(...cells.map(({ elevation = Infinity }) => elevation));
    for (const { view, isPending, testVisibility } of queryImages(block)) {
      const overlap = intersectRects(block, getBoundsAbove(view, minElevation));
      if (overlap.width * overlap.height === 0) continue;
      for (const { index, point, elevation } of cells) {
        const known = (isPending && !pendingCells[index] ? VISIBILITY.unseen : visibilities[index]) as Visibility;
        if (known === VISIBILITY.searched) continue;
        const visibility = testVisibility(point, elevation, known);
        if (visibility > visibilities[index]!) visibilities[index] = visibility;
        if (isPending && visibility >= VISIBILITY.coarse) pendingCells[index] = 1;
      }
    }
    if (flatCells) for (const { index, elevation } of cells) flatCells[index] = Number(elevation === undefined);
  };
  for (let row = 0; row < rowCount; row += BLOCK_SIDE) {
    for (let column = 0; column < columnCount; column += BLOCK_SIDE) {
      sampleBlock(column, row);
      await yieldPoint();
    }
  }
  return { origin, cellSize, columnCount, visibilities, pendingCells, flatCells };
}

/** Classifies the ground of each area. Outlines follow the area exactly, and the cells elsewhere. */
export async function computeCoverage(
  { origin, images, areas }: CoverageRequest,
  yieldPoint: YieldPoint,
): Promise<AreaCoverage[]> {
  const projection = new MapProjection(origin);
  const queryImages = createRectIndex(images, ({ view }) => view.bounds);
  const cellCount = clamp(CELL_COUNTS.total / areas.length, CELL_COUNTS.min, CELL_COUNTS.max);
  const results: AreaCoverage[] = [];
  for (const area of areas) {
    const areaRings = mergePolygons(area.polygons);
    const bounds = computeBounds(area.polygons.flat(2));
    const grid = await sampleVisibility(bounds, cellCount, queryImages(bounds), projection, yieldPoint);
    const { visibilities, pendingCells, flatCells, cellSize, columnCount } = grid;
    const clipCells = (operation: 'intersection' | 'difference', isIncluded: (index: number) => boolean): Polygons => {
      const outlines = traceCellOutlines(
        visibilities.map((_, index) => Number(isIncluded(index))),
        columnCount,
      );
      const rings = outlines.map((ring) =>
        ring.map(({ x, y }) => ({ x: grid.origin.x + x * cellSize, y: grid.origin.y + y * cellSize })),
      );
      return clipRings(operation, areaRings, rings);
    };
    const getClass = (index: number): CoverageClass =>
      visibilities[index] === VISIBILITY.searched
        ? pendingCells[index]
          ? 'unreviewed'
          : 'reviewed'
        : COVERAGE_CLASSES.at(-1 - visibilities[index]!)!;

    const mapArea = computeNestedArea(clipRings('difference', areaRings, []));
    const squareMetersPerUnit = projection.getScaleFactor(getRectCenter(bounds)) ** -2;
    const classes = {} as AreaCoverage['classes'];
    for (const name of COVERAGE_CLASSES) {
      // All the ground beyond the grid is unseen too.
      const polygons =
        name === 'unseen'
          ? clipCells('difference', (index) => getClass(index) !== name)
          : clipCells('intersection', (index) => getClass(index) === name);
      const classArea = computeNestedArea(polygons);
      classes[name] = {
        polygons,
        squareMeters: classArea * squareMetersPerUnit,
        fraction: classArea && classArea / mapArea,
      };
      await yieldPoint();
    }
    const isSeenAsFlat = (index: number): boolean =>
      flatCells![index] === 1 && visibilities[index] !== VISIBILITY.unseen;
    const terrainUse = !flatCells ? 'none' : clipCells('intersection', isSeenAsFlat).length > 0 ? 'partial' : 'full';
    results.push({ areaId: area.id, classes, cellSize, terrainUse });
  }
  return results;
}
