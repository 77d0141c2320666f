import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { buildReport } from '../../src/results/report.ts';
import { buildReviewQueue, pinObjects, SCORE_RANKING } from '../../src/results/review-queue.ts';
import { countByReviewStatus, getSurveyObjects } from '../../src/results/survey-objects.ts';
import { countByLabel, getCountedObservations } from '../../src/results/survey-results.ts';
import { applyBoxDrag } from '../../src/survey/box-edits.ts';
import { attachLineage } from '../../src/survey/lineage.ts';
import { getObservations, getOrCreateReview } from '../../src/survey/observations.ts';
import { applyFilterEdit, type Photo, type Review } from '../../src/survey/survey.ts';
import { createBoxArbitrary, createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';
import {
  CAR,
  createPhotoFixture,
  createRunFixture,
  TEST_RUN_MODEL,
  TEST_SURVEY,
  VAN,
  type PartialDetection,
} from '../support/surveys.ts';

const { filter } = TEST_SURVEY;
const createPhoto = (detections: PartialDetection[], id = 'a') =>
  createPhotoFixture(id, { run: createRunFixture(`run-${id}`, detections) });

function addReview(photo: Photo, index: number, changes: Partial<Review>): Photo {
  const observation = getObservations(photo, { person: 0, vehicle: 0 })[index]!;
  return { ...photo, reviews: [...photo.reviews, { ...getOrCreateReview(observation), ...changes }] };
}

function rerunPhoto(photo: Photo, detections: PartialDetection[], runId = 'second'): Photo {
  return { ...photo, run: attachLineage(photo, createRunFixture(runId, detections), {}) };
}

const formatStatuses = (photo: Photo) =>
  getObservations(photo, {}).map(({ cx, reviewStatus }) => `${cx} ${reviewStatus}`);

describe('the filter', () => {
  test('applies a threshold for each group, which an equal score passes', () => {
    const photo = createPhoto([{ score: 0.35, classIndex: CAR }, { score: 0.3, classIndex: VAN }, { score: 0.3 }]);
    expect(getCountedObservations(photo, filter).map(({ label }) => label)).toEqual(['Car', 'Person']);
  });

  test('passes a confirmed observation below the threshold, and does not count a rejected one', () => {
    const rejected = addReview(createPhoto([{ score: 0.95 }, {}]), 0, { reviewStatus: 'rejected' });
    const photo = addReview(rejected, 1, { reviewStatus: 'confirmed' });
    const strictFilter = { ...filter, confidenceThresholds: { person: 0.9 } };
    expect(getCountedObservations(photo, strictFilter).map(({ score }) => score)).toEqual([0.5]);
    expect(countByLabel([photo], strictFilter).get('Person')).toBe(1);
    expect(countByReviewStatus([photo], strictFilter)).toEqual({ unreviewed: 0, confirmed: 1, maybe: 0, rejected: 1 });
  });

  test("keeps another tab's changes when it is edited from a stale copy", () => {
    const base = { confidenceThresholds: { person: 0.2 }, hiddenLabels: ['Car'] };
    const current = { confidenceThresholds: { person: 0.4 }, hiddenLabels: ['Car', 'Van'] };
    const edited = { confidenceThresholds: { person: 0.2, vehicle: 0.5 }, hiddenLabels: ['Bus'] };
    expect(applyFilterEdit(current, base, edited)).toEqual({
      confidenceThresholds: { person: 0.4, vehicle: 0.5 },
      hiddenLabels: ['Van', 'Bus'],
    });
  });
});

describe('the review queue', () => {
  const photos = [
    createPhoto([{ score: 0.875, classIndex: CAR }, { score: 0.5 }]),
    createPhoto([{ score: 0.75 }], 'b'),
  ];
  const getScores = (objects) => objects.map(({ observation }) => observation.score);

  test('sorts by descending score across photos, without hidden classes', () => {
    const objects = getSurveyObjects(photos, { ...filter, hiddenLabels: ['Car'] });
    expect(getScores(buildReviewQueue(objects, SCORE_RANKING).likely)).toEqual([0.75, 0.5]);
  });

  test('sorts stably by any priority, and loses no unlikely object', async () => {
    const entry = fc.record({ priority: fc.oneof(fc.float({ noNaN: true }), fc.constant(1)), isLikely: fc.boolean() });
    const property = fc.property(fc.array(entry), (entries) => {
      const objects = getSurveyObjects([createPhoto(entries.map(() => ({})))], filter);
      const getEntry = ({ observation }) => entries[observation.detectionIndex]!;
      const getPriority = (object) => getEntry(object).priority + 0;
      const queue = buildReviewQueue(objects, { getPriority, isLikely: (object) => getEntry(object).isLikely });
      const sorted = objects.toSorted(
        (a, b) => Number(getPriority(a) < getPriority(b)) - Number(getPriority(a) > getPriority(b)),
      );
      expect(queue.likely).toEqual(sorted.filter((object) => getEntry(object).isLikely));
      expect(queue.unlikely).toEqual(sorted.filter((object) => !getEntry(object).isLikely));
      expect(queue.all).toEqual([...queue.likely, ...queue.unlikely]);
    });
    await fc.assert(property, SEEDED_RUN_PARAMETERS);
  });

  test('keeps pinned objects in position, and ignores those that have left', () => {
    const { likely } = buildReviewQueue(getSurveyObjects(photos, filter), SCORE_RANKING);
    expect(getScores(pinObjects(likely, [likely[2]!, { ...likely[0]! }, likely[1]!]))).toEqual([0.5, 0.75, 0.875]);
  });
});

describe('the report', () => {
  test('lists confirmed objects of a hidden class, and unprocessed photos', () => {
    const photos = [addReview(createPhoto([{}]), 0, { reviewStatus: 'confirmed' }), createPhotoFixture('b')];
    const report = buildReport({ ...TEST_SURVEY, filter: { ...filter, hiddenLabels: ['Person'] } }, photos);
    expect(report.confirmedEntries).toHaveLength(1);
    expect(report.unprocessedPhotos).toEqual([photos[1]]);
  });

  test("lists each model's default threshold, unless the filter overrides it", () => {
    const [first, second] = [createPhoto([]), createPhoto([], 'b')];
    second.run.model = {
      ...TEST_RUN_MODEL,
      groups: TEST_RUN_MODEL.groups.map((group) => ({ ...group, confidenceThreshold: 0.6 })),
    };
    const survey = { ...TEST_SURVEY, filter: { ...filter, confidenceThresholds: { person: 0.25 } } };
    expect(buildReport(survey, [first, second]).groupThresholds.map(({ thresholds }) => thresholds)).toEqual([
      [0.25],
      [0.35, 0.6],
    ]);
  });
});

describe('after a rerun, a rejection', () => {
  const rejected = addReview(createPhoto([{}]), 0, { reviewStatus: 'rejected' });
  test.each([
    ['follows a slightly shifted box', [{ cx: 102, w: 23 }], ['100 rejected']],
    ['follows a box around a part of the object', [{ cx: 104, w: 10, h: 9 }], ['100 rejected']],
    ['covers a duplicate box', [{ cx: 104 }, { cx: 101 }], ['104 rejected', '100 rejected']],
    ['does not cover an adjacent box', [{ cx: 120 }], ['120 unreviewed', '100 rejected']],
    ['does not cover a much smaller box inside it', [{ cx: 101, w: 4, h: 4 }], ['101 unreviewed', '100 rejected']],
    ['does not cover a box of another group', [{ cx: 101, classIndex: CAR }], ['101 unreviewed', '100 rejected']],
    ['is retained if nothing is detected', [], ['100 rejected']],
  ])('%s', (_, detections, expected) => {
    const rerun = rerunPhoto(rejected, detections);
    expect(formatStatuses(rerun)).toEqual(expected);
    expect(formatStatuses(rerunPhoto(rerun, detections, 'third'))).toEqual(expected);
  });

  test('does not cover an overlapping object that was awaiting review', () => {
    const photo = addReview(createPhoto([{}, { cx: 108 }]), 0, { reviewStatus: 'rejected' });
    expect(formatStatuses(rerunPhoto(photo, [{ cx: 107 }]))).toEqual(['107 unreviewed', '100 rejected']);
  });

  test("transfers to another model's groups", () => {
    const model = {
      ...TEST_RUN_MODEL,
      groups: [{ name: 'warm', label: 'Warm', confidenceThreshold: 0.2 }],
      classes: [{ name: 'warm', label: 'Warm', group: 'warm' }],
    };
    const run = attachLineage(rejected, { ...createRunFixture('second', [{ cx: 101 }]), model }, {});
    expect(formatStatuses({ ...rejected, run })).toEqual(['100 rejected']);
  });

  test('is matched by its box if the run has no lineage, as in version 1', () => {
    expect(formatStatuses({ ...rejected, run: createRunFixture('second', [{ cx: 102 }]) })).toEqual(['100 rejected']);
  });
});

test('a relabeled and moved observation is not duplicated by a rerun', () => {
  const changes = { box: { cx: 130, cy: 100, w: 40, h: 20 }, objectClass: TEST_RUN_MODEL.classes[CAR]! };
  expect(formatStatuses(rerunPhoto(addReview(createPhoto([{}]), 0, changes), [{ cx: 101 }]))).toEqual([
    '130 unreviewed',
  ]);
});

test('each review appears exactly once after two reruns with any detections', async () => {
  const boxes = fc.array(createBoxArbitrary(80), { maxLength: 12 });
  const property = fc.property(boxes, boxes, boxes, (first, second, third) => {
    const photo = first.reduce(
      (each, _, index) => addReview(each, index, { reviewStatus: 'confirmed' }),
      createPhoto(first),
    );
    const observations = getObservations(rerunPhoto(rerunPhoto(photo, second), third, 'third'), {});
    expect(observations.filter(({ reviewStatus }) => reviewStatus === 'confirmed')).toHaveLength(first.length);
    expect(observations.length).toBeGreaterThanOrEqual(third.length);
    expect(new Set(observations.map(({ id }) => id)).size).toBe(observations.length);
  });
  await fc.assert(property, SEEDED_RUN_PARAMETERS);
});

test('a dragged box stays inside the image and keeps its minimum size', async () => {
  const handles = fc.constantFrom({ x: 0, y: 0 }, { x: 1, y: 1 }, { x: -1, y: 1 }, { x: -1, y: -1 });
  const offsets = fc.record({ x: createNumberArbitrary(-300, 300), y: createNumberArbitrary(-300, 300) });
  const property = fc.property(createBoxArbitrary(), handles, offsets, (box, handle, offset) => {
    const { cx, cy, w, h } = applyBoxDrag(box, handle, offset, { width: 200, height: 200 });
    expect(Math.min(w, h)).toBeGreaterThanOrEqual(2);
    expect(Math.min(cx - w / 2, cy - h / 2, 200 - cx - w / 2, 200 - cy - h / 2)).toBeGreaterThan(-1e-9);
  });
  await fc.assert(property, SEEDED_RUN_PARAMETERS);
});
