import type { YieldPoint } from '../core/async.ts';
import { countBy } from '../core/collections.ts';
import {
  computeBounds,
  getRectCenter,
  getRectCorners,
  intersectRects,
  type Point,
  type Rect,
} from '../core/geometry.ts';
import { computePolygonArea } from '../core/polygon.ts';
import { createRectIndex } from '../core/spatial-index.ts';
import type { MapProjection } from '../geo/map-projection.ts';
import type { Area } from '../survey/map-settings.ts';
import { findCommonUnresolvedLabels } from '../survey/run-limits.ts';
import type { DetectionRun, Photo } from '../survey/survey.ts';
import { createContainmentTest, createCoverageTest, type Footprint, type PointPredicate } from './footprints.ts';
import { isPolygonTooComplex } from './polygon-complexity.ts';
import type { UniqueObject } from './unique-objects.ts';

/** The objects in a region, without those that have only the drone's position. */
export interface RegionCount {
  countsByLabel: Map<string, number>;
  /** The part of the region that searched images cover. If it is 0, the counts are unknown and not zero. */
  coveredSquareMeters: number;
  /** The labels that every covering image is too coarse to show, so that a count of 0 is unknown. */
  unresolvedLabels: string[];
}

/** The objects that one mosaic shows, under the labels that they have in it. */
export interface MosaicCount extends RegionCount {
  photo: Photo;
}

export interface AreaCount extends RegionCount {
  area: Area;
  /** In the survey's `MapProjection`: for each part, its exterior ring and then its holes. */
  polygons: Point[][][];
  bounds: Rect;
  squareMeters: number;
  coveredFraction: number;
  /** For each mosaic that covers some of the area. */
  mosaicCounts: MosaicCount[];
  /** If true, nothing is counted and `polygons` holds the bounding box. Only older surveys store such an area. */
  isTooComplex: boolean;
}

/** The ground that one or more images cover. */
interface Coverage {
  bounds: Rect;
  coversPoint: PointPredicate;
}

interface AreaMeasurement {
  /** Identifies the `MapProjection` that it was measured in. */
  originKey: string;
  isTooComplex: boolean;
  mapArea: number;
  /** The square meters that each mosaic covers. */
  coverageByRun: WeakMap<DetectionRun, number>;
}

/** The side lengths of the grids on which coverage is sampled. */
const AREA_GRID_SIZE = 48;
const IMAGE_GRID_SIZE = 7;
/** The coverage reported for an area that has some, though no sample hit it. */
const MIN_COVERED_FRACTION = 0.001;
const SQUARE_METERS_PER_HECTARE = 1e4;

/** Clipping a long ring is slow, and the counts are recomputed at each change of a threshold. */
const measurementCache = new WeakMap<Area, AreaMeasurement>();

export function getTotalCount({ countsByLabel }: RegionCount): number {
  return countsByLabel.values().reduce((sum, count) => sum + count, 0);
}

/** Returns `count` per hectare of covered ground, or undefined if none is covered. */
export function computeDensity(count: number, { coveredSquareMeters }: RegionCount): number | undefined {
  return coveredSquareMeters > 0 ? (count * SQUARE_METERS_PER_HECTARE) / coveredSquareMeters : undefined;
}

function pointToRect({ x, y }: Point): Rect {
  return { x, y, width: 0, height: 0 };
}

function sampleGrid({ x, y, width, height }: Rect, gridSize: number): Point[] {
  return Array.from({ length: gridSize ** 2 }, (_, index) => ({
    x: x + (width * ((index % gridSize) + 0.5)) / gridSize,
    y: y + (height * (Math.floor(index / gridSize) + 0.5)) / gridSize,
  }));
}

function toSquareMeters(mapArea: number, bounds: Rect, projection: MapProjection): number {
  return mapArea / projection.getScaleFactor(getRectCenter(bounds)) ** 2;
}

function measureArea(area: Area, polygons: Point[][][], { origin }: MapProjection): AreaMeasurement {
  const originKey = `${origin.latitude} ${origin.longitude}`;
  if (measurementCache.get(area)?.originKey !== originKey) {
    const isTooComplex = isPolygonTooComplex(area.polygons);
    measurementCache.set(area, {
      originKey,
      isTooComplex,
      mapArea: isTooComplex ? 0 : computePolygonArea(polygons),
      coverageByRun: new WeakMap(),
    });
  }
  return measurementCache.get(area)!;
}

/** Estimates the covered part of a polygon, in map units. Only the common bounds are sampled, for precision. */
async function estimateCoveredArea(
  polygon: { bounds: Rect; mapArea: number; containsPoint: PointPredicate },
  coverage: Coverage,
  yieldPoint: YieldPoint,
): Promise<number> {
  const region = intersectRects(polygon.bounds, coverage.bounds);
  const regionArea = region.width * region.height;
  if (!(regionArea > 0)) return 0;
  let [insideCount, coveredCount] = [0, 0];
  for (const [index, point] of sampleGrid(region, AREA_GRID_SIZE).entries()) {
    if (index % AREA_GRID_SIZE === 0) await yieldPoint();
    if (!polygon.containsPoint(point)) continue;
    insideCount++;
    if (coverage.coversPoint(point)) coveredCount++;
  }
  const isWholePolygon = regionArea > 0.999 * polygon.bounds.width * polygon.bounds.height;
  if (isWholePolygon && insideCount > 0) return (polygon.mapArea * coveredCount) / insideCount;
  return Math.min(polygon.mapArea, (regionArea * coveredCount) / AREA_GRID_SIZE ** 2);
}

