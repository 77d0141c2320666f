import { lerp, type Box, type Size } from '../core/geometry.ts';
import { getBox } from '../detection/detections.ts';
import {
  composeHomographies,
  createHomography,
  invertHomography,
  projectBox,
  type Homography,
} from '../registration/homography.ts';
import type { LabelMap } from './track.ts';

/** In seconds from the video's first frame. */
export interface TimeRange {
  start: number;
  end: number;
}

export interface VideoInfo {
  /** Upright, in square pixels. */
  size: Size;
  /** In seconds. */
  duration: number;
  frameRate: number;
  /** The duration in the metadata, if the file holds less. */
  declaredDuration?: number;
  /** Whether the file ends in the middle of its data. */
  isTruncated?: boolean;
}

/** The parameters of a tracking run. */
export interface TrackingPlan {
  /** The range in which objects are detected. */
  detectionRange: TimeRange;
  /** The range of camera motion estimation: `detectionRange`, extended to every zone's reference frame. */
  registrationRange: TimeRange;
  /** The sampling rate, in frames per second. */
  frameRate: number;
  /** The long side of the model input, in pixels. */
  longSide: number;
  /** Whether the parts of a hover in which nothing has changed are searched in every frame too. */
  searchesWholeFrames?: boolean;
}

/** Tracks as columns, by start time. A track's ID is its index plus one. */
export interface TrackTable {
  /** Track i has the points from `pointOffsets[i]` up to `pointOffsets[i + 1]`. */
  pointOffsets: Uint32Array;
  classes: Uint8Array;
  confidences: Float32Array;
  /** For each track: the index into `frameTimes` of the frame that shows it best. Absent in a version 1 result. */
  bestFrameIndices?: Uint32Array;
  /** For each point: an index into `frameTimes`, and cx, cy, w, h in that frame. */
  frameIndices: Uint32Array;
  boxes: Float32Array;
}

/** The output of a tracking run, from which counts, playback overlays and exports are derived. */
export interface TrackingResult {
  size: Size;
  model: LabelMap & { id: string; name: string };
  plan: TrackingPlan;
  /** False if the run was stopped or failed, in which case the result is partial. */
  isComplete: boolean;
  /** The timestamp of each processed frame. */
  frameTimes: Float64Array;
  /** Nine values for each frame: the homography from the frame to the ground. */
  poses: Float64Array;
  /** The timestamps of the frames whose registration failed. */
  registrationFailureTimes: number[];
  tracks: TrackTable;
  /** The serialized state from which `VideoTracker` resumes an incomplete result. */
  checkpoint?: string;
}

/** A track at one time. */
export interface TrackTimestamp {
  trackIndex: number;
  time: number;
}

export interface TrackedBox {
  trackIndex: number;
  box: Box;
}

/** Returns the range in which detection has run. */
export function getProcessedRange({ plan: { detectionRange }, frameTimes, isComplete }: TrackingResult): TimeRange {
  return isComplete
    ? detectionRange
    : {
        start: detectionRange.start,
        end: Math.max(detectionRange.start, Math.min(detectionRange.end, frameTimes.at(-1)!)),
      };
}

/** Whether the camera's pose is known at `time`. */
export function hasPoseAt({ frameTimes, plan }: TrackingResult, time: number): boolean {
  return time >= frameTimes[0]! - 1 / plan.frameRate && time <= frameTimes.at(-1)! + 1 / plan.frameRate;
}

