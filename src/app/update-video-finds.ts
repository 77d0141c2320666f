import { formatClockTime } from '../core/clock-time.ts';
import { makeDisposable } from '../core/disposable.ts';
import { scaleBox, type Size } from '../core/geometry.ts';
import { computeSha256 } from '../core/hash.ts';
import { splitExtension } from '../core/paths.ts';
import { applyTrackReviews } from '../counting/track-reviews.ts';
import type { VideoAnalysis } from '../counting/video-analysis.ts';
import { getBox } from '../detection/detections.ts';
import type { CameraGeoreference } from '../geo/georeference.ts';
import { createFrameGeoreference } from '../geo/telemetry-georeference.ts';
import {
  excludeMatchedViews,
  findExclusionReason,
  selectFinalViews,
  selectPersonViews,
  type TrackView,
} from '../results/video-finds.ts';
import {
  deleteUnreviewedFrames,
  loadVideoFrames,
  updateFrameGeoreferences,
  updateVideo,
  type StoredFrame,
} from '../storage/frames.ts';
import type { Video } from '../survey/survey.ts';
import { getProcessedRange, type TrackingResult } from '../tracking/tracking-result.ts';
import { appErrors } from './errors.ts';
import { encodeFrame, MAX_FRAME_LONG_SIDE, saveFramePhoto } from './frame-photo.ts';
import type { SurveySession } from './survey-session.ts';
import type { VideoAnalysisStore } from './video-analysis-store.ts';
import { storeVideoMetadata } from './video-metadata.ts';
import { withVideoWorker } from './video-worker.ts';

interface PlannedFrame {
  time: number;
  views: TrackView[];
  /** A hash of its content, which an identical rerun reproduces. */
  fingerprint: string;
}

/** Tracks that start this close to the end of an incomplete result may not be confirmed yet. */
const UNCONFIRMED_SECONDS = 2;

function hashValue(value: unknown): Promise<string> {
  return computeSha256(new TextEncoder().encode(JSON.stringify(value)).buffer);
}

function groupIntoFrames(video: Video, modelId: string, views: readonly TrackView[]): Promise<PlannedFrame[]> {
  return Promise.all(
    [...Map.groupBy(views, ({ time }) => time)].map(async ([time, frameViews]) => {
      const objects = frameViews.map(({ cx, cy, w, h, score, classIndex }) => [cx, cy, w, h, score, classIndex]);
      const hash = await hashValue([video.fingerprint, modelId, time, objects]);
      return { time, views: frameViews, fingerprint: `frame-${hash.slice(0, 32)}` };
    }),
  );
}

/** Returns a path such as "DJI_0042 at 3m07.4s.jpg". A colon is not valid in an exported file's name. */
function formatFramePath({ path }: Video, time: number): string {
  const tenths = Math.round(10 * time);
  const seconds = ((tenths % 600) / 10).toFixed(1).padStart(4, '0');
  return `${splitExtension(path)[0]} at ${Math.floor(tenths / 600)}m${seconds}s.jpg`;
}

function getFrameGeoreference(analysis: VideoAnalysis, time: number, size: Size): CameraGeoreference {
  const { videoInfo, telemetry, correctedStartTime, taggedStartTime } = analysis;
  const { duration, declaredDuration, isTruncated } = videoInfo!;
  const startTime = correctedStartTime ?? telemetry?.startClockTime ?? taggedStartTime ?? undefined;
  return {
    ...createFrameGeoreference(telemetry, time, size, isTruncated || declaredDuration ? Infinity : duration),
    capturedAt: startTime === undefined ? undefined : formatClockTime(startTime + time, 'iso'),
  };
}

/** Whether `result` has searched the frame's time, so that it can replace the frame. */
function isFrameSuperseded({ item }: StoredFrame, result: TrackingResult): boolean {
  const { start, end } = getProcessedRange(result);
  const { time = 0 } = item.frame!;
  return time >= Math.min(start, result.frameTimes[0]!) && time <= end - (result.isComplete ? 0 : UNCONFIRMED_SECONDS);
}

/**
 * Gives each tracked person of a video one find, at the position that the video's subtitles imply. A frame with a
 * review is never replaced, and stands for the tracks that pass through it. Repeating an interrupted update completes it.
 */
