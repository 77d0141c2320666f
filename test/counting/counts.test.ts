import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { clamp, computeDistance } from '../../src/core/geometry.ts';
import { binCrossings, computeOccupancy, computeTurningMovements, countCrossings } from '../../src/counting/counts.ts';
import type { ReviewedTrackingResult } from '../../src/counting/track-reviews.ts';
import { getDirectionNormals, getZonePointsAt, moveZone, type Zone } from '../../src/counting/zones.ts';
import { projectPoint } from '../../src/registration/homography.ts';
import { DEFAULT_FILTER } from '../../src/survey/survey.ts';
import { interpolateBoxes, sortTracksByConfidence, type TrackingResult } from '../../src/tracking/tracking-result.ts';
import { createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';
import {
  createCarCandidate,
  createZoneFixture,
  PERSON,
  simulateTracking,
  TEST_FRAME_SIZE,
} from '../support/tracking.ts';
import { createDroneMotion, createSeededRandom } from '../support/traffic.ts';

const GATE = createZoneFixture('Gate', 500, 200, 500, 400);
const getDirections = (trackingResult: TrackingResult, zone: Zone = GATE) =>
  countCrossings(trackingResult, [zone], DEFAULT_FILTER).zoneCounts[0]!.crossings.map(({ direction }) => direction);

test('a line zone counts by direction, and only between its endpoints', () => {
  const trackingResult = simulateTracking(4, (time) => [
    createCarCandidate(400 + 50 * time, 250),
    createCarCandidate(650 - 50 * time, 350),
    createCarCandidate(400 + 50 * time, 430),
  ]);
  const { crossings } = countCrossings(trackingResult, [GATE], DEFAULT_FILTER).zoneCounts[0]!;
  expect(crossings.map(({ direction, time }) => [direction, time.toFixed(1)])).toEqual([
    ['right', '2.0'],
    ['left', '3.0'],
  ]);
  expect(getDirections(trackingResult, { ...GATE, points: GATE.points.toReversed() })).toEqual(['right', 'left']);
  expect(binCrossings(trackingResult, crossings, 2.5).map(({ end, crossings }) => [end, crossings.length])).toEqual([
    [2.5, 1],
    [4, 1],
  ]);
});

test('a car that is moving over a line in the first frame does not count, and one just before it does', () => {
  const trackCar = (startX: number) => simulateTracking(2, (time) => [createCarCandidate(startX + 50 * time, 250)]);
  expect([498, 490].map((startX) => getDirections(trackCar(startX)))).toEqual([[], ['right']]);
});

test('a car that stops near a line counts once, despite box jitter and a track break', async () => {
  await fc.assert(
    fc.property(createNumberArbitrary(-15, 15), fc.boolean(), fc.nat(), (stopOffset, isLost, seed) => {
      const random = createSeededRandom(seed);
      const trackingResult = simulateTracking(20, (time) => {
        const x = 500 + stopOffset - 10 * Math.max(0, 3 - time) ** 2 + 10 * Math.max(0, time - 17) ** 2;
        return isLost && time > 5 && time < 14
          ? []
          : [createCarCandidate(x + 3 * (random() - 0.5), 300 + 2 * (random() - 0.5))];
      });
      expect(getDirections(trackingResult)).toEqual(['right']);
    }),
    { ...SEEDED_RUN_PARAMETERS, numRuns: 600 },
  );
});

test('line crossings are invariant to camera translation and rotation', async () => {
  await fc.assert(
    fc.property(
      createNumberArbitrary(-20, 20),
      createNumberArbitrary(-30, 30),
      createNumberArbitrary(0, 6),
      (drift, turn, drawTime) => {
        const camera = createDroneMotion(TEST_FRAME_SIZE, { pan: { x: drift, y: drift / 3 }, turn, shake: 4 });
        const trackingResult = simulateTracking(
          6,
          (time) => [
            createCarCandidate(380 + 40 * time, 300),
            createCarCandidate(485, 250),
            createCarCandidate(515, 350),
          ],
          camera,
        );
        const time = Math.round(drawTime * 10) / 10;
        const gate = {
          ...GATE,
          frameTime: time,
          points: GATE.points.map((point) => projectPoint(camera(time), point)),
        };
        const { crossings } = countCrossings(trackingResult, [gate], DEFAULT_FILTER).zoneCounts[0]!;
        expect(crossings.map(({ time }) => time)).toEqual([expect.closeTo(3, 1)]);

        const laterPoints = getZonePointsAt(gate, trackingResult, 5)!;
        expect(computeDistance(laterPoints[0]!, projectPoint(camera(5), GATE.points[0]!))).toBeLessThan(0.01);
        expect(
          computeDistance(moveZone(gate, laterPoints, trackingResult, 5).points[1]!, gate.points[1]!),
        ).toBeLessThan(0.01);
        const { normal } = getDirectionNormals(gate, getZonePointsAt(gate, trackingResult, 0)!).find(
          ({ direction }) => direction === crossings[0]!.direction,
        )!;
        expect(normal.x).toBeCloseTo(1);
      },
    ),
    { ...SEEDED_RUN_PARAMETERS, numRuns: 60 },
  );
});

test('a zone reports its out-of-view fraction, and is omitted while its frame has no pose', () => {
  const trackingResult = simulateTracking(10, () => [], createDroneMotion(TEST_FRAME_SIZE, { pan: { x: 104, y: 0 } }));
  const untrackedGate = { ...GATE, frameTime: 30 };
  expect(
    countCrossings(trackingResult, [GATE, untrackedGate], DEFAULT_FILTER).zoneCounts.map(
      ({ outOfViewFraction }) => outOfViewFraction,
    ),
  ).toEqual([expect.closeTo(0.5, 1)]);
  expect(
    countCrossings(trackingResult, [moveZone(untrackedGate, untrackedGate.points, trackingResult, 2)], DEFAULT_FILTER)
      .zoneCounts,
  ).toHaveLength(1);
});

test('turning movements use the first and last crossing, the filter and the class overrides', () => {
  const trackingResult = simulateTracking(8, (time) => [
    createCarCandidate(300 + 50 * time, 300),
    createCarCandidate(clamp(250 + 50 * time, 0, 450), 330 + clamp(50 * (time - 4), 0, 200), {
      w: 14,
      h: 14,
      classIndex: PERSON,
    }),
  ]);
  const gates = [
    createZoneFixture('West', 350, 200, 350, 400),
    createZoneFixture('East', 600, 200, 600, 400),
    createZoneFixture('South', 400, 450, 500, 450),
  ];
  const listMovements = (result: ReviewedTrackingResult, filter = DEFAULT_FILTER) =>
    computeTurningMovements(countCrossings(result, gates, filter)).flatMap(({ from, to, crossings }) =>
      crossings.map(() => `${from.name} ${to.name}`),
    );
  expect(listMovements(trackingResult)).toEqual(['West East', 'West South']);
  const noPeople = { ...DEFAULT_FILTER, hiddenLabels: ['Person'] };
  expect(listMovements(trackingResult, noPeople)).toEqual(['West East']);
  expect(listMovements({ ...trackingResult, classOverrides: { 0: null, 1: 1 } }, noPeople)).toEqual(['West South']);
});

test('a polygon zone counts entries, exits and initial occupants, peak occupancy and mean dwell time', () => {
  const trackingResult = simulateTracking(6, (time) => [
    createCarCandidate(350 + 50 * time, 300),
    createCarCandidate(450, 250),
  ]);
  const zone = createZoneFixture('Zone', 400, 200, 500, 200, 500, 400, 400, 400);
  expect(getDirections(trackingResult, zone)).toEqual(['inside', 'in', 'out']);
  expect(
    computeOccupancy(trackingResult, countCrossings(trackingResult, [zone], DEFAULT_FILTER).zoneCounts[0]!),
  ).toEqual({
    maxCount: 2,
    meanDwellSeconds: expect.closeTo(4, 1),
  });
});

test.for([
  ['convex', createZoneFixture('Zone', 400, 200, 600, 200, 600, 400, 400, 400)],
  ['self-intersecting', createZoneFixture('Zone', 400, 200, 600, 400, 600, 200, 400, 400)],
])('box jitter on the edge of a %s polygon causes no crossings', ([, zone]) => {
  const trackingResult = simulateTracking(10, (time) => [createCarCandidate(399 + 3 * Math.sin(3 * time), 300)]);
  expect(getDirections(trackingResult, zone)).toEqual([]);
});

test('sortTracksByConfidence sorts descending, with a timestamp inside each track', () => {
  const trackingResult = simulateTracking(4, (time) => [
    createCarCandidate(100, 100, { score: 0.5 }),
    ...(time >= 3 ? [createCarCandidate(400 + 40 * time, 300, { score: 0.9 })] : []),
  ]);
  const timestamps = sortTracksByConfidence(trackingResult, [0, 1]);
  expect(timestamps.map(({ trackIndex }) => trackIndex)).toEqual([1, 0]);
  for (const { trackIndex, time } of timestamps)
    expect(interpolateBoxes(trackingResult, [trackIndex], time)).toHaveLength(1);
});
