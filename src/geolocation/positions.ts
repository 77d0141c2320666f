import { getBoxCenter, type Box, type Point, type Size } from '../core/geometry.ts';
import { createRotation, getRotationDegrees, multiplyComplex, subtractVectors } from '../core/vector.ts';
import { createPixelTransform } from '../geo/crs.ts';
import { computeOffsetMeters, offsetLocation } from '../geo/ellipsoid.ts';
import type { GeoLocation, MosaicGeoreference } from '../geo/georeference.ts';
import { computeGroundResolution } from '../geo/ground-projection.ts';
import { getUnprojectedReason } from '../geo/position-problems.ts';
import type { Photo } from '../survey/survey.ts';
import { createErrorModel, GPS_ERROR_METERS, type ErrorModel } from './error-radius.ts';
import { computeTerrainHeight, type CameraPose, type Flight } from './flight.ts';

export interface GeoPosition extends GeoLocation {
  /** `drone` means the camera's location, and not the object's. */
  source: 'ground' | 'mosaic' | 'drone';
  /** The radius in meters that contains the object. Absent if `source` is `drone`. */
  errorRadius?: number;
  /** The box's size in meters. */
  size?: Size;
  /** The bearing of the box's vertical sides, in degrees. */
  bearing?: number;
  /** Sentences for the user on how it was computed. */
  note: string;
}

/** Returns the position of a box in one image. */
export type BoxGeolocator = (box: Box) => GeoPosition | undefined;

/** Returns undefined for an image with no position. See `getMissingPositionReason`. */
export function createBoxGeolocator(photo: Photo, flight: Flight): BoxGeolocator | undefined {
  const georeference = photo.run?.georeference;
  if (georeference?.kind === 'mosaic') return createMosaicGeolocator(georeference);
  if (!georeference?.location) return;
  const pose = flight.poses.get(photo.id);
  const cause = pose ? 'The object may be too near the horizon to be placed.' : getUnprojectedReason(georeference);
  const note = `${cause} This is where the drone was, not where the object is.`;
  const dronePosition: GeoPosition = { ...georeference.location, source: 'drone', note };
  if (!pose) return () => dronePosition;
  const errorModel = createErrorModel(photo.run!, pose);
  return (box) => computeGroundPosition(pose, errorModel, box) ?? dronePosition;
}

/** Converts a result of `projectToGround` to WGS 84. */
export function computeGroundLocation(
  pose: CameraPose,
  point: Point,
  height = computeTerrainHeight(pose, point, pose.heading.yaw) ?? pose.height,
): GeoLocation {
  return offsetLocation(pose.camera.location, multiplyComplex(createRotation(pose.heading.yaw, height), point));
}

function computeGroundPosition(pose: CameraPose, computeErrors: ErrorModel, box: Box): GeoPosition | undefined {
  const pixel = getBoxCenter(box);
  const [point, right] = [pose.projectToGround(pixel), pose.projectToGround({ x: pixel.x + 1, y: pixel.y })];
  const resolution = computeGroundResolution(pose.projectToGround, pixel);
  const terrainHeight = point && computeTerrainHeight(pose, point, pose.heading.yaw);
  const errors = point && computeErrors(pixel, point, terrainHeight);
  if (!point || !right || !resolution || !errors) return;
  const height = terrainHeight ?? pose.height;
  const { latitude, longitude } = computeGroundLocation(pose, point, height);
  const { randomError, maxBias, note } = errors;
  return {
    latitude,
    longitude,
    source: 'ground',
    errorRadius: randomError + maxBias,
    size: { width: box.w * resolution * height, height: box.h * resolution * height },
    bearing: pose.heading.yaw + getRotationDegrees(subtractVectors(right, point)),
    note: maxBias > randomError ? `${note} If the tags are right, it is within ${Math.ceil(randomError)} m.` : note,
  };
}

function createMosaicGeolocator(georeference: MosaicGeoreference): BoxGeolocator | undefined {
  const toLocation = createPixelTransform(georeference);
  if (!toLocation) return;
  const { crs, size, metersPerPixel = 0 } = georeference;
  const errorRadius = Math.hypot(GPS_ERROR_METERS, crs!.datumError, metersPerPixel);
  const [x, y] = [size.width / 2, size.height / 2];
  const center = toLocation({ x, y });
  // Pixels are not square on the ground in a geographic system.
  const [right, down] = [toLocation({ x: x + 1, y }), toLocation({ x, y: y + 1 })].map((neighbor) =>
    center && neighbor ? computeOffsetMeters(center, neighbor) : { x: metersPerPixel, y: 0 },
  );
  const [pixelWidth, pixelHeight] = [Math.hypot(right!.x, right!.y), Math.hypot(down!.x, down!.y)];
  const bearing = getRotationDegrees(right!);
  const datumNote = crs!.datumError > 0 ? ' Its datum is shifted to WGS 84 without a grid.' : '';
  const note = `As exact as the mosaic's own georeference (${crs!.name}).${datumNote}`;
  return (box) => {
    const location = toLocation(getBoxCenter(box));
    if (!location) return;
    const { latitude, longitude } = location;
    const boxSize = { width: box.w * pixelWidth, height: box.h * pixelHeight };
    return { latitude, longitude, source: 'mosaic', errorRadius, size: boxSize, bearing, note };
  };
}
