import type { SidecarLookup } from '../media/metadata/sidecars.ts';
import { codecs } from '../storage/codecs/index.ts';
import { runWriteTransaction } from '../storage/database.ts';
import type { SurveyStore } from '../storage/survey-store.ts';

/** Stores sidecars that were added after their photos, and enqueues each photo whose sidecars changed. */
export async function attachSidecars(store: SurveyStore, findSidecars: SidecarLookup): Promise<void> {
  const { survey, photos } = store.state.getState();
  const changed = photos.filter(({ path, sidecars }) =>
    Object.entries(findSidecars(path) ?? {}).some(([kind, text]) => sidecars?.[kind as 'wkt'] !== text),
  );
  if (!survey || changed.length === 0) return;
  const { database } = store;
  await runWriteTransaction(database, [database.items], async () => {
    for (const { id, path } of changed) {
      const row = await database.items.get([survey.id, id]);
      const item = row && codecs.itemCodec.decode(row.item);
      if (!row || item?.kind !== 'photo') continue;
      const sidecars = { ...item.sidecars, ...findSidecars(path) };
      await database.items.put({ ...row, item: codecs.itemCodec.encode({ ...item, sidecars, state: 'waiting' }) });
    }
  });
  await store.publishChange({ surveyId: survey.id, itemIds: changed.map(({ id }) => id) });
}
