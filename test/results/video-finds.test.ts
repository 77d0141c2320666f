import { expect, test } from 'vitest';
import { applyTrackReviews } from '../../src/counting/track-reviews.ts';
import { createTranslation } from '../../src/registration/homography.ts';
import {
  excludeMatchedViews,
  findExclusionReason,
  selectFinalViews,
  selectPersonViews,
} from '../../src/results/video-finds.ts';
import { createCarCandidate, createZoneFixture, PERSON, simulateTracking } from '../support/tracking.ts';

const createPerson = (cx: number, cy: number, score = 0.6) =>
  createCarCandidate(cx, cy, { w: 12, h: 12, score, classIndex: PERSON });
const pan = (time: number) => createTranslation(-40 * time, 0);

test('a person is shown in the frame of the highest score, unless the border cuts that view off', () => {
  const getScore = (time: number) => (time === 0 ? 0.9 : time === 2 ? 0.7 : 0.4);
  const result = simulateTracking(
    3,
    (time) => [createPerson(990, 300, getScore(time)), createCarCandidate(500, 100)],
    pan,
  );
  const [view, ...others] = selectPersonViews(result);
  expect(others).toEqual([]);
  expect(view).toMatchObject({ time: 2, classIndex: PERSON });
  expect(view!.cx).toBeCloseTo(910, 0);
});

test('a faint person is selected with its own confidence', () => {
  const result = simulateTracking(2, () => [createPerson(100, 100), createPerson(300, 100, 0.16)]);
  expect(selectPersonViews(result).map(({ score }) => score.toFixed(2))).toEqual(['0.60', '0.16']);
});

test('a find stands for its own track in another run, and not for a neighbor', () => {
  const scene = (time: number) => [createPerson(500 + 10 * time, 300), createPerson(500 + 10 * time, 316)];
  const stopped = simulateTracking(1, scene, pan);
  const view = selectPersonViews(stopped).find(({ cy }) => cy < 308)!;
  // The rerun detects nobody until after the find's frame.
  for (const result of [
    simulateTracking(4, scene, pan),
    simulateTracking(4, (time) => (time < 0.4 ? [] : scene(time)), pan),
  ]) {
    const remaining = excludeMatchedViews(result, selectPersonViews(result), [{ time: view.time, box: view }]);
    expect(remaining.map(({ cy }) => Math.round(cy))).toEqual([316]);
  }
});

test('people are left out by default only for gates, traffic or a crowd', () => {
  const createRow = (create: (offset: number) => ReturnType<typeof createPerson>) =>
    Array.from({ length: 12 }, (_, index) => create(40 + 45 * index));
  const parked = simulateTracking(
    3,
    () => [createPerson(900, 20), ...createRow((y) => createCarCandidate(500, y))],
    pan,
  );
  const driving = simulateTracking(3, (time) => createRow((y) => createCarCandidate(100 + 60 * time, y)));
  const [crowd, rocks] = [0.8, 0.3].map((score) =>
    simulateTracking(3, () => createRow((y) => createPerson(500, y, score))),
  );
  expect([parked, driving, crowd!, rocks!].map((result) => findExclusionReason(result, []))).toEqual([
    undefined,
    'traffic',
    'crowd',
    undefined,
  ]);
  expect(findExclusionReason(parked, [createZoneFixture('Gate', 0, 0, 9, 9)])).toBe('gates');
  expect([findExclusionReason(driving, [], 'search'), findExclusionReason(parked, [], 'traffic')]).toEqual([
    undefined,
    'study',
  ]);
});

test('during a run, only the tracks that cannot continue are final', () => {
  const scene = (time: number) => [
    ...(time < 1 ? [createPerson(100, 100)] : []),
    ...(time < 5 ? [createPerson(300, 100)] : []),
  ];
  const result = { ...simulateTracking(9, scene), isComplete: false };
  expect(selectFinalViews(result, selectPersonViews(result)).map(({ cx }) => cx)).toEqual([100]);
});

test('a mask removes a track that stays under it, and keeps a person who passes through', () => {
  const result = simulateTracking(4, (time) => [createPerson(500, 300), createPerson(420 + 40 * time, 330)]);
  const masked = applyTrackReviews(result, [], [{ id: 'crosshair', cx: 0.5, cy: 0.5, w: 0.08, h: 0.2 }]);
  expect(selectPersonViews(masked).map(({ cy }) => Math.round(cy))).toEqual([330]);
});
