import { UniquePathAllocator } from '../core/paths.ts';
import type { Georeference } from '../geo/georeference.ts';
import { getObservationId } from '../survey/match-reviews.ts';
import { generateId, type DetectionRun, type PhotoItem, type Video, type Workflow } from '../survey/survey.ts';
import { codecs } from './codecs/index.ts';
import { getItemTables, runWriteTransaction, selectRows } from './database.ts';
import { storageErrors } from './errors.ts';
import { encodeImageRows } from './image-rows.ts';
import { FRAME_IMAGE_NAME, getSheetName, PREVIEW_IMAGE_NAME, type CompletedRun } from './photos.ts';
import type { SurveyStore } from './survey-store.ts';

// The photos that are frames of a video or of a live source. Their survey need not be the open one.

export interface NewFrame extends Omit<CompletedRun, 'standaloneCrops'> {
  item: Required<Pick<PhotoItem, 'path' | 'fingerprint' | 'frame'>>;
  /** Without it, the frame has only its preview and its crops. */
  image?: Blob;
}

export interface StoredFrame {
  item: PhotoItem;
  run: DetectionRun;
  hasReviews: boolean;
}

/** Adds a finished photo atomically, and resolves to its ID. The caller must hold the lock that serializes adding items. */
export async function addFrame(store: SurveyStore, surveyId: string, newFrame: NewFrame): Promise<string> {
  const { database } = store;
  const { run, image, preview, cropSheets } = newFrame;
  const key = { surveyId, itemId: generateId() };
  const imageRows = await encodeImageRows(store, [
    ...(image ? [{ ...key, name: FRAME_IMAGE_NAME, blob: image }] : []),
    { ...key, name: PREVIEW_IMAGE_NAME, blob: preview },
    ...cropSheets.map((blob, index) => ({ ...key, name: getSheetName(run, index), blob })),
  ]);
  await runWriteTransaction(
    database,
    [database.surveys, database.items, database.runs, database.pictures],
    async () => {
      const survey = await database.surveys.get(surveyId);
      if (!survey) throw storageErrors.createError('survey-deleted');
      const items = await selectRows(database.items, surveyId).toArray((rows) => rows.map(({ item }) => item));
      const item = codecs.itemCodec.encode({
        ...newFrame.item,
        id: key.itemId,
        kind: 'photo',
        order: items.reduce((next, { order }) => Math.max(next, order + 1), survey.minItemOrder ?? 0),
        path: new UniquePathAllocator(items.map(({ path }) => path)).allocatePath(newFrame.item.path),
        sizeBytes: image?.size ?? 0,
        state: 'done',
        interruptedRunCount: 0,
      });
      await database.items.add({ ...key, item });
      await database.runs.put({ ...key, run: codecs.runCodec.encode(run) });
      await database.pictures.bulkPut(imageRows);
    },
  );
  await store.publishChange({ surveyId, itemIds: [key.itemId] });
  return key.itemId;
}

/** Resolves to a video, its survey's workflow and its frames, or to undefined if the video has been removed. */
export function loadVideoFrames(
  { database }: SurveyStore,
  surveyId: string,
  videoId: string,
): Promise<{ video: Video; workflow?: Workflow; frames: StoredFrame[] } | undefined> {
  return database.transaction('r', [database.surveys, database.items, database.runs, database.decisions], async () => {
    const rows = await selectRows(database.items, surveyId).toArray();
    const videoRow = rows.find(({ itemId }) => itemId === videoId);
    if (!videoRow) return;
    const video = codecs.itemCodec.decode(videoRow.item) as Video;
    const frameRows = rows.filter(({ item }) => 'frame' in item && item.frame?.videoFingerprint === video.fingerprint);
    const [runRows, reviewCounts] = await Promise.all([
      database.runs.bulkGet(frameRows.map(({ itemId }) => [surveyId, itemId])),
      Promise.all(frameRows.map(({ itemId }) => selectRows(database.decisions, surveyId, itemId).count())),
    ]);
    const frames = frameRows.flatMap(({ item }, index) => {
      const run = codecs.runCodec.safeParse(runRows[index]?.run).data;
      return run ? { item: codecs.itemCodec.decode(item) as PhotoItem, run, hasReviews: reviewCounts[index]! > 0 } : [];
    });
    return { video, workflow: (await database.surveys.get(surveyId))?.workflow, frames };
  });
}

