import { booleanPointInPolygon } from '@turf/boolean-point-in-polygon';
import { computeBounds, getRectCorners, sizeToRect, type Point, type Rect, type Size } from '../core/geometry.ts';
import { addVectors, scaleVector, subtractVectors } from '../core/vector.ts';
import { createPixelTransform, type GeoTransform } from '../geo/crs.ts';
import type { GeoLocation } from '../geo/georeference.ts';
import type { MapProjection } from '../geo/map-projection.ts';
import type { Photo } from '../survey/survey.ts';
import type { Flight } from './flight.ts';
import { computeGroundLocation } from './positions.ts';
import {
  createCameraView,
  createElevationSampler,
  createMosaicView,
  createVisibilityTest,
  VISIBILITY,
  type ImageView,
} from './visibility.ts';

/** An image's extent in the survey's `MapProjection`. */
export interface Footprint {
  photo: Photo;
  /** An open ring. Empty if the image cannot be projected. */
  outline: Point[];
  /** Absent for a mosaic. */
  cameraPoint?: Point;
  /** The image's corners, clockwise from the top left. Absent if part of the image is sky. */
  corners?: Point[];
  /** Contains `outline` and `cameraPoint`. */
  bounds: Rect;
  /** Absent if the image counts as showing no ground. */
  view?: ImageView;
  projectPixel(pixel: Point): Point | undefined;
}

export type PointPredicate = (point: Point) => boolean;

/** Lens distortion and map projections curve the image's edges. */
const SAMPLES_PER_EDGE = 3;

function sampleBorder(size: Size): Point[] {
  const corners = getRectCorners(sizeToRect(size));
  return corners.flatMap((corner, index) =>
    Array.from({ length: SAMPLES_PER_EDGE }, (_, step) =>
      addVectors(corner, scaleVector(subtractVectors(corners[(index + 1) % 4]!, corner), step / SAMPLES_PER_EDGE)),
    ),
  );
}

/** Bisects each sky pixel of the top and bottom edges vertically to the ground, and drops those of the sides. */
function computeOutline(size: Size, toLocation: GeoTransform, projection: MapProjection): Point[] {
  return sampleBorder(size).flatMap(({ x, y }) => {
    let location = toLocation({ x, y });
    let [skyY, groundY] = [y, location || y % size.height !== 0 ? y : size.height - y];
    while (Math.abs(groundY - skyY) > 1) {
      const middleY = (skyY + groundY) / 2;
      const middle = toLocation({ x, y: middleY });
      if (middle) [location, groundY] = [middle, middleY];
      else skyY = middleY;
    }
    return location ? [projection.projectLocation(location)] : [];
  });
}

function createFootprint(
  photo: Photo,
  toLocation: GeoTransform,
  projection: MapProjection,
  cameraPoint?: Point,
): Footprint {
  const { size } = photo.run!;
  const outline = computeOutline(size, toLocation, projection);
  const isAllGround = sampleBorder(size).every(toLocation);
  return {
    photo,
    outline,
    cameraPoint,
    corners: isAllGround ? outline.filter((_, index) => index % SAMPLES_PER_EDGE === 0) : undefined,
    bounds: computeBounds(cameraPoint ? [...outline, cameraPoint] : outline),
    projectPixel(pixel) {
      const location = toLocation(pixel);
      return location && projection.projectLocation(location);
    },
  };
}

/** Returns undefined for an image with no position. */
export function computeFootprint(photo: Photo, flight: Flight, projection: MapProjection): Footprint | undefined {
  const georeference = photo.run?.georeference;
  if (georeference?.kind === 'mosaic') {
    const toLocation = createPixelTransform(georeference);
    const footprint = toLocation && createFootprint(photo, toLocation, projection);
    if (!footprint?.corners) return footprint;
    const { corners, bounds } = footprint;
    return {
      ...footprint,
      view: createMosaicView(photo.run!, corners, bounds, georeference.metersPerPixel ?? Infinity),
    };
  }
  if (!georeference?.location) return;
  const pose = flight.poses.get(photo.id);
  const toLocation = (pixel: Point, height?: number): GeoLocation | undefined => {
    const point = pose?.projectToGround(pixel);
    return point && computeGroundLocation(pose!, point, height);
  };
  const cameraPoint = projection.projectLocation(georeference.location);
  const footprint = createFootprint(photo, (pixel) => toLocation(pixel), projection, cameraPoint);
  if (!pose || photo.frame || footprint.outline.length < 3) return footprint;
  const flatOutline = pose.terrain
    ? computeOutline(photo.run!.size, (pixel) => toLocation(pixel, pose.height), projection)
    : footprint.outline;
  return { ...footprint, view: createCameraView(photo.run!, pose, cameraPoint, flatOutline) };
}

/** `polygons` holds closed rings: for each part, its exterior and then its holes. */
export function createContainmentTest(polygons: Point[][][]): PointPredicate {
  const coordinates = polygons.map((rings) => rings.map((ring) => ring.map(({ x, y }) => [x, y])));
  return ({ x, y }) => booleanPointInPolygon([x, y], { type: 'MultiPolygon', coordinates });
}

/** Returns a test of whether `view` shows the ground at a map point. */
export function createCoverageTest(view: ImageView, projection: MapProjection): PointPredicate {
  const testVisibility = createVisibilityTest(view, projection);
  const getElevation = createElevationSampler([view], projection);
  return (point) => testVisibility(point, getElevation?.(point), VISIBILITY.unseen) >= VISIBILITY.coarse;
}
