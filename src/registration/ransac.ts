import { solve } from 'ml-matrix';
import { computeCentroid, computeDistance, type Point } from '../core/geometry.ts';
import {
  composeHomographies,
  createHomography,
  createTranslation,
  invertHomography,
  projectPoint,
  rescaleHomography,
  type Homography,
} from './homography.ts';

/** One ground point in two images. */
export interface PointCorrespondence {
  from: Point;
  to: Point;
}

export interface RansacFit {
  motion: Homography;
  /** The correspondences that are consistent with `motion`. */
  inliers: PointCorrespondence[];
}

const MAX_ITERATIONS = 48;
/** A ridge term, which keeps poorly constrained parameters at the identity. */
const REGULARIZATION = 1e-3;

/** Returns the least-squares similarity transform. */
function fitSimilarity(matches: PointCorrespondence[]): Homography {
  const source = computeCentroid(matches.map(({ from }) => from));
  const target = computeCentroid(matches.map(({ to }) => to));
  let [dotSum, crossSum, squaredNormSum] = [0, 0, 0];
  for (const { from, to } of matches) {
    const [x, y, u, v] = [from.x - source.x, from.y - source.y, to.x - target.x, to.y - target.y];
    dotSum += x * u + y * v;
    crossSum += x * v - y * u;
    squaredNormSum += x * x + y * y;
  }
  const [a, b] = [dotSum / squaredNormSum, crossSum / squaredNormSum];
  return [a, -b, target.x - a * source.x + b * source.y, b, a, target.y - b * source.x - a * source.y, 0, 0, 1];
}

/** Returns the least-squares homography. Coordinates are normalized by `extent`, in pixels. */
function fitPerspective(matches: PointCorrespondence[], extent: number): Homography {
  const center = computeCentroid(matches.map(({ from }) => from));
  const normalizePoint = ({ x, y }: Point): [number, number] => [(x - center.x) / extent, (y - center.y) / extent];
  const normal = Array.from({ length: 8 }, (_, row) =>
    Array.from({ length: 8 }, (_, columnIndex) => +(columnIndex === row) * REGULARIZATION),
  );
  const rightHandSide = normal.map(() => [0]);
  const addEquation = (terms: number[], value: number): void =>
    terms.forEach((term, row) => {
      rightHandSide[row]![0]! += term * value;
      for (let column = 0; column < 8; column++) normal[row]![column]! += term * terms[column]!;
    });
  for (const { from, to } of matches) {
    const [[x, y], [u, v]] = [normalizePoint(from), normalizePoint(to)];
    addEquation([x, y, 1, 0, 0, 0, -x * u, -y * u], u - x);
    addEquation([0, 0, 0, x, y, 1, -x * v, -y * v], v - y);
  }
  const delta = solve(normal, rightHandSide).to1DArray();
  const motion = createHomography((index) => (delta[index] ?? 0) + +(index % 4 === 0));
  const centering = createTranslation(-center.x, -center.y);
  return composeHomographies(
    composeHomographies(centering, rescaleHomography(motion, extent)),
    invertHomography(centering),
  );
}

function findInliers(matches: PointCorrespondence[], motion: Homography, tolerance: number): RansacFit {
  return {
    motion,
    inliers: matches.filter(({ from, to }) => computeDistance(projectPoint(motion, from), to) <= tolerance),
  };
}

function refineFit(
  matches: PointCorrespondence[],
  initialFit: RansacFit,
  tolerance: number,
  fit: (inliers: PointCorrespondence[]) => Homography,
): RansacFit {
  let best = initialFit;
  for (let iteration = 0; iteration < 3 && best.inliers.length >= 2; iteration++) {
    best = findInliers(matches, fit(best.inliers), tolerance);
  }
  return best;
}

/** Returns the similarity transform with the most inliers within `tolerance` pixels. */
export function fitSimilarityRansac(matches: PointCorrespondence[], tolerance: number): RansacFit {
  let best: RansacFit = { motion: createTranslation(0, 0), inliers: [] };
  for (let iteration = 0; iteration < MAX_ITERATIONS && matches.length >= 2; iteration++) {
    // A low-discrepancy sequence selects the samples, so that the result is deterministic.
    const pair = [0.7548776662, 0.569840291].map(
      (step) => matches[Math.floor((((iteration + 1) * step) % 1) * matches.length)]!,
    );
    if (pair[0] === pair[1]) continue;
    const fit = findInliers(matches, fitSimilarity(pair), tolerance);
    if (fit.inliers.length > best.inliers.length) best = fit;
    if (best.inliers.length > 0.9 * matches.length) break;
  }
  return refineFit(matches, best, tolerance, fitSimilarity);
}

/** Refines a similarity fit to a full homography, for a tilted camera. */
export function refineHomography(
  matches: PointCorrespondence[],
  fit: RansacFit,
  tolerance: number,
  extent: number,
): RansacFit {
  return refineFit(matches, fit, tolerance, (inliers) => fitPerspective(inliers, extent));
}
