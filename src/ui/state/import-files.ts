import type { SurveySession } from '../../app/survey-session.ts';
import type { AddFilesResult } from '../../app/add-files.ts';
import type { InputFile } from '../../storage/originals.ts';
import { getFileKind } from '../../survey/file-kinds.ts';
import type { Video } from '../../survey/survey.ts';
import type { InputEntry } from '../common/file-input.ts';
import { formatCount, formatTruncatedList } from '../common/format.ts';
import { showScreen, useScreen } from '../common/navigation.ts';
import { runTask, showErrorToast, showToast } from '../common/toasts.ts';
import { importAreas, importTerrain } from './map-settings.ts';
import { selectPhoto, showVideo } from './selection.ts';

type PendingEntries = InputEntry[] | Promise<InputEntry[]>;

function reportUnreadablePaths(paths: string[]): void {
  if (paths.length > 0) showErrorToast(`Could not be read, so not added: ${formatTruncatedList(paths)}.`);
}

async function filterReadableFiles(pending: PendingEntries): Promise<InputFile[]> {
  const entries = await pending;
  reportUnreadablePaths(
    entries.filter((each) => !('file' in each) && getFileKind(each.path) !== 'sidecar').map(({ path }) => path),
  );
  return entries.filter((each) => 'file' in each);
}

/** Adds and selects a model that is among `files`, so that it searches the others. Resolves to those others. */
async function importModel(session: SurveySession, files: InputFile[]): Promise<InputFile[]> {
  // A model inside a directory of photos was not necessarily meant.
  const matches = (pattern: RegExp): InputFile[] =>
    files.filter(({ path }) => pattern.test(path) && !path.includes('/'));
  if (matches(/\.(onnx|pth?)$/i).length === 0) return files;
  const modelFiles = matches(/(\.onnx|\.pth?|manifest.*\.json)$/i);
  const { addModel } = await import('../../app/add-model.ts');
  const { id, name } = await addModel(
    session.models,
    modelFiles.map(({ file }) => file),
  );
  session.settings.setState({ modelId: id });
  showToast(`New searches use the model "${name}". Settings changes it back.`);
  return files.filter((file) => !modelFiles.includes(file));
}

/** Imports dropped, picked or pasted files, and reports the outcome. */
export function importFiles(session: SurveySession, pending: PendingEntries): Promise<void> {
  return runTask('Adding files', async () => {
    const files = await importModel(session, await filterReadableFiles(pending));
    const {
      survey = [],
      areas = [],
      subtitles = [],
      baseMaps = [],
      terrain = [],
      media = [],
    } = Object.groupBy(files, ({ path }) => {
      if (/(^|\/)[^./][^/]*\.srt$/i.test(path)) return 'subtitles';
      if (/^[^/]+\.(pm|mb)tiles$/i.test(path)) return 'baseMaps';
      if (/^[^/]+\.hgt$/i.test(path)) return 'terrain';
      const kind = getFileKind(path);
      return kind === 'survey' || kind === 'areas' ? kind : 'media';
    });
    for (const { file } of survey) await importSurveyFile(session, file);
    if (media.length > 0) {
      const result = await session.addFiles(media);
      reportResult(result);
      await showAddedItems(session, result);
    }
    if (subtitles.length > 0 || media.some(({ path }) => getFileKind(path) === 'video'))
      await importSubtitles(session, subtitles, media);
    for (const { file } of areas) await importAreas(session, file);
    for (const { file } of baseMaps) await (await import('./base-maps.ts')).importBaseMap(session, file);
    for (const { file } of terrain) await importTerrain(session, file);
    if (baseMaps.length + terrain.length > 0 && media.length === 0) showScreen('map');
  });
}

async function importSubtitles(session: SurveySession, subtitles: InputFile[], media: InputFile[]): Promise<void> {
  const { attachSubtitles } = await import('../../app/attach-subtitles.ts');
  const { attached, unmatched, unusable } = await attachSubtitles(session, subtitles, media);
  if (attached && media.length === 0) showToast(`Read the flight data of ${formatTruncatedList(attached)}.`);
  if (unmatched) showToast(`No video has the name of these subtitles: ${formatTruncatedList(unmatched)}. Add it next.`);
  if (unusable) showToast(`No clock or flight data could be read from ${formatTruncatedList(unusable)}.`);
}

export function importSurveyFile(session: SurveySession, file: File): Promise<void> {
  return runTask(`Opening ${file.name}`, async (options) => {
    const { openSurveyFile } = await import('../../storage/survey-import.ts');
    await openSurveyFile(session.store, file, options);
  });
}

function reportResult({
  addedItems,
  existingItems,
  ignoredPaths,
  unreadablePaths,
  previousSurvey,
}: AddFilesResult): void {
  if (previousSurvey && !previousSurvey.isSample)
    showToast(`These began a new survey. "${previousSurvey.name}" is still in the survey menu.`);
  if (existingItems.length > 0)
    showToast(
      `Already in this survey, so not added twice: ${formatTruncatedList(existingItems.map(({ path }) => path))}.`,
    );
  if (ignoredPaths.length > 0) showToast(`Not photos or videos, so passed over: ${formatTruncatedList(ignoredPaths)}.`);
  reportUnreadablePaths(unreadablePaths);
  if (addedItems.length + existingItems.length + unreadablePaths.length === 0)
    showToast('There were no photos or videos among those files.');
}

async function showAddedVideos(session: SurveySession, videos: Video[]): Promise<void> {
  if (videos[0]) showVideo(videos[0].id);
  if (videos.length > 1) await (await import('./all-videos.ts')).trackVideos(session, videos);
}

export async function showAddedItems(
  session: SurveySession,
  { addedItems, existingItems }: AddFilesResult,
): Promise<void> {
  const items = [...addedItems, ...existingItems];
  const photos = items.filter((item) => item.kind === 'photo');
  // Videos that are added with photos are not tracked until opened, since they would delay detection.
  if (photos.length === 0)
    return showAddedVideos(
      session,
      items.filter((item) => item.kind === 'video'),
    );
  if (useScreen.getState().screen !== 'review') {
    selectPhoto(photos[0]!.id);
    showScreen('photos');
  }
  // A file that failed may now be readable.
  await session.photoQueue.enqueuePhotos(photos.filter(({ state }) => state === 'cancelled' || state === 'failed'));
}

/** Relinks the survey's originals that are among `pending`, and ignores the other files. */
export function linkOriginalFiles(session: SurveySession, pending: PendingEntries): Promise<void> {
  return runTask('Linking originals', async () => {
    const inputFiles = await filterReadableFiles(pending);
    if (inputFiles.length === 0) return;
    const { existingItems } = await session.addFiles(inputFiles, { onlyKnown: true });
    if (existingItems.length > 0) showToast(`Linked ${formatCount(existingItems.length, 'original')}.`);
    else showErrorToast("None of those files is one of this survey's. A file that has been edited no longer matches.");
  });
}
