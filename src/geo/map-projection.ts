import { clamp, type Point } from '../core/geometry.ts';
import { RADIANS_PER_DEGREE, wrapDegrees } from '../core/vector.ts';
import { computeMetersPerDegree } from './ellipsoid.ts';
import type { GeoLocation } from './georeference.ts';

const MAX_LATITUDE = 89.9;
const WEB_MERCATOR_RADIUS = 6378137;

const computeIsometricLatitude = (latitude: number): number =>
  Math.asinh(Math.tan(clamp(latitude, -MAX_LATITUDE, MAX_LATITUDE) * RADIANS_PER_DEGREE));

/** A Mercator projection centered on `origin`, with x east and y south, in meters at the origin. */
export class MapProjection {
  readonly origin: GeoLocation;
  /** Map units per radian of longitude and of isometric latitude. They differ because of the ellipsoid's flattening. */
  readonly #scale: Point;
  readonly #originNorthing: number;

  constructor(origin: GeoLocation) {
    this.origin = origin;
    this.#originNorthing = computeIsometricLatitude(origin.latitude);
    const { x, y } = computeMetersPerDegree(clamp(origin.latitude, -MAX_LATITUDE, MAX_LATITUDE));
    this.#scale = { x: x / RADIANS_PER_DEGREE, y: y / RADIANS_PER_DEGREE / Math.cosh(this.#originNorthing) };
  }

  projectLocation({ latitude, longitude }: GeoLocation): Point {
    const east = wrapDegrees(longitude - this.origin.longitude) * RADIANS_PER_DEGREE;
    return { x: this.#scale.x * east, y: this.#scale.y * (this.#originNorthing - computeIsometricLatitude(latitude)) };
  }

  /** Projects a GeoJSON ring, and unwraps it if it crosses the projection's antimeridian. */
  projectRing(ring: readonly (readonly [longitude: number, latitude: number])[]): Point[] {
    const worldWidth = 2 * Math.PI * this.#scale.x;
    const points = ring.map(([longitude, latitude]) => this.projectLocation({ latitude, longitude }));
    return points.map(({ x, y }) => ({ x: x - worldWidth * Math.round((x - points[0]!.x) / worldWidth), y }));
  }

  unprojectPoint({ x, y }: Point): GeoLocation {
    return {
      latitude: Math.atan(Math.sinh(this.#originNorthing - y / this.#scale.y)) / RADIANS_PER_DEGREE,
      longitude: wrapDegrees(this.origin.longitude + x / this.#scale.x / RADIANS_PER_DEGREE),
    };
  }

  /** Returns a map point in EPSG:3857, which is an affine function of it and so is not wrapped at the antimeridian. */
  toWebMercator({ x, y }: Point): [x: number, y: number] {
    return [
      WEB_MERCATOR_RADIUS * (this.origin.longitude * RADIANS_PER_DEGREE + x / this.#scale.x),
      WEB_MERCATOR_RADIUS * (this.#originNorthing - y / this.#scale.y),
    ];
  }

  fromWebMercator([x, y]: readonly number[]): Point {
    return {
      x: this.#scale.x * (x! / WEB_MERCATOR_RADIUS - this.origin.longitude * RADIANS_PER_DEGREE),
      y: this.#scale.y * (this.#originNorthing - y! / WEB_MERCATOR_RADIUS),
    };
  }

  /** Returns the map units per ground meter at a point. */
  getScaleFactor({ y }: Point): number {
    return Math.cosh(this.#originNorthing - y / this.#scale.y) / Math.cosh(this.#originNorthing);
  }
}
