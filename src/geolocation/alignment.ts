import type { YieldPoint } from '../core/async.ts';
import { computeDistance, type Point } from '../core/geometry.ts';
import {
  computeNorm,
  computeSquaredNorm,
  conjugateComplex,
  multiplyComplex,
  scaleVector,
  subtractVectors,
} from '../core/vector.ts';
import type { OverlapEdge, OverlapGraph } from './headings.ts';
import { computeSimilarityTransform, type SimilarityTransform } from './overlaps.ts';
import type { OrientedPhoto } from './photo-pairs.ts';

/** Maps a photo's ground points to meters from its GPS location, consistently with its neighbors. */
export interface PhotoAlignment extends SimilarityTransform {
  /** Identifies the photo's connected component of the overlap graph. */
  componentId: number;
}

/** Inverse variances, in 1/m². */
const TIE_POINT_WEIGHT = 1 / 0.4 ** 2;
const GPS_WEIGHT = 1 / 3 ** 2;
/** The relative error of the initial `rotationScale`. */
const PRIOR_ERROR = 0.2;
const ITERATION_COUNT = 30;

/** Rejects false matches, such as those of repetitive texture or of a caption in both images. */
function isConsistentWithGps({ overlap, baseline }: OverlapEdge, rotationScale: Point): boolean {
  const matchedBaseline = multiplyComplex(rotationScale, computeSimilarityTransform(overlap).translation);
  return computeDistance(matchedBaseline, baseline) < 6 + 0.4 * computeNorm(baseline);
}

/**
 * Fits a similarity transform to each photo's overlaps by block coordinate descent. `priors` holds each photo's height
 * and heading as a `rotationScale`. The result is used only for clustering, since trees and slopes bias it.
 */
export async function alignPhotos(
  graph: OverlapGraph,
  priors: Map<OrientedPhoto, Point>,
  yieldPoint: YieldPoint,
): Promise<Map<OrientedPhoto, PhotoAlignment>> {
  const alignments = new Map<OrientedPhoto, PhotoAlignment>();
  const validEdges: OverlapGraph = new Map();
  for (const [photo, prior] of priors) {
    alignments.set(photo, { rotationScale: prior, translation: { x: 0, y: 0 }, componentId: -1 });
    const isValid = (edge: OverlapEdge): boolean => {
      const neighborPrior = priors.get(edge.neighbor);
      const reverseEdge = graph.get(edge.neighbor)!.find(({ neighbor }) => neighbor === photo)!;
      return !!neighborPrior && isConsistentWithGps(edge, prior) && isConsistentWithGps(reverseEdge, neighborPrior);
    };
    validEdges.set(photo, graph.get(photo)!.filter(isValid));
  }

  for (const [componentId, root] of [...priors.keys()].entries()) {
    if (alignments.get(root)!.componentId >= 0) continue;
    // Breadth-first search: a Set's iterator visits the elements that are added during iteration.
    const members = new Set([root]);
    for (const member of members) {
      alignments.get(member)!.componentId = componentId;
      for (const { neighbor } of validEdges.get(member)!) members.add(neighbor);
    }
  }

  for (let iteration = 0; iteration < ITERATION_COUNT; iteration++) {
    await yieldPoint();
    for (const [photo, edges] of validEdges) {
      if (edges.length > 0) Object.assign(alignments.get(photo)!, fitTransform(edges, priors.get(photo)!, alignments));
    }
  }
  return alignments;
}

/** Solves the weighted least-squares problem of one photo, with its neighbors' transforms fixed. */
function fitTransform(
  edges: readonly OverlapEdge[],
  prior: Point,
  alignments: Map<OrientedPhoto, SimilarityTransform>,
): SimilarityTransform {
  const priorWeight = 1 / (PRIOR_ERROR ** 2 * computeSquaredNorm(prior));
  let [weightSum, squaredNormSum] = [GPS_WEIGHT, priorWeight];
  const [sourceSum, targetSum, productSum] = [{ x: 0, y: 0 }, { x: 0, y: 0 }, scaleVector(prior, priorWeight)];
  // The arithmetic is in place, since allocating vectors here took most of the time of a large flight.
  for (const { neighbor, overlap, baseline } of edges) {
    const { rotationScale: factor, translation: offset } = alignments.get(neighbor)!;
    for (let index = 0; index < overlap[0].length; index++) {
      const source = overlap[0][index]!;
      const other = overlap[1][index]!;
      const x = TIE_POINT_WEIGHT * (baseline.x + offset.x + factor.x * other.x - factor.y * other.y);
      const y = TIE_POINT_WEIGHT * (baseline.y + offset.y + factor.x * other.y + factor.y * other.x);
      weightSum += TIE_POINT_WEIGHT;
      squaredNormSum += TIE_POINT_WEIGHT * computeSquaredNorm(source);
      sourceSum.x += TIE_POINT_WEIGHT * source.x;
      sourceSum.y += TIE_POINT_WEIGHT * source.y;
      targetSum.x += x;
      targetSum.y += y;
      productSum.x += x * source.x + y * source.y;
      productSum.y += y * source.x - x * source.y;
    }
  }
  const rotationScale = scaleVector(
    subtractVectors(scaleVector(productSum, weightSum), multiplyComplex(targetSum, conjugateComplex(sourceSum))),
    1 / (weightSum * squaredNormSum - computeSquaredNorm(sourceSum)),
  );
  const translation = scaleVector(subtractVectors(targetSum, multiplyComplex(rotationScale, sourceSum)), 1 / weightSum);
  return { rotationScale, translation };
}