/** Binary search for the last index from `first` to `last` whose time is not after `time`. Defaults to `first`. */
function findLastIndexAtOrBefore(
  time: number,
  first: number,
  last: number,
  getTime: (index: number) => number,
): number {
  let [low, high] = [first, last];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (getTime(middle) <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

export function getFramePose({ poses }: TrackingResult, frameIndex: number): Homography {
  return createHomography((index) => poses[9 * frameIndex + index]!);
}

export function interpolatePose(trackingResult: TrackingResult, time: number): Homography {
  const { frameTimes } = trackingResult;
  const frameIndex = findLastIndexAtOrBefore(time, 0, frameTimes.length - 1, (index) => frameTimes[index]!);
  const before = getFramePose(trackingResult, frameIndex);
  if (frameIndex === frameTimes.length - 1 || time <= frameTimes[frameIndex]!) return before;
  const after = getFramePose(trackingResult, frameIndex + 1);
  const fraction = (time - frameTimes[frameIndex]!) / (frameTimes[frameIndex + 1]! - frameTimes[frameIndex]!);
  return createHomography((index) => lerp(before[index]!, after[index]!, fraction));
}

/** Returns the homography from the frame at time `from` to the frame at time `to`. */
export function computeCameraMotion(trackingResult: TrackingResult, from: number, to: number): Homography {
  return composeHomographies(
    interpolatePose(trackingResult, from),
    invertHomography(interpolatePose(trackingResult, to)),
  );
}

export function getTrackTimeRange(
  { tracks: { pointOffsets, frameIndices }, frameTimes }: TrackingResult,
  trackIndex: number,
): TimeRange {
  return {
    start: frameTimes[frameIndices[pointOffsets[trackIndex]!]!]!,
    end: frameTimes[frameIndices[pointOffsets[trackIndex + 1]! - 1]!]!,
  };
}

/** Returns each track with the time of its middle point, by descending confidence. */
export function sortTracksByConfidence(
  { tracks: table, frameTimes }: TrackingResult,
  tracks: readonly number[],
): TrackTimestamp[] {
  const { pointOffsets, frameIndices, confidences } = table;
  return tracks
    .toSorted((a, b) => confidences[b]! - confidences[a]!)
    .map((trackIndex) => ({
      trackIndex,
      time: frameTimes[frameIndices[(pointOffsets[trackIndex]! + pointOffsets[trackIndex + 1]! - 1) >> 1]!]!,
    }));
}

/**
 * Returns the boxes of `tracks` in the frame at `time`, interpolated linearly on the ground. A track is extrapolated
 * for `extrapolationSeconds` after its last point: by default, through the frames that sampling skipped.
 */
export function interpolateBoxes(
  trackingResult: TrackingResult,
  tracks: readonly number[],
  time: number,
  extrapolationSeconds = 0.9 / trackingResult.plan.frameRate,
): TrackedBox[] {
  const { frameTimes, tracks: table } = trackingResult;
  const groundToFrame = invertHomography(interpolatePose(trackingResult, time));
  const getTime = (point: number): number => frameTimes[table.frameIndices[point]!]!;
  const motions = new Map<number, Homography>();
  const projectTrackPoint = (point: number): Box => {
    const frameIndex = table.frameIndices[point]!;
    if (!motions.has(frameIndex))
      motions.set(frameIndex, composeHomographies(getFramePose(trackingResult, frameIndex), groundToFrame));
    return projectBox(motions.get(frameIndex)!, getBox(table, point));
  };

  const trackedBoxes: TrackedBox[] = [];
  for (const trackIndex of tracks) {
    const [first, last] = [table.pointOffsets[trackIndex]!, table.pointOffsets[trackIndex + 1]! - 1];
    if (time < getTime(first) - 1e-4 || time > getTime(last) + extrapolationSeconds) continue;
    const point = findLastIndexAtOrBefore(time, first, last - 1, getTime);
    const [a, b] = [projectTrackPoint(point), projectTrackPoint(point + 1)];
    const fraction = (time - getTime(point)) / (getTime(point + 1) - getTime(point));
    const sizeFraction = Math.min(fraction, 1);
    const size = { w: lerp(a.w, b.w, sizeFraction), h: lerp(a.h, b.h, sizeFraction) };
    trackedBoxes.push({ trackIndex, box: { cx: lerp(a.cx, b.cx, fraction), cy: lerp(a.cy, b.cy, fraction), ...size } });
  }
  return trackedBoxes;
}
