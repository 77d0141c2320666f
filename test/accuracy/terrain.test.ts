import { readFileSync } from 'node:fs';
import { fromArrayBuffer } from 'geotiff';
import proj4 from 'proj4';
import { expect, test } from 'vitest';
import { computeCourse } from '../../src/geo/ellipsoid.ts';
import { createBoxGeolocator } from '../../src/geolocation/positions.ts';
import { readGeoreference } from '../../src/media/metadata/georeference.ts';
import { openRaster } from '../../src/media/image/open-raster.ts';
import { readTerrain } from '../../src/media/terrain/read-terrain.ts';
import { buildTestMap } from '../support/flights.ts';
import { requireRealFile } from '../support/real-data.ts';
import { createPhotoFixture, createRunFixture } from '../support/surveys.ts';

const UTM_51N = proj4('WGS84', '+proj=utm +zone=51 +datum=WGS84');
const SAMPLE_STRIDE_CELLS = 11;

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const getPercentile = (values, fraction) => values.toSorted((a, b) => a - b)[Math.floor(fraction * values.length)];

/** Rodrigues' rotation of `point` by an axis-angle vector. */
function rotatePoint(vector, point) {
  const angle = Math.hypot(...vector);
  const [x, y, z] = vector.map((each) => each / angle);
  const cross = [y * point[2] - z * point[1], z * point[0] - x * point[2], x * point[1] - y * point[0]];
  const along = dot([x, y, z], point) * (1 - Math.cos(angle));
  return [x, y, z].map((axis, index) => point[index] * Math.cos(angle) + cross[index] * Math.sin(angle) + axis * along);
}

/** OpenSfM's Brown camera. It shares no code with the app. */
function projectToPixel({ rotation, translation }, lens, point) {
  const [right, down, depth] = rotatePoint(rotation, point).map((each, index) => each + translation[index]);
  const [x, y] = [right / depth, down / depth];
  const r2 = x * x + y * y;
  const radial = 1 + r2 * (lens.k1 + r2 * (lens.k2 + r2 * lens.k3));
  const u = x * radial + 2 * lens.p1 * x * y + lens.p2 * (r2 + 2 * x * x);
  const v = y * radial + 2 * lens.p2 * x * y + lens.p1 * (r2 + 2 * y * y);
  const cx = lens.width * (lens.focal_x * u + lens.c_x + 0.5);
  const cy = lens.width * (lens.focal_y * v + lens.c_y) + lens.height / 2;
  // The polynomial folds back beyond the image.
  return depth > 0 && r2 < 1.5 && cx > 0 && cy > 0 && cx < lens.width && cy < lens.height ? { cx, cy } : undefined;
}

test("with the photos' own tags, 95% of a surface model's points lie inside their radius", async (context) => {
  const readFile = (name) => new File([readFileSync(requireRealFile(context, `field/terrain/${name}`))], name);
  const [{ cameras, shots, reference_lla: reference }] = JSON.parse(await readFile('reconstruction.json').text());
  const [east, north] = UTM_51N.forward([reference.longitude, reference.latitude]);
  const surface = await (await fromArrayBuffer(await readFile('dsm.tif').arrayBuffer())).getImage();
  const [elevations] = await surface.readRasters();
  const [[left, top], [cellSize], width] = [surface.getOrigin(), surface.getResolution(), surface.getWidth()];
  const getElevation = (x, y) => {
    const [column, row] = [Math.floor((x + east - left) / cellSize), Math.floor((top - y - north) / cellSize)];
    return column >= 0 && column < width ? elevations[row * width + column] : NaN;
  };
  const points = [...elevations.keys()]
    .filter(
      (index) => (index % width) % SAMPLE_STRIDE_CELLS === 0 && Math.floor(index / width) % SAMPLE_STRIDE_CELLS === 0,
    )
    .map((index) => [
      left - east + ((index % width) + 0.5) * cellSize,
      top - north - (Math.floor(index / width) + 0.5) * cellSize,
      elevations[index],
    ])
    .filter(([, , elevation]) => elevation > 0);

  const views = [];
  for (const [name, shot] of Object.entries(shots)) {
    const file = readFile(`${name}.tif`);
    const raster = await openRaster(file);
    const georeference = await readGeoreference(file, raster);
    const run = { ...createRunFixture(name, [], georeference.size), georeference };
    const center = rotatePoint(
      shot.rotation.map((each) => -each),
      shot.translation.map((each) => -each),
    );
    const isVisible = (point) =>
      Array.from({ length: 200 }, (_, step) =>
        point.map((each, axis) => each + ((center[axis] - each) * (step + 2)) / 400),
      ).every(([x, y, z]) => !(getElevation(x, y) > z));
    const samples = points.flatMap((point) => {
      const pixel = projectToPixel(shot, cameras[shot.camera], point);
      const [longitude, latitude] = UTM_51N.inverse([point[0] + east, point[1] + north]);
      return pixel && isVisible(point) ? [{ box: { ...pixel, w: 4, h: 4 }, location: { latitude, longitude } }] : [];
    });
    const photo = createPhotoFixture(name, { order: views.length, run });
    views.push({ photo, samples, launchElevation: center[2] - georeference.height.meters });
  }

  const photos = views.map(({ photo }) => photo);
  const measureErrors = async (terrain) => {
    const { flight } = await buildTestMap(photos, { corrections: { terrain } });
    const results = views.flatMap(({ photo, samples }) => {
      const geolocateBox = createBoxGeolocator(photo, flight);
      return samples.map(({ box, location }) => {
        const { errorRadius, note, ...position } = geolocateBox(box);
        // No overlap checks these headings, so the full radius allows for any.
        const radius = Number(/within (\d+) m\.$/.exec(note)?.[1] ?? errorRadius);
        return { error: computeCourse(location, position).meters, radius };
      });
    });
    const errors = results.map(({ error }) => error);
    return {
      count: results.length,
      median: getPercentile(errors, 0.5),
      percentile95: getPercentile(errors, 0.95),
      medianRadius: getPercentile(
        results.map(({ radius }) => radius),
        0.5,
      ),
      insideFraction: results.filter(({ error, radius }) => error <= radius).length / results.length,
    };
  };
  const grid = await readTerrain(readFile('dsm.tif'), photos);
  const terrain = await measureErrors({ name: 'dsm.tif', grid, launchElevation: views[0].launchElevation });
  const flat = await measureErrors(undefined);
  console.table({ terrain, flat });
  expect(terrain.count).toBeGreaterThan(500);
  expect(terrain.insideFraction).toBeGreaterThanOrEqual(0.95);
  expect(terrain.median).toBeLessThan(flat.median / 2);
});
