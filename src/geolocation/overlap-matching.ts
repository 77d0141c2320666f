import { computeCentroid, computeDistance, type Point } from '../core/geometry.ts';
import type { Pixels } from '../core/raster.ts';
import {
  addVectors,
  computeNorm,
  computeSquaredNorm,
  conjugateComplex,
  multiplyComplex,
  scaleVector,
  subtractVectors,
  sumVectors,
} from '../core/vector.ts';
import { createGroundProjector } from '../geo/ground-projection.ts';
import { extractFeatures, matchFeatures, type ImageFeatures } from '../registration/keypoints.ts';
import { applySimilarityTransform, computeSimilarityTransform, type Overlap } from './overlaps.ts';
import { MAX_SCALE_RATIO, type OrientedCamera } from './photo-pairs.ts';

/** A preview's keypoints, projected onto the ground. */
export interface GroundFeatures extends ImageFeatures {
  /** Undefined for a keypoint beyond `MAX_RANGE_RATIO`. */
  groundPoints: (Point | undefined)[];
  /** Each keypoint's inlier threshold, in camera heights. */
  tolerances: number[];
}

interface TiePoint {
  a: Point;
  b: Point;
  tolerance: number;
}

/** Unrelated images have up to six inliers by chance. */
const MIN_INLIER_COUNT = 12;
const MAX_SEED_COUNT = 48;
/** In preview pixels. It allows for lens distortion and the parallax of low objects, but not that of trees. */
const INLIER_THRESHOLD = 4;
/** The maximum ground range, in camera heights. */
const MAX_RANGE_RATIO = 3;

export function extractGroundFeatures(preview: Pixels, { lens, attitude, size }: OrientedCamera): GroundFeatures {
  const features = extractFeatures(preview);
  const projectToGround = createGroundProjector(lens, attitude);
  const scale = size.width / preview.width;
  const groundPoints = features.points
    .map((point) => projectToGround(scaleVector(point, scale)))
    .map((point) => (point && computeNorm(point) < MAX_RANGE_RATIO ? point : undefined));
  const tolerances = groundPoints.map(
    (point) =>
      (INLIER_THRESHOLD * scale * Math.sqrt(1 + computeSquaredNorm(point ?? { x: 0, y: 0 }))) / lens.focalLength,
  );
  return { ...features, groundPoints, tolerances };
}

function findInliers(tiePoints: TiePoint[], overlap: Overlap): TiePoint[] {
  const transform = computeSimilarityTransform(overlap);
  if (!(Math.abs(Math.log(computeNorm(transform.rotationScale))) < Math.log(MAX_SCALE_RATIO))) return [];
  return tiePoints.filter(
    ({ a, b, tolerance }) => computeDistance(a, applySimilarityTransform(transform, b)) < tolerance,
  );
}

/** Returns the least-squares fit, encoded as two points at the tie points' centroid plus and minus their RMS radius. */
function fitOverlap(tiePoints: TiePoint[]): Overlap {
  const [centroidA, centroidB] = [
    computeCentroid(tiePoints.map(({ a }) => a)),
    computeCentroid(tiePoints.map(({ b }) => b)),
  ];
  const squaredRadiusSum = tiePoints.reduce(
    (total, { b }) => total + computeSquaredNorm(subtractVectors(b, centroidB)),
    0,
  );
  const rotationScale = scaleVector(
    sumVectors(
      tiePoints.map(({ a, b }) =>
        multiplyComplex(subtractVectors(a, centroidA), conjugateComplex(subtractVectors(b, centroidB))),
      ),
    ),
    1 / squaredRadiusSum,
  );
  const radius = { x: Math.sqrt(squaredRadiusSum / tiePoints.length), y: 0 };
  const roundPoint = ({ x, y }: Point): Point => ({ x: Number(x.toFixed(5)), y: Number(y.toFixed(5)) });
  const createPair = (centroid: Point, offset: Point): [Point, Point] => [
    roundPoint(subtractVectors(centroid, offset)),
    roundPoint(addVectors(centroid, offset)),
  ];
  return [createPair(centroidA, multiplyComplex(rotationScale, radius)), createPair(centroidB, radius)];
}

/** Estimates the relative pose of two photos from their keypoints. Returns null if they do not overlap. */
export function findOverlap(first: GroundFeatures, second: GroundFeatures): Overlap | null {
  const tiePoints = matchFeatures(first, second).flatMap((match): TiePoint[] => {
    const [a, b] = [first.groundPoints[match.queryIndex], second.groundPoints[match.trainIndex]];
    return a && b
      ? [{ a, b, tolerance: Math.max(first.tolerances[match.queryIndex]!, second.tolerances[match.trainIndex]!) }]
      : [];
  });
  // Deterministic RANSAC: every pair of the best matches is a hypothesis.
  let best: TiePoint[] = [];
  tiePoints.slice(0, MAX_SEED_COUNT).forEach((seed, index, seeds) => {
    if (best.length > tiePoints.length / 2) return;
    for (const other of seeds.slice(0, index)) {
      const inliers = findInliers(tiePoints, [
        [seed.a, other.a],
        [seed.b, other.b],
      ]);
      if (inliers.length > best.length) best = inliers;
    }
  });
  if (best.length >= MIN_INLIER_COUNT / 2) best = findInliers(tiePoints, fitOverlap(best));
  return best.length >= MIN_INLIER_COUNT ? fitOverlap(best) : null;
}
