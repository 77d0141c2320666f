import { createCenterIndex } from '../core/spatial-index.ts';
import type { Candidate, Detection } from './detections.ts';
import { computeGcdSearchRadius, computeGcdSimilarity, computeIou } from './gcd.ts';
import type { NmsMetric } from './settings.ts';

export interface VoteRescoring {
  /** The vote count at which a score is unchanged. */
  expectedVoteCount: number;
  /** Candidates at or below this score cast no vote, so that decoding more of them changes no other score. */
  minScore: number;
}

export interface NmsOptions {
  metric: NmsMetric;
  /** Boxes with at least this similarity are one object. */
  threshold: number;
  /** The group name of each class. Suppression is within a group, so a rider and a motorbike stay two objects. */
  classGroups: readonly string[];
  /** Keeps each box as the model gave it. Oriented boxes are never averaged. */
  skipsBoxVoting?: boolean;
  /** Without it, a kept box keeps its own score. */
  rescoring?: VoteRescoring;
}

/** `computeSearchRadius` bounds, in a box's own sides, the distance to the center of any box within the threshold. */
const METRICS = {
  gcd: { computeSimilarity: computeGcdSimilarity, computeSearchRadius: computeGcdSearchRadius },
  // The farthest center is that of a box 1 / threshold times as wide, with this one at its end.
  iou: { computeSimilarity: computeIou, computeSearchRadius: (threshold: number) => (1 - threshold) / (2 * threshold) },
};

/** Keeps rounding error from excluding a box exactly at the search radius. */
const SEARCH_RADIUS_MARGIN = 1.0001;

/**
 * Scales the odds of the part of `score` above `minScore` by sqrt(voteCount / expectedVoteCount), so the result stays
 * above `minScore`. Several anchors predict a true object, and only one or two a false positive.
 */
function rescoreByVotes(score: number, voteCount: number, { expectedVoteCount, minScore }: VoteRescoring): number {
  if (score <= minScore) return score;
  const excess = (score - minScore) * Math.sqrt(voteCount / expectedVoteCount);
  return minScore + ((1 - minScore) * excess) / (excess + 1 - score);
}

/** A stable sort by descending float32 score. Sorting packed keys is six times as fast as using a comparator. */
function sortCandidates<Item extends Candidate>(candidates: readonly Item[]): Item[] {
  const keys = new BigUint64Array(candidates.length);
  const [scores, indices] = [new Float32Array(keys.buffer), new Int32Array(keys.buffer)];
  candidates.forEach(({ score }, index) => {
    scores[2 * index + 1] = score;
    indices[2 * index] = ~index;
  });
  keys.sort().reverse();
  return candidates.map((_, rank) => candidates[~indices[2 * rank]!]!);
}

/** Makes the highest-scoring class the primary one, which rescoring may have changed. */
function promoteBestClass(detection: Detection): Detection {
  if (detection.alternatives.length === 0) return detection;
  const [best, ...alternatives] = [{ ...detection, alternatives: [] }, ...detection.alternatives].sort(
    (a, b) => b.score - a.score,
  );
  return { ...best!, alternatives };
}

/**
 * Greedy non-maximum suppression with box voting. Returns detections by descending score. Within a class, a kept box
 * becomes the weighted mean of those that it suppresses. Across the classes of a group, the lower-scoring box becomes
 * an alternative of the other. The spatial index gives the same result as comparing all pairs.
 */
export function applyNms(candidates: readonly Candidate[], options: NmsOptions): Detection[] {
  const { metric, threshold, classGroups, skipsBoxVoting, rescoring } = options;
  const { computeSimilarity, computeSearchRadius } = METRICS[metric];
  const searchRadius = computeSearchRadius(threshold) * SEARCH_RADIUS_MARGIN;
  const sorted = sortCandidates(candidates);
  const findNeighbors = createCenterIndex(sorted);

  const detections: Detection[] = [];
  const isSuppressed = new Uint8Array(sorted.length);
  const primaryIndices = new Int32Array(sorted.length).fill(-1);
  for (let rank = 0; rank < sorted.length; rank++) {
    if (isSuppressed[rank]) continue;
    const best = sorted[rank]!;
    const { cx, cy, w, h, score, classIndex } = best;
    const primary = detections[primaryIndices[rank]!];
    let totalWeight = score * score;
    // Counted separately, so that an object in the overlap of two tiles or passes does not get double votes.
    const votes = { sameTile: totalWeight, otherTiles: 0 };
    const merged: Detection = { cx, cy, w, h, score, classIndex, alternatives: [] };
    if (best.corners) merged.corners = best.corners;
    for (const otherRank of findNeighbors(best, searchRadius)) {
      if (otherRank <= rank || isSuppressed[otherRank]) continue;
      const other = sorted[otherRank]!;
      if (classGroups[other.classIndex] !== classGroups[classIndex]) continue;
      const similarity = computeSimilarity(best, other);
      if (similarity < threshold) continue;
      if (other.classIndex === classIndex) {
        isSuppressed[otherRank] = 1;
        const weight = (other.score * similarity) ** 2;
        totalWeight += weight;
        if (rescoring && other.score > rescoring.minScore) {
          votes[other.tileIndex === best.tileIndex ? 'sameTile' : 'otherTiles'] += weight;
        }
        if (skipsBoxVoting || best.corners) continue;
        merged.cx += ((other.cx - merged.cx) * weight) / totalWeight;
        merged.cy += ((other.cy - merged.cy) * weight) / totalWeight;
        merged.w += ((other.w - merged.w) * weight) / totalWeight;
        merged.h += ((other.h - merged.h) * weight) / totalWeight;
      } else if (!primary && primaryIndices[otherRank]! < 0) {
        primaryIndices[otherRank] = detections.length;
      }
    }
    if (rescoring)
      merged.score = rescoreByVotes(score, Math.max(votes.sameTile, votes.otherTiles) / score ** 2, rescoring);
    (primary?.alternatives ?? detections).push(merged);
  }
  return rescoring ? sortCandidates(detections.map(promoteBestClass)) : detections;
}
