import { describe, expect, test } from 'vitest';
import { resolveCrs } from '../../src/geo/crs-catalog.ts';
import { offsetLocation } from '../../src/geo/ellipsoid.ts';
import { buildTestMap, createSquareRing, ORIGIN_LOCATION, simulatePhoto } from '../support/flights.ts';
import { createPhotoFixture, createRunFixture } from '../support/surveys.ts';

describe('counts', () => {
  const cars = [
    { x: 2, y: 2 },
    { x: 10, y: 10 },
    { x: -15, y: 2 },
  ];
  const countInArea = async (...polygons) => {
    const photos = [
      simulatePhoto(0, {}, cars),
      simulatePhoto(1, { x: 0.1 }, cars),
      simulatePhoto(2, { x: 1, y: 1, pitch: 0 }, [{ x: 0, y: 900 }]),
    ];
    const { areaCounts, objects } = await buildTestMap(photos, { areas: [{ id: 'a', name: 'Yard', polygons }] });
    return {
      ...areaCounts[0],
      carCount: areaCounts[0].countsByLabel.get('Car'),
      namedCount: objects.filter((object) => object.areaNames[0] === 'Yard').length,
    };
  };

  test('counts each object once, and no drone position', async () => {
    expect(await countInArea([createSquareRing(0, 0, 20)])).toMatchObject({
      carCount: 2,
      namedCount: 2,
      coveredFraction: 1,
      squareMeters: expect.closeTo(400, 1),
    });
  });

  test('excludes holes and includes every part', async () => {
    const areaCount = await countInArea(
      [createSquareRing(0, 0, 20), createSquareRing(8, 8, 4)],
      [createSquareRing(-17, 0, 4)],
    );
    expect(areaCount).toMatchObject({ carCount: 2, squareMeters: expect.closeTo(400, 1) });
  });

  test('measures a self-intersecting ring and overlapping parts by the even-odd interior', async () => {
    const [a, b, c, d] = createSquareRing(0, 0, 20);
    expect((await countInArea([[a, b, d, c, a]])).squareMeters).toBeCloseTo(200, 1);
    expect(
      (await countInArea([createSquareRing(0, 0, 20)], [createSquareRing(10, 10, 20).toReversed()])).squareMeters,
    ).toBeCloseTo(700, 1);
  });

  test('measures an area again when the projection origin changes', async () => {
    const areas = [{ id: 'a', name: 'Yard', polygons: [[createSquareRing(0, 0, 20)]] }];
    await buildTestMap([], { areas });
    expect((await buildTestMap([simulatePhoto(0, {})], { areas })).areaCounts[0].squareMeters).toBeCloseTo(400, 1);
  });

  test('coverage excludes ground outside the footprints', async () => {
    expect((await countInArea([createSquareRing(18.6, -10, 20)])).coveredFraction).toBeCloseTo(0.5, 1);
    expect((await countInArea([createSquareRing(0, -500, 20)])).coveredFraction).toBe(0);
    expect((await countInArea([createSquareRing(-9000, -9000, 20000)])).coveredFraction).toBeGreaterThan(0);
  });

  test('coverage excludes the no-data cells of a rotated mosaic', async () => {
    const size = { width: 2000, height: 1000 };
    // Its rows run 200 m north from the origin, and its columns 100 m east.
    const { longitude, latitude } = offsetLocation(ORIGIN_LOCATION, { x: 0.1, y: 0.1 });
    const transform = [
      ORIGIN_LOCATION.longitude,
      0,
      longitude - ORIGIN_LOCATION.longitude,
      ORIGIN_LOCATION.latitude,
      latitude - ORIGIN_LOCATION.latitude,
      0,
    ];
    const run = {
      ...createRunFixture('run', [], size),
      georeference: { kind: 'mosaic', size, transform, crs: resolveCrs({ name: '', code: 4326 }, { x: 0, y: 0 }) },
      noDataMask: { columnCount: 4, cells: Uint8Array.of(0, 0, 0, 1, 0, 0, 0, 0) },
    };
    const squares = [
      createSquareRing(5, 155, 40),
      createSquareRing(55, 155, 40),
      createSquareRing(5, 5, 40),
      createSquareRing(5, 130, 40),
    ];
    const areas = squares.map((ring) => ({ id: 'a', name: 'Plot', polygons: [[ring]] }));
    const map = await buildTestMap([createPhotoFixture('mosaic', { run })], { areas });
    expect(map.areaCounts.map(({ coveredFraction }) => coveredFraction)).toEqual([0, 1, 1, 0.5]);

    const hollow = { ...run, noDataMask: { columnCount: 3, cells: Uint8Array.of(0, 0, 0, 0, 1, 0, 0, 0, 0) } };
    const county = { id: 'a', name: 'County', polygons: [[createSquareRing(-9000, -9000, 20000)]] };
    const [areaCount] = (await buildTestMap([createPhotoFixture('mosaic', { run: hollow })], { areas: [county] }))
      .areaCounts;
    expect(areaCount.coveredFraction).toBeGreaterThan(0);
  });

  test('reports a stored ring with millions of self-intersections as too complex', async () => {
    const ring = Array.from({ length: 10_001 }, (_, index) => [
      -92 + Math.cos(3 * index) / 1e3,
      46.8 + Math.sin(3 * index) / 1e3,
    ]);
    expect(await countInArea([ring])).toMatchObject({ isTooComplex: true, coveredFraction: 0, namedCount: 0 });
  });

  test('an area at the antipode has no objects and no coverage', async () => {
    expect(
      await countInArea([
        [
          [87, 46],
          [89, 46],
          [89, 47],
          [87, 47],
          [87, 46],
        ],
      ]),
    ).toMatchObject({ carCount: undefined, coveredFraction: 0 });
  });
});
