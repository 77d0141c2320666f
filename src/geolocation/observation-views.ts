import { getBoxCenter, getLongSide, type Point } from '../core/geometry.ts';
import { computeNorm, createRotation, multiplyComplex, RADIANS_PER_DEGREE, scaleVector } from '../core/vector.ts';
import { offsetLocation } from '../geo/ellipsoid.ts';
import type { CameraGeoreference } from '../geo/georeference.ts';
import { createGroundProjector, MIN_DIP_DEGREES, type GroundProjector } from '../geo/ground-projection.ts';
import type { MapProjection } from '../geo/map-projection.ts';
import type { CameraPose, Flight } from './flight.ts';
import { computeFootprint, createCoverageTest, type PointPredicate } from './footprints.ts';
import { applySimilarityTransform } from './overlaps.ts';
import { getCaptureTimestamp } from './photo-pairs.ts';
import type { LocatedObservation } from './unique-objects.ts';

/** An observation at the map point that is used for clustering. */
export interface AlignedObservation {
  located: LocatedObservation;
  point: Point;
  /** The maximum match distance in map units, within one component of the overlap graph and between components. */
  alignedTolerance: number;
  unalignedTolerance: number;
  /** NaN if the observation belongs to no component. */
  componentId: number;
  /** NaN if unknown, like `lengthMeters`. */
  timestamp: number;
  /** The box's longer side. */
  lengthMeters: number;
  /** For a mosaic: whether it has data at a point. Absent if the box touches the mosaic's border. */
  coversPoint?: PointPredicate;
}

/** Observations among which no object appears twice. */
export interface ObservationView {
  /** Views other than `photo` have no overlaps, and are registered by their observations. */
  kind: (typeof VIEW_KINDS)[number];
  observations: AlignedObservation[];
  /** For `panorama` and `split-screen`: the map point about which the view's rotation and scale are unknown. */
  pivot?: Point;
}

/** In descending order of geometric reliability, which is the order of clustering. */
export const VIEW_KINDS = ['photo', 'mosaic', 'panorama', 'split-screen'] as const;
export const MAX_MATCH_DISTANCE_METERS = 8;

/** The GPS drift between images that no chain of overlaps connects. */
const UNALIGNED_ERROR_METERS = 2.5;
const MOSAIC_COMPONENT_ID = -1;
/** For an image with no usable height tag. Registration corrects the scale. */
const DEFAULT_HEIGHT_METERS = 50;
/** Each half of a split screen is treated as a nadir view if the camera is pitched above this. */
const MAX_SPLIT_SCREEN_PITCH = -35;
const BORDER_PIXELS = 3;

function getBaseTolerance(lengthMeters: number): number {
  return 0.6 + 0.25 * lengthMeters;
}

function toMapUnits(meters: number, point: Point, projection: MapProjection): number {
  return Math.min(meters, MAX_MATCH_DISTANCE_METERS) * projection.getScaleFactor(point);
}

function createPhotoView(photo: LocatedObservation[], pose: CameraPose, projection: MapProjection): ObservationView {
  const { camera, alignment, height } = pose;
  const timestamp = getCaptureTimestamp(camera);
  const observations = photo.flatMap((located) => {
    const groundPoint = located.position.size && pose.projectToGround(getBoxCenter(located.observation));
    if (!groundPoint) return [];
    const offset = applySimilarityTransform(alignment, groundPoint);
    const point = projection.projectLocation(offsetLocation(camera.location, offset));
    const rangeRatio = computeNorm(groundPoint);
    const lengthMeters = getLongSide(located.position.size!);
    // Parallax displaces a box's center, and it grows with the off-nadir angle.
    const tolerance = getBaseTolerance(lengthMeters) + rangeRatio + 0.015 * height * (1 + rangeRatio * rangeRatio);
    return {
      located,
      point,
      alignedTolerance: toMapUnits(tolerance, point, projection),
      unalignedTolerance: toMapUnits(
        tolerance + UNALIGNED_ERROR_METERS + 0.05 * height * rangeRatio,
        point,
        projection,
      ),
      componentId: alignment.componentId,
      timestamp,
      lengthMeters,
    };
  });
  return { kind: 'photo', observations };
}

