import { getLongSide, type Size } from '../core/geometry.ts';
import type { Pixels } from '../core/raster.ts';
import { scaleVector } from '../core/vector.ts';
import type { Homography } from './homography.ts';
import { extractFeatures, matchFeatures, type ImageFeatures } from './keypoints.ts';
import { fitSimilarityRansac, refineHomography } from './ransac.ts';

/** The features of a frame, in the video's pixels. */
export interface FrameFeatures extends ImageFeatures {
  size: Size;
}

/** The descriptors are not scale-invariant, so features are extracted at each of these long sides. */
export const FEATURE_PYRAMID_SIDES = [640, 480, 360];
/** As a fraction of the long side. */
const INLIER_THRESHOLD = 0.004;
/** RANSAC runs on this many best matches, which contain few outliers. */
const SEED_MATCH_COUNT = 80;
/** Inliers must occupy this many grid cells. Unrelated images reach 5, and similar road markings a few more. */
const MIN_INLIER_CELL_COUNT = 15;
const GRID_SIZE = 20;

/** `frames` are the pyramid levels of one frame. */
export function extractFrameFeatures(frames: Pixels[], size: Size): FrameFeatures {
  const levels = frames.map(extractFeatures);
  return {
    size,
    points: levels.flatMap(({ points }, level) =>
      points.map((point) => scaleVector(point, size.width / frames[level]!.width)),
    ),
    descriptors: Int32Array.from(levels.flatMap(({ descriptors }) => [...descriptors])),
  };
}

/** Returns the homography between two views at any rotation, or undefined if they do not overlap. */
export function findHomography(from: FrameFeatures, to: FrameFeatures): Homography | undefined {
  const matches = matchFeatures(from, to).map(({ queryIndex, trainIndex }) => ({
    from: from.points[queryIndex]!,
    to: to.points[trainIndex]!,
  }));
  const tolerance = INLIER_THRESHOLD * getLongSide(to.size);
  const seed = fitSimilarityRansac(matches.slice(0, SEED_MATCH_COUNT), tolerance);
  const { motion, inliers } = refineHomography(matches, seed, tolerance, getLongSide(from.size) / 2);
  const getCellIndex = (coordinate: number): number => Math.floor((coordinate * GRID_SIZE) / getLongSide(from.size));
  const cells = new Set(inliers.map(({ from: { x, y } }) => `${getCellIndex(x)},${getCellIndex(y)}`));
  return cells.size >= MIN_INLIER_CELL_COUNT ? motion : undefined;
}
