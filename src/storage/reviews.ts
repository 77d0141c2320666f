import { splitIntoBatches } from '../core/collections.ts';
import { mergeReview, mergeReviewLists, unmergeReview } from '../survey/reviews.ts';
import type { ObjectLinks, Photo, Review } from '../survey/survey.ts';
import { codecs } from './codecs/index.ts';
import { runWriteTransaction, type SurveyDatabase } from './database.ts';
import { storageErrors } from './errors.ts';
import type { SurveyStore } from './survey-store.ts';

/** Bounds the time for which a transaction blocks the main thread and other writers. */
const LINK_BATCH_PHOTO_COUNT = 25;
/** Bounds the time for which the screens regroup their objects after one update of the mirror. */
const MIRROR_BATCH_PHOTO_COUNT = 100;

function updateMirror<Change>(
  store: SurveyStore,
  changesByPhotoId: ReadonlyMap<string, Change>,
  applyChange: (photo: Photo, change: Change) => Photo,
): void {
  store.applyOptimisticUpdate(({ photos }) => ({
    photos: photos.map((photo) => {
      const change = changesByPhotoId.get(photo.id);
      return change ? applyChange(photo, change) : photo;
    }),
  }));
}

/** One review that was merged into the stored one, and what that was before. */
export interface ReviewMerge {
  itemId: string;
  incoming: Review;
  previous?: Review;
}

/** Merges `reviews` into the stored ones, so that a stale copy overwrites nothing. Call it in a transaction. */
export async function putReviews(
  database: SurveyDatabase,
  surveyId: string,
  itemId: string,
  reviews: readonly Review[],
): Promise<ReviewMerge[]> {
  const rows = await database.decisions.bulkGet(reviews.map(({ id }) => [surveyId, itemId, id]));
  const merges = reviews.map((incoming, index) => ({
    itemId,
    incoming,
    previous: rows[index] && codecs.reviewCodec.decode(rows[index].decision),
  }));
  await database.decisions.bulkPut(
    merges.map(({ incoming, previous }) => ({
      surveyId,
      itemId,
      decision: codecs.reviewCodec.encode(previous ? mergeReview(previous, incoming) : incoming),
    })),
  );
  return merges;
}

/** Reverts what `putReviews` resolved to, and keeps the edits made since. Call it in a transaction. */
export async function revertReviewMerges(
  { decisions }: SurveyDatabase,
  surveyId: string,
  merges: readonly ReviewMerge[],
): Promise<void> {
  const keys = merges.map(({ itemId, incoming }): [string, string, string] => [surveyId, itemId, incoming.id]);
  const reviews = (await decisions.bulkGet(keys)).map((row, index) => {
    const { incoming, previous } = merges[index]!;
    return row && unmergeReview(codecs.reviewCodec.decode(row.decision), incoming, previous);
  });
  await decisions.bulkDelete(keys.filter((_, index) => !reviews[index]));
  await decisions.bulkPut(
    reviews.flatMap((review, index) =>
      review ? { surveyId, itemId: merges[index]!.itemId, decision: codecs.reviewCodec.encode(review) } : [],
    ),
  );
}

/** Updates the open survey's mirror at once, then saves all the reviews atomically. A failure reverts the mirror. */
export async function saveReviews(store: SurveyStore, reviewsByPhotoId: ReadonlyMap<string, Review[]>): Promise<void> {
  const { database } = store;
  const surveyId = store.getOpenSurveyId();
  updateMirror(store, reviewsByPhotoId, (photo, reviews) => ({
    ...photo,
    reviews: mergeReviewLists(photo.reviews, reviews),
  }));
  const change = { surveyId, itemIds: [...reviewsByPhotoId.keys()] };
  try {
    await runWriteTransaction(database, [database.items, database.decisions], async () => {
      const rows = await database.items.bulkGet(change.itemIds.map((itemId) => [surveyId, itemId]));
      if (rows.includes(undefined)) throw storageErrors.createError('photo-removed');
      await Promise.all([...reviewsByPhotoId].map(([id, reviews]) => putReviews(database, surveyId, id, reviews)));
    });
    store.broadcastChange(change);
  } catch (error) {
    await store.reloadChange(change);
    throw error;
  }
}

async function writeObjectLinks(
  database: SurveyDatabase,
  surveyId: string,
  linksByPhotoId: ReadonlyMap<string, ObjectLinks>,
): Promise<void> {
  for (const batch of splitIntoBatches([...linksByPhotoId.keys()], LINK_BATCH_PHOTO_COUNT)) {
    const keys = batch.map((itemId): [string, string] => [surveyId, itemId]);
    await runWriteTransaction(database, [database.items, database.objectLinks], async () => {
      const [items, rows] = await Promise.all([database.items.bulkGet(keys), database.objectLinks.bulkGet(keys)]);
      await database.objectLinks.bulkPut(
        batch.flatMap((itemId, index) => {
          const links = { ...rows[index]?.links, ...codecs.objectLinksCodec.encode(linksByPhotoId.get(itemId)!) };
          return items[index] ? { surveyId, itemId, links } : [];
        }),
      );
    });
  }
}

/**
 * Overwrites the given links and keeps the photos' others. The mirror is updated last, so that a displayed name has
 * been saved. On a full disk only the mirror is updated, since exports need the links.
 */
export async function saveObjectLinks(
  store: SurveyStore,
  surveyId: string,
  linksByPhotoId: ReadonlyMap<string, ObjectLinks>,
): Promise<void> {
  for (const entries of splitIntoBatches([...linksByPhotoId], MIRROR_BATCH_PHOTO_COUNT)) {
    const batch = new Map(entries);
    await writeObjectLinks(store.database, surveyId, batch).catch((error: unknown) => {
      if (!storageErrors.isError(error, 'disk-full')) throw error;
    });
    if (store.state.getState().survey?.id !== surveyId) continue;
    updateMirror(store, batch, (photo, links) => ({ ...photo, objectLinks: { ...photo.objectLinks, ...links } }));
  }
  store.broadcastChange({ surveyId, itemIds: [...linksByPhotoId.keys()] });
}
