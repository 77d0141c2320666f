import { clamp, lerp, type Point } from '../core/geometry.ts';
import { computeNorm } from '../core/vector.ts';
import { computeMetersPerDegree } from './ellipsoid.ts';
import type { GeoLocation } from './georeference.ts';

/** Elevations on a regular longitude and latitude grid, as plain JSON. */
export interface ElevationGrid {
  /** The northwest sample. */
  origin: GeoLocation;
  /** Degrees east per column, and south per row. */
  step: Point;
  columnCount: number;
  minElevation: number;
  /** Base64 of row-major little-endian uint16: 0 for no data, else 1 + the decimeters above `minElevation`. */
  samples: string;
}

const METERS_PER_LEVEL = 0.1;
const MAX_LEVEL = 0xffff;
const BISECTION_COUNT = 12;

/** `elevations` is row-major, with NaN for no data. */
export function encodeElevations(elevations: Float32Array): Pick<ElevationGrid, 'minElevation' | 'samples'> {
  const minElevation = elevations.reduce((min, value) => (value < min ? value : min), Infinity);
  const levels = Array.from(elevations, (value) => {
    const level = Math.min(MAX_LEVEL, 1 + Math.round((value - minElevation) / METERS_PER_LEVEL)) || 0;
    return String.fromCharCode(level & 0xff, level >> 8);
  });
  return { minElevation, samples: btoa(levels.join('')) };
}

/** Interpolates bilinearly. Returns NaN outside the array, or next to a NaN. */
export function interpolateGrid(values: ArrayLike<number>, columnCount: number, x: number, y: number): number {
  const rowCount = values.length / columnCount;
  if (!(x >= 0 && y >= 0 && x <= columnCount - 1 && y <= rowCount - 1)) return NaN;
  const [column, row] = [clamp(Math.floor(x), 0, columnCount - 2), clamp(Math.floor(y), 0, rowCount - 2)];
  const index = row * columnCount + column;
  const top = lerp(values[index]!, values[index + 1]!, x - column);
  return lerp(top, lerp(values[index + columnCount]!, values[index + columnCount + 1]!, x - column), y - row);
}

export class ElevationModel {
  readonly cellMeters: number;
  readonly grid: ElevationGrid;
  readonly #elevations: Float32Array;
  readonly #maxElevation: number;

  constructor(grid: ElevationGrid) {
    this.grid = grid;
    const bytes = atob(grid.samples);
    this.#elevations = new Float32Array(bytes.length >> 1).map((_, index) => {
      const level = bytes.charCodeAt(2 * index) | (bytes.charCodeAt(2 * index + 1) << 8);
      return level === 0 ? NaN : grid.minElevation + (level - 1) * METERS_PER_LEVEL;
    });
    this.#maxElevation = this.#elevations.reduce((max, value) => (value > max ? value : max), grid.minElevation);
    this.cellMeters = grid.step.y * computeMetersPerDegree(grid.origin.latitude).y;
  }

  /** Returns undefined in a hole or outside the grid. */
  getElevation(location: GeoLocation): number | undefined {
    const { x, y } = this.#toGridPoint(location);
    const elevation = interpolateGrid(this.#elevations, this.grid.columnCount, x, y);
    return Number.isNaN(elevation) ? undefined : elevation;
  }

  /**
   * Returns the meters that a ray descends from `elevation` at `start` to its first intersection with the surface.
   * `slope` is its meters east and north per meter of descent. Returns undefined if it enters the surface in a hole
   * or outside the grid, or starts below it.
   */
  intersectRay(start: GeoLocation, elevation: number, slope: Point): number | undefined {
    const { step, columnCount, minElevation } = this.grid;
    const { x, y } = this.#toGridPoint(start);
    const metersPerDegree = computeMetersPerDegree(start.latitude);
    const [dx, dy] = [slope.x / metersPerDegree.x / step.x, -slope.y / metersPerDegree.y / step.y];
    const getClearance = (descent: number): number =>
      elevation - descent - interpolateGrid(this.#elevations, columnCount, x + dx * descent, y + dy * descent);
    const maxDescent = elevation - minElevation + 1;
    const stride = Math.min(maxDescent / 8, this.cellMeters / 2 / computeNorm(slope));
    let above = Math.max(0, elevation - this.#maxElevation - 1);
    while (above < maxDescent && !(getClearance(above + stride) <= 0)) above += stride;
    if (!(above < maxDescent && getClearance(above) > 0)) return;
    let below = above + stride;
    for (let iteration = 0; iteration < BISECTION_COUNT; iteration++) {
      const middle = (above + below) / 2;
      if (getClearance(middle) <= 0) below = middle;
      else above = middle;
    }
    return below;
  }

  /** Whether the surface rises above the line from `elevation` at `target` up to `cameraElevation` at `camera`. */
  isOccluded(target: GeoLocation, elevation: number, camera: GeoLocation, cameraElevation: number): boolean {
    const [from, to] = [this.#toGridPoint(target), this.#toGridPoint(camera)];
    const [dx, dy, rise] = [to.x - from.x, to.y - from.y, cameraElevation - elevation];
    const stride = 1 / Math.ceil(2 * Math.max(Math.abs(dx), Math.abs(dy), 1));
    const end = Math.min(1, (this.#maxElevation - elevation) / rise);
    for (let fraction = stride; fraction <= end; fraction += stride) {
      const surface = interpolateGrid(
        this.#elevations,
        this.grid.columnCount,
        from.x + fraction * dx,
        from.y + fraction * dy,
      );
      if (surface > elevation + fraction * rise) return true;
    }
    return false;
  }

  #toGridPoint({ longitude, latitude }: GeoLocation): Point {
    const { origin, step } = this.grid;
    return { x: (longitude - origin.longitude) / step.x, y: (origin.latitude - latitude) / step.y };
  }
}

const modelCache = new WeakMap<ElevationGrid, ElevationModel>();

export function getElevationModel(grid: ElevationGrid): ElevationModel {
  if (!modelCache.has(grid)) modelCache.set(grid, new ElevationModel(grid));
  return modelCache.get(grid)!;
}
