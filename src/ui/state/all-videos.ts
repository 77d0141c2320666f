import type { SurveySession } from '../../app/survey-session.ts';
import { applyZoneTemplate, createZoneTemplate } from '../../app/copy-zones.ts';
import { appErrors } from '../../app/errors.ts';
import type { VideoAnalysisStore } from '../../app/video-analysis-store.ts';
import { getErrorMessage } from '../../core/errors.ts';
import { countCrossings } from '../../counting/counts.ts';
import { applyTrackReviews } from '../../counting/track-reviews.ts';
import type { Zone } from '../../counting/zones.ts';
import type { TaskOptions } from '../../export/pack.ts';
import type { VideoCounts } from '../../export/traffic/tables.ts';
import { VideoFile } from '../../media/video/video-file.ts';
import type { Video } from '../../survey/survey.ts';
import { formatCount, formatTruncatedList } from '../common/format.ts';
import { runTask, showErrorToast, showUndoToast } from '../common/toasts.ts';

type VideoTask = (analysisStore: VideoAnalysisStore, video: Video) => Promise<void>;

interface Failure {
  path: string;
  cause: string;
}

/** Runs a task on each video in sequence. Resolves to the failures, which do not stop the loop. */
async function forEachVideo(
  session: SurveySession,
  surveyId: string,
  videos: readonly Video[],
  { signal, onProgress }: TaskOptions,
  runVideoTask: VideoTask,
): Promise<Failure[]> {
  const failures: Failure[] = [];
  for (const [index, video] of videos.entries()) {
    onProgress?.(index / videos.length);
    try {
      await runVideoTask(await session.videoAnalyses.openAnalysis(surveyId, video.id), video);
    } catch (error) {
      failures.push({ path: video.path, cause: getErrorMessage(error) });
    }
    signal?.throwIfAborted();
  }
  return failures;
}

function createFailureSummary(summary: string, failures: Failure[]): Error {
  const lines = [...Map.groupBy(failures, ({ cause }) => cause)].map(
    ([cause, group]) => `${formatTruncatedList(group.map(({ path }) => path))}: ${cause}`,
  );
  return appErrors.createError('videos-failed', { summary, details: lines });
}

/** Resolves to the video's file, after storing its `videoInfo` if that is missing. */
async function prepareVideo(session: SurveySession, analysisStore: VideoAnalysisStore, video: Video): Promise<File> {
  const file = await session.store.originals.findFile(video, analysisStore.surveyId);
  if (!file) throw appErrors.createError('missing-original');
  if (!analysisStore.store.getState().videoInfo) {
    const opened = await VideoFile.open(file);
    opened.close();
    await analysisStore.updateAnalysis({ videoInfo: opened.info });
  }
  return file;
}

/** Enqueues each video whose tracking is incomplete. */
export async function trackVideos(session: SurveySession, videos: readonly Video[]): Promise<void> {
  const failures = await forEachVideo(
    session,
    session.store.getOpenSurveyId(),
    videos,
    {},
    async (analysisStore, video) => {
      if (!analysisStore.store.getState().trackingResult?.isComplete)
        void session.trackingRuns.ensureVideoTracked(analysisStore, await prepareVideo(session, analysisStore, video));
    },
  );
  if (failures.length > 0)
    showErrorToast(createFailureSummary(`${formatCount(failures.length, 'video')} could not be tracked.`, failures));
}

/** Projects a video's zones into the survey's other videos, replacing those with the same name or ID. */
export function copyZonesToOtherVideos(session: SurveySession, source: VideoAnalysisStore, file: File): Promise<void> {
  const others = session.store.state.getState().videos.filter(({ id }) => id !== source.videoId);
  const { zones } = source.store.getState();
  const includesZone = (zoneList: Zone[], { id, name }: Zone): boolean =>
    zoneList.some((other) => other.name === name || other.id === id);
  return runTask('Copying the gates', async (options) => {
    const undoSteps: (() => Promise<void>)[] = [];
    const template = await createZoneTemplate(file, zones, options.signal);
    const failures = await forEachVideo(session, source.surveyId, others, options, async (analysisStore, video) => {
      const original = await prepareVideo(session, analysisStore, video);
      const { videoInfo, trackingResult } = analysisStore.store.getState();
      const range = trackingResult?.plan.detectionRange ?? { start: 0, end: videoInfo!.duration };
      const copies = await applyZoneTemplate(original, range, template, options.signal);
      const replaceCopies = (replacements: Zone[]): Promise<void> =>
        analysisStore.updateAnalysis((analysis) => ({
          zones: [...analysis.zones.filter((old) => !includesZone(copies, old)), ...replacements],
        }));
      const replacedZones = analysisStore.store.getState().zones.filter((old) => includesZone(copies, old));
      await replaceCopies(copies);
      undoSteps.push(() => replaceCopies(replacedZones));
      const missing = zones.filter((zone) => !includesZone(copies, zone)).map(({ name }) => name);
      if (missing.length > 0)
        throw appErrors.createError('zones-not-registered', { zoneNames: formatTruncatedList(missing) });
    });
    const summary = `Copied to ${others.length - failures.length} of ${formatCount(others.length, 'other video')}.`;
    if (failures.length > 0) throw createFailureSummary(summary, failures);
    showUndoToast(summary, () => Promise.all(undoSteps.map((undo) => undo())));
  });
}

/** Counts each video of the open survey with its own zones and filter. */
export async function countAllVideos(session: SurveySession, options: TaskOptions): Promise<VideoCounts[]> {
  const all: VideoCounts[] = [];
  const failures = await forEachVideo(
    session,
    session.store.getOpenSurveyId(),
    session.store.state.getState().videos,
    options,
    async (analysisStore, { path }) => {
      const { zones, filter, trackReviews, masks, trackingResult: saved } = analysisStore.store.getState();
      const trackingResult = session.trackingRuns.store.getState()[analysisStore.key]?.partialResult ?? saved;
      all.push({
        path,
        zones,
        trafficCounts:
          trackingResult && countCrossings(applyTrackReviews(trackingResult, trackReviews, masks), zones, filter),
      });
    },
  );
  if (failures.length > 0) throw createFailureSummary('Nothing was exported.', failures);
  return all;
}
