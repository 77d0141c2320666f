import { toErrorRecord } from '../core/errors.ts';
import { getLongSide } from '../core/geometry.ts';
import { createStore } from '../core/store.ts';
import { applyTrackingResult } from '../counting/video-analysis.ts';
import type { SurveyState } from '../storage/survey-store.ts';
import type { TimeRange, TrackingResult, VideoInfo } from '../tracking/tracking-result.ts';
import type { SurveySession } from './survey-session.ts';
import type { VideoAnalysisStore } from './video-analysis-store.ts';
import type { TrackingJob } from './video-run.ts';

export interface TrackingRun {
  stage: 'waiting' | 'starting' | 'tracking' | 'stopping';
  /** From 0 to 1. */
  progress: number;
  remainingMilliseconds?: number;
  partialResult?: TrackingResult;
  cancel(): void;
}

/** The most work that a crash or a reload can lose. */
const CHECKPOINT_INTERVAL_MILLISECONDS = 15_000;
/** The remaining time is estimated from this many recent frames. */
const ETA_SAMPLE_COUNT = 200;

/** In frames per second. At 5, a car in town moves under its length between frames. A small video is cheap enough for 10. */
export function getDefaultFrameRate({ size }: VideoInfo): number {
  return getLongSide(size) > 1280 ? 5 : 10;
}

function isVideoDeleted({ surveyId, videoId }: VideoAnalysisStore, { surveys, survey, videos }: SurveyState): boolean {
  return survey?.id === surveyId
    ? !videos.some(({ id }) => id === videoId)
    : !surveys.some(({ id }) => id === surveyId);
}

/** Returns the plan of a new run. Its registration range includes the reference frame of every zone. */
export function createTrackingPlan(
  { store }: VideoAnalysisStore,
  detectionRange: TimeRange,
  frameRate: number,
): TrackingJob['startFrom'] {
  const zoneTimes = store.getState().zones.map(({ frameTime }) => frameTime);
  const registrationRange = {
    start: Math.min(detectionRange.start, ...zoneTimes),
    end: Math.max(detectionRange.end, ...zoneTimes.map((time) => time + 0.01)),
  };
  return { detectionRange, registrationRange, frameRate };
}

/** Schedules the tracking of videos: one at a time, in all tabs together. */
export class TrackingRuns {
  /** By analysis key. */
  readonly store = createStore<Record<string, TrackingRun | undefined>>({});
  readonly #session: SurveySession;

  constructor(session: SurveySession) {
    this.#session = session;
  }

  /** Resumes an incomplete result, or tracks the whole of a video that has none. */
  async ensureVideoTracked(analysisStore: VideoAnalysisStore, file: File): Promise<void> {
    const { videoInfo, trackingResult } = analysisStore.store.getState();
    if (trackingResult?.isComplete) return;
    await this.startRun(
      analysisStore,
      file,
      trackingResult ??
        createTrackingPlan(analysisStore, { start: 0, end: videoInfo!.duration }, getDefaultFrameRate(videoInfo!)),
    );
  }

  cancelAllRuns(): void {
    for (const run of Object.values(this.store.getState())) run?.cancel();
  }

  /** Resolves once the result or the error is saved. Does nothing if the video already has a run. */
  async startRun(analysisStore: VideoAnalysisStore, file: File, startFrom: TrackingJob['startFrom']): Promise<void> {
    const { scheduler, store, detectors, reportError } = this.#session;
    const { key } = analysisStore;
    if (this.store.getState()[key]) return;
    const controller = new AbortController();
    const updateRun = (change: Partial<TrackingRun>): void =>
      this.store.setState((runs) => ({ [key]: { ...runs[key]!, ...change } }));
    const cancel = (): void => {
      updateRun({ stage: 'stopping' });
      controller.abort();
    };
    const range = ('plan' in startFrom ? startFrom.plan : startFrom).registrationRange;
    const computeProgress = (time: number): number => Math.max(0, (time - range.start) / (range.end - range.start));
    const isResumed = 'frameTimes' in startFrom && startFrom.checkpoint !== undefined;
    const initialProgress = isResumed ? computeProgress(startFrom.frameTimes.at(-1)!) : 0;
    updateRun({ stage: 'waiting', progress: initialProgress, cancel });

    const samples: { time: number; now: number }[] = [];
    let savedAt = performance.now();
    const onProgress: TrackingJob['onProgress'] = (time, partialResult) => {
      const now = performance.now();
      if (samples.push({ time, now }) > ETA_SAMPLE_COUNT) samples.shift();
      const remainingMilliseconds =
        samples.length > 3 ? ((range.end - time) * (now - samples[0]!.now)) / (time - samples[0]!.time) : undefined;
      const progress = computeProgress(time);
      updateRun({ stage: 'tracking', progress, remainingMilliseconds, ...(partialResult && { partialResult }) });
      if (!partialResult || now - savedAt < CHECKPOINT_INTERVAL_MILLISECONDS) return;
      savedAt = now;
      analysisStore.updateAnalysis((analysis) => applyTrackingResult(analysis, partialResult)).catch(reportError);
      void this.#session.videoFinds.updateFinds(analysisStore);
    };

    const runTracking = async (signal: AbortSignal): Promise<void> => {
      updateRun({ stage: 'starting' });
      const { trackingResult, error } = await import('./video-run.ts')
        .then(({ trackVideo }) => {
          const workflow = store.state.getState().survey?.workflow;
          // A result is resumed with the model that started it. The photo model finds more people in the wild.
          const detector =
            'model' in startFrom
              ? detectors.getDetectorByModelId(startFrom.model.id, signal)
              : detectors.getDetector(workflow === 'search' ? 'photos' : 'live');
          const videoInfo = analysisStore.store.getState().videoInfo!;
          const settings = this.#session.getDetectionSettings();
          // Skipping unchanged ground can miss a faint person who lies still, so only a traffic count does.
          const searchesWholeFrames = settings.detail === 'thorough' || workflow !== 'traffic';
          return trackVideo({
            file,
            videoInfo,
            detector,
            settings,
            searchesWholeFrames,
            startFrom,
            signal,
            onProgress,
          });
        })
        .catch((cause: unknown) => ({ trackingResult: undefined, error: toErrorRecord(cause) }));
      const failure = signal.aborted ? undefined : error;
      await analysisStore
        .updateAnalysis((analysis) => ({
          ...(trackingResult && applyTrackingResult(analysis, trackingResult)),
          error: failure,
        }))
        .catch(reportError);
    };

    const unsubscribe = store.state.subscribe((state) => isVideoDeleted(analysisStore, state) && controller.abort());
    await scheduler
      .runJob({ lockName: 'speck-video-run', signal: controller.signal }, runTracking)
      .catch((error: unknown) => controller.signal.aborted || reportError(error));
    unsubscribe();
    this.store.setState({ [key]: undefined });
    void this.#session.videoFinds.updateFinds(analysisStore);
  }
}
