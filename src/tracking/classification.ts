import { clamp, lerp } from '../core/geometry.ts';
import { computeGeometricMean } from '../detection/resolution.ts';
import type { TrackerParameters } from './parameters.ts';
import {
  getBoxLength,
  getDefaultThreshold,
  getHighScoreThreshold,
  getTrackSpeed,
  type LabelMap,
  type Track,
} from './track.ts';

export interface TrackClassification {
  classIndex: number;
  confidence: number;
}

/** After this displacement in box lengths, the background has changed, so the score is independent evidence. */
const DISPLACEMENT_PER_VIEW = 1.5;
/** Views count fully at a detection rate this far above `minDetectionRate`. */
const DETECTION_RATE_RAMP = 0.3;
/** In box lengths per second. A pedestrian seen from the side, who can look as long as a distant car, is slower. */
const MIN_VEHICLE_SPEED = 1.2;
const MAX_NEIGHBOR_LENGTH_RATIO = 2;
/** A track is reclassified if neighbors vote so in more than this many, and this fraction, of its fast hits. */
const MIN_NEIGHBOR_VOTES = { count: 2, fraction: 0.25 };

function findMaxIndex(values: number[]): number {
  return values.indexOf(Math.max(...values));
}

function sumValues(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0);
}

/** Whether class `index` is in another group than `otherIndex`, and its typical size exceeds that class's maximum. */
function isLargerClass({ classes }: LabelMap, index: number, otherIndex: number): boolean {
  const [{ group, sizeRangeMeters }, other] = [classes[index]!, classes[otherIndex]!];
  if (group === other.group || !sizeRangeMeters || !other.sizeRangeMeters) return false;
  return computeGeometricMean(sizeRangeMeters) > other.sizeRangeMeters[1];
}

/**
 * Updates `neighborVotes` of the tracks that were detected in one frame. A blurred car of a dozen pixels looks like a
 * person, but an object with the size and speed of the cars around it is a car. A neighbor that was itself detected as
 * both abstains, so only objects that never looked like vehicles count against them.
 */
export function recordNeighborVotes(tracks: readonly Track[], labelMap: LabelMap, minNeighborCount: number): void {
  const { classes } = labelMap;
  const fastTracks = tracks
    .filter((track) => getTrackSpeed(track) >= MIN_VEHICLE_SPEED)
    .map((track) => {
      const classIndex = findMaxIndex(track.classScores);
      const isAmbiguous = track.classScores.some((sum, index) => sum > 0 && isLargerClass(labelMap, index, classIndex));
      return { track, classIndex, isAmbiguous, length: getBoxLength(track.box) };
    });
  for (const { track, classIndex, length } of fastTracks) {
    track.neighborVotes.fastHitCount++;
    if (track.scoreSum / track.hitCount >= getHighScoreThreshold(labelMap)) continue;
    const counts = classes.map(() => 0);
    for (const neighbor of fastTracks) {
      const lengthRatio = Math.max(neighbor.length / length, length / neighbor.length);
      if (!neighbor.isAmbiguous && lengthRatio < MAX_NEIGHBOR_LENGTH_RATIO) counts[neighbor.classIndex]!++;
    }
    const vehicleCounts = counts.map((count, index) => (isLargerClass(labelMap, index, classIndex) ? count : 0));
    if (sumValues(vehicleCounts) < Math.max(minNeighborCount, sumValues(counts) / 2)) continue;
    track.neighborVotes.voteCount++;
    track.neighborVotes.classIndex = findMaxIndex(vehicleCounts);
  }
}

/**
 * A rock that looks like a car does so in every frame, so a stationary track has its mean score. The scores of a moving
 * track combine as independent evidence, unless it is detected in few frames, like a chain of road markings.
 */
function computeConfidence(track: Track, { maxViewCount, minDetectionRate }: TrackerParameters): number {
  const { displacement, hitCount, scoreSum, frameCountAtLastHit } = track;
  const viewCount = clamp(Math.min(displacement / DISPLACEMENT_PER_VIEW, hitCount), 1, maxViewCount);
  const weight = clamp((hitCount / frameCountAtLastHit - minDetectionRate) / DETECTION_RATE_RAMP, 0, 1);
  return 1 - (1 - scoreSum / hitCount) ** lerp(1, viewCount, weight);
}

/** Returns the class with the highest score sum, or the one that the track's neighbors imply, and the confidence. */
export function classifyTrack(track: Track, labelMap: LabelMap, parameters: TrackerParameters): TrackClassification {
  const { fastHitCount, voteCount, classIndex: neighborClassIndex } = track.neighborVotes;
  const isReclassified = voteCount > Math.max(MIN_NEIGHBOR_VOTES.count, MIN_NEIGHBOR_VOTES.fraction * fastHitCount);
  const classIndex = isReclassified ? neighborClassIndex : findMaxIndex(track.classScores);
  const confidence = computeConfidence(track, parameters);
  if (isReclassified || confidence >= getDefaultThreshold(labelMap, classIndex)) return { classIndex, confidence };
  // A class below its threshold must not hide another, such as a person, that passes a lower one.
  const meanScores = track.classScores.map((sum) => sum / track.hitCount);
  const passingIndex = meanScores.findIndex((score, index) => score >= getDefaultThreshold(labelMap, index));
  return passingIndex < 0
    ? { classIndex, confidence }
    : { classIndex: passingIndex, confidence: meanScores[passingIndex]! };
}