function createMosaicView(mosaic: LocatedObservation[], flight: Flight, projection: MapProjection): ObservationView {
  const { photo } = mosaic[0]!;
  const { width, height } = photo.run!.size;
  const { view } = computeFootprint(photo, flight, projection)!;
  const coversPoint = view ? createCoverageTest(view, projection) : () => false;
  const observations = mosaic.map((located) => {
    const { cx, cy, w, h } = located.observation;
    const point = projection.projectLocation(located.position);
    const lengthMeters = getLongSide(located.position.size!);
    const tolerance = getBaseTolerance(lengthMeters);
    const borderDistance = Math.min(Math.min(cx, width - cx) - w / 2, Math.min(cy, height - cy) - h / 2);
    return {
      located,
      point,
      alignedTolerance: toMapUnits(tolerance, point, projection),
      unalignedTolerance: toMapUnits(tolerance + located.position.errorRadius!, point, projection),
      componentId: MOSAIC_COMPONENT_ID,
      timestamp: NaN,
      lengthMeters,
      coversPoint: borderDistance > BORDER_PIXELS ? coversPoint : undefined,
    };
  });
  return { kind: 'mosaic', observations };
}

/** Projects by a camera model that is too approximate for a reported position. */
function createApproximateView(
  kind: ObservationView['kind'],
  image: LocatedObservation[],
  camera: CameraGeoreference,
  projectToGround: GroundProjector,
  pivot: Point,
  projection: MapProjection,
): ObservationView {
  const height = camera.height && camera.height.meters > 10 ? camera.height.meters : DEFAULT_HEIGHT_METERS;
  const rotationScale = createRotation(camera.attitude?.yaw ?? 0, height);
  const toMapPoint = (groundPoint: Point): Point =>
    projection.projectLocation(offsetLocation(camera.location!, multiplyComplex(rotationScale, groundPoint)));
  const observations = image.flatMap((located) => {
    const groundPoint = projectToGround(getBoxCenter(located.observation));
    if (!groundPoint) return [];
    const point = toMapPoint(groundPoint);
    const tolerance = toMapUnits(1.5 + 0.02 * height * (1 + computeNorm(groundPoint) ** 2), point, projection);
    return {
      located,
      point,
      alignedTolerance: tolerance,
      unalignedTolerance: tolerance + UNALIGNED_ERROR_METERS,
      componentId: NaN,
      timestamp: getCaptureTimestamp(camera),
      lengthMeters: NaN,
    };
  });
  return { kind, observations, pivot: toMapPoint(pivot) };
}

/** Returns the views of one image. `image` is its observations; those that cannot be projected are in no view. */
export function createObservationViews(
  image: LocatedObservation[],
  flight: Flight,
  projection: MapProjection,
): ObservationView[] {
  const photo = image[0]?.photo;
  const georeference = photo?.run?.georeference;
  if (!georeference) return [];
  if (georeference.kind === 'mosaic') return [createMosaicView(image, flight, projection)];
  const pose = flight.poses.get(photo.id);
  if (pose) return [createPhotoView(image, pose, projection)];

  const { layout, size, attitude } = georeference;
  if (layout?.kind === 'equirectangular') {
    const projectToGround: GroundProjector = ({ x, y }) => {
      const [azimuth, dip] = [x - layout.origin.x, y - layout.origin.y].map(
        (pixels) => pixels / layout.pixelsPerDegree,
      );
      const direction = multiplyComplex({ x: 0, y: 1 }, createRotation(azimuth!));
      return dip! > MIN_DIP_DEGREES ? scaleVector(direction, 1 / Math.tan(dip! * RADIANS_PER_DEGREE)) : undefined;
    };
    return [createApproximateView('panorama', image, georeference, projectToGround, { x: 0, y: 0 }, projection)];
  }
  if (layout?.kind !== 'split-screen') return [];
  const halfWidth = size.width / 2;
  const pitch = attitude && attitude.pitch < MAX_SPLIT_SCREEN_PITCH ? attitude.pitch : -90;
  return [0, 1].map((halfIndex) => {
    const center = { x: (halfIndex + 0.5) * halfWidth, y: size.height / 2 };
    const projectToGround = createGroundProjector({ focalLength: halfWidth, center }, { yaw: 0, pitch, roll: 0 });
    const half = image.filter(({ observation }) => Number(observation.cx >= halfWidth) === halfIndex);
    const pivot = projectToGround(center) ?? { x: 0, y: 0 };
    return createApproximateView('split-screen', half, georeference, projectToGround, pivot, projection);
  });
}
