import { Matrix, solve } from 'ml-matrix';
import { EMBEDDING_SIZE, type Detections } from '../detection/detections.ts';
import { getReviewedObservations } from '../survey/observations.ts';
import type { Photo } from '../survey/survey.ts';
import { computeSigmoid, logitToScore, scoreToLogit } from './combined-score.ts';

interface Example {
  embedding: Int8Array;
  logit: number;
  isConfirmed: boolean;
}

/** The precision of the Gaussian prior on each weight. */
const L2_WEIGHT = 0.3;
const NEWTON_STEP_COUNT = 5;
/** Bounds the length of a step, since Newton's method overshoots on reviews that contradict a large logit. */
const MAX_STEP_LENGTH = 3;
/** Bounds the time of a fit. Each class is thinned evenly to this. */
const MAX_EXAMPLES_PER_CLASS = 500;
const EMBEDDING_SCALE = 1 / 127;

function computeDotProduct(weights: Float64Array, embeddings: Int8Array, offset = 0): number {
  let sum = 0;
  for (let axis = 0; axis < EMBEDDING_SIZE; axis++) sum += weights[axis]! * embeddings[offset + axis]!;
  return sum * EMBEDDING_SCALE;
}

const exampleCache = new WeakMap<Photo, Example[]>();

function getExamples(photo: Photo): Example[] {
  const { embeddings, scores } = photo.run?.detections ?? {};
  if (!embeddings) return [];
  if (!exampleCache.has(photo)) {
    const examples = getReviewedObservations(photo).flatMap(({ detectionIndex: index, reviewStatus }) => {
      if (index === undefined || (reviewStatus !== 'confirmed' && reviewStatus !== 'rejected')) return [];
      const embedding = embeddings.subarray(index * EMBEDDING_SIZE, (index + 1) * EMBEDDING_SIZE);
      const isConfirmed = reviewStatus === 'confirmed';
      return embedding.some(Boolean) ? { embedding, logit: scoreToLogit(scores![index]!), isConfirmed } : [];
    });
    exampleCache.set(photo, examples);
  }
  return exampleCache.get(photo)!;
}

let lastFit: { examples: Example[]; weights: Float64Array } | undefined;

/**
 * Fits a logistic regression of the reviews on the embeddings, with each score's logit as an offset. The weights depend
 * only on the current reviews, so an undo, a reload and another tab all give the same order. They keep their identity
 * while no example changes.
 */
export function fitRanker(photos: readonly Photo[]): Float64Array {
  const examples = Map.groupBy(
    photos.filter(({ reviews }) => reviews.length > 0).flatMap(getExamples),
    ({ isConfirmed }) => isConfirmed,
  )
    .values()
    .flatMap((group) => group.filter((_, index) => index % Math.ceil(group.length / MAX_EXAMPLES_PER_CLASS) === 0))
    .toArray();
  if (lastFit?.examples.length === examples.length && lastFit.examples.every((each, index) => each === examples[index]))
    return lastFit.weights;
  const weights = new Float64Array(EMBEDDING_SIZE);
  lastFit = { examples, weights };
  for (let iteration = 0; iteration < NEWTON_STEP_COUNT && examples.length > 0; iteration++) {
    const gradient = weights.map((weight) => -L2_WEIGHT * weight);
    const hessian = Array.from(weights, (_, row) => weights.map((_, column) => (row === column ? L2_WEIGHT : 0)));
    for (const { embedding, logit, isConfirmed } of examples) {
      const probability = computeSigmoid(logit + computeDotProduct(weights, embedding));
      for (let row = 0; row < EMBEDDING_SIZE; row++) {
        const value = embedding[row]! * EMBEDDING_SCALE;
        gradient[row]! += (Number(isConfirmed) - probability) * value;
        const [target, factor] = [hessian[row]!, probability * (1 - probability) * value * EMBEDDING_SCALE];
        for (let column = 0; column < EMBEDDING_SIZE; column++) target[column]! += factor * embedding[column]!;
      }
    }
    const step = solve(new Matrix(hessian), Matrix.columnVector(gradient)).to1DArray();
    const scale = Math.min(1, MAX_STEP_LENGTH / Math.hypot(...step));
    step.forEach((value, axis) => (weights[axis]! += scale * value));
  }
  return weights;
}

/** Whether the verifier has classified a detection. */
export function hasEmbedding({ embeddings }: Detections, index: number): boolean {
  for (let axis = 0; embeddings && axis < EMBEDDING_SIZE; axis++)
    if (embeddings[index * EMBEDDING_SIZE + axis]) return true;
  return false;
}

/** Returns a detection's score, raised if it resembles confirmed detections and lowered if it resembles rejected ones. */
export function computeLearnedScore(
  weights: Float64Array,
  { scores, embeddings }: Detections,
  index: number,
  logit: number,
): number {
  const shift = computeDotProduct(weights, embeddings!, index * EMBEDDING_SIZE);
  return shift === 0 ? scores[index]! : logitToScore(logit + shift);
}
