import {
  REVIEW_STATUSES,
  type Review,
  type ReviewEdit,
  type ReviewField,
  type ReviewStatus,
  type ReviewValues,
} from './survey.ts';

// Each field of a review is a multi-value register, a CRDT: it holds one edit for each replica, and an edit is live
// until another supersedes it. A merge keeps each replica's latest edit, so it is commutative, associative and
// idempotent, and concurrent edits all stay live.

/** Identifies who writes an edit, and when. */
export type EditStamp = Pick<ReviewEdit, 'replicaId' | 'author' | 'timestamp'>;

type FieldEdit<Field extends ReviewField> = Extract<ReviewEdit, { field: Field }>;

const compareStrings = (a: string, b: string): number => Number(a > b) - Number(a < b);

/** Serializes with sorted keys, so that a comparison does not depend on whether a value was decoded from storage. */
function serializeValue(value: unknown): string {
  return JSON.stringify(value, (_, each: unknown) =>
    each && typeof each === 'object'
      ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => compareStrings(a, b)))
      : each,
  );
}

const getEditKey = ({ field, replicaId }: ReviewEdit): string => `${field} ${replicaId}`;

/** A total order, oldest first. */
function compareEdits(a: ReviewEdit, b: ReviewEdit): number {
  return (
    a.timestamp - b.timestamp ||
    compareStrings(getEditKey(a), getEditKey(b)) ||
    compareStrings(serializeValue(a), serializeValue(b))
  );
}

const version1EditCache = new WeakMap<Review, ReviewEdit[]>();

function getEdits(review: Review): ReviewEdit[] {
  if (!review.edits && !version1EditCache.has(review)) version1EditCache.set(review, convertVersion1Review(review));
  return review.edits ?? version1EditCache.get(review)!;
}

/** Returns an edit with timestamp 0 for each field that does not have its default value. */
function convertVersion1Review(review: Review): ReviewEdit[] {
  const defaults = { reviewStatus: 'unreviewed', note: '', ...review.originalDetection };
  return (['reviewStatus', 'note', 'box', 'objectClass'] as const).flatMap((field) => {
    const serialized = serializeValue(review[field]);
    if (serialized === serializeValue(defaults[field])) return [];
    // The value is part of the replica ID, so that two version 1 files that disagree merge as concurrent edits.
    const stamp = { replicaId: `version-1 ${serialized}`, author: '', timestamp: 0 };
    return { field, value: review[field], ...stamp, supersedes: {} } as ReviewEdit;
  });
}

function getFieldEdits<Field extends ReviewField>(review: Review, field: Field): FieldEdit<Field>[] {
  return getEdits(review).filter((edit): edit is FieldEdit<Field> => edit.field === field);
}

/** Returns the edits of `field` that are neither deleted nor superseded, oldest first. Several are concurrent. */
export function getLiveEdits<Field extends ReviewField>(review: Review, field: Field): FieldEdit<Field>[] {
  const edits = getFieldEdits(review, field);
  return edits.filter(
    ({ replicaId, timestamp, isDeleted }) =>
      !isDeleted && !edits.some(({ supersedes }) => timestamp <= (supersedes[replicaId] ?? -1)),
  );
}

/** Returns the status with the highest precedence, or undefined if there is none. */
export function resolveStatus(statuses: readonly ReviewStatus[]): ReviewStatus | undefined {
  return REVIEW_STATUSES.find((status) => statuses.includes(status));
}

/** Returns the distinct non-empty notes, one on each line. */
export function joinNotes(notes: readonly string[]): string {
  return [...new Set(notes)].filter(Boolean).join('\n');
}

/** Returns `base` with the latest of `edits` for each field and replica, and with its fields resolved from them. */
function resolveReview(base: Review, edits: readonly ReviewEdit[]): Review {
  const { id, originalDetection } = base;
  const latestEdits = new Map(edits.toSorted(compareEdits).map((edit) => [getEditKey(edit), edit]));
  const review = { ...base, edits: [...latestEdits.values()].sort(compareEdits) };
  const getValues = <Field extends ReviewField>(field: Field): ReviewValues[Field][] =>
    getLiveEdits(review, field).map(({ value }) => value as ReviewValues[Field]);
  return {
    id,
    reviewStatus: resolveStatus(getValues('reviewStatus')) ?? 'unreviewed',
    note: joinNotes(getValues('note')),
    // A deleted manual observation has no original detection, so it takes its tombstones' values.
    box: getValues('box').at(-1) ?? originalDetection?.box ?? getFieldEdits(review, 'box').at(-1)?.value ?? base.box,
    objectClass:
      getValues('objectClass').at(-1) ??
      originalDetection?.objectClass ??
      getFieldEdits(review, 'objectClass').at(-1)?.value ??
      base.objectClass,
    ...(originalDetection && { originalDetection }),
    edits: review.edits,
  };
}

