import { computeDistance, getBoxCenter, type Box } from '../core/geometry.ts';
import { getBox } from '../detection/detections.ts';
import { findMaskedTracks, type OverlayMask } from '../tracking/overlay-masks.ts';
import {
  getTrackTimeRange,
  interpolateBoxes,
  type TrackingResult,
  type TrackTable,
} from '../tracking/tracking-result.ts';

/** A box of the reviewed object, in the pixels of the frame at `time`. */
export interface TrackAnchor {
  time: number;
  box: Box;
}

/** The user's corrections of one object. */
export interface TrackCorrection {
  /** The corrected class label, or null to exclude the object from all counts. */
  label?: string | null;
  /** The assigned turning movement, or null if the object made none, for example because it parked. */
  movement?: { fromArmId: string; toArmId: string } | null;
  /** The ID of the review, in any video, of the track that continues this one. */
  successorId?: string;
  /** The result of checking the object in the random sample. `outcome` identifies what had been counted. */
  sampleCheck?: { isCorrect: boolean; outcome: string };
}

/** A correction that identifies its object by time and position, so that it applies to any tracking run. */
export interface TrackReview extends TrackCorrection {
  id: string;
  /** Sorted by time. */
  anchors: TrackAnchor[];
  /** Whether a second track followed the same object when the review was created. */
  hasDuplicate?: boolean;
}

/** A tracking result with the class corrections that apply to it. It is derived, and never stored. */
export interface ReviewedTrackingResult extends TrackingResult {
  /** By track index: the corrected class index, or null for an excluded track. */
  classOverrides?: Record<number, number | null>;
}

const MAX_ANCHOR_COUNT = 12;
/** The maximum distance between an anchor and a matching box, in object lengths. Lanes are about 0.75 apart. */
const MAX_ANCHOR_DISTANCE = 0.4;
/** The maximum ratio of their lengths. */
const MAX_LENGTH_RATIO = 2;
/** Below this mean distance in lengths, the track is the one from which the anchors were taken. */
const IDENTICAL_DISTANCE = 1e-4;

interface AnchorMatch {
  trackIndex: number;
  /** In object lengths, by the index of each matching anchor. */
  distances: Map<number, number>;
  meanDistance: number;
}

/** Returns the tracks that match most of the anchors in their time range, best first. */
function matchAnchors(trackingResult: TrackingResult, anchors: readonly TrackAnchor[]): AnchorMatch[] {
  const candidates = trackingResult.tracks.classes
    .keys()
    .filter((trackIndex) => {
      const { start, end } = getTrackTimeRange(trackingResult, trackIndex);
      return start <= anchors.at(-1)!.time && end >= anchors[0]!.time;
    })
    .toArray();
  const comparisons = anchors.flatMap(({ time, box: anchorBox }, anchorIndex) =>
    interpolateBoxes(trackingResult, candidates, time).map(({ trackIndex, box }) => {
      const lengths = [box, anchorBox].map(({ w, h }) => Math.max(w, h));
      const distance = computeDistance(getBoxCenter(box), getBoxCenter(anchorBox)) / Math.max(...lengths);
      const isMatch =
        distance <= MAX_ANCHOR_DISTANCE && Math.max(...lengths) <= MAX_LENGTH_RATIO * Math.min(...lengths);
      return { trackIndex, anchorIndex, distance, isMatch };
    }),
  );
  return [...Map.groupBy(comparisons, ({ trackIndex }) => trackIndex)]
    .flatMap(([trackIndex, trackComparisons]) => {
      const matches = trackComparisons.filter(({ isMatch }) => isMatch);
      if (matches.length < 2 || 2 * matches.length <= trackComparisons.length) return [];
      return {
        trackIndex,
        distances: new Map(matches.map(({ anchorIndex, distance }) => [anchorIndex, distance])),
        meanDistance: matches.reduce((sum, { distance }) => sum + distance, 0) / matches.length,
      };
    })
    .sort((a, b) => b.distances.size - a.distances.size || a.meanDistance - b.meanDistance);
}

function haveCommonAnchors(a: AnchorMatch, b: AnchorMatch): boolean {
  return a.distances.keys().some((anchorIndex) => b.distances.has(anchorIndex));
}

const matchCache = new WeakMap<TrackTable, WeakMap<TrackAnchor[], AnchorMatch[]>>();

