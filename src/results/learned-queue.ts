import type { YieldPoint } from '../core/async.ts';
import type { Detections } from '../detection/detections.ts';
import { isPersonClass } from '../detection/manifest.ts';
import { scoreToLogit } from '../ranking/combined-score.ts';
import { SEARCH_GROUP_NAMES } from '../ranking/extra-searches.ts';
import { computeLearnedScore, fitRanker, hasEmbedding } from '../ranking/online-ranker.ts';
import { getClassThresholds } from '../survey/observations.ts';
import type { DetectionFilter, Photo, Workflow } from '../survey/survey.ts';
import { getViewCode, orderQueue, UNLIKELY_FLAG, type ReviewQueue } from './review-queue.ts';
import { getObjectsByPhoto, getPhotosById, indexNextPhotos, type SurveyObject } from './survey-objects.ts';

/** By filter and group names. A filter object is the key of other caches, so it must be reused. */
const reviewFilterCache = new WeakMap<DetectionFilter, Map<string, DetectionFilter>>();
const unfilteredGroupCache = new WeakMap<readonly Photo[], string[]>();

function getUnfilteredGroups(photos: readonly Photo[]): string[] {
  if (!unfilteredGroupCache.has(photos)) {
    const verifiedRun = photos.find(({ run }) => run?.detections.embeddings)?.run;
    const personGroup = verifiedRun?.model.classes.find(isPersonClass)?.group;
    const hasSearch = photos.some(({ run }) => run?.settings.colorSearch ?? run?.settings.hotSpotSearch);
    unfilteredGroupCache.set(photos, (hasSearch ? SEARCH_GROUP_NAMES : []).concat(personGroup ?? []));
  }
  return unfilteredGroupCache.get(photos)!;
}

/** Returns the filter of the review queue. It passes verified people, color matches and hot spots of any score. */
export function getReviewFilter(photos: readonly Photo[], filter: DetectionFilter): DetectionFilter {
  const groups = getUnfilteredGroups(photos);
  if (groups.length === 0) return filter;
  if (!reviewFilterCache.has(filter)) reviewFilterCache.set(filter, new Map());
  const [filters, key] = [reviewFilterCache.get(filter)!, groups.join()];
  if (!filters.has(key)) {
    const confidenceThresholds = {
      ...filter.confidenceThresholds,
      ...Object.fromEntries(groups.map((group) => [group, 0])),
    };
    filters.set(key, { ...filter, confidenceThresholds });
  }
  return filters.get(key)!;
}

/** What the ranking of one photo's objects needs, so that a review reads no observation of the other photos. */
interface RankingBlock {
  /** For each object, from its observations that have no embedding. */
  priorities: number[];
  viewCodes: number[];
  /** The objects that cannot be people. */
  otherIndices: number[];
  /** The run of each observation that has an embedding. */
  learnable: Detections[];
  /** For each of those: its object's index, detection index, logit, plausibility and threshold. Objects are slower. */
  learnableRows: number[];
  /** `priorities` and `viewCodes` with `learnable` applied, for the last weights. */
  learned?: { weights: Float64Array; priorities: number[]; viewCodes: number[] };
}

const ROW_LENGTH = 5;

/** A list of objects belongs to one filter. */
const blockCache = new WeakMap<readonly SurveyObject[], RankingBlock>();

