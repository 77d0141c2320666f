import { codecs } from './codecs/index.ts';
import {
  purgePendingDeletions,
  runWriteTransaction,
  selectRows,
  SURVEY_ITEM_ID,
  type SurveyDatabase,
} from './database.ts';
import { storageErrors } from './errors.ts';
import type { SurveyStore } from './survey-store.ts';

// A deletion moves only the survey's or item's own row, to `pendingDeletions`. The rows that depend on it are
// unreachable from then on, and are purged once the deletion expires.

/** Reverts a deletion. Rejects if it has been purged. */
export type UndoDeletion = () => Promise<void>;

export const DELETION_EXPIRY_MILLISECONDS = 60_000;

export function purgeExpiredDeletions({ database }: SurveyStore): Promise<unknown> {
  return purgePendingDeletions(database, ({ expiresAt }) => expiresAt <= Date.now());
}

/** Moves the rows of the items that exist to `pendingDeletions`. Call it in a transaction of those tables and `surveys`. */
export async function deleteItemRows(
  database: SurveyDatabase,
  surveyId: string,
  itemIds: readonly string[],
): Promise<void> {
  const { surveys, items, pendingDeletions } = database;
  const survey = await surveys.get(surveyId);
  const rows = (await items.bulkGet(itemIds.map((itemId) => [surveyId, itemId]))).filter((row) => row !== undefined);
  if (!survey || rows.length === 0) return;
  await pendingDeletions.bulkPut(rows.map((row) => ({ ...row, expiresAt: Date.now() + DELETION_EXPIRY_MILLISECONDS })));
  await items.bulkDelete(rows.map(({ itemId }) => [surveyId, itemId]));
  const minItemOrder = rows.reduce((next, { item }) => Math.max(next, item.order + 1), survey.minItemOrder ?? 0);
  await surveys.update(surveyId, { minItemOrder });
}

/** Deletes the survey's row or the item's, and resolves to the function that restores it. */
async function deleteRow(store: SurveyStore, surveyId: string, itemId: string): Promise<UndoDeletion> {
  const { database } = store;
  const { surveys, items, pendingDeletions } = database;
  const tables = [surveys, items, pendingDeletions];
  const isSurvey = itemId === SURVEY_ITEM_ID;
  const change = isSurvey ? { surveyId } : { surveyId, itemIds: [itemId] };

  await runWriteTransaction(database, tables, async () => {
    if (!isSurvey) return deleteItemRows(database, surveyId, [itemId]);
    const survey = await surveys.get(surveyId);
    if (!survey) return;
    await pendingDeletions.put({ surveyId, itemId, expiresAt: Date.now() + DELETION_EXPIRY_MILLISECONDS, survey });
    await surveys.delete(surveyId);
  });
  await store.publishChange(change);

  return async () => {
    await runWriteTransaction(database, tables, async () => {
      const { survey, item } = (await pendingDeletions.get([surveyId, itemId])) ?? {};
      await pendingDeletions.delete([surveyId, itemId]);
      if (survey) return void (await surveys.put(survey));
      if (!item) throw storageErrors.createError('deletion-purged');
      const { fingerprint, path } = codecs.itemCodec.decode(item);
      const conflictCount = await selectRows(items, surveyId)
        .filter((row) => row.item.fingerprint === fingerprint || row.item.path.toLowerCase() === path.toLowerCase())
        .count();
      if (conflictCount > 0) throw storageErrors.createError('item-added-again', { path });
      await items.put({ surveyId, itemId, item });
    });
    if (isSurvey) await store.loadSurvey(surveyId);
    await store.publishChange(change);
  };
}

/** Removes an item from the open survey. */
export function removeItem(store: SurveyStore, itemId: string): Promise<UndoDeletion> {
  return deleteRow(store, store.getOpenSurveyId(), itemId);
}

export function deleteSurvey(store: SurveyStore, surveyId: string): Promise<UndoDeletion> {
  return deleteRow(store, surveyId, SURVEY_ITEM_ID);
}
