import { clamp } from '../core/geometry.ts';

// A verified person's score is a monotonic function of its log-odds. It stays above the bundled models' minimum score,
// so that no detection is dropped, and passes their default confidence at DEFAULT_THRESHOLD.logit.

export const MIN_COMBINED_SCORE = 0.1;
export const DEFAULT_THRESHOLD = { logit: 0.2, score: 0.2 };
/** Below 1, so that the scores of likely people spread over the confidence slider's range. */
const SLOPE = 0.6;
const OFFSET = Math.log((DEFAULT_THRESHOLD.score - MIN_COMBINED_SCORE) / (1 - DEFAULT_THRESHOLD.score));

export function computeSigmoid(logit: number): number {
  return 1 / (1 + Math.exp(-logit));
}

/** The inverse of `computeSigmoid`. Finite for any probability. */
export function computeLogit(probability: number): number {
  const bounded = clamp(probability, 1e-7, 1 - 1e-7);
  return Math.log(bounded / (1 - bounded));
}

export function logitToScore(logit: number): number {
  return (
    MIN_COMBINED_SCORE + (1 - MIN_COMBINED_SCORE) * computeSigmoid(SLOPE * (logit - DEFAULT_THRESHOLD.logit) + OFFSET)
  );
}

export function scoreToLogit(score: number): number {
  const fraction = (score - MIN_COMBINED_SCORE) / (1 - MIN_COMBINED_SCORE);
  return (computeLogit(fraction) - OFFSET) / SLOPE + DEFAULT_THRESHOLD.logit;
}
