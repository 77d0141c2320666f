import { expect, test, vi } from 'vitest';
import { loadImage, saveImage, saveRun, updatePhotos } from '../../src/storage/photos.ts';
import { writeSurveyFile } from '../../src/storage/survey-file.ts';
import { openSurveyFile } from '../../src/storage/survey-import.ts';
import { SurveyStore } from '../../src/storage/survey-store.ts';
import { createSurveyFileFixture } from '../support/survey-file.ts';
import { createPhotoFixture, createRunFixture } from '../support/surveys.ts';

const store = new SurveyStore({ namespace: 'speck', getFreeBytes: async () => 1e10 });
const { database } = store;

/** Simulates Safari's private windows. */
function mockBlobRejection() {
  for (const method of ['add', 'put']) {
    const originalMethod = IDBObjectStore.prototype[method];
    vi.spyOn(IDBObjectStore.prototype, method).mockImplementation(function (row, ...rest) {
      if (row.blob instanceof Blob) throw new DOMException('Error preparing Blob/File data', 'UnknownError');
      return originalMethod.call(this, row, ...rest);
    });
  }
}

test('images are saved, loaded and exported if IndexedDB rejects Blobs', async () => {
  await Promise.all(database.tables.map((table) => table.clear()));
  mockBlobRejection();
  const photos = [createPhotoFixture('a', { run: createRunFixture('run', [{}]) })];
  await openSurveyFile(
    store,
    new File([await createSurveyFileFixture(photos, new TextEncoder().encode('opened'))], 'Ridge.speck'),
  );
  const loadImageText = async (name) => (await loadImage(store, 'a', name)).text();
  expect(await loadImageText('preview')).toBe('opened');

  await updatePhotos(store, store.getOpenSurveyId(), ['a'], () => ({ state: 'waiting' }));
  const images = { preview: new Blob(['preview']), cropSheets: [new Blob(['sheet'])], standaloneCrops: [] };
  await saveRun(store, store.getOpenSurveyId(), 'a', { run: createRunFixture('next', [{}]), ...images });
  await saveImage(store, store.getOpenSurveyId(), 'a', { name: 'own', blob: new Blob(['own']) });
  await openSurveyFile(store, await writeSurveyFile(store, store.state.getState().survey));
  expect(await Promise.all(['preview', 'sheet-next-0', 'own'].map(loadImageText))).toEqual(['preview', 'sheet', 'own']);
});
