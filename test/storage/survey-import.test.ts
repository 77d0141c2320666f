import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { MemoryStorage } from '../../src/app/node/memory-storage.ts';
import { purgeExpiredDeletions } from '../../src/storage/deletion.ts';
import { MAX_IMAGES_PER_TRANSACTION } from '../../src/storage/image-rows.ts';
import { mergeSurveyFile, openSurveyFile } from '../../src/storage/survey-import.ts';
import type { SurveyStore } from '../../src/storage/survey-store.ts';
import { createSurvey } from '../../src/storage/surveys.ts';
import { createSurveyFileFixture } from '../support/survey-file.ts';
import { createPhotoFixture, createRunFixture } from '../support/surveys.ts';

/** More than one batch. The first photo alone has more crop sheets than one transaction may write. */
const photos = Array.from({ length: 70 }, (_, order) =>
  createPhotoFixture(`photo${order}`, {
    order,
    run: createRunFixture(`run${order}`, Array(order ? 1 : 3000).fill({})),
  }),
);
const bytes = await createSurveyFileFixture(photos, new TextEncoder().encode('image bytes'));
const file = new File([bytes], 'Ridge.speck');
const corruptFile = new File([bytes.with(Buffer.from(bytes).lastIndexOf('image bytes'), 0)], 'Ridge.speck');

let storage: MemoryStorage;
let store: SurveyStore;
const countRows = async ({ database }: SurveyStore) =>
  (await Promise.all(database.tables.map((table) => table.count()))).reduce((sum, count) => sum + count);

beforeEach(() => void (store = (storage = new MemoryStorage()).createSurveyStore()));
afterEach(() => {
  store[Symbol.dispose]();
  vi.restoreAllMocks();
});

test('no transaction of an import writes more than the image limit', async () => {
  const imageCounts = new Map<unknown, number>();
  await store.supportsBlobs();
  store.database.pictures.hook('creating', (_key, _row, transaction) => {
    imageCounts.set(transaction, (imageCounts.get(transaction) ?? 0) + 1);
  });
  await openSurveyFile(store, file);
  expect(store.state.getState().photos).toHaveLength(photos.length);
  expect(await store.database.pictures.count()).toBe(2 * photos.length + 187);
  expect(Math.max(...imageCounts.values())).toBe(MAX_IMAGES_PER_TRANSACTION);
  expect(await store.database.pendingDeletions.count()).toBe(0);
});

test('a file whose last item is corrupt leaves no rows, whether it is opened or merged', async () => {
  await expect(openSurveyFile(store, corruptFile)).rejects.toThrow('damaged');
  expect(await countRows(store)).toBe(0);
  await createSurvey(store);
  await expect(mergeSurveyFile(store, corruptFile)).rejects.toThrow('damaged');
  expect(await countRows(store)).toBe(1);
});

test('a cancelled import leaves no rows', async () => {
  const controller = new AbortController();
  const options = { signal: controller.signal, onProgress: () => controller.abort() };
  await expect(openSurveyFile(store, file, options)).rejects.toThrow('abort');
  expect(await countRows(store)).toBe(0);
});

test('an import whose tab closes shows no survey, and its rows are purged once it expires', async () => {
  await expect(openSurveyFile(store, file, { onProgress: () => store[Symbol.dispose]() })).rejects.toThrow();
  store = storage.createSurveyStore();
  await store.loadSurvey();
  await purgeExpiredDeletions(store);
  expect(store.state.getState().surveys).toEqual([]);
  expect(await countRows(store)).toBeGreaterThan(0);
  vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 3_600_000);
  await purgeExpiredDeletions(store);
  expect(await countRows(store)).toBe(0);
});
