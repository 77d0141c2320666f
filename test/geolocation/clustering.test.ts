import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';
import {
  buildTestMap,
  CAMERA_INTRINSICS,
  FRAME_SIZE,
  simulateMosaic,
  simulateOverlaps,
  simulatePhoto,
} from '../support/flights.ts';
import { CAR, createRunFixture, PERSON } from '../support/surveys.ts';

const CARS = [0, 1, 2, 3].map((bay) => ({ x: 6 + 2.6 * bay, y: 9 }));

async function getClusterSizes(photos, options) {
  return (await buildTestMap(photos, options)).objects.map(({ observations }) => observations.length);
}

/** Replaces a photo's detections and some fields of its georeference. */
function replaceView(photo, detections, size, changes) {
  const georeference = { ...photo.run.georeference, size, ...changes };
  return { ...photo, run: { ...createRunFixture(photo.run.id, detections, size), georeference } };
}

function simulatePanorama(order, objects, yawError, classIndex = CAR) {
  const detections = objects.map(({ x, y }) => ({
    cx: (3600 + 1800 + (1800 * Math.atan2(x, y)) / Math.PI - 10 * yawError) % 3600,
    cy: 900 + (1800 * Math.atan2(40, Math.hypot(x, y))) / Math.PI,
    classIndex,
  }));
  const layout = { kind: 'equirectangular', origin: { x: 1800, y: 900 }, pixelsPerDegree: 10 };
  return replaceView(simulatePhoto(order, {}), detections, { width: 3600, height: 1800 }, { lens: undefined, layout });
}

/** `focalLengths` are those of the left and the right half. */
function simulateSplitScreen(order, objects, focalLengths, classIndex = CAR) {
  const detections = focalLengths.flatMap((focalLength, half) =>
    objects.map(({ x, y }) => ({
      cx: 1000 + 2000 * half + (focalLength * x) / 40,
      cy: 1500 - (focalLength * y) / 40,
      classIndex,
    })),
  );
  return replaceView(simulatePhoto(order, {}), detections, FRAME_SIZE, {
    lens: undefined,
    layout: { kind: 'split-screen' },
  });
}

test('overlapping mosaics match each car, even if their offset exceeds the spacing', async () => {
  const property = fc.property(createNumberArbitrary(-5, 5), async (error) => {
    const { objects } = await buildTestMap([simulateMosaic(0, {}, CARS), simulateMosaic(1, { x: -50, error }, CARS)]);
    const indices = objects.map(({ observations }) =>
      observations.map(({ observation }) => observation.detectionIndex),
    );
    expect(indices).toEqual(CARS.map((_, index) => [index, index]));
  });
  await fc.assert(property, { ...SEEDED_RUN_PARAMETERS, numRuns: 30 });
});

test('adjacent mosaic tiles keep neighboring cars distinct', async () => {
  const cars = [98.5, 101.5].map((x) => ({ x, y: 50 }));
  expect(await getClusterSizes([simulateMosaic(0, {}, cars), simulateMosaic(1, { x: 100 }, cars)])).toEqual([1, 1]);
});

test('a car in a mosaic and in a photo is one object', async () => {
  expect(await getClusterSizes([simulateMosaic(0, { error: 3 }, CARS), simulatePhoto(1, {}, CARS)])).toEqual([
    2, 2, 2, 2,
  ]);
});

test.for([0, 70, 180])('a panorama with a heading error of %i° adds no object to a photo', async (yawError) => {
  const { objects } = await buildTestMap([simulatePanorama(0, CARS, yawError), simulatePhoto(1, {}, CARS)]);
  expect(objects).toMatchObject(CARS.map(() => ({ observations: { length: 2 }, position: { source: 'ground' } })));
});

test('a person who is only in a panorama stays a separate object', async () => {
  const photo = simulatePhoto(1, {}, [{ x: 10, y: 0, lengthMeters: 1, classIndex: PERSON }]);
  expect(await getClusterSizes([simulatePanorama(0, [{ x: -10, y: 0 }], 0, PERSON), photo])).toEqual([1, 1]);
});

test.for([
  [1500, 1500],
  [2200, 1100],
])('the halves of a split screen with focal lengths %i and %i show the same objects', async (focalLengths) => {
  const splitScreen = simulateSplitScreen(0, CARS, focalLengths);
  expect(await getClusterSizes([splitScreen])).toEqual([2, 2, 2, 2]);
  expect(await getClusterSizes([splitScreen, simulatePhoto(1, {}, CARS)])).toEqual([3, 3, 3, 3]);
  expect(await getClusterSizes([simulateSplitScreen(0, [CARS[0]], focalLengths, PERSON)])).toEqual([2]);
});

test('all lenses of an exposure share the heading check of the lens that overlaps', async () => {
  const cars = CARS.slice(0, 3).map(({ x }) => ({ x: x - 2, y: 4 }));
  const cameras = [0, 0, 0, 14, 14, 14].map((x) => ({ x }));
  const photos = cameras.map((camera, order) => {
    // The lenses are thermal, wide and zoom, and the first exposure's heading tag is reversed.
    const [scale, zoom] = [
      [0.16, 1.5],
      [1, 1],
      [1, 2],
    ][order % 3];
    const photo = simulatePhoto(order, camera, cars, { yaw: order < 3 ? 180 : 0 });
    const size = { width: 4000 * scale, height: 3000 * scale };
    const lens = {
      ...CAMERA_INTRINSICS,
      focalLength: 2800 * scale * zoom,
      center: { x: size.width / 2, y: size.height / 2 },
    };
    const pixelsPerMeter = lens.focalLength / 40;
    const detections = cars.map(({ x, y }) => ({
      cx: lens.center.x + pixelsPerMeter * (x - camera.x),
      cy: lens.center.y - pixelsPerMeter * y,
      w: 2 * pixelsPerMeter,
      h: 4 * pixelsPerMeter,
      classIndex: CAR,
    }));
    return replaceView(photo, detections, size, { lens });
  });
  const exactOverlaps = await simulateOverlaps(photos, cameras);
  const wideKey = [1, 4].map((index) => photos[index].fingerprint.slice(-16)).join(' ');
  const overlaps = Object.fromEntries(
    Object.keys(exactOverlaps).map((key) => [key, key === wideKey ? exactOverlaps[key] : null]),
  );
  const { objects, flight } = await buildTestMap(photos, { overlaps });
  expect([...flight.poses.values()].map(({ heading }) => heading.status)).toEqual([
    ...Array(3).fill('corrected'),
    ...Array(3).fill('confirmed'),
  ]);
  expect(objects.map(({ observations }) => observations.length)).toEqual([6, 6, 6]);
});
