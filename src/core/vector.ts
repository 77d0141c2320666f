import type { Point } from './geometry.ts';

// Ground points have x to the east or right, and y to the north or forward. Multiplying them as complex numbers applies
// a rotation and a scale.

export const RADIANS_PER_DEGREE = Math.PI / 180;

export const addVectors = (a: Point, b: Point): Point => ({ x: a.x + b.x, y: a.y + b.y });
export const subtractVectors = (a: Point, b: Point): Point => ({ x: a.x - b.x, y: a.y - b.y });
export const scaleVector = ({ x, y }: Point, factor: number): Point => ({ x: x * factor, y: y * factor });
export const multiplyComplex = (a: Point, b: Point): Point => ({ x: a.x * b.x - a.y * b.y, y: a.x * b.y + a.y * b.x });
export const conjugateComplex = ({ x, y }: Point): Point => ({ x, y: -y });
export const computeCrossProduct = (a: Point, b: Point): number => a.x * b.y - a.y * b.x;
export const computeSquaredNorm = ({ x, y }: Point): number => x * x + y * y;
export const divideComplex = (a: Point, b: Point): Point =>
  scaleVector(multiplyComplex(a, conjugateComplex(b)), 1 / computeSquaredNorm(b));
export const computeNorm = (point: Point): number => Math.sqrt(computeSquaredNorm(point));
export const sumVectors = (points: readonly Point[]): Point => points.reduce(addVectors, { x: 0, y: 0 });

/** Returns the complex factor that rotates clockwise by `degrees`, as headings do, and multiplies by `scale`. */
export function createRotation(degrees: number, scale = 1): Point {
  return { x: scale * Math.cos(degrees * RADIANS_PER_DEGREE), y: -scale * Math.sin(degrees * RADIANS_PER_DEGREE) };
}

/** Returns the clockwise angle of a factor from `createRotation`. */
export function getRotationDegrees({ x, y }: Point): number {
  return Math.atan2(-y, x) / RADIANS_PER_DEGREE;
}

/** Returns the equivalent angle from -180 to 180. */
export function wrapDegrees(degrees: number): number {
  return degrees - 360 * Math.round(degrees / 360);
}
