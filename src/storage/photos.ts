import type { Table } from 'dexie';
import type { Box } from '../core/geometry.ts';
import type { DetectionRun, PhotoItem } from '../survey/survey.ts';
import { codecs } from './codecs/index.ts';
import { runWriteTransaction, selectRows, type StoredImage } from './database.ts';
import { decodeImageRow, encodeImageRows, MAX_IMAGES_PER_TRANSACTION, saveImageRows } from './image-rows.ts';
import type { SurveyStore } from './survey-store.ts';

export const PREVIEW_IMAGE_NAME = 'preview';
/** The full-size image of a video frame, which has no original file. */
export const FRAME_IMAGE_NAME = 'frame';

export function getSheetName(run: Pick<DetectionRun, 'id'>, sheetIndex: number): string {
  return `sheet-${run.id}-${sheetIndex}`;
}

/** Names the crop of a box that is in no sheet: a manual one, an edited one, or one from an earlier run. */
export function getStandaloneCropName({ cx, cy, w, h }: Box): string {
  return ['crop', ...[cx, cy, w, h].map(Math.round)].join('-');
}

/** Applies `getChanges` to the stored records of `ids`, and resolves to those that changed. `extra` joins the transaction. */
export async function updatePhotos(
  store: SurveyStore,
  surveyId: string,
  ids: string[],
  getChanges: (photo: PhotoItem) => Partial<PhotoItem> | undefined,
  extra?: { tables: Table[]; write(): Promise<unknown> },
): Promise<PhotoItem[]> {
  const { database } = store;
  const changed = await runWriteTransaction(database, [database.items, ...(extra?.tables ?? [])], async () => {
    const rows = await database.items.bulkGet(ids.map((id) => [surveyId, id]));
    const photos = rows.flatMap((row) => {
      const item = row && codecs.itemCodec.decode(row.item);
      if (item?.kind !== 'photo') return [];
      const changes = getChanges(item);
      return changes ? [{ ...item, ...changes }] : [];
    });
    await database.items.bulkPut(
      photos.map((item) => ({ surveyId, itemId: item.id, item: codecs.itemCodec.encode(item) })),
    );
    if (photos.length > 0) await extra?.write();
    return photos;
  });
  await store.publishChange({ surveyId, itemIds: ids });
  return changed;
}

export interface CompletedRun {
  run: DetectionRun;
  preview: Blob;
  cropSheets: Blob[];
  /** For the reviews that match no detection of this run. */
  standaloneCrops: StoredImage[];
}

/** Marks a waiting photo as done and replaces its run, atomically. A cancelled or removed photo is not changed. */
export async function saveRun(
  store: SurveyStore,
  surveyId: string,
  itemId: string,
  completedRun: CompletedRun,
): Promise<void> {
  const { database } = store;
  const { run, preview, cropSheets, standaloneCrops } = completedRun;
  const key = { surveyId, itemId };
  const sheets = cropSheets.map((blob, index) => ({ ...key, name: getSheetName(run, index), blob }));
  const crops = standaloneCrops.map((crop) => ({ ...key, ...crop }));
  const images = [{ ...key, name: PREVIEW_IMAGE_NAME, blob: preview }, ...sheets, ...crops];
  // Nothing refers to the excess images until the run is saved. If it is not, the next run deletes these sheets.
  await saveImageRows(store, images.slice(MAX_IMAGES_PER_TRANSACTION));
  const rows = await encodeImageRows(store, images.slice(0, MAX_IMAGES_PER_TRANSACTION));
  const isObsoleteSheet = (name: string): boolean => name.startsWith('sheet-') && !name.startsWith(`sheet-${run.id}-`);
  await updatePhotos(
    store,
    surveyId,
    [itemId],
    ({ state }) => (state === 'waiting' ? { state: 'done', error: undefined, interruptedRunCount: 0 } : undefined),
    {
      tables: [database.runs, database.pictures],
      async write() {
        const imageKeys = await selectRows(database.pictures, surveyId, itemId).primaryKeys();
        await database.pictures.bulkDelete(imageKeys.filter(([, , name]) => isObsoleteSheet(name)));
        await database.pictures.bulkPut(rows);
        await database.runs.put({ surveyId, itemId, run: codecs.runCodec.encode(run) });
      },
    },
  );
}

export async function loadImage(
  store: SurveyStore,
  photoId: string,
  name: string,
  surveyId = store.getOpenSurveyId(),
): Promise<Blob | undefined> {
  const { database } = store;
  const row = await database.pictures.get([surveyId, photoId, name]);
  return row && decodeImageRow(row);
}

export async function saveImage(
  store: SurveyStore,
  surveyId: string,
  itemId: string,
  image: StoredImage,
): Promise<void> {
  const { database } = store;
  const row = { surveyId, itemId, ...(await encodeImageRows(store, [image]))[0]! };
  await runWriteTransaction(database, [database.items, database.pictures], async () => {
    if (await database.items.get([surveyId, itemId])) await database.pictures.put(row);
  });
}
