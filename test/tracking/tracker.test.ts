import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { clamp } from '../../src/core/geometry.ts';
import { filterTracks, getTrackLabel } from '../../src/counting/counts.ts';
import { computeIou } from '../../src/detection/gcd.ts';
import { DEFAULT_FILTER } from '../../src/survey/survey.ts';
import { solveLinearAssignment } from '../../src/tracking/association.ts';
import { Tracker } from '../../src/tracking/tracker.ts';
import { createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';
import {
  CAR,
  createCarCandidate,
  PERSON,
  simulateTracking,
  TEST_FRAME_SIZE,
  TEST_TRACKING_MODEL,
  VAN,
} from '../support/tracking.ts';
import { createDroneMotion } from '../support/traffic.ts';

test('a 10-px object that moves more than its length between frames keeps one track', async () => {
  await fc.assert(
    fc.property(createNumberArbitrary(0, 2 * Math.PI), createNumberArbitrary(14.2, 17), (angle, step) => {
      const tracker = new Tracker(TEST_TRACKING_MODEL, TEST_FRAME_SIZE);
      const getDetection = (frame: number) =>
        createCarCandidate(500 + frame * step * Math.cos(angle), 300 + frame * step * Math.sin(angle), {
          w: 10,
          h: 10,
        });
      expect(computeIou(getDetection(0), getDetection(1))).toBe(0);
      for (let frame = 0; frame < 12; frame++) tracker.update(frame / 5, [getDetection(frame)]);
      expect(tracker.state.tracks.map(({ id, hitCount }) => [id, hitCount])).toEqual([[1, 12]]);
    }),
    SEEDED_RUN_PARAMETERS,
  );
});

test('a car keeps its track around a corner, although its box changes shape', async () => {
  const rate = fc.constantFrom(5, 10, 30);
  await fc.assert(
    fc.property(
      rate,
      createNumberArbitrary(1.5, 5),
      createNumberArbitrary(0.5, 1.1),
      (rate, radius, lateralAcceleration) => {
        // In car lengths of 4.5 m. Drivers corner at up to one length per second squared.
        const speed = Math.sqrt(lateralAcceleration * radius);
        const tracker = new Tracker(TEST_TRACKING_MODEL, TEST_FRAME_SIZE);
        for (let frame = 0; frame < 8 * rate; frame++) {
          const distance = speed * (frame / rate - 2);
          const angle = clamp(distance / radius, 0, Math.PI / 2);
          const [sin, cos] = [Math.sin(angle), Math.cos(angle)];
          const x = Math.min(distance, 0) + radius * sin;
          const y = radius * (1 - cos) + Math.max(0, distance - (radius * Math.PI) / 2);
          tracker.update(frame / rate, [
            createCarCandidate(300 + 20 * x, 100 + 20 * y, { w: 20 * cos + 8 * sin, h: 20 * sin + 8 * cos }),
          ]);
        }
        expect(tracker.state.tracks.map(({ id }) => id)).toEqual([1]);
      },
    ),
    SEEDED_RUN_PARAMETERS,
  );
});

test('intermittent low-score detections of stationary neighbors are not linked into one track', () => {
  const tracker = new Tracker(TEST_TRACKING_MODEL, TEST_FRAME_SIZE);
  for (let frame = 0; frame < 10; frame++) {
    const [index, score] = [Math.floor(frame / 2), 0.15];
    const detections = frame % 2 === 0 ? [createCarCandidate(100 + 14 * index, 300, { w: 10, h: 10, score })] : [];
    tracker.update(frame / 5, detections);
    expect(tracker.state.tracks.filter(({ hitCount }) => hitCount > 1)).toEqual([]);
  }
});

test('solveLinearAssignment reaches the brute-force minimum cost', async () => {
  const computeMinCost = (costs: number[][], usedColumns: number[] = []): number =>
    costs.length === 0
      ? 0
      : Math.min(
          computeMinCost(costs.slice(1), usedColumns),
          ...costs[0]!.map((cost, column) =>
            cost < 1 && !usedColumns.includes(column)
              ? cost - 1 + computeMinCost(costs.slice(1), [...usedColumns, column])
              : 0,
          ),
        );
  const rows = fc.array(fc.array(createNumberArbitrary(0, 2), { minLength: 4, maxLength: 4 }), { maxLength: 5 });
  await fc.assert(
    fc.property(rows, (costs) => {
      const candidates = costs
        .flatMap((rowCosts, row) => rowCosts.map((cost, column) => ({ row, column, cost })))
        .filter(({ cost }) => cost < 1);
      expect(solveLinearAssignment(candidates).reduce((sum, { cost }) => sum + cost - 1, 0)).toBeCloseTo(
        computeMinCost(costs),
      );
    }),
    SEEDED_RUN_PARAMETERS,
  );
});

test('a track survives low scores and a one-second occlusion', () => {
  const { tracks } = simulateTracking(6, (time) =>
    time > 3 && time < 4
      ? []
      : [createCarCandidate(100 + 60 * time, 300, { score: time > 1 && time < 2 ? 0.12 : 0.8 })],
  );
  expect(tracks.classes).toHaveLength(1);
});

test('a single detection and a stationary low-score object are filtered out', () => {
  const trackingResult = simulateTracking(3, (time) => [
    createCarCandidate(100, 100, { score: 0.25 }),
    ...(time === 1 ? [createCarCandidate(500, 300)] : []),
  ]);
  expect(filterTracks(trackingResult, DEFAULT_FILTER)).toEqual([]);
});

test("a track's class is the score-weighted vote of its detections", () => {
  const trackingResult = simulateTracking(4, (time) => [
    createCarCandidate(100 + 40 * time, 300, { classIndex: time < 0.5 || time > 3.2 ? CAR : VAN }),
  ]);
  expect([...trackingResult.tracks.classes.keys()].map((track) => getTrackLabel(trackingResult, track))).toEqual([
    'Van',
  ]);
});

test('parked cars keep their tracks under a camera that jumps by more than the gap between them', () => {
  const row = Array.from({ length: 10 }, (_, index) => createCarCandidate(400 + 24 * index, 300));
  const { tracks } = simulateTracking(20, () => row, createDroneMotion(TEST_FRAME_SIZE, { shake: 40, turn: 5 }));
  expect(tracks.classes).toHaveLength(10);
  // Stationary tracks are stored sparsely.
  expect(tracks.frameIndices.length).toBeLessThan(10 * 15);
});

test.for([
  ['with the size and speed of the cars is a car', {}, 'Car'],
  ['with a high score stays a person', { score: 0.6 }, 'Person'],
  ['at walking speed stays a person', { speed: 12 }, 'Person'],
  ['who is much smaller than the cars stays a person', { w: 8, h: 8 }, 'Person'],
  ['beside two cars stays a person', { cars: 2 }, 'Person'],
  ['in a crowd that outnumbers the cars stays a person', { people: 7 }, 'Person'],
])('a low-score person %s', ([, { cars = 6, people = 1, speed = 40, ...overrides }, label]) => {
  const trackingResult = simulateTracking(3, (time) => [
    ...Array.from({ length: cars }, (_, lane) => createCarCandidate(100 + 40 * time, 40 + 40 * lane)),
    ...Array.from({ length: people }, (_, lane) =>
      createCarCandidate(500 + speed * time, 40 + 60 * lane, { classIndex: PERSON, score: 0.25, ...overrides }),
    ),
  ]);
  const labels = filterTracks(trackingResult, DEFAULT_FILTER).map((track) => getTrackLabel(trackingResult, track));
  expect(labels).toEqual([...Array(cars).fill('Car'), ...Array(people).fill(label)]);
});

test('small cars that are detected partly as people keep their tracks and class through a red light', () => {
  // They drive for 1 s, brake for 2 s, wait for 8 s, and accelerate.
  const getDistance = (time: number): number =>
    40 * Math.min(time, 1) + 40 * (1 - (1 - clamp(time - 1, 0, 2) / 2) ** 2) + 8 * Math.max(0, time - 11) ** 2;
  const trackingResult = simulateTracking(15, (time) =>
    Array.from({ length: 7 }, (_, lane) => {
      const box = { cx: 100 + getDistance(time), cy: 40 + 40 * lane, w: 15, h: 7 };
      const [topClass, secondClass] = lane < 3 ? [CAR, PERSON] : [PERSON, CAR];
      const fragment = { ...box, cx: box.cx + 4, w: 7, score: 0.14, classIndex: PERSON };
      return [
        { ...box, score: 0.25, classIndex: topClass },
        { ...box, score: 0.21, classIndex: secondClass },
        fragment,
      ];
    })
      .flat()
      .sort((a, b) => b.score - a.score),
  );
  const labels = filterTracks(trackingResult, DEFAULT_FILTER).map((track) => getTrackLabel(trackingResult, track));
  expect(labels).toEqual(Array(7).fill('Car'));
});

test.for([
  ['on a vehicle', { w: 60, h: 30, score: 0.8 }, ['Car', 'Person']],
  ['that is also detected as a car below the threshold', { w: 10, h: 10, score: 0.3 }, ['Person']],
] as const)('a low-score person %s is not suppressed', ([, car, expectedLabels]) => {
  const trackingResult = simulateTracking(2, () => [
    createCarCandidate(100, 100, car),
    createCarCandidate(100, 100, { w: 10, h: 10, score: 0.22, classIndex: PERSON }),
  ]);
  const labels = filterTracks(trackingResult, DEFAULT_FILTER).map((track) => getTrackLabel(trackingResult, track));
  expect(labels).toEqual(expectedLabels);
});
