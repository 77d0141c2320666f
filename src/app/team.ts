import type { TaskOptions } from '../export/pack.ts';
import type { Share } from '../results/shares.ts';
import { writeSurveyFile } from '../storage/survey-file.ts';
import { mergeSurveyFile, type MergeResult } from '../storage/survey-import.ts';
import { ADD_ITEMS_LOCK_NAME } from './add-files.ts';
import type { SurveySession } from './survey-session.ts';

/** Resolves to a survey file of the share's photos. Objects are named first, so that all reviewers see the same names. */
export async function createShareFile(
  { store, objectLinker }: SurveySession,
  { photos }: Share,
  reviewerName: string,
  options?: TaskOptions,
): Promise<File> {
  const survey = store.state.getState().survey!;
  await objectLinker.updateLinks();
  const share = { itemIds: photos.map(({ id }) => id), reviewerName };
  return writeSurveyFile(store, { ...survey, name: `${survey.name} - ${reviewerName}` }, { ...options, share });
}

/** Merges a reviewer's file, or another survey's, into the open survey. */
export async function mergeTeamFile(
  { store, scheduler, objectLinker }: SurveySession,
  file: File,
  { signal, onProgress }: TaskOptions = {},
): Promise<MergeResult> {
  const result = await scheduler.runJob({ lockName: ADD_ITEMS_LOCK_NAME, signal }, (jobSignal) =>
    mergeSurveyFile(store, file, { signal: jobSignal, onProgress }),
  );
  objectLinker.invalidateLinks();
  return { ...result, undo: () => result.undo().then(() => objectLinker.invalidateLinks()) };
}