/** Merges two versions of one review. The result does not depend on the order or repetition of merges. */
export function mergeReview(a: Review, b: Review): Review {
  const isFirstBase = serializeValue(a.originalDetection ?? null) <= serializeValue(b.originalDetection ?? null);
  return resolveReview(isFirstBase ? a : b, [...getEdits(a), ...getEdits(b)]);
}

/** Reverts the merge of `incoming` into `previous`, and keeps later edits. Returns undefined if no edit remains. */
export function unmergeReview(current: Review, incoming: Review, previous: Review | undefined): Review | undefined {
  const incomingEdits = new Set(getEdits(incoming).map(serializeValue));
  const keptEdits = getEdits(current).filter((edit) => !incomingEdits.has(serializeValue(edit)));
  const edits = keptEdits.concat(previous ? getEdits(previous) : []);
  return edits.length > 0 ? resolveReview(previous ?? current, edits) : undefined;
}

/** Merges two lists of a photo's reviews by ID. The result is sorted by ID. */
export function mergeReviewLists(current: readonly Review[], incoming: readonly Review[]): Review[] {
  const reviewsById = new Map(current.map((review) => [review.id, review]));
  for (const review of incoming) {
    const existing = reviewsById.get(review.id);
    reviewsById.set(review.id, existing ? mergeReview(existing, review) : review);
  }
  return [...reviewsById.values()].sort((a, b) => compareStrings(a.id, b.id));
}

/** Returns a timestamp later than every edit of `review`, even if the device's clock is behind. */
function getNextTimestamp(review: Review, { timestamp }: EditStamp): number {
  return Math.max(timestamp, ...getEdits(review).map((edit) => edit.timestamp + 1));
}

/**
 * Returns `review` with `changes` written by `stamp`'s replica. They supersede the edits that `review` holds, with one
 * exception: a rejection leaves another author's confirmation live, as a dispute that a second edit resolves.
 */
export function editReview(review: Review, changes: Partial<ReviewValues>, stamp: EditStamp): Review {
  const timestamp = getNextTimestamp(review, stamp);
  const liveStatusEdits = getLiveEdits(review, 'reviewStatus');
  const opensDispute =
    changes.reviewStatus === 'rejected' && !liveStatusEdits.some(({ value }) => value === 'rejected');
  const retainedReplicaIds = liveStatusEdits
    .filter(({ value, author }) => opensDispute && value === 'confirmed' && author !== stamp.author)
    .map(({ replicaId }) => replicaId);
  const newEdits = (Object.keys(changes) as ReviewField[]).map((field) => {
    const superseded = getFieldEdits(review, field).filter(
      ({ replicaId }) =>
        replicaId !== stamp.replicaId && !(field === 'reviewStatus' && retainedReplicaIds.includes(replicaId)),
    );
    const supersedes = Object.fromEntries(superseded.map((edit) => [edit.replicaId, edit.timestamp]));
    return { field, value: changes[field], ...stamp, timestamp, supersedes } as ReviewEdit;
  });
  return resolveReview(review, [...getEdits(review), ...newEdits]);
}

/**
 * Returns `review` with this replica's edits of `fields` reverted to those in `previous`, or replaced by tombstones if
 * it had none. Edits by other replicas stay, and a field that one of them has since overridden is not changed.
 */
export function revertReview(review: Review, previous: Review, fields: ReviewField[], stamp: EditStamp): Review {
  const timestamp = getNextTimestamp(review, stamp);
  const isOwnEdit = ({ replicaId }: ReviewEdit): boolean => replicaId === stamp.replicaId;
  const newEdits = fields.flatMap((field) => {
    const currentEdit = getLiveEdits(review, field).find(isOwnEdit);
    if (!currentEdit) return [];
    const previousEdit = getLiveEdits(previous, field).find(isOwnEdit);
    return { ...(previousEdit ?? { ...currentEdit, supersedes: {}, isDeleted: true }), timestamp };
  });
  return resolveReview(review, [...getEdits(review), ...newEdits]);
}

/** Returns true if the review holds only tombstones. */
export function isReviewDeleted({ edits }: Review): boolean {
  return edits?.every(({ isDeleted }) => isDeleted) ?? false;
}

export function isSplitOff(review: Review | undefined): boolean {
  return review !== undefined && getLiveEdits(review, 'isSplit').at(-1)?.value === true;
}

/** Returns true for a split observation, and for a version 1 rejection, which applied to a single observation. */
export function isExcludedFromClustering(review: Review | undefined): boolean {
  if (review?.reviewStatus === 'rejected' && getLiveEdits(review, 'reviewStatus').at(-1)?.timestamp === 0) return true;
  return isSplitOff(review);
}

/** Returns the status that a reviewer set on this observation, or undefined if it may inherit one. */
export function getOwnStatus(review: Review | undefined): ReviewStatus | undefined {
  return review && getLiveEdits(review, 'reviewStatus').length > 0 ? review.reviewStatus : undefined;
}