/** Deletes those of the frames `itemIds` that have no review when the transaction runs. */
export async function deleteUnreviewedFrames(store: SurveyStore, surveyId: string, itemIds: string[]): Promise<void> {
  const { database } = store;
  if (itemIds.length === 0) return;
  await runWriteTransaction(database, database.tables, async () => {
    let minItemOrder = (await database.surveys.get(surveyId))?.minItemOrder ?? 0;
    for (const itemId of itemIds) {
      const row = await database.items.get([surveyId, itemId]);
      if (!row || (await selectRows(database.decisions, surveyId, itemId).count()) > 0) continue;
      minItemOrder = Math.max(minItemOrder, row.item.order + 1);
      await Promise.all(getItemTables(database).map((table) => selectRows(table, surveyId, itemId).delete()));
    }
    await database.surveys.update(surveyId, { minItemOrder });
  });
  await store.publishChange({ surveyId, itemIds });
}

function serializeGeoreference(run: DetectionRun): string {
  return JSON.stringify(codecs.runCodec.encode(run).georeference);
}

/** Gives each frame the georeference that `getGeoreference` returns. Its observations keep their IDs and reviews. */
export async function updateFrameGeoreferences(
  store: SurveyStore,
  surveyId: string,
  frames: readonly StoredFrame[],
  getGeoreference: (frame: StoredFrame) => Georeference | undefined,
): Promise<void> {
  const { database } = store;
  const itemIds: string[] = [];
  for (const frame of frames) {
    const { item, run } = frame;
    const georeference = getGeoreference(frame);
    if (serializeGeoreference({ ...run, georeference }) === serializeGeoreference(run)) continue;
    // A run is immutable, since its ID keys caches. A higher `numberOffset` makes it the newer one in a team merge.
    const observationIds = Array.from(run.detections.scores, (_, index) => getObservationId(run, index));
    const numberOffset = (run.lineage?.numberOffset ?? 0) + observationIds.length;
    const lineage = { observationIds, numberOffset, duplicateOf: {}, undetected: [] };
    const newRun = { ...run, id: generateId(), georeference, lineage };
    await runWriteTransaction(database, [database.items, database.runs, database.pictures], async () => {
      if (!(await database.items.get([surveyId, item.id]))) return;
      await database.runs.put({ surveyId, itemId: item.id, run: codecs.runCodec.encode(newRun) });
      for (let sheetIndex = 0; ; sheetIndex++) {
        const row = await database.pictures.get([surveyId, item.id, getSheetName(run, sheetIndex)]);
        if (!row) break;
        await database.pictures.put({ ...row, name: getSheetName(newRun, sheetIndex) });
        await database.pictures.delete([surveyId, item.id, row.name]);
      }
    });
    itemIds.push(item.id);
  }
  if (itemIds.length > 0) await store.publishChange({ surveyId, itemIds });
}

export async function updateVideo(
  store: SurveyStore,
  surveyId: string,
  itemId: string,
  changes: Pick<Video, 'addsPeople' | 'finds'>,
): Promise<void> {
  const { database } = store;
  await runWriteTransaction(database, [database.items], async () => {
    const row = await database.items.get([surveyId, itemId]);
    const video = row && (codecs.itemCodec.decode(row.item) as Video);
    if (video) await database.items.put({ surveyId, itemId, item: codecs.itemCodec.encode({ ...video, ...changes }) });
  });
  await store.publishChange({ surveyId, itemIds: [itemId] });
}
