import type { ReviewStatus } from '../survey/survey.ts';
import type { SurveyObject } from './survey-objects.ts';

/** Orders the review queue. It never removes an object. */
export interface ObjectRanking {
  /** Any number; higher is earlier. It is compared as a float32, and ties keep the survey order. */
  getPriority(object: SurveyObject): number;
  /** False moves an unreviewed object from the default view to the `unlikely` one. */
  isLikely(object: SurveyObject): boolean;
}

/** Ranks by the highest product of detector score and plausibility. A manual observation has score 1. */
export const SCORE_RANKING: ObjectRanking = {
  getPriority: ({ observations }) =>
    observations.reduce((max, { score = 1, plausibility = 1 }) => Math.max(max, score * plausibility), 0),
  isLikely: () => true,
};

export type QueueView = 'likely' | 'unlikely' | 'disputed' | 'all' | Exclude<ReviewStatus, 'unreviewed'>;

/** The objects of each view, in rank order. A disputed object is also in the view of its status. */
export type ReviewQueue = Record<QueueView, SurveyObject[]>;

const RADIX_BITS = 11;

/** Returns the indices of `priorities` in stable descending order, by a radix sort of their bits. */
function sortIndicesByPriority(priorities: Float32Array): Uint32Array {
  // Flipping a positive float's magnitude bits makes the unsigned integer order the descending float order.
  const bits = new Int32Array(priorities.buffer);
  let [source, target] = [new Uint32Array(bits.length), new Uint32Array(bits.length)];
  const keys = new Int32Array(bits.length);
  for (let index = 0; index < bits.length; index++) {
    keys[index] = bits[index]! < 0 ? bits[index]! : bits[index]! ^ 0x7fffffff;
    source[index] = index;
  }
  const mask = 2 ** RADIX_BITS - 1;
  for (let shift = 0; shift < 32; shift += RADIX_BITS) {
    const starts = new Uint32Array(mask + 2);
    for (let index = 0; index < keys.length; index++) starts[((keys[index]! >>> shift) & mask) + 1]!++;
    for (let digit = 1; digit < starts.length; digit++) starts[digit]! += starts[digit - 1]!;
    for (let rank = 0; rank < keys.length; rank++)
      target[starts[(keys[source[rank]!]! >>> shift) & mask]!++] = source[rank]!;
    [source, target] = [target, source];
  }
  return source;
}

const STATUS_VIEWS = ['likely', 'maybe', 'confirmed', 'rejected'] as const;
export const UNLIKELY_FLAG = 4;
const DISPUTED_FLAG = 8;

/** Packs what decides an object's views into a byte: an index of STATUS_VIEWS, and flags. */
export function getViewCode({ observation: { reviewStatus }, isDisputed }: SurveyObject, isLikely: boolean): number {
  const viewIndex = reviewStatus === 'unreviewed' ? 0 : STATUS_VIEWS.indexOf(reviewStatus);
  return viewIndex | (isLikely ? 0 : UNLIKELY_FLAG) | (isDisputed ? DISPUTED_FLAG : 0);
}

/**
 * The only function that orders objects for review: the likely ones first, each part by descending priority. It reads
 * no object, since cache misses would dominate the time for a large survey.
 */
export function orderQueue(
  objects: readonly SurveyObject[],
  priorities: Float32Array,
  viewCodes: Uint8Array,
): ReviewQueue {
  const queue: ReviewQueue = {
    likely: [],
    unlikely: [],
    maybe: [],
    confirmed: [],
    rejected: [],
    disputed: [],
    all: [],
  };
  const statusViews = STATUS_VIEWS.map((view) => queue[view]);
  const unlikelyObjects: SurveyObject[] = [];
  const indices = sortIndicesByPriority(priorities);
  // Iterators and destructuring would slow the first reviews, which run before the JIT has optimized this.
  for (let rank = 0; rank < indices.length; rank++) {
    const object = objects[indices[rank]!]!;
    const code = viewCodes[indices[rank]!]!;
    const viewIndex = code % STATUS_VIEWS.length;
    const isUnlikely = code & UNLIKELY_FLAG;
    (isUnlikely ? unlikelyObjects : queue.all).push(object);
    (isUnlikely && viewIndex === 0 ? queue.unlikely : statusViews[viewIndex]!).push(object);
    if (code & DISPUTED_FLAG) queue.disputed.push(object);
  }
  return { ...queue, all: queue.all.concat(unlikelyObjects) };
}

export function buildReviewQueue(objects: readonly SurveyObject[], ranking: ObjectRanking): ReviewQueue {
  return orderQueue(
    objects,
    Float32Array.from(objects, (object) => ranking.getPriority(object)),
    Uint8Array.from(objects, (object) => getViewCode(object, ranking.isLikely(object))),
  );
}

/** Returns the 1-based rank of each object that is not rejected, by object ID. */
export function computeRanks({ all }: ReviewQueue): Map<string, number> {
  const counted = all.filter(({ observation }) => observation.reviewStatus !== 'rejected');
  return new Map(counted.map(({ id }, index) => [id, index + 1]));
}

/**
 * Returns `objects` with those that are in `pinnedObjects` first, in that order. Pinning the displayed order up to the
 * selected object keeps it in position when the ranking changes.
 */
export function pinObjects(
  objects: readonly SurveyObject[],
  pinnedObjects: readonly SurveyObject[],
): readonly SurveyObject[] {
  if (pinnedObjects.length === 0) return objects;
  const absent = new Set(pinnedObjects);
  const unpinned = objects.filter((object) => absent.size === 0 || !absent.delete(object));
  return pinnedObjects.filter((object) => !absent.has(object)).concat(unpinned);
}
