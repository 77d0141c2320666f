import type { ErrorRecord } from '../core/errors.ts';
import type { Telemetry } from '../geo/telemetry.ts';
import type { Homography } from '../registration/homography.ts';
import { DEFAULT_FILTER, type DetectionFilter } from '../survey/survey.ts';
import type { OverlayMask } from '../tracking/overlay-masks.ts';
import type { TrackingResult, VideoInfo } from '../tracking/tracking-result.ts';
import type { TrackReview } from './track-reviews.ts';
import type { Zone } from './zones.ts';

/** The registration of a frame of one video to a frame of another. */
export interface VideoAlignment {
  referenceVideoId: string;
  referenceTime: number;
  time: number;
  /** From the reference's frame at `referenceTime` to this video's frame at `time`. Null if they do not match. */
  homography: Homography | null;
}

/** The persisted state of one video. */
export interface VideoAnalysis {
  /** Set when the file is first opened. */
  videoInfo?: VideoInfo;
  zones: Zone[];
  masks?: OverlayMask[];
  filter: DetectionFilter;
  /** Independent of the tracking results, so that a new run keeps them. */
  trackReviews: TrackReview[];
  /** From the video's subtitles: a file, or else a track in the video. */
  telemetry?: Telemetry;
  /** The clock time of the first frame from the file's tags. Null if it has none, and undefined until they are read. */
  taggedStartTime?: number | null;
  /** The clock time of the first frame as the user entered it. */
  correctedStartTime?: number;
  alignments?: VideoAlignment[];
  trackingResult?: TrackingResult;
  /** The last complete result, retained until its replacement is complete. */
  previousResult?: TrackingResult;
  /** The error that ended the last run. */
  error?: ErrorRecord;
}

export const EMPTY_VIDEO_ANALYSIS: VideoAnalysis = { zones: [], filter: DEFAULT_FILTER, trackReviews: [] };

/** Returns the update that stores `newResult`. */
export function applyTrackingResult(
  { trackingResult, previousResult }: VideoAnalysis,
  newResult: TrackingResult,
): Partial<VideoAnalysis> {
  return {
    trackingResult: newResult,
    previousResult: newResult.isComplete ? undefined : trackingResult?.isComplete ? trackingResult : previousResult,
  };
}

/** Returns the update that discards an incomplete result for the last complete one. It is empty if that is gone. */
export function restorePreviousResult({ previousResult }: VideoAnalysis): Partial<VideoAnalysis> {
  return previousResult ? { trackingResult: previousResult, previousResult: undefined, error: undefined } : {};
}

/** Returns the update that brings back the incomplete result of `before`. It is empty if another has replaced that. */
export function undoRestore(analysis: VideoAnalysis, before: VideoAnalysis): Partial<VideoAnalysis> {
  if (!analysis.trackingResult?.isComplete) return {};
  return { ...applyTrackingResult(analysis, before.trackingResult!), error: before.error };
}
