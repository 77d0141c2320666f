import { clamp, type Point } from '../core/geometry.ts';
import { RADIANS_PER_DEGREE, wrapDegrees } from '../core/vector.ts';
import type { GeoLocation } from './georeference.ts';

const SEMI_MAJOR_AXIS = 6378137;
const ECCENTRICITY_SQUARED = 0.00669437999014;

/** Returns the meters per degree of longitude (x) and of latitude (y) on the WGS 84 ellipsoid. */
export function computeMetersPerDegree(latitude: number): Point {
  const w = 1 - ECCENTRICITY_SQUARED * Math.sin(latitude * RADIANS_PER_DEGREE) ** 2;
  const primeVertical = (SEMI_MAJOR_AXIS * RADIANS_PER_DEGREE) / Math.sqrt(w);
  return {
    x: primeVertical * Math.cos(latitude * RADIANS_PER_DEGREE),
    y: (primeVertical * (1 - ECCENTRICITY_SQUARED)) / w,
  };
}

/** A local linear approximation, accurate to centimeters for offsets of a few hundred meters. */
export function offsetLocation(from: GeoLocation, meters: Point): GeoLocation {
  const scale = computeMetersPerDegree(from.latitude);
  return {
    latitude: clamp(from.latitude + meters.y / scale.y, -90, 90),
    longitude: wrapDegrees(from.longitude + meters.x / scale.x),
  };
}

/** Returns meters east and north. It is the inverse of `offsetLocation`. */
export function computeOffsetMeters(from: GeoLocation, to: GeoLocation): Point {
  const scale = computeMetersPerDegree(from.latitude);
  return { x: wrapDegrees(to.longitude - from.longitude) * scale.x, y: (to.latitude - from.latitude) * scale.y };
}

/** Returns the rhumb line between two locations, by mid-latitude sailing. `bearing` is from true north, 0 to 360. */
export function computeCourse(from: GeoLocation, to: GeoLocation): { meters: number; bearing: number } {
  const latitude = (from.latitude + to.latitude) / 2;
  const scale = computeMetersPerDegree(latitude);
  const [east, north] = [wrapDegrees(to.longitude - from.longitude) * scale.x, (to.latitude - from.latitude) * scale.y];
  return { meters: Math.hypot(east, north), bearing: (Math.atan2(east, north) / RADIANS_PER_DEGREE + 360) % 360 };
}

/** Rejects 0, 0, which a receiver writes when it has no fix. */
export function isValidLocation({ latitude, longitude }: GeoLocation): boolean {
  return Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180 && Math.abs(latitude) + Math.abs(longitude) > 1e-4;
}
