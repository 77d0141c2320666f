import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { computeIou } from '../../src/detection/gcd.ts';
import { DETAIL_LEVELS } from '../../src/detection/settings.ts';
import { createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';
import { TEST_MANIFEST } from '../support/manifest.ts';
import { detectWithIdealNetwork } from './ideal-network.ts';

const createPerson = (cx, cy, h) => ({ cx, cy, w: h / 2, h, classIndex: 0 });
const createCar = (cx, cy, w) => ({ cx, cy, w, h: w / 2, classIndex: 1 });
const PHOTO_SIZE = { width: 4000, height: 3000 };
const onMosaic = (metersPerPixel, pixelAspectRatio = 1) => ({
  groundScale: { source: 'mosaic', getResolution: () => metersPerPixel, pixelAspectRatio },
});
const withHeightTag = (getResolution, height = 100) => ({
  groundScale: { source: 'height-tag', getResolution, maxErrorFactor: 1 + 150 / height },
});

function expectEachDetectedOnce({ detections }, objects) {
  expect(detections).toHaveLength(objects.length);
  objects.forEach((object, index) => expect(computeIou(detections[index], object)).toBeGreaterThan(0.9));
}

test('an object of any size and position is detected once, with its full box', async () => {
  const length = createNumberArbitrary(Math.log(8), Math.log(1100)).map(Math.exp);
  await fc.assert(
    fc.property(
      length,
      createNumberArbitrary(0, 1),
      createNumberArbitrary(0, 1),
      fc.constantFrom(512, 800, undefined),
      async (w, u, v, tile) => {
        const objects = [createCar(w / 2 + u * (3000 - w), w / 2 + v * (2000 - w), w)];
        expectEachDetectedOnce(
          await detectWithIdealNetwork({ width: 3000, height: 2000 }, objects, { tileSize: tile }),
          objects,
        );
      },
    ),
    { ...SEEDED_RUN_PARAMETERS, numRuns: 120 },
  );
});

test('adjacent cars across tile boundaries are each detected once', async () => {
  const objects = Array.from({ length: 60 }, (_, index) => createCar(25 + index * 50, 200 + index * 20, 50));
  expectEachDetectedOnce(await detectWithIdealNetwork(PHOTO_SIZE, objects, { tileSize: 512 }), objects);
});

test('without a ground resolution, tiny people are detected beside large cars', async () => {
  const objects = [createCar(500, 500, 250), createPerson(900, 600, 10), createPerson(3500, 2800, 10)];
  expectEachDetectedOnce(await detectWithIdealNetwork(PHOTO_SIZE, objects), objects);
});

test('a known ground resolution sets the scale', async () => {
  const objects = [createCar(500, 500, 250), createPerson(900, 600, 30)];
  const result = await detectWithIdealNetwork(PHOTO_SIZE, objects, {}, onMosaic(0.017));
  expectEachDetectedOnce(result, objects);
  expect(result.megapixels).toBeLessThan(5);
});

test('in an oblique photo the farthest ground sets the scale', async () => {
  const objects = [createCar(500, 2700, 400), createPerson(900, 100, 8)];
  expectEachDetectedOnce(
    await detectWithIdealNetwork(
      PHOTO_SIZE,
      objects,
      {},
      withHeightTag(({ y }) => 0.1 - 0.00003 * y),
    ),
    objects,
  );
});

test('quick detail derives the scale from detected sizes, and uses the finest if it detects nothing', async () => {
  const cars = [createCar(500, 500, 250)];
  const result = await detectWithIdealNetwork(PHOTO_SIZE, cars, { detail: 'quick' });
  expectEachDetectedOnce(result, cars);
  expect(result.megapixels).toBeLessThan(1.5);
  const people = [createPerson(900, 600, 10)];
  expectEachDetectedOnce(await detectWithIdealNetwork(PHOTO_SIZE, people, { detail: 'quick' }), people);
});

test('on a mosaic, a car of implausible size is removed, and such a person is ranked lower', async () => {
  const real = [createCar(500, 500, 150), createCar(900, 500, 150), createPerson(1200, 600, 20)];
  const giant = createPerson(3000, 2000, 180);
  const objects = [...real, createCar(2000, 2000, 20), giant];
  const result = await detectWithIdealNetwork(PHOTO_SIZE, objects, {}, onMosaic(0.03));
  expectEachDetectedOnce(result, [...real, giant]);
  expect(result.detections.map(({ plausibility }) => plausibility)).toEqual([1, 1, 1, 0.5]);
});

test('a person is detected at any tagged height and detail, with the ground up to 150 m below that', async () => {
  const getResolution = (height) => (1.5 * height) / PHOTO_SIZE.width;
  const heights = fc.tuple(createNumberArbitrary(5, 400), createNumberArbitrary(8, 150));
  await fc.assert(
    fc.property(heights, fc.constantFrom(...DETAIL_LEVELS), async ([taggedHeight, trueHeight], detail) => {
      const objects = [createPerson(2000, 1500, 0.8 / getResolution(trueHeight))];
      const job = withHeightTag(() => getResolution(taggedHeight), taggedHeight);
      const { detections } = await detectWithIdealNetwork(PHOTO_SIZE, objects, { detail }, job);
      expect(Math.max(...detections.map((each) => computeIou(each, objects[0])))).toBeGreaterThan(0.9);
    }),
    { ...SEEDED_RUN_PARAMETERS, numRuns: 60 },
  );
});

test('a person that contradicts a height tag is kept beside cars that agree with it', async () => {
  const objects = [createCar(500, 500, 40), createCar(900, 500, 40), createPerson(1200, 600, 90)];
  expectEachDetectedOnce(
    await detectWithIdealNetwork(
      PHOTO_SIZE,
      objects,
      {},
      withHeightTag(() => 0.1),
    ),
    objects,
  );
});

test('a mosaic in degrees is searched with square pixels, and its boxes are in its own', async () => {
  // 5 × 2.5 m on the ground, at 60° latitude.
  const objects = [{ cx: 900, cy: 300, w: 100, h: 25, classIndex: 1 }];
  const result = await detectWithIdealNetwork({ width: 1600, height: 400 }, objects, {}, onMosaic(0.0707, 0.5));
  expectEachDetectedOnce(result, objects);
  for (const { width, height } of result.inputSizes) expect(width / height).toBeCloseTo(2, 1);
});

test('a ground resolution that contradicts every high-confidence detection is ignored', async () => {
  const objects = [createCar(500, 500, 60), createCar(900, 500, 60), createPerson(1200, 600, 10)];
  expectEachDetectedOnce(await detectWithIdealNetwork(PHOTO_SIZE, objects, {}, onMosaic(0.004)), objects);
});

test.each([
  [1, 1],
  [30_000, 100],
  [3, 9000],
])('the network input for a %i × %i image is proportional to its area', async (width, height) => {
  const { detections, megapixels } = await detectWithIdealNetwork({ width, height }, []);
  expect(detections).toEqual([]);
  expect(megapixels).toBeLessThan(0.01 + (1.4 * width * height) / 1e6);
});

test('progress increases to 1, and a rejection from onProgress aborts the job', async () => {
  const progressValues = [];
  await detectWithIdealNetwork(
    PHOTO_SIZE,
    [],
    {},
    { onProgress: async (progress) => void progressValues.push(progress) },
  );
  expect(progressValues).toEqual(progressValues.toSorted((a, b) => a - b));
  expect(progressValues.at(-1)).toBe(1);
  await expect(
    detectWithIdealNetwork(PHOTO_SIZE, [], {}, { onProgress: () => Promise.reject(new Error('stop')) }),
  ).rejects.toThrow('stop');
});

test("the manifest's minScore applies unless the settings override it", async () => {
  // The ideal network scores every object 0.88.
  const manifest = { ...TEST_MANIFEST, thresholds: { ...TEST_MANIFEST.thresholds, minScore: 0.9 } };
  const objects = [createCar(100, 100, 40)];
  const size = { width: 320, height: 240 };
  expectEachDetectedOnce(await detectWithIdealNetwork(size, objects, {}, { manifest }), []);
  expectEachDetectedOnce(await detectWithIdealNetwork(size, objects, { minScore: 0.5 }, { manifest }), objects);
});
