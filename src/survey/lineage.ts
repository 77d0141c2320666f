import type { Box } from '../core/geometry.ts';
import { getBox } from '../detection/detections.ts';
import { computeGcdSimilarity, computeIntersectionArea } from '../detection/gcd.ts';
import {
  findOverlappingDetections,
  getObservationId,
  getReviewBoxes,
  matchGreedily,
  MIN_MATCH_SIMILARITY,
  type GroupedBox,
} from './match-reviews.ts';
import { getClassThresholds, getObservations, getReviewedObservations } from './observations.ts';
import type { DetectionFilter, DetectionRun, Photo } from './survey.ts';

/** An observation of the earlier runs. */
interface Predecessor {
  id: string;
  boxes: GroupedBox[];
  isVisible: boolean;
  isReviewed: boolean;
  isRejected: boolean;
  isDuplicate: boolean;
}

/** Added to a pair's similarity for each side that passes the filter, so that visible observations match first. */
const VISIBILITY_WEIGHT = 0.15;
const DUPLICATE_LIMITS = {
  minSimilarity: 0.5,
  /** The part of the smaller box that is inside the larger one. */
  minContainment: 0.75,
  /** Bounds on the new box's area relative to the reviewed one's. Outside them it may be a different object. */
  minAreaRatio: 0.1,
  maxAreaRatio: 4,
};

/** Returns true if `box` frames the same object as `reviewedBox`, or a part of it. */
function isDuplicateBox(box: Box, reviewedBox: Box): boolean {
  const { minSimilarity, minContainment, minAreaRatio, maxAreaRatio } = DUPLICATE_LIMITS;
  if (computeGcdSimilarity(box, reviewedBox) >= minSimilarity) return true;
  const [area, reviewedArea] = [box.w * box.h, reviewedBox.w * reviewedBox.h];
  return (
    area >= minAreaRatio * reviewedArea &&
    area <= maxAreaRatio * reviewedArea &&
    computeIntersectionArea(box, reviewedBox) >= minContainment * Math.min(area, reviewedArea)
  );
}

function collectPredecessors(photo: Photo, thresholds: DetectionFilter['confidenceThresholds']): Predecessor[] {
  const run = photo.run!;
  const { detections, model, lineage } = run;
  const visibleIds = new Set(getObservations(photo, thresholds).map(({ id }) => id));
  const predecessors = new Map<string, Predecessor>();
  const addUnreviewed = (id: string, box: GroupedBox): void => {
    const isDuplicate = lineage?.duplicateOf[id] !== undefined;
    const state = { isVisible: visibleIds.has(id), isReviewed: false, isRejected: false, isDuplicate };
    if (!predecessors.has(id)) predecessors.set(id, { id, boxes: [box], ...state });
  };
  const getDetectionBox = (index: number): GroupedBox => ({
    box: getBox(detections, index),
    group: model.classes[detections.classes[index]!]!.group,
  });

  const reviewedIndices = new Set<number | undefined>();
  for (const { id, review, reviewStatus, detectionIndex } of getReviewedObservations(photo)) {
    const boxes = getReviewBoxes(review!);
    if (detectionIndex !== undefined) boxes.push(getDetectionBox(detectionIndex));
    const isRejected = reviewStatus === 'rejected';
    predecessors.set(id, { id, boxes, isVisible: true, isReviewed: true, isRejected, isDuplicate: false });
    reviewedIndices.add(detectionIndex);
  }
  for (const index of detections.scores.keys())
    if (!reviewedIndices.has(index)) addUnreviewed(getObservationId(run, index), getDetectionBox(index));
  for (const { id, ...box } of lineage?.undetected ?? []) addUnreviewed(id, box);
  return [...predecessors.values()];
}

/**
 * Returns `run` with a lineage that continues `photo`'s current run: each detection takes the ID of the earlier
 * observation that it matches, and with it that observation's review and object. `thresholds` are the survey filter's.
 */
export function attachLineage(
  photo: Photo,
  run: DetectionRun,
  thresholds: DetectionFilter['confidenceThresholds'],
): DetectionRun {
  if (!photo.run) return run;
  const { detections } = run;
  const classThresholds = getClassThresholds(run.model, thresholds);
  const isVisible = (index: number): boolean =>
    detections.scores[index]! >= classThresholds[detections.classes[index]!]!;

  const predecessors = collectPredecessors(photo, thresholds);
  const pairs = predecessors.flatMap((source) =>
    source.boxes.flatMap((groupedBox) =>
      findOverlappingDetections(run, groupedBox)
        .filter(
          ({ detectionIndex, similarity }) =>
            similarity >= MIN_MATCH_SIMILARITY ||
            (source.isReviewed && isDuplicateBox(getBox(detections, detectionIndex), groupedBox.box)),
        )
        .map(({ detectionIndex, similarity }) => {
          const visibleCount = Number(source.isVisible) + Number(isVisible(detectionIndex));
          return { source, detectionIndex, weight: similarity + VISIBILITY_WEIGHT * visibleCount };
        }),
    ),
  );
  const matches = matchGreedily(pairs);
  const predecessorByIndex = new Map(matches.entries().map(([predecessor, index]) => [index, predecessor]));
  const observationIds = Array.from(
    detections.scores,
    (_, index) => predecessorByIndex.get(index)?.id ?? getObservationId(run, index),
  );

  // Another scale often gives several boxes for one object. One that the user could already review stays independent.
  const duplicateOf: Record<string, string> = {};
  for (const { source, detectionIndex } of pairs) {
    const predecessor = predecessorByIndex.get(detectionIndex);
    if (source.isRejected && (!predecessor?.isVisible || predecessor.isDuplicate))
      duplicateOf[observationIds[detectionIndex]!] ??= source.id;
  }

  const undetected = predecessors
    .filter((each) => !matches.has(each) && (each.isReviewed || photo.objectLinks?.[each.id]))
    .map(({ id, boxes }) => ({ id, ...boxes[0]! }));
  const numberOffset = (photo.run.lineage?.numberOffset ?? 0) + photo.run.detections.scores.length;
  return { ...run, lineage: { observationIds, numberOffset, duplicateOf, undetected } };
}
