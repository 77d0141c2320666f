import { getBoxCenter, type Box, type Point } from '../core/geometry.ts';

/** A row-major 3×3 matrix that maps a point on the ground plane from one image to another. */
export type Homography = readonly [number, number, number, number, number, number, number, number, number];

export const IDENTITY_HOMOGRAPHY: Homography = [1, 0, 0, 0, 1, 0, 0, 0, 1];

export function createHomography(getEntry: (index: number) => number): Homography {
  return [
    getEntry(0),
    getEntry(1),
    getEntry(2),
    getEntry(3),
    getEntry(4),
    getEntry(5),
    getEntry(6),
    getEntry(7),
    getEntry(8),
  ];
}

export function createTranslation(x: number, y: number): Homography {
  return [1, 0, x, 0, 1, y, 0, 0, 1];
}

/** Returns the homography that applies `first`, then `second`. */
export function composeHomographies(first: Homography, second: Homography): Homography {
  return createHomography((index) => {
    const column = index % 3;
    const row = index - column;
    return (
      second[row]! * first[column]! + second[row + 1]! * first[column + 3]! + second[row + 2]! * first[column + 6]!
    );
  });
}

export function invertHomography([a, b, c, d, e, f, g, h, i]: Homography): Homography {
  const top = [e * i - f * h, c * h - b * i, b * f - c * e];
  const middle = [f * g - d * i, a * i - c * g, c * d - a * f];
  const adjugate = [...top, ...middle, d * h - e * g, b * g - a * h, a * e - b * d];
  const determinant = a * adjugate[0]! + b * adjugate[3]! + c * adjugate[6]!;
  return createHomography((index) => adjugate[index]! / determinant);
}

/** Returns the equivalent homography between images scaled by `factor`. */
export function rescaleHomography([a, b, c, d, e, f, g, h, i]: Homography, factor: number): Homography {
  return [a, b, c * factor, d, e, f * factor, g / factor, h / factor, i];
}

export function projectPoint(matrix: Homography, { x, y }: Point): Point {
  const depth = matrix[6] * x + matrix[7] * y + matrix[8];
  return {
    x: (matrix[0] * x + matrix[1] * y + matrix[2]) / depth,
    y: (matrix[3] * x + matrix[4] * y + matrix[5]) / depth,
  };
}

/** False for a point behind the second camera, which `projectPoint` would mirror into the image. */
export function hasPositiveDepth(matrix: Homography, { x, y }: Point): boolean {
  return matrix[6] * x + matrix[7] * y + matrix[8] > 0;
}

/** Returns an axis-aligned box at the projected center, scaled by the homography's local scale. */
export function projectBox(matrix: Homography, box: Box): Box {
  const { x, y } = projectPoint(matrix, getBoxCenter(box));
  const depth = matrix[6] * box.cx + matrix[7] * box.cy + matrix[8];
  const area =
    (matrix[0] - matrix[6] * x) * (matrix[4] - matrix[7] * y) -
    (matrix[1] - matrix[7] * x) * (matrix[3] - matrix[6] * y);
  const scale = Math.sqrt(Math.abs(area)) / Math.abs(depth);
  return { cx: x, cy: y, w: box.w * scale, h: box.h * scale };
}
