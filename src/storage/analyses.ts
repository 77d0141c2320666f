import * as z from 'zod';
import { EMPTY_VIDEO_ANALYSIS, type VideoAnalysis } from '../counting/video-analysis.ts';
import type { OverlapsByPairKey } from '../geolocation/overlaps.ts';
import { codecs, CURRENT_VERSION, upgradeRecord } from './codecs/index.ts';
import { runWriteTransaction } from './database.ts';
import { storageErrors } from './errors.ts';
import type { SurveyStore } from './survey-store.ts';

// An analysis carries its own version, and is decoded only when it is used: a long video's is tens of megabytes, and a
// damaged one must not keep its survey from opening.

const versionSchema = z.object({ version: z.int() });

async function saveAnalysis(store: SurveyStore, surveyId: string, itemId: string, encoded: object): Promise<void> {
  const { database } = store;
  await runWriteTransaction(database, [database.items, database.analyses], async () => {
    // The item may have been removed during its run.
    if (!(await database.items.get([surveyId, itemId]))) return;
    await database.analyses.put({ surveyId, itemId, analysis: { version: CURRENT_VERSION, ...encoded } });
  });
}

async function loadAnalysis(
  store: SurveyStore,
  surveyId: string,
  itemId: string,
): Promise<{ version: number; stored: unknown }> {
  const { database } = store;
  const stored = (await database.analyses.get([surveyId, itemId]))?.analysis;
  return { version: versionSchema.safeParse(stored).data?.version ?? 0, stored };
}

export async function saveVideoAnalysis(
  store: SurveyStore,
  surveyId: string,
  videoId: string,
  analysis: VideoAnalysis,
): Promise<void> {
  await saveAnalysis(store, surveyId, videoId, codecs.videoAnalysisCodec.encode(analysis));
}

/** Resolves to an empty analysis if none is stored. Rejects if it is damaged or of a later version. */
export async function loadVideoAnalysis(store: SurveyStore, surveyId: string, videoId: string): Promise<VideoAnalysis> {
  const { version, stored } = await loadAnalysis(store, surveyId, videoId);
  if (stored === undefined) return EMPTY_VIDEO_ANALYSIS;
  if (version > CURRENT_VERSION) throw storageErrors.createError('newer-analysis');
  const analysis =
    version > 0 && codecs.videoAnalysisCodec.safeParse(upgradeRecord('videoAnalysis', stored, version)).data;
  if (analysis) return analysis;
  throw storageErrors.createError('damaged-analysis');
}

/** `overlaps` are those of the photo with earlier photos. */
export async function saveOverlaps(
  store: SurveyStore,
  surveyId: string,
  photoId: string,
  overlaps: OverlapsByPairKey,
): Promise<void> {
  await saveAnalysis(store, surveyId, photoId, codecs.photoAnalysisCodec.encode({ overlaps }));
}

/** Resolves to no overlaps if they cannot be decoded, since they can be computed again. */
export async function loadOverlaps(store: SurveyStore, surveyId: string, photoId: string): Promise<OverlapsByPairKey> {
  const { version, stored } = await loadAnalysis(store, surveyId, photoId);
  if (version > CURRENT_VERSION) return {};
  return codecs.photoAnalysisCodec.safeParse(upgradeRecord('photoAnalysis', stored, version)).data?.overlaps ?? {};
}
