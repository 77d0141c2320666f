import { boxToRect, type Box } from '../core/geometry.ts';
import { createRectIndex } from '../core/spatial-index.ts';
import { getBox } from '../detection/detections.ts';
import { computeGcdSimilarity } from '../detection/gcd.ts';
import { isReviewDeleted } from './reviews.ts';
import type { DetectionRun, Review } from './survey.ts';

/** Two adjacent boxes score 0.37, so a review cannot transfer to a neighboring object. */
export const MIN_MATCH_SIMILARITY = 0.55;

export interface GroupedBox {
  box: Box;
  group: string;
}

export interface MatchCandidate<Source> {
  source: Source;
  detectionIndex: number;
  weight: number;
}

const spatialIndexCache = new WeakMap<DetectionRun, ReturnType<typeof createRectIndex<number>>>();
const indexByIdCache = new WeakMap<DetectionRun, Map<string, number>>();

export function getObservationId(run: DetectionRun, detectionIndex: number): string {
  return run.lineage?.observationIds[detectionIndex] ?? `${run.id}:${detectionIndex}`;
}

/** The inverse of `getObservationId`. */
export function findDetectionIndex(run: DetectionRun, observationId: string): number | undefined {
  if (!run.lineage) {
    const [runId, index] = observationId.split(':');
    return runId === run.id && Number(index) < run.detections.scores.length ? Number(index) : undefined;
  }
  if (!indexByIdCache.has(run))
    indexByIdCache.set(run, new Map(run.lineage.observationIds.map((id, index) => [id, index])));
  return indexByIdCache.get(run)!.get(observationId);
}

/** Returns the detections of `run` that intersect `box` and have its group, each with its GCD similarity to `box`. */
export function findOverlappingDetections(
  run: DetectionRun,
  { box, group }: GroupedBox,
): { detectionIndex: number; similarity: number }[] {
  const { model, detections } = run;
  if (!spatialIndexCache.has(run)) {
    const indices = [...detections.scores.keys()];
    spatialIndexCache.set(
      run,
      createRectIndex(indices, (index) => boxToRect(getBox(detections, index))),
    );
  }
  // A bicycle's review does not apply to its rider. Another model's groups are not comparable, though.
  const isGroupKnown = model.groups.some(({ name }) => name === group);
  return spatialIndexCache.get(run)!(boxToRect(box))
    .filter((index) => !isGroupKnown || model.classes[detections.classes[index]!]!.group === group)
    .map((index) => ({ detectionIndex: index, similarity: computeGcdSimilarity(box, getBox(detections, index)) }));
}

/** Greedy one-to-one matching by descending weight. Returns the detection index of each matched source. */
export function matchGreedily<Source>(candidates: MatchCandidate<Source>[]): Map<Source, number> {
  const matches = new Map<Source, number>();
  const matchedIndices = new Set<number>();
  for (const { source, detectionIndex } of candidates.sort((a, b) => b.weight - a.weight)) {
    if (matches.has(source) || matchedIndices.has(detectionIndex)) continue;
    matches.set(source, detectionIndex);
    matchedIndices.add(detectionIndex);
  }
  return matches;
}

/** Returns the review's box and, if it has one, that of its original detection. */
export function getReviewBoxes(review: Review): GroupedBox[] {
  const versions = review.originalDetection ? [review.originalDetection, review] : [review];
  return versions.map(({ box, objectClass }) => ({ box, group: objectClass.group }));
}

function findCandidates(
  review: Review,
  run: DetectionRun,
  undetectedIds: ReadonlySet<string>,
): MatchCandidate<Review>[] {
  const detectionIndex = findDetectionIndex(run, review.id);
  if (detectionIndex !== undefined) return [{ source: review, detectionIndex, weight: 2 }];
  // The user added this object because the run missed it, or the lineage found no detection for it.
  if (review.id.startsWith(`${run.id}:`) || undetectedIds.has(review.id)) return [];
  return getReviewBoxes(review)
    .flatMap((box) => findOverlappingDetections(run, box))
    .filter(({ similarity }) => similarity >= MIN_MATCH_SIMILARITY)
    .map(({ detectionIndex, similarity }) => ({ source: review, detectionIndex, weight: similarity }));
}

/**
 * Returns the detection index of each review that has one, one to one. A review whose ID the run's lineage does not
 * know, such as one from version 1 or from another device's run, is matched by its box.
 */
export function matchReviews(reviews: readonly Review[], run: DetectionRun): Map<Review, number> {
  const undetectedIds = new Set(run.lineage?.undetected.map(({ id }) => id));
  return matchGreedily(
    reviews.flatMap((review) => (isReviewDeleted(review) ? [] : findCandidates(review, run, undetectedIds))),
  );
}
