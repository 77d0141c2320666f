/** The tracker's tunable parameters. `npm run bench -- rules` measures the effect of disabling each rule. */
export interface TrackerParameters {
  /** The number of detections that confirms a track. */
  minHitCount: number;
  /** How long a track survives without a detection, in seconds. A `duplicate` moves on top of a detected one. */
  timeoutSeconds: { tentative: number; moving: number; stationary: number; duplicate: number };
  /** A detection below the high-score threshold is a duplicate if a better one covers this much of the smaller box. */
  duplicateOverlap: number;
  /** An unmatched detection starts no track if its GCD similarity to a matched one is at least this. */
  duplicateSimilarity: number;
  /** The variance of the search region of a track with one detection, and so no velocity, in squared box sides. */
  initialSearchVariance: number;
  /** The search region of other tracks widens by this fraction of the distance traveled since their last detection. */
  searchGrowth: number;
  /** The variance of a second search for a high-score track that was not found, as after a sharp turn. */
  turnSearchVariance: number;
  /** The cost of a match outside the predicted box, for each factor of e by which the score changes. */
  scoreChangeCost: number;
  /** A moving object's confidence combines the scores of up to this many positions, as independent evidence. */
  maxViewCount: number;
  /** Views are combined only for a track that is detected in more than this fraction of its frames. */
  minDetectionRate: number;
  /** A fast, low-score track takes the class of at least this many vehicles of its size that move around it. */
  minNeighborCount: number;
}

export const DEFAULT_TRACKER_PARAMETERS: TrackerParameters = {
  minHitCount: 3,
  timeoutSeconds: { tentative: 0.45, moving: 2, stationary: 6, duplicate: 0.25 },
  duplicateOverlap: 0.3,
  duplicateSimilarity: 0.55,
  initialSearchVariance: 3,
  searchGrowth: 0.25,
  turnSearchVariance: 0.4,
  scoreChangeCost: 0.5,
  maxViewCount: 5,
  minDetectionRate: 0.5,
  minNeighborCount: 3,
};
