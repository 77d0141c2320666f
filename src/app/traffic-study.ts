import { findAlignment, type StudyFrame, type StudyVideo } from '../counting/study/timeline.ts';
import type { VideoAlignment } from '../counting/video-analysis.ts';
import type { FrameFeatures } from '../registration/frame-matching.ts';
import { updateSurvey } from '../storage/surveys.ts';
import { DEFAULT_TRAFFIC_SETTINGS, type TrafficSettings } from '../survey/traffic-settings.ts';
import { getProcessedRange, type TimeRange } from '../tracking/tracking-result.ts';
import type { SurveySession } from './survey-session.ts';
import { storeVideoMetadata } from './video-metadata.ts';
import { getProbeTimes, withVideoWorker } from './video-worker.ts';

function needsTags({ analysis }: StudyVideo): boolean {
  return analysis.videoInfo !== undefined && analysis.taggedStartTime === undefined;
}

function needsAlignment(video: StudyVideo, frame: StudyFrame): boolean {
  return video !== frame.video && video.analysis.trackingResult !== undefined && !findAlignment(video, frame.video);
}

/** Whether `prepareStudyVideos` has something to read from the video's file. */
export function needsPreparation(video: StudyVideo, frame: StudyFrame): boolean {
  return needsTags(video) || needsAlignment(video, frame);
}

/** Matches `features` against a few frames of `range`. The homography is null if none matches. */
function alignToFeatures(
  file: Blob,
  range: TimeRange,
  features: FrameFeatures,
  signal: AbortSignal,
): Promise<Pick<VideoAlignment, 'time' | 'homography'>> {
  return withVideoWorker(file, async (client) => {
    for (const time of getProbeTimes(range)) {
      const [homography] = await client.callService((service) => service.findHomographies([features], time), signal);
      if (homography) return { time, homography };
    }
    return { time: range.start, homography: null };
  });
}

/** Stores each video's tagged start time and its alignment to `frame`. Skips videos whose original is inaccessible. */
export async function prepareStudyVideos(
  session: SurveySession,
  videos: readonly StudyVideo[],
  frame: StudyFrame,
  signal: AbortSignal,
): Promise<void> {
  const surveyId = session.store.getOpenSurveyId();
  const items = session.store.state.getState().videos;
  const findFile = async ({ id }: StudyVideo): Promise<File | undefined> => {
    const item = items.find((each) => each.id === id);
    return item && session.store.originals.findFile(item, surveyId);
  };
  const referenceFile = await findFile(frame.video);
  let features: FrameFeatures | undefined;
  const prepareVideo = async (video: StudyVideo): Promise<void> => {
    const file = await findFile(video);
    if (!file) return;
    const analysisStore = await session.videoAnalyses.openAnalysis(surveyId, video.id);
    await storeVideoMetadata(analysisStore, async () => file);
    if (!referenceFile || !needsAlignment(video, frame)) return;

    features ??= await withVideoWorker(referenceFile, (client) =>
      client.callService((service) => service.extractFeatures(frame.time), signal),
    );
    const trackingResult = video.analysis.trackingResult!;
    const match = await alignToFeatures(file, getProcessedRange(trackingResult), features, signal);
    // The rest of an unfinished run may still show the junction.
    if (!match.homography && !trackingResult.isComplete) return;
    await analysisStore.updateAnalysis(({ alignments = [] }) => ({
      alignments: [
        ...alignments.filter(({ referenceVideoId }) => referenceVideoId !== frame.video.id),
        { ...match, referenceVideoId: frame.video.id, referenceTime: frame.time },
      ],
    }));
  };
  for (const video of videos.filter((each) => needsPreparation(each, frame))) {
    // One unreadable file must not keep the others out of the study.
    await prepareVideo(video).catch((error: unknown) => signal.aborted || session.reportError(error));
    signal.throwIfAborted();
  }
}

/** A function is applied to the stored settings too, so it must be pure. See `updateSurvey`. */
export type TrafficChanges = Partial<TrafficSettings> | ((settings: TrafficSettings) => Partial<TrafficSettings>);

/** Merges `changes` into the open survey's settings, and into the user's defaults except for the driving side. */
export function updateTrafficSettings(session: SurveySession, changes: TrafficChanges): Promise<void> {
  const getChanges = typeof changes === 'function' ? changes : () => changes;
  const defaults = session.settings.getState().trafficDefaults ?? DEFAULT_TRAFFIC_SETTINGS;
  const current = session.store.state.getState().survey?.trafficSettings ?? defaults;
  session.settings.setState({ trafficDefaults: { ...defaults, ...getChanges(current), drivingSide: undefined } });
  return updateSurvey(session.store, ({ trafficSettings = defaults }) => ({
    trafficSettings: { ...trafficSettings, ...getChanges(trafficSettings) },
  }));
}
