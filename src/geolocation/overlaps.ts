import type { Point } from '../core/geometry.ts';
import { addVectors, divideComplex, multiplyComplex, subtractVectors } from '../core/vector.ts';

/** Two ground points, in the coordinates of one photo's `GroundProjector`. */
type PointPair = [Point, Point];

/** The same two ground points in each of two photos. */
export type Overlap = [PointPair, PointPair];

/** By `PhotoPair.key`. Null if the photos were compared and did not match. */
export type OverlapsByPairKey = Record<string, Overlap | null>;

/** The complex function `translation + rotationScale × point`. */
export interface SimilarityTransform {
  rotationScale: Point;
  translation: Point;
}

/** Returns the transform from the second photo's ground points to the first's. */
export function computeSimilarityTransform([[a1, a2], [b1, b2]]: Overlap): SimilarityTransform {
  const rotationScale = divideComplex(subtractVectors(a2, a1), subtractVectors(b2, b1));
  return { rotationScale, translation: subtractVectors(a1, multiplyComplex(rotationScale, b1)) };
}

export function applySimilarityTransform({ rotationScale, translation }: SimilarityTransform, point: Point): Point {
  return addVectors(translation, multiplyComplex(rotationScale, point));
}
