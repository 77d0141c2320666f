import { UniquePathAllocator } from '../core/paths.ts';
import type { TaskOptions } from '../export/pack.ts';
import { mergeMapSettings } from '../survey/merge-map-settings.ts';
import { mergeObjectLinks, qualifyObjectNames } from '../survey/object-links.ts';
import { generateId, type PhotoItem, type Video } from '../survey/survey.ts';
import { codecs } from './codecs/index.ts';
import {
  purgePendingDeletions,
  runWriteTransaction,
  selectRows,
  SURVEY_ITEM_ID,
  type SurveyDatabase,
} from './database.ts';
import { deleteItemRows } from './deletion.ts';
import { storageErrors } from './errors.ts';
import { saveImageRows } from './image-rows.ts';
import { putReviews, revertReviewMerges, type ReviewMerge } from './reviews.ts';
import { readSurveyFile, type ItemContents } from './survey-file.ts';
import type { SurveyStore } from './survey-store.ts';

/** An import that has written nothing for this long is assumed to have crashed, and its rows may be purged. */
const IMPORT_TIMEOUT_MILLISECONDS = 10 * 60_000;

export interface MergeResult {
  matchedItemCount: number;
  addedItemCount: number;
  /** Removes the added items and the merged reviews. Object names and newer runs are kept. */
  undo(): Promise<void>;
}

/** Writes the item, its run and its analysis. Call it in a transaction. */
function putItem(database: SurveyDatabase, surveyId: string, { item, run, analysis }: ItemContents): Promise<unknown> {
  const key = { surveyId, itemId: item.id };
  return Promise.all([
    database.items.put({ ...key, item: codecs.itemCodec.encode(item) }),
    run && database.runs.put({ ...key, run: codecs.runCodec.encode(run) }),
    analysis !== undefined && database.analyses.put({ ...key, analysis }),
  ]);
}

/** Merges the item's reviews and object links into the stored ones. Call it in a transaction. */
async function putAnnotations(
  database: SurveyDatabase,
  surveyId: string,
  { item: { id: itemId }, reviews, objectLinks }: ItemContents,
): Promise<ReviewMerge[]> {
  const reviewMerges = await putReviews(database, surveyId, itemId, reviews);
  if (!objectLinks) return reviewMerges;
  const stored = (await database.objectLinks.get([surveyId, itemId]))?.links;
  const links = stored ? mergeObjectLinks(codecs.objectLinksCodec.decode(stored), objectLinks) : objectLinks;
  await database.objectLinks.put({ surveyId, itemId, links: codecs.objectLinksCodec.encode(links) });
  return reviewMerges;
}

function saveItemImages(store: SurveyStore, surveyId: string, items: readonly ItemContents[]): Promise<void> {
  const rows = items.flatMap(({ item, images }) => images.map((image) => ({ surveyId, itemId: item.id, ...image })));
  return saveImageRows(store, rows);
}

/**
 * Imports `file` as a new survey, atomically. The items are written in batches under a pending deletion, which the
 * last transaction replaces with the survey's row, so a failure or a crash leaves only rows that will be purged.
 */
export async function openSurveyFile(store: SurveyStore, file: File, options: TaskOptions = {}): Promise<void> {
  const { database } = store;
  const { pendingDeletions } = database;
  const reader = await readSurveyFile(file, options.signal);
  const surveyId = generateId();
  const marker = { surveyId, itemId: SURVEY_ITEM_ID };
  const getExpiry = (): { expiresAt: number } => ({ expiresAt: Date.now() + IMPORT_TIMEOUT_MILLISECONDS });
  const runImportStep = (write: () => Promise<unknown>): Promise<unknown> =>
    runWriteTransaction(database, database.tables, async () => {
      options.signal?.throwIfAborted();
      if (!(await pendingDeletions.get([surveyId, SURVEY_ITEM_ID])))
        throw storageErrors.createError('import-expired', { fileName: file.name });
      await pendingDeletions.put({ ...marker, ...getExpiry() });
      return write();
    });

  await runWriteTransaction(database, [pendingDeletions], () => pendingDeletions.put({ ...marker, ...getExpiry() }));
  try {
    for await (const batch of reader.readBatches(options.onProgress)) {
      await saveItemImages(store, surveyId, batch);
      await runImportStep(() =>
        Promise.all(
          batch.flatMap((each) => [putItem(database, surveyId, each), putAnnotations(database, surveyId, each)]),
        ),
      );
    }
    await runImportStep(async () => {
      const names = (await database.surveys.toArray()).map(({ name }) => name);
      const name = new UniquePathAllocator(names).allocatePath(reader.survey.name, '');
      await database.surveys.add(
        codecs.surveyCodec.encode({ ...reader.survey, id: surveyId, name, openedAt: Date.now() }),
      );
      await pendingDeletions.delete([surveyId, SURVEY_ITEM_ID]);
    });
  } catch (error) {
    await purgePendingDeletions(database, (deletion) => deletion.surveyId === surveyId);
    throw error;
  }
  await store.loadSurvey(surveyId);
  store.broadcastChange({ surveyId });
}

