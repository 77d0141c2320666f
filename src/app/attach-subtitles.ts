import { getFileName, splitExtension } from '../core/paths.ts';
import { parseDjiSubtitles } from '../geo/telemetry.ts';
import type { InputFile } from '../storage/originals.ts';
import { getFileKind } from '../survey/file-kinds.ts';
import type { Video } from '../survey/survey.ts';
import type { SurveySession } from './survey-session.ts';

/** The paths of the subtitle files, by outcome. */
export type SubtitleOutcomes = Partial<Record<'attached' | 'unmatched' | 'unusable', string[]>>;

/** An hour at 60 frames per second takes about 130 MB in the longest dialect. */
const MAX_SUBTITLE_BYTES = 250e6;

function getStem(path: string): string {
  return splitExtension(path)[0].normalize().toLowerCase();
}

/** Returns the video that came with the subtitles at `path`, or else the survey's only video of that name. */
function findVideo(path: string, inputFiles: readonly InputFile[], videos: readonly Video[]): Video | undefined {
  const sibling = inputFiles.find((each) => getStem(each.path) === getStem(path) && getFileKind(each.path) === 'video');
  const namesakes = videos.filter((video) => getStem(getFileName(video.path)) === getStem(getFileName(path)));
  // A video is renamed on import if another card had one of the same name.
  if (sibling) return [...namesakes, ...videos].find(({ sizeBytes }) => sizeBytes === sibling.file.size);
  return namesakes.length === 1 ? namesakes[0] : namesakes.find((video) => getStem(video.path) === getStem(path));
}

async function readSubtitleText(file: File): Promise<string> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = bytes[0] === 0xff ? 'utf-16le' : bytes[0] === 0xfe ? 'utf-16be' : 'utf-8';
  return new TextDecoder(encoding).decode(bytes);
}

/** The subtitle files that were added before their videos. */
const unmatchedFilesBySession = new WeakMap<SurveySession, InputFile[]>();

/**
 * Stores the telemetry of each of `subtitleFiles` with its video. `otherFiles` were added at the same time. A file
 * without a video is tried again in each later call, for the videos among that call's `otherFiles`.
 */
export async function attachSubtitles(
  session: SurveySession,
  subtitleFiles: readonly InputFile[],
  otherFiles: readonly InputFile[],
): Promise<SubtitleOutcomes> {
  await session.waitUntilLoaded();
  const { survey, videos } = session.store.state.getState();
  const outcomes: SubtitleOutcomes = {};
  const unmatchedFiles: InputFile[] = [];
  for (const inputFile of [...(unmatchedFilesBySession.get(session) ?? []), ...subtitleFiles]) {
    const { path, file } = inputFile;
    const isNew = subtitleFiles.includes(inputFile);
    const candidates = videos.filter(
      ({ sizeBytes }) => isNew || otherFiles.some((each) => each.file.size === sizeBytes),
    );
    const video = findVideo(path, otherFiles, candidates);
    if (!video) unmatchedFiles.push(inputFile);
    if (!video && !isNew) continue;
    const telemetry = video && file.size <= MAX_SUBTITLE_BYTES && parseDjiSubtitles(await readSubtitleText(file));
    if (telemetry) {
      const analysisStore = await session.videoAnalyses.openAnalysis(survey!.id, video.id);
      await analysisStore.updateAnalysis({ telemetry });
      void session.videoFinds.updateFinds(analysisStore);
    }
    (outcomes[telemetry ? 'attached' : video ? 'unusable' : 'unmatched'] ??= []).push(path);
  }
  unmatchedFilesBySession.set(session, unmatchedFiles);
  return outcomes;
}
