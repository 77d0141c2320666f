import { buildLearnedQueue } from '../../src/results/learned-queue.ts';
import { getOrCreateReview } from '../../src/survey/observations.ts';
import { editReview } from '../../src/survey/reviews.ts';
import { createPhotoFixture, createRunFixture, TEST_SURVEY, type PartialDetection } from '../support/surveys.ts';

/** Yields each hit that a reviewer judges, always taking the first of the queue, and the time to order the queue. */
export function* simulateReview<Hit extends PartialDetection & { isFalse: boolean }>(
  hitsByPhoto: Hit[][],
): Generator<{ hit: Hit; milliseconds: number }> {
  // Without the verifier, nothing else would include the hits below the default threshold.
  const isVerified = hitsByPhoto.flat().some((hit) => 'embedding' in hit && hit.embedding);
  const filter = { ...TEST_SURVEY.filter, confidenceThresholds: isVerified ? {} : { person: 0 } };
  let photos = hitsByPhoto.map((hits, order) =>
    createPhotoFixture(`${order}`, { order, run: createRunFixture(`${order}`, hits) }),
  );
  for (;;) {
    const start = performance.now();
    const { likely, unlikely } = buildLearnedQueue(photos, filter);
    const milliseconds = performance.now() - start;
    const observation = (likely[0] ?? unlikely[0])?.observation;
    if (!observation) return;
    const index = Number(observation.photoId);
    const hit = hitsByPhoto[index][observation.detectionIndex];
    const stamp = { replicaId: 'bench', author: '', timestamp: 1 };
    const review = editReview(
      getOrCreateReview(observation),
      { reviewStatus: hit.isFalse ? 'rejected' : 'confirmed' },
      stamp,
    );
    photos = photos.with(index, { ...photos[index], reviews: [...photos[index].reviews, review] });
    yield { hit, milliseconds };
  }
}