export async function updateVideoFinds(
  session: SurveySession,
  analysisStore: VideoAnalysisStore,
  signal: AbortSignal,
  onProgress: (progress: number) => void,
): Promise<void> {
  const { store } = session;
  const { surveyId, videoId, key } = analysisStore;
  const { video, workflow, frames = [] } = (await loadVideoFrames(store, surveyId, videoId)) ?? {};
  if (!video || !analysisStore.store.getState().videoInfo) return;
  const findFile = (): Promise<File | undefined> => store.originals.findFile(video, surveyId);
  await storeVideoMetadata(analysisStore, findFile);
  const analysis = analysisStore.store.getState();
  await updateFrameGeoreferences(store, surveyId, frames, ({ item, run }) =>
    // A frame from a team file may have a position that this device's subtitles cannot give.
    !analysis.telemetry && (run.georeference as CameraGeoreference | undefined)?.location
      ? run.georeference
      : getFrameGeoreference(analysis, item.frame!.time!, run.size),
  );
  const isRunning = session.trackingRuns.store.getState()[key] !== undefined;
  if (!analysis.trackingResult || (isRunning && analysis.trackingResult.isComplete)) return;

  const result = applyTrackReviews(analysis.trackingResult, analysis.trackReviews, analysis.masks);
  const personViews = selectPersonViews(result);
  const isExcluded = !(video.addsPeople ?? !findExclusionReason(result, analysis.zones, workflow));
  const views = isExcluded ? [] : isRunning ? selectFinalViews(result, personViews) : personViews;
  const allFrames = await groupIntoFrames(video, result.model.id, views);
  const allFingerprints = new Set(allFrames.map(({ fingerprint }) => fingerprint));
  const { start, end } = getProcessedRange(result);
  const isWhole = result.isComplete && end - start > analysis.videoInfo!.duration - 1;
  const status = isExcluded && personViews.length > 0 ? 'excluded' : isWhole ? 'complete' : 'partial';
  // Without a change, a frame that the user has removed is not added again.
  const findsKey = await hashValue([status, isExcluded, isRunning, ...allFingerprints]);
  if (findsKey === video.finds?.key) return;

  const isReplaceable = (frame: StoredFrame): boolean => isExcluded || (!isRunning && isFrameSuperseded(frame, result));
  const { kept = [], obsolete = [] } = Object.groupBy(frames, (frame) =>
    frame.hasReviews || allFingerprints.has(frame.item.fingerprint) || !isReplaceable(frame) ? 'kept' : 'obsolete',
  );
  const keptFinds = kept.flatMap(({ item, run }) =>
    Array.from(run.detections.scores, (_, index) => ({
      time: item.frame!.time!,
      box: scaleBox(getBox(run.detections, index), result.size.width / run.size.width),
    })),
  );
  const newFrames = await groupIntoFrames(video, result.model.id, excludeMatchedViews(result, views, keptFinds));
  const saveFrames = async (jobSignal: AbortSignal): Promise<void> => {
    const file = await findFile();
    if (!file) throw appErrors.createError('missing-original');
    const detector = session.detectors.getDetectorByModelId(result.model.id, jobSignal);
    return withVideoWorker(file, async (client) => {
      for (const [index, { time, views: objects, fingerprint }] of newFrames.entries()) {
        onProgress(index / newFrames.length);
        using bitmap = makeDisposable(
          await client.callService((service) => service.readFrame(time, MAX_FRAME_LONG_SIDE), jobSignal),
        );
        await saveFramePhoto(session, {
          surveyId,
          item: {
            path: formatFramePath(video, time),
            fingerprint,
            frame: { videoFingerprint: video.fingerprint, time },
          },
          image: await encodeFrame(bitmap),
          storesImage: 'if-likely',
          objects,
          sourceSize: result.size,
          model: detector.manifest,
          detector,
          getGeoreference: (size) => getFrameGeoreference(analysis, time, size),
          signal: jobSignal,
        });
      }
    });
  };
  if (newFrames.length > 0) await session.scheduler.runJob({ signal }, saveFrames);
  signal.throwIfAborted();
  await deleteUnreviewedFrames(
    store,
    surveyId,
    obsolete.map(({ item }) => item.id),
  );
  await updateVideo(store, surveyId, videoId, { finds: { key: findsKey, status } });
}
