import {
  computeBounds,
  getLongSide,
  getRectCorners,
  lerp,
  type Point,
  type Rect,
  type Size,
} from '../core/geometry.ts';
import { addVectors, computeCrossProduct, createRotation, scaleVector, subtractVectors } from '../core/vector.ts';
import { isPersonClass } from '../detection/manifest.ts';
import { isNoDataAt, type NoDataMask } from '../detection/no-data-mask.ts';
import { getElevationModel, type ElevationGrid } from '../geo/elevation-model.ts';
import type { Attitude, CameraIntrinsics } from '../geo/georeference.ts';
import { createImageProjector } from '../geo/ground-projection.ts';
import type { MapProjection } from '../geo/map-projection.ts';
import type { DetectionRun } from '../survey/survey.ts';
import type { CameraPose } from './flight.ts';

/** How well a ground point is seen. The best of all images applies. */
export const VISIBILITY = { unseen: 0, hidden: 1, coarse: 2, searched: 3 } as const;
export type Visibility = (typeof VISIBILITY)[keyof typeof VISIBILITY];

/** A person then spans 8 pixels, below which the models find few. */
export const MAX_PERSON_METERS_PER_PIXEL = 0.1;

interface CommonView {
  /** In map units. Contains all the ground in view, including what the terrain hides. */
  bounds: Rect;
  noDataMask?: NoDataMask;
  /** The coarsest ground resolution at which the run could find a person. */
  maxMetersPerPixel: number;
}

interface MosaicView extends CommonView {
  /** Clockwise from the top left. */
  corners: Point[];
  metersPerPixel: number;
}

interface CameraView extends CommonView {
  cameraPoint: Point;
  size: Size;
  lens: CameraIntrinsics;
  /** With the checked yaw. */
  attitude: Attitude;
  /** Meters above flat ground, which applies where there is no terrain. */
  height: number;
  terrain?: { grid: ElevationGrid; cameraElevation: number };
}

/** The geometry of what one image shows, as plain data for a worker. */
export type ImageView = MosaicView | CameraView;

/**
 * `elevation` is the terrain's at `point`, if it has one. The line of sight is costly, so it is not tested if the
 * result would be no better than `known` even when clear.
 */
export type VisibilityTest = (point: Point, elevation: number | undefined, known: Visibility) => Visibility;

/** Allows for lens distortion between the samples of a footprint's edge. */
const BOUNDS_MARGIN_FRACTION = 0.05;

function getMaxMetersPerPixel({ model, settings, size }: DetectionRun): number {
  const scale = Math.min(1, (settings.longSide ?? Infinity) / getLongSide(size));
  return model.classes.some(isPersonClass) ? scale * MAX_PERSON_METERS_PER_PIXEL : 0;
}

export function createMosaicView(run: DetectionRun, corners: Point[], bounds: Rect, metersPerPixel: number): ImageView {
  return { bounds, corners, metersPerPixel, noDataMask: run.noDataMask, maxMetersPerPixel: getMaxMetersPerPixel(run) };
}

/** `flatOutline` is the footprint on flat ground at `pose.height`. */
export function createCameraView(
  run: DetectionRun,
  pose: CameraPose,
  cameraPoint: Point,
  flatOutline: Point[],
): ImageView {
  const { camera, height, heading } = pose;
  const terrain = pose.terrain && { grid: pose.terrain.model.grid, cameraElevation: pose.terrain.cameraElevation };
  const maxHeight = terrain ? Math.max(height, terrain.cameraElevation - terrain.grid.minElevation) : height;
  const scale = ((1 + BOUNDS_MARGIN_FRACTION) * maxHeight) / height;
  const farPoints = flatOutline.map((point) =>
    addVectors(cameraPoint, scaleVector(subtractVectors(point, cameraPoint), scale)),
  );
  return {
    bounds: computeBounds([cameraPoint, ...farPoints]),
    cameraPoint,
    size: run.size,
    lens: camera.lens,
    attitude: { ...camera.attitude, yaw: heading.yaw },
    height,
    terrain,
    noDataMask: run.noDataMask,
    maxMetersPerPixel: getMaxMetersPerPixel(run),
  };
}