/** Returns the counts by label of each mosaic's observations of `objects`. */
function countByMosaic(objects: readonly UniqueObject[]): (photo: Photo) => Map<string, number> {
  const observations = objects.flatMap((object) =>
    object.observations.filter(({ position }) => position.source === 'mosaic'),
  );
  const byPhotoId = Map.groupBy(observations, ({ photo }) => photo.id);
  return ({ id }) => countBy(byPhotoId.get(id) ?? [], ({ observation }) => observation.label);
}

export function countObjectsInMosaics(
  objects: readonly UniqueObject[],
  footprints: readonly Footprint[],
  projection: MapProjection,
): MosaicCount[] {
  const mosaics = footprints.filter(({ cameraPoint, outline }) => !cameraPoint && outline.length > 2);
  const getCounts = countByMosaic(mosaics.length > 0 ? objects : []);
  return mosaics.map(({ photo, outline, bounds }) => {
    const cells = photo.run!.noDataMask?.cells;
    const dataFraction = cells ? cells.filter((isNoData) => !isNoData).length / cells.length : 1;
    const coveredSquareMeters = toSquareMeters(dataFraction * computePolygonArea([[outline]]), bounds, projection);
    return {
      photo,
      countsByLabel: getCounts(photo),
      coveredSquareMeters,
      unresolvedLabels: findCommonUnresolvedLabels([photo]),
    };
  });
}

/** Counts the objects in each area, and appends each area's name to its objects' `areaNames`. */
export async function countObjectsInAreas(
  areas: readonly Area[],
  objects: readonly UniqueObject[],
  footprints: readonly Footprint[],
  projection: MapProjection,
  yieldPoint: YieldPoint,
): Promise<AreaCount[]> {
  if (areas.length === 0) return [];
  const queryObjects = createRectIndex(
    objects.filter(({ position }) => position.source !== 'drone'),
    ({ point }) => pointToRect(point),
  );
  await yieldPoint();
  const queryImages = createRectIndex(
    footprints
      .filter(({ view }) => view)
      .map((footprint) => ({
        footprint,
        bounds: computeBounds(footprint.outline),
        coversPoint: createCoverageTest(footprint.view!, projection),
      })),
    ({ bounds }) => bounds,
  );
  const coversPoint: PointPredicate = (point) =>
    queryImages(pointToRect(point)).some((image) => image.coversPoint(point));

  const countArea = async (area: Area): Promise<AreaCount> => {
    const polygons = area.polygons.map((rings) => rings.map((ring) => projection.projectRing(ring)));
    const bounds = computeBounds(polygons.flat(2));
    const { isTooComplex, mapArea, coverageByRun } = measureArea(area, polygons, projection);
    const polygon = { bounds, mapArea, containsPoint: createContainmentTest(polygons) };
    const images = isTooComplex ? [] : queryImages(bounds);
    const contained: UniqueObject[] = [];
    for (const object of isTooComplex ? [] : queryObjects(bounds)) {
      await yieldPoint();
      if (!polygon.containsPoint(object.point)) continue;
      contained.push(object);
      object.areaNames.push(area.name);
    }

    // A narrow polygon, or a small image in a large polygon, may fall between the samples.
    const measureCoverage = async (coverage: Coverage, parts: Coverage[], hasObjects: boolean): Promise<number> => {
      const estimate = await estimateCoveredArea(polygon, coverage, yieldPoint);
      const intersectsPolygon = (part: Coverage): boolean =>
        sampleGrid(intersectRects(part.bounds, bounds), IMAGE_GRID_SIZE).some(
          (point) => part.coversPoint(point) && polygon.containsPoint(point),
        ) || part.coversPoint(polygons[0]![0]![0]!);
      const isMissed = estimate === 0 && (hasObjects || parts.some(intersectsPolygon));
      return toSquareMeters(isMissed ? MIN_COVERED_FRACTION * mapArea : estimate, bounds, projection);
    };
    const getMosaicCounts = countByMosaic(contained);
    const mosaicCounts: MosaicCount[] = [];
    for (const image of images.filter(({ footprint }) => !footprint.cameraPoint)) {
      const { photo } = image.footprint;
      const countsByLabel = getMosaicCounts(photo);
      const coveredSquareMeters =
        coverageByRun.get(photo.run!) || (await measureCoverage(image, [image], countsByLabel.size > 0));
      coverageByRun.set(photo.run!, coveredSquareMeters);
      if (coveredSquareMeters > 0)
        mosaicCounts.push({
          photo,
          countsByLabel,
          coveredSquareMeters,
          unresolvedLabels: findCommonUnresolvedLabels([photo]),
        });
    }
    const coverage = { bounds: computeBounds(images.flatMap((image) => getRectCorners(image.bounds))), coversPoint };
    const coveredSquareMeters = await measureCoverage(coverage, images, contained.length > 0);
    const squareMeters = toSquareMeters(mapArea, bounds, projection);
    return {
      area,
      polygons: isTooComplex ? [[[...getRectCorners(bounds), { x: bounds.x, y: bounds.y }]]] : polygons,
      bounds,
      squareMeters,
      coveredSquareMeters,
      coveredFraction: coveredSquareMeters && Math.max(MIN_COVERED_FRACTION, coveredSquareMeters / squareMeters),
      countsByLabel: countBy(contained, ({ observation }) => observation.label),
      unresolvedLabels: findCommonUnresolvedLabels(images.map(({ footprint }) => footprint.photo)),
      mosaicCounts,
      isTooComplex,
    };
  };
  const areaCounts: AreaCount[] = [];
  for (const area of areas) areaCounts.push(await countArea(area));
  return areaCounts;
}
