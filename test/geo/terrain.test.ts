import { readFileSync, writeFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { computeDistance } from '../../src/core/geometry.ts';
import { ElevationModel } from '../../src/geo/elevation-model.ts';
import { computeOffsetMeters, offsetLocation } from '../../src/geo/ellipsoid.ts';
import { readTerrain } from '../../src/media/terrain/read-terrain.ts';
import { getMapSettings } from '../../src/survey/map-settings.ts';
import {
  computeHeightCorrection,
  groupPhotosByFlight,
  hasStaleHeight,
  setLaunchElevation,
} from '../../src/survey/terrain.ts';
import { createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';
import { buildTestMap, ORIGIN_LOCATION, simulatePhoto } from '../support/flights.ts';
import { requireGdal, runGdal } from '../support/gdal.ts';

const LAUNCH_ELEVATION = 400;
const SIDE = 1201;
/** East of the origin, which is on the tile's western edge. */
const CAMERA = { x: 1500, y: 0 };

/** A slope that rises by 0.3 to the east, with a void from 300 m to 600 m north of the camera. */
function getTrueElevation({ x, y }) {
  return y > 300 && y < 600 ? -32768 : LAUNCH_ELEVATION + 0.3 * Math.min(x - CAMERA.x, 2000);
}

const tile = Buffer.alloc(2 * SIDE ** 2);
for (let index = 0; index < SIDE ** 2; index++) {
  const location = {
    longitude: -92 + (index % SIDE) / (SIDE - 1),
    latitude: 47 - Math.floor(index / SIDE) / (SIDE - 1),
  };
  tile.writeInt16BE(Math.round(getTrueElevation(computeOffsetMeters(ORIGIN_LOCATION, location))), 2 * index);
}
const photos = [simulatePhoto(0, CAMERA)];
const grid = await readTerrain(new File([tile], 'N46W092.hgt'), photos);
const corrections = { terrain: { name: 'N46W092.hgt', grid, launchElevation: LAUNCH_ELEVATION } };

test('rays intersect a slope at the true position', async () => {
  const offset = createNumberArbitrary(-50, 50);
  const property = fc.property(offset, offset, createNumberArbitrary(-180, 180), async (east, north, yaw) => {
    const point = { x: CAMERA.x + east, y: north };
    const height = 120 + LAUNCH_ELEVATION - getTrueElevation(point);
    const photo = simulatePhoto(0, { ...CAMERA, yaw, height }, [point], { height: 120 });
    const position = (await buildTestMap([photo], { corrections })).objects[0]?.position;
    fc.pre(position !== undefined);
    expect(computeDistance(computeOffsetMeters(ORIGIN_LOCATION, position), point)).toBeLessThan(0.5);
    expect(position.note).toMatch(/^On the terrain/);
  });
  await fc.assert(property, SEEDED_RUN_PARAMETERS);
});

test('a photo from below the launch elevation is placed on the terrain', async () => {
  const point = { x: 1010, y: 5 };
  const photo = simulatePhoto(0, { x: 1000, height: 47 }, [point], { height: -100 });
  const [{ position }] = (await buildTestMap([photo], { corrections })).objects;
  expect(computeDistance(computeOffsetMeters(ORIGIN_LOCATION, position), point)).toBeLessThan(0.5);
});

test('footprints follow the slope', async () => {
  const { footprints, projection } = await buildTestMap([simulatePhoto(0, { ...CAMERA, height: 120 })], {
    corrections,
  });
  const { x, width } = footprints[0].bounds;
  // An edge ray has the slope 2000 / 2800, and the ground 0.3.
  const expected = [-1, 1].map((sign) => expect.closeTo(120 / (sign * 1.4 + 0.3), -0.3));
  expect([x, x + width].map((each) => each / projection.getScaleFactor({ x, y: 0 }))).toEqual(expected);
});

test("a rangefinder's height ties the camera to the terrain, with no launch elevation", async () => {
  const point = { x: CAMERA.x - 40, y: 0 };
  const photo = simulatePhoto(0, { ...CAMERA, height: 80 + 12 }, [point]);
  photo.run.georeference.height = { meters: 80, reference: 'ground' };
  const [{ position }] = (await buildTestMap([photo], { corrections: { terrain: { name: '', grid } } })).objects;
  expect(computeDistance(computeOffsetMeters(ORIGIN_LOCATION, position), point)).toBeLessThan(0.5);
});

test("a run's scale takes the height above the terrain, or the survey's correction over a void", () => {
  const allCorrections = { ...getMapSettings().corrections, ...corrections, height: 5 };
  const [overValley, nearLaunch, overVoid] = [{ x: 1000 }, { x: 1490 }, { ...CAMERA, y: 450 }].map((camera) =>
    simulatePhoto(0, camera),
  );
  const getCorrection = (photo) => computeHeightCorrection(photo, photo.run.georeference, allCorrections);
  expect([overValley, nearLaunch, overVoid].map(getCorrection)).toEqual([
    expect.closeTo(150, 0),
    expect.closeTo(3, 0),
    5,
  ]);
  expect([overValley, nearLaunch].map((photo) => hasStaleHeight(photo, allCorrections))).toEqual([true, false]);
});

test('a flight can have its own launch elevation', async () => {
  const flightPhotos = ['10:00:00', '10:00:05', '11:00:00'].map((time, order) => {
    const photo = simulatePhoto(order, CAMERA);
    photo.run.georeference.capturedAt = `2024-05-01T${time}`;
    return photo;
  });
  const terrain = setLaunchElevation(corrections.terrain, LAUNCH_ELEVATION + 50, groupPhotosByFlight(flightPhotos)[1]);
  const { poses } = (await buildTestMap(flightPhotos, { corrections: { terrain } })).flight;
  expect(flightPhotos.map(({ id }) => Math.round(poses.get(id).height))).toEqual([40, 40, 90]);
});

test.for([
  ['a void', 450],
  ['the edge', -2000],
])('%s falls back to flat ground, with a note', async ([, y]) => {
  const point = { x: CAMERA.x + 5, y };
  const [{ position }] = (await buildTestMap([simulatePhoto(0, { ...CAMERA, y }, [point])], { corrections })).objects;
  expect(position.note).toMatch(/terrain has no height there.*Assumes flat ground 40/);
});

test('terrain is not used without a launch elevation', async () => {
  const map = await buildTestMap([simulatePhoto(0, CAMERA, [CAMERA])], {
    corrections: { terrain: { name: '', grid } },
  });
  expect(map.objects[0].position.note).toMatch(/^Assumes flat ground/);
});

test.for([
  ['-t_srs EPSG:32615 -tr 20 20 -te 576000 5182000 580000 5185000 -ot Float32', '-of COG'],
  ['-t_srs ESRI:102691 -tr 100 100 -te_srs EPSG:4326 -te -92 46.78 -91.95 46.82 -ot Float32', '-scale 0 0.3048 0 1'],
])('reads a GeoTIFF made with "%s"', async ([warpOptions, translateOptions], context) => {
  const getPath = requireGdal(context);
  writeFileSync(getPath('N46W092.hgt'), tile);
  runGdal(`gdalwarp -r bilinear ${warpOptions}`, [getPath('N46W092.hgt'), getPath('warped.tif')]);
  runGdal(`gdal_translate ${translateOptions}`, [getPath('warped.tif'), getPath('dem.tif')]);
  const model = new ElevationModel(await readTerrain(new File([readFileSync(getPath('dem.tif'))], 'dem.tif'), photos));
  const point = { x: CAMERA.x + 200, y: -100 };
  expect(model.getElevation(offsetLocation(ORIGIN_LOCATION, point))).toBeCloseTo(getTrueElevation(point), -0.3);
});

test.for([
  ['unknown-format', 'tile.hgt', photos],
  ['no-coverage', 'N10E010.hgt', photos],
  ['no-photos', 'N46W092.hgt', []],
])('rejects with %s', async ([name, fileName, surveyPhotos]) => {
  await expect(readTerrain(new File([tile], fileName), surveyPhotos)).rejects.toMatchObject({
    code: `terrain/${name}`,
  });
});
