import { splitIntoBatches } from '../core/collections.ts';
import {
  runWriteTransaction,
  type ImageRow,
  type ItemRowKey,
  type StoredImage,
  type SurveyDatabase,
} from './database.ts';
import type { SurveyStore } from './survey-store.ts';

/** Chromium keeps a file descriptor open for each Blob that a transaction writes, and a process may have 1,024. */
export const MAX_IMAGES_PER_TRANSACTION = 128;

/** Resolves to whether `database` can store a Blob. Safari's private windows cannot. */
export function probeBlobSupport(database: SurveyDatabase): Promise<boolean> {
  const probe = database.transaction('rw', database.pictures, async () => {
    const key = await database.pictures.put({ surveyId: '', itemId: '', name: '', blob: new Blob(['probe']) });
    await database.pictures.delete(key);
  });
  return probe.then(
    () => true,
    () => false,
  );
}

/** Keeps Blobs where they can be stored, since Chromium is slower with bytes. Call it outside a transaction. */
export async function encodeImageRows<Image extends StoredImage>(
  store: SurveyStore,
  images: Image[],
): Promise<(Omit<Image, 'blob'> & ImageRow)[]> {
  if (await store.supportsBlobs()) return images;
  return Promise.all(images.map(async (image) => ({ ...image, blob: await image.blob.arrayBuffer() })));
}

/** Saves any number of images, in several transactions. */
export async function saveImageRows(store: SurveyStore, images: (ItemRowKey & StoredImage)[]): Promise<void> {
  const { database } = store;
  for (const batch of splitIntoBatches(images, MAX_IMAGES_PER_TRANSACTION)) {
    const rows = await encodeImageRows(store, batch);
    await runWriteTransaction(database, [database.pictures], () => database.pictures.bulkPut(rows));
  }
}

export function decodeImageRow({ blob }: ImageRow): Blob {
  return blob instanceof Blob ? blob : new Blob([blob], { type: 'image/jpeg' });
}
