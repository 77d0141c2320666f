import { clamp, computeDistance, getBoxCenter, type Box } from '../core/geometry.ts';
import { filterTracks, getTrackClassIndex } from '../counting/counts.ts';
import type { ReviewedTrackingResult } from '../counting/track-reviews.ts';
import type { Zone } from '../counting/zones.ts';
import { getBox, type Candidate } from '../detection/detections.ts';
import { isPersonClass } from '../detection/manifest.ts';
import { projectBox } from '../registration/homography.ts';
import { matchGreedily } from '../survey/match-reviews.ts';
import { DEFAULT_FILTER, type Workflow } from '../survey/survey.ts';
import { DEFAULT_TRACKER_PARAMETERS } from '../tracking/parameters.ts';
import { getBoxLength, getDefaultThreshold } from '../tracking/track.ts';
import {
  computeCameraMotion,
  getProcessedRange,
  getTrackTimeRange,
  interpolateBoxes,
  type TrackingResult,
} from '../tracking/tracking-result.ts';

/** A track in the frame that shows it best. */
export interface TrackView extends Candidate {
  trackIndex: number;
  time: number;
}

/** Why a video's people do not become finds unless the user asks. */
export type ExclusionReason = 'study' | 'gates' | 'traffic' | 'crowd';

/** A video shows traffic if at least this many vehicles, in all and per minute, travel this many lengths. */
const TRAFFIC = { minCount: 10, minCountPerMinute: 3, minLengths: 3 };
/** It shows a crowd if on average this many people of this confidence are in view. */
const CROWD = { minCount: 10, minConfidence: 0.5 };
/** A find belongs to a track of another run that is this close to it, in object lengths and in time. */
const MATCH_LIMITS = { lengths: 0.75, seconds: 1 };

function isPersonTrack(result: ReviewedTrackingResult, trackIndex: number): boolean {
  return isPersonClass(result.model.classes[getTrackClassIndex(result, trackIndex)]!);
}

/** Returns the track's box at the time of its range that is nearest to `time`, projected into the frame at `time`. */
function getNearestBox(result: TrackingResult, trackIndex: number, time: number): Box {
  const { start, end } = getTrackTimeRange(result, trackIndex);
  const trackTime = clamp(time, start, end);
  const { box } = interpolateBoxes(result, [trackIndex], trackTime)[0]!;
  return trackTime === time ? box : projectBox(computeCameraMotion(result, trackTime, time), box);
}

function computeDistanceInLengths(a: Box, b: Box): number {
  return computeDistance(getBoxCenter(a), getBoxCenter(b)) / Math.max(getBoxLength(a), getBoxLength(b));
}

export function findExclusionReason(
  result: ReviewedTrackingResult,
  zones: readonly Zone[],
  workflow?: Workflow,
): ExclusionReason | undefined {
  if (workflow === 'traffic') return 'study';
  if (workflow === 'search') return undefined;
  if (zones.some(({ kind }) => kind === 'gate')) return 'gates';
  const { tracks } = result;
  let [vehicleCount, personSeconds] = [0, 0];
  for (const trackIndex of filterTracks(result, DEFAULT_FILTER)) {
    const { start, end } = getTrackTimeRange(result, trackIndex);
    if (isPersonTrack(result, trackIndex)) {
      if (tracks.confidences[trackIndex]! >= CROWD.minConfidence) personSeconds += end - start;
      continue;
    }
    const firstBox = projectBox(
      computeCameraMotion(result, start, end),
      getBox(tracks, tracks.pointOffsets[trackIndex]!),
    );
    const lastBox = getBox(tracks, tracks.pointOffsets[trackIndex + 1]! - 1);
    if (computeDistanceInLengths(firstBox, lastBox) >= TRAFFIC.minLengths) vehicleCount++;
  }
  const { start, end } = getProcessedRange(result);
  if (vehicleCount >= Math.max(TRAFFIC.minCount, (TRAFFIC.minCountPerMinute * (end - start)) / 60)) return 'traffic';
  return personSeconds > CROWD.minCount * (end - start) ? 'crowd' : undefined;
}

/** Returns the best view of each person, by time. Faint tracks are included, since the second stage may promote them. */
export function selectPersonViews(result: ReviewedTrackingResult): TrackView[] {
  const { tracks, frameTimes, model, classOverrides = {} } = result;
  const { pointOffsets, frameIndices, bestFrameIndices, confidences } = tracks;
  return [...tracks.classes.keys()]
    .filter((trackIndex) => classOverrides[trackIndex] !== null && isPersonTrack(result, trackIndex))
    .map((trackIndex) => {
      const middlePoint = (pointOffsets[trackIndex]! + pointOffsets[trackIndex + 1]! - 1) >> 1;
      const time = frameTimes[bestFrameIndices?.[trackIndex] ?? frameIndices[middlePoint]!]!;
      const classIndex = getTrackClassIndex(result, trackIndex);
      return {
        ...getNearestBox(result, trackIndex, time),
        score: Math.max(
          confidences[trackIndex]!,
          trackIndex in classOverrides ? getDefaultThreshold(model, classIndex) : 0,
        ),
        classIndex,
        trackIndex,
        time,
      };
    })
    .sort((a, b) => a.time - b.time || a.trackIndex - b.trackIndex);
}

/** Returns the views that the rest of a run in progress cannot change: those of the tracks that have timed out. */
export function selectFinalViews(result: TrackingResult, views: readonly TrackView[]): TrackView[] {
  const maxEnd = getProcessedRange(result).end - DEFAULT_TRACKER_PARAMETERS.timeoutSeconds.stationary;
  return views.filter(({ trackIndex }) => getTrackTimeRange(result, trackIndex).end < maxEnd);
}

/** Returns the views whose track has none of `finds`, which may be from another run. A find accounts for one track. */
export function excludeMatchedViews(
  result: TrackingResult,
  views: readonly TrackView[],
  finds: readonly { time: number; box: Box }[],
): TrackView[] {
  const candidates = views.flatMap(({ trackIndex }, detectionIndex) => {
    const { start, end } = getTrackTimeRange(result, trackIndex);
    return finds.flatMap((source) => {
      const gapSeconds = Math.abs(clamp(source.time, start, end) - source.time);
      if (gapSeconds > MATCH_LIMITS.seconds) return [];
      const distance = computeDistanceInLengths(getNearestBox(result, trackIndex, source.time), source.box);
      return distance <= MATCH_LIMITS.lengths ? { source, detectionIndex, weight: -distance - gapSeconds } : [];
    });
  });
  const matchedIndices = new Set(matchGreedily(candidates).values());
  return views.filter((_, index) => !matchedIndices.has(index));
}
