import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { computeDistance } from '../../src/core/geometry.ts';
import { formatDecimalDegrees, formatDegreesMinutes, formatGridReferences } from '../../src/geo/coordinate-formats.ts';
import { computeOffsetMeters, offsetLocation } from '../../src/geo/ellipsoid.ts';
import { createGroundResolution } from '../../src/geo/ground-resolution.ts';
import { MapProjection } from '../../src/geo/map-projection.ts';
import { parseCorrection } from '../../src/survey/map-settings.ts';
import { createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';
import { buildTestMap, CAMERA_INTRINSICS, ORIGIN_LOCATION, simulatePhoto } from '../support/flights.ts';
import { PERSON } from '../support/surveys.ts';

const computeError = (position, point) => computeDistance(computeOffsetMeters(ORIGIN_LOCATION, position), point);
const geolocateFirstObject = async (photo, options) => (await buildTestMap([photo], options)).objects[0]?.position;

const viewArbitrary = fc
  .record({
    height: createNumberArbitrary(15, 150),
    yaw: createNumberArbitrary(-180, 180),
    pitch: createNumberArbitrary(-90, -30),
    roll: createNumberArbitrary(-20, 20),
  })
  .chain((camera) =>
    fc.tuple(createNumberArbitrary(-0.4, 0.4), createNumberArbitrary(-0.4, 0.4)).map(([east, north]) => {
      const range = camera.height / Math.tan((-camera.pitch * Math.PI) / 180);
      const yaw = (camera.yaw * Math.PI) / 180;
      return {
        camera,
        point: { x: range * Math.sin(yaw) + east * camera.height, y: range * Math.cos(yaw) + north * camera.height },
      };
    }),
  );

describe('one photo', () => {
  test('exact tags give the true position and size', async () => {
    const property = fc.property(viewArbitrary, async ({ camera, point }) => {
      const position = await geolocateFirstObject(simulatePhoto(0, camera, [point]));
      fc.pre(position !== undefined);
      expect(computeError(position, point)).toBeLessThan(0.01);
      expect(position.size.width / 4).toBeCloseTo(1, 0);
    });
    await fc.assert(property, SEEDED_RUN_PARAMETERS);
  });

  test('the radius contains the true position under GPS, yaw, pitch and height noise', async () => {
    const errors = fc.record({
      x: createNumberArbitrary(-2, 2),
      y: createNumberArbitrary(-2, 2),
      yaw: createNumberArbitrary(-6, 6),
      pitch: createNumberArbitrary(-1, 1),
      height: createNumberArbitrary(-6, 6),
    });
    const property = fc.property(viewArbitrary, errors, async ({ camera, point }, noise) => {
      const tags = Object.fromEntries(
        Object.entries(noise).map(([name, error]) => [name, (camera[name] ?? 0) + error]),
      );
      const position = await geolocateFirstObject(simulatePhoto(0, camera, [point], tags));
      fc.pre(position?.source === 'ground');
      expect(computeError(position, point)).toBeLessThan(position.errorRadius);
    });
    await fc.assert(property, SEEDED_RUN_PARAMETERS);
  });

  test("falls back to the drone's position near the horizon", async () => {
    const position = await geolocateFirstObject(simulatePhoto(0, { pitch: -10 }, [{ x: 0, y: 300 }]));
    expect(position).toEqual({
      ...ORIGIN_LOCATION,
      source: 'drone',
      note: expect.stringMatching(/horizon.*where the drone was/),
    });
  });

  test.for([
    ['attitude', /which way/],
    ['lens', /lens/],
    ['height', /no height/],
  ])("with no %s, the position is the drone's", async ([tag, cause]) => {
    const photo = simulatePhoto(0, {}, [{ x: 10, y: 0 }]);
    photo.run.georeference[tag] = undefined;
    expect(await geolocateFirstObject(photo)).toMatchObject({
      ...ORIGIN_LOCATION,
      source: 'drone',
      note: expect.stringMatching(cause),
    });
  });

  test('applies the height and heading corrections', async () => {
    const point = { x: 20, y: 5 };
    const photo = simulatePhoto(0, {}, [point], { height: -25, yaw: 12 });
    expect(await geolocateFirstObject(photo)).toMatchObject({
      source: 'drone',
      note: expect.stringContaining('correct the height'),
    });
    expect(
      computeError(await geolocateFirstObject(photo, { corrections: { height: 65, heading: -12 } }), point),
    ).toBeLessThan(0.01);
    expect(createGroundResolution(photo.run.georeference)).toBeUndefined();
    expect(createGroundResolution(photo.run.georeference, 65)(CAMERA_INTRINSICS.center)).toBeCloseTo(
      40 / CAMERA_INTRINSICS.focalLength,
      6,
    );
  });

  test('the radius contains the true position for any unchecked heading', async () => {
    const property = fc.property(viewArbitrary, createNumberArbitrary(-180, 180), async ({ camera, point }, yaw) => {
      const position = await geolocateFirstObject(simulatePhoto(0, camera, [point], { yaw }));
      fc.pre(position?.source === 'ground');
      expect(computeError(position, point)).toBeLessThan(position.errorRadius);
    });
    await fc.assert(property, SEEDED_RUN_PARAMETERS);
  });

  test('the radius contains the true position for a height tag that is wrong by up to 8 times', async () => {
    const property = fc.property(viewArbitrary, createNumberArbitrary(-3, 3), async ({ camera, point }, exponent) => {
      const position = await geolocateFirstObject(
        simulatePhoto(0, camera, [point], { height: camera.height * 2 ** exponent }),
      );
      fc.pre(position?.source === 'ground');
      expect(computeError(position, point)).toBeLessThan(position.errorRadius);
    });
    await fc.assert(property, SEEDED_RUN_PARAMETERS);
  });

  test('the radius contains the true position in a crop that looks like a resize', async () => {
    const fraction = createNumberArbitrary(0, 1);
    const property = fc.property(viewArbitrary, fraction, fraction, async ({ camera, point }, left, top) => {
      const photo = simulatePhoto(0, camera, [point]);
      const { boxes } = photo.run.detections;
      boxes.set([2 * boxes[0] - 4000 * left, 2 * boxes[1] - 3000 * top].slice(0, boxes.length));
      fc.pre(boxes[0] > 0 && boxes[0] < 4000 && boxes[1] > 0 && boxes[1] < 3000);
      photo.run.georeference.lens = { ...CAMERA_INTRINSICS, minCropScale: 0.5 };
      const position = await geolocateFirstObject(photo);
      fc.pre(position.source === 'ground');
      expect(computeError(position, point)).toBeLessThan(position.errorRadius);
    });
    await fc.assert(property, SEEDED_RUN_PARAMETERS);
  });

  test.for([0, 180, -90])('the radius contains the true position if an unknown rotation is %i°', async (roll) => {
    const point = { x: 9, y: 11 };
    const photo = simulatePhoto(0, { pitch: -70, roll }, [point], { roll: 90 });
    photo.run.georeference.lens = { ...CAMERA_INTRINSICS, isRotationUnknown: true };
    const position = await geolocateFirstObject(photo);
    expect(computeError(position, point)).toBeLessThan(position.errorRadius);
  });

  test('projects a gimbal that is pitched past nadir behind the drone', async () => {
    const point = { x: -100, y: 0 };
    const map = await buildTestMap([simulatePhoto(0, { yaw: 90, pitch: -150, height: 100 }, [point])]);
    expect(computeError(map.objects[0].position, point)).toBeLessThan(0.01);
    expect(Math.min(...map.footprints[0].outline.map(({ x }) => x))).toBeLessThan(-400);
  });

  test('the radius grows with the relief', async () => {
    const photo = simulatePhoto(0, { pitch: -45 }, [{ x: 0, y: 40 }]);
    expect((await geolocateFirstObject(photo, { corrections: { relief: 50 } })).errorRadius).toBeGreaterThan(50);
  });
});

describe('a flight', () => {
  const cameras = [0, 1, 2].flatMap((line) =>
    [0, 1, 2, 3, 4].map((step) => ({ x: 20 * line, y: 12 * (line % 2 ? 4 - step : step), yaw: line % 2 ? 180 : 0 })),
  );
  const cars = [0, 1, 2, 3].map((bay) => ({ x: 14 + 2.6 * bay, y: 20 }));
  const simulateFlight = (getTags = () => ({}), objects = cars) =>
    cameras.map((camera, index) => simulatePhoto(index, camera, objects, getTags(camera, index)));
  const computeMaxError = ({ objects }) =>
    Math.max(
      ...objects.flatMap(({ observations }) =>
        observations.map(({ position }) => Math.min(...cars.map((car) => computeError(position, car)))),
      ),
    );

  test('keeps adjacent cars distinct when the GPS error exceeds their spacing', async () => {
    const errors = fc.array(
      fc.tuple(createNumberArbitrary(-2, 2), createNumberArbitrary(-2, 2), createNumberArbitrary(-4, 4)),
      { minLength: 15, maxLength: 15 },
    );
    const property = fc.property(errors, async (noise) => {
      const photos = simulateFlight(({ x, y, yaw }, index) => ({
        x: x + noise[index][0],
        y: y + noise[index][1],
        yaw: yaw + noise[index][2],
      }));
      expect((await buildTestMap(photos, { cameras })).objects).toHaveLength(cars.length);
    });
    await fc.assert(property, { ...SEEDED_RUN_PARAMETERS, numRuns: 40 });
  });

  test.for([180, 70])('corrects a heading error of %i°', async (yawError) => {
    const map = await buildTestMap(
      simulateFlight(({ yaw }, index) => ({ yaw: yaw + (index === 7 ? yawError : 0) })),
      { cameras },
    );
    const statuses = [...map.flight.poses.values()].map(({ heading }) => heading.status);
    expect(statuses).toEqual(cameras.map((_, index) => (index === 7 ? 'corrected' : 'confirmed')));
    expect(map.objects).toHaveLength(cars.length);
    expect(computeMaxError(map)).toBeLessThan(0.05);
  });

  test('both radii contain the true position if two photos from one location disagree', async () => {
    const point = { x: 18, y: 9 };
    const photos = [simulatePhoto(0, {}, [point]), simulatePhoto(1, {}, [point], { yaw: 172 })];
    const positions = (await buildTestMap(photos, { cameras: [{}, {}] })).objects.flatMap(({ observations }) =>
      observations.map(({ position }) => position),
    );
    expect(positions).toHaveLength(2);
    for (const position of positions) {
      expect(position.errorRadius).toBeGreaterThan(computeError(position, point));
      expect(position.note).toMatch(/disagree by 172°, so the radius is wider/);
    }
  });

  test('the radius allows for any heading while the check is pending', async () => {
    const { objects } = await buildTestMap(
      simulateFlight(({ yaw }) => ({ yaw: yaw + 180 }), [cars[0]]),
      { overlaps: {} },
    );
    for (const { position } of objects.flatMap(({ observations }) => observations))
      expect(position.errorRadius).toBeGreaterThan(computeError(position, cars[0]));
  });

  test('a height that overlaps contradict widens the radius until it is corrected', async () => {
    const photos = simulateFlight(() => ({ height: 100 }));
    const map = await buildTestMap(photos, { cameras });
    expect(map.flight.suggestedHeightCorrection).toBe(-60);
    expect(map.objects).toHaveLength(cars.length);
    for (const { position } of map.objects)
      expect(position.errorRadius).toBeGreaterThan(Math.min(...cars.map((car) => computeError(position, car))));
    expect(computeMaxError(await buildTestMap(photos, { cameras, corrections: { height: -60 } }))).toBeLessThan(0.05);
  });

  test('confirmed headings and heights give a radius of a few meters', async () => {
    const photos = simulateFlight();
    for (const { run } of photos) run.georeference.lens = { ...CAMERA_INTRINSICS, minCropScale: 0.4 };
    const { objects } = await buildTestMap(photos, { cameras });
    expect(Math.max(...objects.map(({ position }) => position.errorRadius))).toBeLessThan(6);
  });

  test('does not merge across groups or across a time gap of hours', async () => {
    const [car, person] = [
      { x: 0, y: 0 },
      { x: 0.3, y: 0, lengthMeters: 1.7, classIndex: PERSON },
    ];
    const photos = [[car], [person], [car], [car]].map((objects, index) => simulatePhoto(index, {}, objects));
    ['10:00', '10:01', '10:02', '14:00'].forEach(
      (time, index) => (photos[index].run.georeference.capturedAt = `2024-05-01T${time}:00`),
    );
    const { objects } = await buildTestMap(photos);
    expect(objects.map(({ name, observations }) => [name, observations.length])).toEqual([
      ['Car 1-1', 2],
      ['Person 2-1', 1],
      ['Car 4-1', 1],
    ]);
  });
});

test.for([
  // The Washington Monument, Sydney Opera House, and Bergen in Norway's widened zone. UTM by cs2cs.
  [38.889484, -77.035278, '18S 323479 4306481', '18S UJ 23479 06481'],
  [-33.856784, 151.215297, '56H 334900 6252290', '56H LH 34900 52290'],
  [60.39299, 5.32415, '32V 297477 6700830', '32V KN 97477 00830'],
])('%d, %d in UTM and MGRS', ([latitude, longitude, utm, mgrs]) => {
  expect(formatGridReferences({ latitude, longitude })).toEqual({ utm, mgrs });
  expect(formatDecimalDegrees({ latitude, longitude }).split(', ').map(Number)).toEqual([latitude, longitude]);
});

test.for([
  [46.842458, -91.993829, "N 46° 50.547' W 091° 59.630'"],
  [-7.9999999, 8.05, "S 08° 00.000' E 008° 03.000'"],
])('%d, %d in degrees and decimal minutes', ([latitude, longitude, expected]) => {
  expect(formatDegreesMinutes({ latitude, longitude })).toBe(expected);
});

test('grid references are defined except in the polar regions', async () => {
  const property = fc.property(
    createNumberArbitrary(-90, 90),
    createNumberArbitrary(-180, 180),
    (latitude, longitude) => {
      expect(formatGridReferences({ latitude, longitude }) === undefined).toBe(latitude < -80 || latitude > 84);
    },
  );
  await fc.assert(property, {
    ...SEEDED_RUN_PARAMETERS,
    examples: [
      [84, 180],
      [-80, -180],
      [0, 0],
      [-1e-9, 3],
    ],
  });
});

test('the map projection is in meters, including across the antimeridian', async () => {
  const property = fc.property(
    createNumberArbitrary(-80, 80),
    createNumberArbitrary(-300, 300),
    createNumberArbitrary(-300, 300),
    (latitude, x, y) => {
      const projection = new MapProjection({ latitude, longitude: 179.9999 });
      const position = offsetLocation(projection.origin, { x, y });
      expect(computeDistance(projection.projectLocation(position), { x, y: -y })).toBeLessThan(0.05);
      expect(
        computeDistance(
          computeOffsetMeters(position, projection.unprojectPoint(projection.projectLocation(position))),
          {
            x: 0,
            y: 0,
          },
        ),
      ).toBeLessThan(1e-6);
    },
  );
  await fc.assert(property, SEEDED_RUN_PARAMETERS);
});

test.for([
  ['12.5', 12.5],
  ['12,5', 12.5],
  [' −30 m ', -30],
  ['+7', 7],
  ['１２', 12],
  ['', 0],
  ['1,200', undefined],
  ['1.200', undefined],
  ['30 ft', undefined],
  ['-', undefined],
  ['9999', undefined],
])('parses the height "%s" as %s', ([typed, value]) => {
  expect(parseCorrection('height', typed)).toBe(value);
});
