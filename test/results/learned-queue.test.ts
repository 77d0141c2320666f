import { expect, test } from 'vitest';
import { EMBEDDING_SIZE } from '../../src/detection/detections.ts';
import { buildLearnedQueue, prepareLearnedQueue } from '../../src/results/learned-queue.ts';
import { countByLabel } from '../../src/results/survey-results.ts';
import { getObservations, getOrCreateReview } from '../../src/survey/observations.ts';
import { editReview } from '../../src/survey/reviews.ts';
import { CAR, createPhotoFixture, createRunFixture, TEST_SURVEY } from '../support/surveys.ts';

const { filter } = TEST_SURVEY;
const [ROCK, JACKET] = [0, 1].map((axis) => new Int8Array(EMBEDDING_SIZE).with(axis, 127));

function createPhoto(rows) {
  return createPhotoFixture('a', {
    run: createRunFixture(
      'run',
      rows.map((row, index) => ({ cx: 50 * (index + 1), ...row })),
    ),
  });
}

function setStatus(photo, detectionIndex, reviewStatus) {
  const observation = getObservations(photo, { person: 0 }).find((each) => each.detectionIndex === detectionIndex);
  const stamp = { replicaId: 'tab', author: '', timestamp: (observation.review?.edits[0].timestamp ?? 0) + 1 };
  const review = editReview(getOrCreateReview(observation), { reviewStatus }, stamp);
  return { ...photo, reviews: [...photo.reviews.filter(({ id }) => id !== review.id), review] };
}

function getViews(photo) {
  const { likely, unlikely } = buildLearnedQueue([photo], filter);
  return [likely, unlikely].map((objects) => objects.map(({ observation }) => observation.detectionIndex));
}

const photo = createPhoto([
  { score: 0.36, embedding: ROCK },
  { score: 0.34, embedding: ROCK },
  { score: 0.3, embedding: JACKET },
  { score: 0.19, embedding: JACKET },
  { score: 0.15, classIndex: CAR },
  { score: 0.1 },
]);

test('people below the threshold are in the less likely view, and are not counted', () => {
  expect(getViews(photo)).toEqual([
    [0, 1, 2],
    [3, 5],
  ]);
  expect(countByLabel([photo], filter)).toEqual(new Map([['Person', 3]]));
});

test('a rejection lowers similar detections without hiding them, until it is undone', () => {
  const rejected = setStatus(photo, 0, 'rejected');
  expect(getViews(rejected)).toEqual([
    [2, 1],
    [3, 5],
  ]);
  expect(getViews(setStatus(rejected, 0, 'unreviewed'))).toEqual(getViews(photo));
});

test('a confirmation raises a similar detection into the default view', () => {
  expect(getViews(setStatus(photo, 2, 'confirmed'))).toEqual([[0, 1, 3], [5]]);
});

test('an implausible size lowers the rank and hides nothing', () => {
  expect(getViews(createPhoto([{ score: 0.3, plausibility: 0.5 }, { score: 0.25 }]))).toEqual([[1, 0], []]);
});

test('a queue that is prepared in steps and then updated equals one that is built at once', async () => {
  const photos = Array.from({ length: 8 }, (_, order) => {
    const rows = Array.from({ length: 1000 }, (_, index) => ({
      score: 0.1 + ((index * 7 + order) % 50) / 100,
      embedding: [ROCK, JACKET][index % 3],
    }));
    return createPhotoFixture(`${order}`, { order, run: createRunFixture(`run${order}`, rows) });
  });
  const ownFilter = { ...filter };
  let stepCount = 0;
  await prepareLearnedQueue(photos, ownFilter, async () => void stepCount++);
  expect(stepCount).toBeGreaterThan(photos.length);
  const listIds = ({ likely, unlikely, rejected }) =>
    [likely, unlikely, rejected].map((objects) => objects.map(({ id }) => id).join());
  const reviewed = photos.with(3, setStatus(photos[3], 0, 'rejected'));
  for (const version of [photos, reviewed, reviewed.toSpliced(1, 1), photos])
    expect(listIds(buildLearnedQueue(version, ownFilter))).toEqual(listIds(buildLearnedQueue(version, { ...filter })));
});

test('in a search, people precede other classes', () => {
  const photos = [createPhoto([{ score: 0.9, classIndex: CAR }, { score: 0.8, classIndex: CAR }, { score: 0.3 }])];
  const getOrder = (workflow) =>
    buildLearnedQueue(photos, filter, workflow).likely.map(({ observation }) => observation.detectionIndex);
  expect([getOrder('search'), getOrder('mapping')]).toEqual([
    [2, 0, 1],
    [0, 1, 2],
  ]);
});