/** Returns the part of `view.bounds` that can be in view where the terrain is no lower than `minElevation`. */
export function getBoundsAbove(view: ImageView, minElevation: number): Rect {
  if (!('terrain' in view) || !view.terrain) return view.bounds;
  const { bounds, cameraPoint, height, terrain } = view;
  const getMaxHeight = (elevation: number): number => Math.max(height, terrain.cameraElevation - elevation);
  const scale = Math.min(1, getMaxHeight(minElevation) / getMaxHeight(terrain.grid.minElevation));
  return {
    x: lerp(cameraPoint.x, bounds.x, scale),
    y: lerp(cameraPoint.y, bounds.y, scale),
    width: scale * bounds.width,
    height: scale * bounds.height,
  };
}

/** `fraction` is relative to the image's size. */
function hasDataAt({ noDataMask }: ImageView, fraction: Point): boolean {
  const { x, y } = fraction;
  return x >= 0 && x <= 1 && y >= 0 && y <= 1 && !(noDataMask && isNoDataAt(noDataMask, fraction));
}

function createMosaicTest(view: MosaicView): VisibilityTest {
  const [right, opposite, down] = view.corners.slice(1).map((corner) => subtractVectors(corner, view.corners[0]!));
  const skew = subtractVectors(opposite!, addVectors(right!, down!));
  const determinant = computeCrossProduct(right!, down!);
  const solve = (offset: Point): Point => ({
    x: computeCrossProduct(offset, down!) / determinant,
    y: computeCrossProduct(right!, offset) / determinant,
  });
  // A mosaic of exactly the limit in its own system may measure slightly more on the ellipsoid.
  const visibility = view.metersPerPixel <= 1.01 * view.maxMetersPerPixel ? VISIBILITY.searched : VISIBILITY.coarse;
  return (point) => {
    // One step of inverting the bilinear map suffices, since a mosaic is nearly a parallelogram.
    const offset = subtractVectors(point, view.corners[0]!);
    const { x, y } = solve(offset);
    return hasDataAt(view, solve(subtractVectors(offset, scaleVector(skew, x * y)))) ? visibility : VISIBILITY.unseen;
  };
}

function createCameraTest(view: CameraView, projection: MapProjection): VisibilityTest {
  const { cameraPoint, size, lens, attitude, terrain } = view;
  const projectToImage = createImageProjector(lens, attitude);
  const { x: cos, y: sin } = createRotation(-attitude.yaw, 1 / projection.getScaleFactor(cameraPoint));
  const model = terrain && getElevationModel(terrain.grid);
  const cameraLocation = projection.unprojectPoint(cameraPoint);
  return (point, elevation, known) => {
    const isOnTerrain = terrain !== undefined && elevation !== undefined;
    const [east, north] = [point.x - cameraPoint.x, cameraPoint.y - point.y];
    const down = isOnTerrain ? terrain.cameraElevation - elevation : view.height;
    const pixel = projectToImage(east * cos - north * sin, east * sin + north * cos, down);
    if (!pixel || !hasDataAt(view, { x: pixel.x / size.width, y: pixel.y / size.height })) return VISIBILITY.unseen;
    const visibility =
      pixel.depth / lens.focalLength <= view.maxMetersPerPixel ? VISIBILITY.searched : VISIBILITY.coarse;
    const isHidden =
      isOnTerrain &&
      visibility > known &&
      model!.isOccluded(projection.unprojectPoint(point), elevation, cameraLocation, terrain.cameraElevation);
    return isHidden ? VISIBILITY.hidden : visibility;
  };
}

export function createVisibilityTest(view: ImageView, projection: MapProjection): VisibilityTest {
  return 'corners' in view ? createMosaicTest(view) : createCameraTest(view, projection);
}

/** Returns the terrain's elevation at a map point, for the views of one survey, which share their terrain. */
export function createElevationSampler(
  views: ImageView[],
  projection: MapProjection,
): ((point: Point) => number | undefined) | undefined {
  const [grid] = views.flatMap((view) => ('terrain' in view && view.terrain?.grid) || []);
  const model = grid && getElevationModel(grid);
  return model && ((point) => model.getElevation(projection.unprojectPoint(point)));
}

export function computeViewBounds(views: readonly ImageView[]): Rect {
  return computeBounds(views.flatMap(({ bounds }) => getRectCorners(bounds)));
}
