import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createYieldPoint } from '../../src/core/async.ts';
import {
  clipRings,
  computeNestedArea,
  generalizePolygons,
  mergePolygons,
  traceCellOutlines,
} from '../../src/core/polygon.ts';
import { encodeElevations } from '../../src/geo/elevation-model.ts';
import { computeMetersPerDegree, offsetLocation } from '../../src/geo/ellipsoid.ts';
import { computeCoverage, COVERAGE_CLASSES, createCoverageRequest } from '../../src/geolocation/coverage.ts';
import { createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';
import {
  buildTestMap,
  CAMERA_INTRINSICS,
  createSquareRing,
  FRAME_SIZE,
  ORIGIN_LOCATION,
  projectToPixel,
  simulateMosaic,
  simulatePhoto,
} from '../support/flights.ts';
import { PERSON, TEST_SURVEY } from '../support/surveys.ts';

const AREA_SIDE = 600;
const TERRAIN = { radius: 700, cellMeters: 5 };
const REFERENCE_GRID_SIZE = 130;

async function getCoverage(photos, ring, { corrections = {}, filter = TEST_SURVEY.filter } = {}) {
  const map = await buildTestMap(photos, { corrections, areas: [{ id: 'a', name: 'Sector', polygons: [[ring]] }] });
  const [coverage] = await computeCoverage(createCoverageRequest(map, filter), createYieldPoint());
  const fractions = Object.fromEntries(COVERAGE_CLASSES.map((name) => [name, coverage.classes[name].fraction]));
  return { ...coverage, fractions, areaCount: map.areaCounts[0] };
}

function createTerrain(getElevation) {
  const { radius, cellMeters } = TERRAIN;
  const columnCount = (2 * radius) / cellMeters + 1;
  const elevations = new Float32Array(columnCount ** 2).map((_, index) =>
    getElevation((index % columnCount) * cellMeters - radius, radius - Math.floor(index / columnCount) * cellMeters),
  );
  const scale = computeMetersPerDegree(ORIGIN_LOCATION.latitude);
  const origin = offsetLocation(ORIGIN_LOCATION, { x: -radius, y: radius });
  const step = { x: cellMeters / scale.x, y: cellMeters / scale.y };
  return { name: 'hills', grid: { origin, step, columnCount, ...encodeElevations(elevations) }, launchElevation: 0 };
}

/** Tests a point against every camera, in 2 m steps over the analytic surface. It shares no code with the app. */
function classifyByBruteForce(point, cameras, getElevation) {
  const elevation = getElevation(point.x, point.y);
  const sightings = cameras.flatMap((camera) => {
    const [height, range] = [camera.height - elevation, Math.hypot(camera.x - point.x, camera.y - point.y)];
    const { x, y, forward } = projectToPixel({ ...camera, height }, point);
    const isInFrame = forward > 0 && x > 0 && y > 0 && x < FRAME_SIZE.width && y < FRAME_SIZE.height;
    if (!isInFrame || Math.atan2(height, range) < Math.PI / 18) return [];
    let isClear = true;
    for (let distance = 2; isClear && distance < range; distance += 2) {
      const t = distance / range;
      isClear =
        getElevation(point.x + t * (camera.x - point.x), point.y + t * (camera.y - point.y)) < elevation + t * height;
    }
    return [{ isClear, isFine: forward / CAMERA_INTRINSICS.focalLength <= 0.1, isPending: camera.isPending }];
  });
  const clear = sightings.filter(({ isClear }) => isClear);
  if (clear.length === 0) return sightings.length > 0 ? 'hidden' : 'unseen';
  if (!clear.some(({ isFine }) => isFine)) return 'coarse';
  return clear.some(({ isPending }) => isPending) ? 'unreviewed' : 'reviewed';
}

test('on drawn hills, each class is within 2% of a brute-force reference', async () => {
  const coordinate = createNumberArbitrary(-250, 250);
  const hill = fc.record({
    x: coordinate,
    y: coordinate,
    height: createNumberArbitrary(40, 90),
    radius: createNumberArbitrary(30, 60),
  });
  const camera = fc.record({
    x: coordinate,
    y: coordinate,
    clearance: createNumberArbitrary(60, 140),
    yaw: createNumberArbitrary(-180, 180),
    pitch: createNumberArbitrary(-70, -20),
    roll: createNumberArbitrary(-5, 5),
  });
  const createList = (item, length) => fc.array(item, { minLength: length, maxLength: length });
  const totals = Object.fromEntries(COVERAGE_CLASSES.map((name) => [name, { expected: 0, actual: 0 }]));
  const property = fc.property(createList(hill, 6), createList(camera, 6), async (hills, poses) => {
    const getElevation = (x, y) =>
      hills.reduce(
        (sum, each) => sum + each.height * Math.exp(-((x - each.x) ** 2 + (y - each.y) ** 2) / each.radius ** 2),
        0,
      );
    const cameras = poses.map(({ clearance, ...pose }) => ({
      ...pose,
      height: getElevation(pose.x, pose.y) + clearance,
    }));
    // Every other photo has a detection at its center.
    const photos = cameras.map((each, order) => {
      const [range, yaw] = [each.height / Math.tan((-each.pitch * Math.PI) / 180), (each.yaw * Math.PI) / 180];
      return simulatePhoto(
        order,
        each,
        order % 2 ? [{ x: each.x + range * Math.sin(yaw), y: each.y + range * Math.cos(yaw) }] : [],
      );
    });
    const { fractions, terrainUse } = await getCoverage(
      photos,
      createSquareRing(-AREA_SIDE / 2, -AREA_SIDE / 2, AREA_SIDE),
      {
        corrections: { terrain: createTerrain(getElevation) },
      },
    );

    const references = cameras.map((each, order) => ({ ...each, isPending: order % 2 === 1 }));
    const samples = Array.from({ length: REFERENCE_GRID_SIZE ** 2 }, (_, index) => {
      const [x, y] = [index % REFERENCE_GRID_SIZE, Math.floor(index / REFERENCE_GRID_SIZE)].map(
        (step) => AREA_SIDE * ((step + 0.5) / REFERENCE_GRID_SIZE - 0.5),
      );
      return classifyByBruteForce({ x, y }, references, getElevation);
    });
    expect(terrainUse).toBe('full');
    expect(Object.values(fractions).reduce((sum, each) => sum + each)).toBeCloseTo(1, 5);
    for (const name of COVERAGE_CLASSES) {
      const expected = samples.filter((each) => each === name).length / samples.length;
      expect(Math.abs(fractions[name] - expected), name).toBeLessThan(0.005);
      totals[name].expected += expected;
      totals[name].actual += fractions[name];
    }
  });
  await fc.assert(property, { ...SEEDED_RUN_PARAMETERS, numRuns: 8, unbiased: true });
  // Relative to each class's own area, which also shows that the scenes have every class.
  for (const [name, { expected, actual }] of Object.entries(totals))
    expect(Math.abs(actual / expected - 1), name).toBeLessThan(0.02);
});

test('the masked half of a photo is not seen', async () => {
  const photo = simulatePhoto(0, { yaw: 90 });
  photo.run.noDataMask = { columnCount: 2, cells: Uint8Array.of(1, 0) };
  const { fractions, classes, areaCount } = await getCoverage([photo], createSquareRing(-10, -10, 20));
  expect(fractions).toMatchObject({ reviewed: expect.closeTo(0.5, 2), unseen: expect.closeTo(0.5, 2) });
  expect(areaCount.coveredFraction).toBeCloseTo(0.5, 2);
  // The photo's left is north, where map points have a negative y.
  expect(Math.max(...classes.unseen.polygons.flat(2).map(({ y }) => y))).toBeLessThan(0.2);
});

test.for([
  ['reviewed', [], ['Car']],
  ['unreviewed', [], []],
  ['unreviewed', [{ x: 0, y: 0, classIndex: PERSON }], ['Car', 'Person']],
])('ground is %s with the people %j and the hidden labels %j', async ([name, people, hiddenLabels]) => {
  const photos = [simulatePhoto(0, {}), simulatePhoto(1, { x: 3 }, [{ x: 5, y: 5 }, ...people])];
  const filter = { ...TEST_SURVEY.filter, hiddenLabels };
  expect((await getCoverage(photos, createSquareRing(-10, -10, 20), { filter })).fractions[name]).toBe(1);
});

test('a mosaic is searched up to its edge, unless it is too coarse or its model knows no people', async () => {
  const ring = createSquareRing(50, 0, 100);
  const mosaic = simulateMosaic(0, {});
  expect((await getCoverage([mosaic], ring)).fractions.reviewed).toBeCloseTo(0.5, 2);
  for (const change of [
    { georeference: { ...mosaic.run.georeference, metersPerPixel: 0.15 } },
    { model: { ...mosaic.run.model, classes: mosaic.run.model.classes.slice(1) } },
  ])
    expect((await getCoverage([{ ...mosaic, run: { ...mosaic.run, ...change } }], ring)).fractions.coarse).toBeCloseTo(
      0.5,
      2,
    );
});

test('a hole in the terrain counts as flat ground, and is reported', async () => {
  const corrections = { terrain: createTerrain((x) => (x > 0 ? NaN : 0)) };
  expect(await getCoverage([simulatePhoto(0, {})], createSquareRing(-10, -10, 20), { corrections })).toMatchObject({
    terrainUse: 'partial',
    fractions: { reviewed: 1 },
  });
});

test('traced cells keep their area, and their generalized outline contains them', async () => {
  const grid = fc
    .tuple(fc.integer({ min: 1, max: 14 }), fc.integer({ min: 1, max: 14 }))
    .chain(([columnCount, rowCount]) => {
      const length = columnCount * rowCount;
      return fc.tuple(fc.uint8Array({ max: 1, minLength: length, maxLength: length }), fc.constant(columnCount));
    });
  const property = fc.property(grid, ([cells, columnCount]) => {
    const polygons = clipRings('difference', traceCellOutlines(cells, columnCount), []);
    expect(computeNestedArea(polygons)).toBe(cells.filter(Boolean).length);
    expect(clipRings('difference', mergePolygons(polygons), generalizePolygons(polygons, 1))).toEqual([]);
  });
  await fc.assert(property, SEEDED_RUN_PARAMETERS);
});
