import type { Box, Point } from '../core/geometry.ts';
import { getBox, getCorners } from '../detection/detections.ts';
import { findDetectionIndex, getObservationId, matchReviews } from './match-reviews.ts';
import { getOwnStatus, isReviewDeleted } from './reviews.ts';
import {
  REVIEW_STATUSES,
  type DetectionFilter,
  type DetectionRun,
  type ObjectClass,
  type ObjectLink,
  type Photo,
  type Review,
  type ReviewStatus,
  type RunModel,
  type Survey,
} from './survey.ts';

/** One object in one photo: a detection with its review applied. The box is in the upright photo's pixels. */
export interface Observation extends Box, ObjectClass {
  /** Unique in the survey, and stable across runs. */
  id: string;
  photoId: string;
  /** Absent for a manual observation. */
  score?: number;
  /** Below 1 if the detection failed a size check. It lowers the rank, and hides nothing. */
  plausibility?: number;
  /** The corners of an oriented box, whose upright bounds the box is. Absent once the user has moved it. */
  corners?: Point[];
  runnerUp?: { label: string; score: number };
  /** Its own status, or else an inherited one. */
  reviewStatus: ReviewStatus;
  note: string;
  /** Its index in the detections and the crop sheets of the photo's run. */
  detectionIndex?: number;
  review?: Review;
  /** Absent until `linkObjects` has assigned it to an object. */
  link?: ObjectLink;
}

export interface PhotoObservation {
  photo: Photo;
  observation: Observation;
}

export interface PhotoResult {
  /** Check `getPhotoStatus` before interpreting an empty `observations`. */
  photo: Photo;
  observations: readonly Observation[];
}

/** The input of an export, the map or the report. */
export interface SurveyResults {
  survey: Survey;
  /** Includes the photos that failed or have not run. */
  photos: PhotoResult[];
}

// These caches keep an unchanged observation referentially equal. They are filled lazily, since most detections are
// below the threshold.
const detectionCache = new WeakMap<DetectionRun, Map<number, Observation>>();
const reviewCache = new WeakMap<Review, { run: DetectionRun; observation: Observation }>();
const linkCache = new WeakMap<Observation, Observation>();
const unreviewedCache = new WeakMap<object, { run: DetectionRun; observations: Observation[] }>();
const thresholdCache = new WeakMap<object, WeakMap<RunModel, Float32Array>>();
const photoCache = new WeakMap<Photo, Observation[]>();
const rejectedIdCache = new WeakMap<readonly Review[], Set<string>>();

function getDetectedObservation(photoId: string, run: DetectionRun, index: number): Observation {
  let observations = detectionCache.get(run);
  if (!observations) detectionCache.set(run, (observations = new Map()));
  const cached = observations.get(index);
  if (cached) return cached;

  const { detections, model } = run;
  const { cx, cy, w, h } = getBox(detections, index);
  const { name, label, group } = model.classes[detections.classes[index]!]!;
  const runnerUpScore = detections.runnerUpScores[index]!;
  const runnerUpLabel = model.classes[detections.runnerUpClasses[index]!]!.label;
  // An object literal is several times faster than spreading the box and the class.
  const observation: Observation = {
    id: getObservationId(run, index),
    photoId,
    cx,
    cy,
    w,
    h,
    name,
    label,
    group,
    score: detections.scores[index],
    plausibility: detections.plausibilities?.[index],
    corners: getCorners(detections, index),
    runnerUp: runnerUpScore > 0 && runnerUpLabel !== label ? { label: runnerUpLabel, score: runnerUpScore } : undefined,
    reviewStatus: 'unreviewed',
    note: '',
    detectionIndex: index,
    review: undefined,
    link: undefined,
  };
  observations.set(index, observation);
  return observation;
}

function applyReview(photoId: string, run: DetectionRun, review: Review, index: number | undefined): Observation {
  const cached = reviewCache.get(review);
  if (cached?.run === run && cached.observation.detectionIndex === index) return cached.observation;
  const detected = index === undefined ? undefined : getDetectedObservation(photoId, run, index);
  const { id, reviewStatus, note, box, objectClass } = review;
  const observation = {
    id,
    photoId,
    ...box,
    ...objectClass,
    score: detected?.score ?? review.originalDetection?.score,
    plausibility: detected?.plausibility,
    corners: (['cx', 'cy', 'w', 'h'] as const).every((key) => detected?.[key] === box[key])
      ? detected!.corners
      : undefined,
    runnerUp: detected?.runnerUp?.label === objectClass.label ? undefined : detected?.runnerUp,
    reviewStatus,
    note,
    detectionIndex: index,
    review,
  };
  reviewCache.set(review, { run, observation });
  return observation;
}

function getRejectedIds(reviews: readonly Review[]): Set<string> {
  if (!rejectedIdCache.has(reviews)) {
    const rejected = reviews.filter(({ reviewStatus }) => reviewStatus === 'rejected');
    rejectedIdCache.set(reviews, new Set(rejected.map(({ id }) => id)));
  }
  return rejectedIdCache.get(reviews)!;
}