/** Returns the local record of each incoming item, by incoming ID: the one with its fingerprint, or a new one. */
function mapIncomingItems(
  localItems: readonly (PhotoItem | Video)[],
  incomingItems: readonly (PhotoItem | Video)[],
  minItemOrder: number,
): Map<string, PhotoItem | Video> {
  const itemsByFingerprint = new Map(localItems.map((item) => [item.fingerprint, item]));
  const paths = new UniquePathAllocator(localItems.map(({ path }) => path));
  const localIds = new Set(localItems.map(({ id }) => id));
  const localOrders = new Set(localItems.map(({ order }) => order));
  const newItems = incomingItems.filter(({ fingerprint }) => !itemsByFingerprint.has(fingerprint));
  // Shares of one survey have disjoint orders. Another survey's items are appended.
  const orderOffset = newItems.some(({ order }) => localOrders.has(order))
    ? localItems.reduce((next, { order }) => Math.max(next, order + 1), minItemOrder)
    : 0;
  for (const item of newItems) {
    const id = localIds.has(item.id) ? generateId() : item.id;
    const path = paths.allocatePath(item.path);
    itemsByFingerprint.set(item.fingerprint, { ...item, id, order: item.order + orderOffset, path });
  }
  return new Map(incomingItems.map(({ id, fingerprint }) => [id, itemsByFingerprint.get(fingerprint)!]));
}

/**
 * Merges `file` into the open survey: its reviews, its object names, and the items and areas that it lacks. The whole
 * file is validated before the first write. A merge is idempotent, so repeating an interrupted one completes it.
 * The caller must hold the lock that serializes adding items.
 */
export async function mergeSurveyFile(store: SurveyStore, file: File, options: TaskOptions = {}): Promise<MergeResult> {
  const { database } = store;
  const surveyId = store.getOpenSurveyId();
  const reader = await readSurveyFile(file, options.signal);
  const incomingItems: (PhotoItem | Video)[] = [];
  for await (const batch of reader.readBatches((fraction) => options.onProgress?.(fraction / 2)))
    incomingItems.push(...batch.map(({ item }) => item));

  const localItems = await selectRows(database.items, surveyId).toArray((rows) =>
    rows.map(({ item }) => codecs.itemCodec.decode(item)),
  );
  const localIds = new Set(localItems.map(({ id }) => id));
  const minItemOrder = (await database.surveys.get(surveyId))?.minItemOrder ?? 0;
  const targetItems = mapIncomingItems(localItems, incomingItems, minItemOrder);
  const itemIds = [...targetItems.values()].map(({ id }) => id);
  // An item that is restored here must not be purged later.
  const addedIds = new Set(itemIds.filter((id) => !localIds.has(id)));
  await purgePendingDeletions(database, (each) => each.surveyId === surveyId && addedIds.has(each.itemId));
  const addedFingerprints = [...targetItems.values()]
    .filter(({ id }) => addedIds.has(id))
    .map(({ fingerprint }) => fingerprint);
  await runWriteTransaction(database, [database.surveys], async () => {
    const row = await database.surveys.get(surveyId);
    if (!row) throw storageErrors.createError('survey-deleted');
    const survey = codecs.surveyCodec.decode(row);
    await database.surveys.put(
      codecs.surveyCodec.encode({ ...survey, mapSettings: mergeMapSettings(survey, reader.survey, addedFingerprints) }),
    );
  });
  await store.publishChange({ surveyId });

  // By item ID, since a transaction that exceeds the quota is run again.
  const reviewMerges = new Map<string, ReviewMerge[]>();
  try {
    for await (const batch of reader.readBatches((fraction) => options.onProgress?.((1 + fraction) / 2))) {
      const localRuns = await database.runs.bulkGet(batch.map(({ item }) => [surveyId, targetItems.get(item.id)!.id]));
      const merges = batch.map(({ item: incoming, objectLinks, run, ...rest }, index) => {
        const target = targetItems.get(incoming.id)!;
        const localRun = localRuns[index]?.run;
        const isRerun =
          target.id === incoming.id && (run?.lineage?.numberOffset ?? 0) > (localRun?.lineage?.numberOffset ?? 0);
        const replacesItem = addedIds.has(target.id) || (run !== undefined && (!localRun || isRerun));
        const contents: ItemContents = {
          ...rest,
          run,
          item: { ...incoming, id: target.id, order: target.order, path: target.path },
          // A name has its photo's number, which is unique only in the survey that assigned it.
          objectLinks:
            objectLinks && target.order !== incoming.order
              ? qualifyObjectNames(objectLinks, reader.survey.name)
              : objectLinks,
          images: rest.images.filter(({ name }) => replacesItem || name.startsWith('crop-')),
        };
        return { contents, replacesItem };
      });
      await saveItemImages(
        store,
        surveyId,
        merges.map(({ contents }) => contents),
      );
      await runWriteTransaction(database, database.tables, async () => {
        if (!(await database.surveys.get(surveyId))) throw storageErrors.createError('survey-deleted');
        for (const { contents, replacesItem } of merges) {
          if (replacesItem) await putItem(database, surveyId, contents);
          reviewMerges.set(contents.item.id, await putAnnotations(database, surveyId, contents));
        }
      });
    }
  } finally {
    await store.publishChange({ surveyId, itemIds });
  }
  const undo = async (): Promise<void> => {
    await runWriteTransaction(database, database.tables, async () => {
      await revertReviewMerges(database, surveyId, [...reviewMerges.values()].flat());
      await deleteItemRows(database, surveyId, [...addedIds]);
    });
    await store.publishChange({ surveyId, itemIds });
  };
  return { matchedItemCount: itemIds.length - addedIds.size, addedItemCount: addedIds.size, undo };
}
