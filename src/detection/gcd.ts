import type { Box, Point } from '../core/geometry.ts';
import type { OrientableBox } from './oriented-box.ts';

/** A symmetric 2 × 2 matrix. */
type SymmetricMatrix = [xx: number, xy: number, yy: number];

/** Returns twice the square root of the box's covariance. For an upright box, that is diag(w, h). */
function computeSideMatrix([first, second, third]: Point[]): SymmetricMatrix {
  const [ux, uy] = [second!.x - first!.x, second!.y - first!.y];
  const [vx, vy] = [third!.x - second!.x, third!.y - second!.y];
  const [xx, xy, yy] = [ux * ux + vx * vx, ux * uy + vx * vy, uy * uy + vy * vy];
  const area = Math.abs(ux * vy - uy * vx);
  const trace = Math.sqrt(xx + yy + 2 * area);
  return [(xx + area) / trace, xy / trace, (yy + area) / trace];
}

/**
 * The squared GCD with full covariances. With S for a side matrix and d for the offset of the centers, it is the mean
 * over both boxes of |S⁻¹ d|² + ‖S⁻¹ (S₁ − S₂)‖² / 4.
 */
function computeSquaredOrientedGcd(a: Required<OrientableBox>, b: Required<OrientableBox>): number {
  const [first, second] = [computeSideMatrix(a.corners), computeSideMatrix(b.corners)];
  const [xx, xy, yy] = [first[0] - second[0], first[1] - second[1], first[2] - second[2]];
  const computeTerm = ([p, q, r]: SymmetricMatrix): number => {
    const computeSquaredNorm = (x: number, y: number): number =>
      ((r * x - q * y) ** 2 + (p * y - q * x) ** 2) / (p * r - q * q) ** 2;
    return computeSquaredNorm(a.cx - b.cx, a.cy - b.cy) + (computeSquaredNorm(xx, xy) + computeSquaredNorm(xy, yy)) / 4;
  };
  return (computeTerm(first) + computeTerm(second)) / 2;
}

/** Returns the squared Gaussian Combined Distance: center and size errors, normalized by the sides of both boxes. */
export function computeSquaredGcd(a: OrientableBox, b: OrientableBox): number {
  if (a.corners && b.corners)
    return computeSquaredOrientedGcd(a as Required<OrientableBox>, b as Required<OrientableBox>);
  const horizontal = (a.cx - b.cx) ** 2 + (a.w - b.w) ** 2 / 4;
  const vertical = (a.cy - b.cy) ** 2 + (a.h - b.h) ** 2 / 4;
  return (horizontal / (a.w * a.w) + horizontal / (b.w * b.w) + vertical / (a.h * a.h) + vertical / (b.h * b.h)) / 2;
}

/**
 * Returns exp(-GCD), in (0, 1]. Its square approximates IoU for overlapping boxes, and it is positive for disjoint
 * ones.
 */
export function computeGcdSimilarity(a: OrientableBox, b: OrientableBox): number {
  return Math.exp(-Math.sqrt(computeSquaredGcd(a, b)));
}

/** Returns the maximum center distance, in the sides of a box's upright bounds, at which the GCD similarity can reach `similarity`. */
export function computeGcdSearchRadius(similarity: number): number {
  return -Math.SQRT2 * Math.log(similarity);
}

export function computeIntersectionArea(a: Box, b: Box): number {
  const horizontal = Math.min(a.cx + a.w / 2, b.cx + b.w / 2) - Math.max(a.cx - a.w / 2, b.cx - b.w / 2);
  const vertical = Math.min(a.cy + a.h / 2, b.cy + b.h / 2) - Math.max(a.cy - a.h / 2, b.cy - b.h / 2);
  return horizontal > 0 && vertical > 0 ? horizontal * vertical : 0;
}

export function computeIou(a: Box, b: Box): number {
  const intersection = computeIntersectionArea(a, b);
  return intersection / (a.w * a.h + b.w * b.h - intersection);
}