/** Returns `observation` with its object link, and with an inherited status if it has none of its own. */
function applyLink({ run, reviews, objectLinks }: Photo, observation: Observation): Observation {
  const link = objectLinks?.[observation.id];
  const originalId = run!.lineage?.duplicateOf[observation.id];
  const isRejectedDuplicate = originalId !== undefined && getRejectedIds(reviews).has(originalId);
  if (!link && !isRejectedDuplicate) return observation;
  const reviewStatus =
    getOwnStatus(observation.review) ?? link?.inheritedStatus ?? (isRejectedDuplicate ? 'rejected' : 'unreviewed');
  const cached = linkCache.get(observation);
  if (cached && cached.link === link && cached.reviewStatus === reviewStatus) return cached;
  const linked = { ...observation, link, reviewStatus };
  linkCache.set(observation, linked);
  return linked;
}

/** Returns the observations that have a review. */
export function getReviewedObservations(photo: Photo): readonly Observation[] {
  const { id, run, reviews } = photo;
  if (!run || reviews.length === 0) return [];
  if (!photoCache.has(photo)) {
    const matches = matchReviews(reviews, run);
    const observations = reviews
      .filter((review) => !isReviewDeleted(review))
      .map((review) => applyLink(photo, applyReview(id, run, review, matches.get(review))));
    photoCache.set(photo, observations);
  }
  return photoCache.get(photo)!;
}

/** Returns the score threshold by class index, rounded to float32 like the scores, so that an equal score passes. */
export function getClassThresholds(model: RunModel, thresholds: DetectionFilter['confidenceThresholds']): Float32Array {
  if (!thresholdCache.has(thresholds)) thresholdCache.set(thresholds, new WeakMap());
  const cache = thresholdCache.get(thresholds)!;
  if (!cache.has(model)) {
    const defaults = new Map(model.groups.map((group) => [group.name, group.confidenceThreshold]));
    cache.set(
      model,
      Float32Array.from(model.classes, ({ group }) => thresholds[group] ?? defaults.get(group) ?? 0),
    );
  }
  return cache.get(model)!;
}

/** Memoizes by detection index, so that a review in a mosaic does not look up every other detection's link again. */
function createUnreviewedGetter(photo: Photo, run: DetectionRun): (index: number) => Observation {
  const getObservation = (index: number): Observation => applyLink(photo, getDetectedObservation(photo.id, run, index));
  // A duplicate's status depends on the reviews too.
  if (!photo.objectLinks || Object.keys(run.lineage?.duplicateOf ?? {}).length > 0) return getObservation;
  if (unreviewedCache.get(photo.objectLinks)?.run !== run)
    unreviewedCache.set(photo.objectLinks, { run, observations: Array<Observation>(run.detections.scores.length) });
  const { observations } = unreviewedCache.get(photo.objectLinks)!;
  return (index) => (observations[index] ??= getObservation(index));
}

/** Returns the detections that reach their group's threshold, and every reviewed observation, rejected or not. */
export function getObservations(photo: Photo, thresholds: DetectionFilter['confidenceThresholds']): Observation[] {
  const { run } = photo;
  if (!run) return [];
  const classThresholds = getClassThresholds(run.model, thresholds);
  const reviewed = getReviewedObservations(photo);
  const reviewedByIndex = new Map(reviewed.map((observation) => [observation.detectionIndex, observation]));
  const { scores, classes } = run.detections;
  const getUnreviewed = createUnreviewedGetter(photo, run);
  const observations: Observation[] = [];
  for (let index = 0; index < scores.length; index++) {
    if (reviewedByIndex.size > 0 && reviewedByIndex.has(index)) observations.push(reviewedByIndex.get(index)!);
    else if (scores[index]! >= classThresholds[classes[index]!]!) observations.push(getUnreviewed(index));
  }
  return observations.concat(reviewed.filter(({ detectionIndex }) => detectionIndex === undefined));
}

export function findObservation(photo: Photo, id: string): Observation | undefined {
  const reviewed = getReviewedObservations(photo).find((observation) => observation.id === id);
  if (reviewed || !photo.run) return reviewed;
  const index = findDetectionIndex(photo.run, id);
  return index === undefined ? undefined : applyLink(photo, getDetectedObservation(photo.id, photo.run, index));
}

/** Returns the observation's review, or one with default values to apply the first edit to. */
export function getOrCreateReview(observation: Observation): Review {
  if (observation.review) return observation.review;
  const { id, cx, cy, w, h, name, label, group, score } = observation;
  const detected = { box: { cx, cy, w, h }, objectClass: { name, label, group } };
  return { id, reviewStatus: 'unreviewed', note: '', ...detected, originalDetection: { ...detected, score: score! } };
}

/** Returns the ID of the observation's object. An unlinked observation is an object of its own. */
export function getObjectId({ id, link }: Observation): string {
  return link ? link.identities[0]!.id : id;
}

/**
 * Returns a sort key that is highest for the observation that best represents its object: by status precedence, then
 * reviewed, then not truncated by the image border, then by score.
 */
export function computeClarity({ photo, observation }: PhotoObservation): number {
  const { cx, cy, w, h, score = 1, reviewStatus, review } = observation;
  const { width, height } = photo.run!.size;
  const isUntruncated =
    Math.min(cx - w / 2, cy - h / 2, width - cx - w / 2, height - cy - h / 2) > 0.1 * Math.min(w, h);
  return -8 * REVIEW_STATUSES.indexOf(reviewStatus) + (review ? 4 : 0) + (isUntruncated ? 2 : 0) + score;
}