/** Returns the indices of the tracks that `review` applies to, ascending. A new run may split one track into several. */
export function findReviewedTracks(trackingResult: TrackingResult, review: TrackReview): number[] {
  const cache = matchCache.get(trackingResult.tracks) ?? new WeakMap<TrackAnchor[], AnchorMatch[]>();
  matchCache.set(trackingResult.tracks, cache);
  if (!cache.has(review.anchors)) cache.set(review.anchors, matchAnchors(trackingResult, review.anchors));
  const matches = cache.get(review.anchors)!;
  const identical = matches.find(({ meanDistance }) => meanDistance < IDENTICAL_DISTANCE);
  if (identical?.distances.size === review.anchors.length) return [identical.trackIndex];

  const selected: AnchorMatch[] = [];
  for (const match of matches) if (!selected.some((other) => haveCommonAnchors(match, other))) selected.push(match);
  // The exclusion of a duplicate must not remove the only track that a new run has for the object.
  const isDuplicateExclusion = review.label === null && review.hasDuplicate;
  return matches
    .filter((match) => selected.includes(match) !== Boolean(isDuplicateExclusion))
    .map(({ trackIndex }) => trackIndex)
    .sort((a, b) => a - b);
}

export function createTrackReview(trackingResult: TrackingResult, trackIndex: number): TrackReview {
  const { tracks, frameTimes } = trackingResult;
  const firstPoint = tracks.pointOffsets[trackIndex]!;
  const pointCount = tracks.pointOffsets[trackIndex + 1]! - firstPoint;
  const anchorCount = Math.min(MAX_ANCHOR_COUNT, pointCount);
  const anchors = Array.from({ length: anchorCount }, (_, anchorIndex) => {
    const point = firstPoint + Math.round((anchorIndex * (pointCount - 1)) / (anchorCount - 1));
    return { time: frameTimes[tracks.frameIndices[point]!]!, box: getBox(tracks, point) };
  });
  const hasDuplicate = matchAnchors(trackingResult, anchors).some(
    (match) => match.trackIndex !== trackIndex && 2 * match.distances.size > anchorCount,
  );
  // Derived from the track, so that two tabs, or two conversions of a stored correction, generate the same ID.
  const id = [anchors[0]!, anchors.at(-1)!].map(({ time, box }) => `${time},${box.cx},${box.cy}`).join();
  return { id, anchors, ...(hasDuplicate && { hasDuplicate }) };
}

/** Merges `correction` into the track's reviews. If it has none, appends one. */
export function updateTrackReviews(
  reviews: readonly TrackReview[],
  trackingResult: TrackingResult,
  trackIndex: number,
  correction: TrackCorrection,
): TrackReview[] {
  const appliesToTrack = (review: TrackReview): boolean =>
    findReviewedTracks(trackingResult, review).includes(trackIndex);
  if (!reviews.some(appliesToTrack))
    return [...reviews, { ...createTrackReview(trackingResult, trackIndex), ...correction }];
  return reviews.map((review) => (appliesToTrack(review) ? { ...review, ...correction } : review));
}

/**
 * Excludes the tracks inside `masks`, then applies `reviews`. Where those conflict, the last one wins. A label that the
 * result's model lacks is ignored.
 */
export function applyTrackReviews(
  trackingResult: TrackingResult,
  reviews: readonly TrackReview[],
  masks: readonly OverlayMask[] = [],
): ReviewedTrackingResult {
  const classOverrides: Record<number, number | null> = {};
  for (const trackIndex of findMaskedTracks(trackingResult, masks)) classOverrides[trackIndex] = null;
  for (const review of reviews) {
    const classIndex =
      review.label === null ? null : trackingResult.model.classes.findIndex(({ label }) => label === review.label);
    if (classIndex === -1) continue;
    for (const trackIndex of findReviewedTracks(trackingResult, review)) classOverrides[trackIndex] = classIndex;
  }
  return { ...trackingResult, classOverrides };
}

/** The inverse of `applyTrackReviews`, for the corrections that version 1 stored by track index. */
export function convertClassOverrides(trackingResult: ReviewedTrackingResult): TrackReview[] {
  return Object.entries(trackingResult.classOverrides ?? {})
    .filter(([trackIndex]) => trackIndex in trackingResult.tracks.classes)
    .map(([trackIndex, classIndex]) => ({
      ...createTrackReview(trackingResult, Number(trackIndex)),
      label: classIndex === null ? null : trackingResult.model.classes[classIndex]!.label,
    }));
}