function getRankingBlock(
  objects: readonly SurveyObject[],
  photosById: ReadonlyMap<string, Photo>,
  filter: DetectionFilter,
): RankingBlock {
  const cached = blockCache.get(objects);
  if (cached) return cached;
  const block: RankingBlock = { priorities: [], viewCodes: [], otherIndices: [], learnable: [], learnableRows: [] };
  for (const [objectIndex, object] of objects.entries()) {
    let [priority, isLikely] = [0, false];
    for (const { photoId, detectionIndex: index, review, score = 1, plausibility = 1 } of object.observations) {
      const { detections, model } = photosById.get(photoId)!.run!;
      const thresholds = getClassThresholds(model, filter.confidenceThresholds);
      const threshold = index === undefined || review ? 0 : thresholds[detections.classes[index]!]!;
      if (index !== undefined && hasEmbedding(detections, index)) {
        block.learnable.push(detections);
        block.learnableRows.push(objectIndex, index, scoreToLogit(score), plausibility, threshold);
      } else priority = Math.max(priority, score * plausibility);
      isLikely ||= score >= threshold;
    }
    const { observation } = object;
    if (!isPersonClass(observation) && !SEARCH_GROUP_NAMES.includes(observation.group))
      block.otherIndices.push(objectIndex);
    block.priorities.push(priority);
    block.viewCodes.push(getViewCode(object, isLikely));
  }
  blockCache.set(objects, block);
  return block;
}

function applyWeights(block: RankingBlock, weights: Float64Array): NonNullable<RankingBlock['learned']> {
  if (block.learned?.weights === weights) return block.learned;
  const [priorities, viewCodes] = [block.priorities.slice(), block.viewCodes.slice()];
  const { learnable, learnableRows: rows } = block;
  for (let row = 0, offset = 0; row < learnable.length; row++, offset += ROW_LENGTH) {
    const objectIndex = rows[offset]!;
    const score = computeLearnedScore(weights, learnable[row]!, rows[offset + 1]!, rows[offset + 2]!);
    priorities[objectIndex] = Math.max(priorities[objectIndex]!, score * rows[offset + 3]!);
    if (score >= rows[offset + 4]!) viewCodes[objectIndex]! &= ~UNLIKELY_FLAG;
  }
  return (block.learned = { weights, priorities, viewCodes });
}

const queueCache = new WeakMap<object, { workflow?: Workflow; queue: ReviewQueue }>();

/**
 * Returns the survey's review queue, by learned score and plausibility. Learning can make an object likely, but never
 * unlikely. In a search, people precede all else. The result keeps its identity while no object changes.
 */
export function buildLearnedQueue(photos: readonly Photo[], filter: DetectionFilter, workflow?: Workflow): ReviewQueue {
  const reviewFilter = getReviewFilter(photos, filter);
  const [objectsByPhoto, photosById] = [getObjectsByPhoto(photos, reviewFilter), getPhotosById(photos, reviewFilter)];
  const cached = queueCache.get(objectsByPhoto);
  if (cached && cached.workflow === workflow) return cached.queue;

  const weights = fitRanker(photos);
  const count = objectsByPhoto.reduce((sum, { length }) => sum + length, 0);
  const [allObjects, priorities, viewCodes] = [
    Array<SurveyObject>(count),
    new Float32Array(count),
    new Uint8Array(count),
  ];
  let start = 0;
  for (const objects of objectsByPhoto) {
    const block = getRankingBlock(objects, photosById, filter);
    const learned = applyWeights(block, weights);
    for (let index = 0; index < objects.length; index++) {
      allObjects[start + index] = objects[index]!;
      priorities[start + index] = learned.priorities[index]!;
      viewCodes[start + index] = learned.viewCodes[index]!;
    }
    if (workflow === 'search') for (const index of block.otherIndices) priorities[start + index]! -= 1;
    start += objects.length;
  }
  const queue = orderQueue(allObjects, priorities, viewCodes);
  queueCache.set(objectsByPhoto, { workflow, queue });
  return queue;
}

/** Fills the caches of `buildLearnedQueue` in short steps, so that its first call for a large survey is quick. */
export async function prepareLearnedQueue(
  photos: readonly Photo[],
  filter: DetectionFilter,
  yieldPoint: YieldPoint,
): Promise<void> {
  const reviewFilter = getReviewFilter(photos, filter);
  while (!indexNextPhotos(photos, reviewFilter)) await yieldPoint();
  const photosById = getPhotosById(photos, reviewFilter);
  const weights = fitRanker(photos);
  for (const objects of getObjectsByPhoto(photos, reviewFilter)) {
    applyWeights(getRankingBlock(objects, photosById, filter), weights);
    await yieldPoint();
  }
}
