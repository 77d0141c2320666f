import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { computeDistance } from '../../src/core/geometry.ts';
import { computeNorm } from '../../src/core/vector.ts';
import { computeOffsetMeters } from '../../src/geo/ellipsoid.ts';
import { QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import { addFilesAndOpenMap } from '../support/map-steps.ts';
import { requireRealFile } from '../support/real-data.ts';
import { exportCsvRows, showTab } from '../support/survey-steps.ts';

const app = setUpApp();

const listFiles = (directory) => readdirSync(directory).map((name) => join(directory, name));
const isCenteredAt = (row, [x, y], tolerance) =>
  computeDistance({ x: +row.left + row.width / 2, y: +row.top + row.height / 2 }, { x, y }) < tolerance;

test('in a real flight, three parked cars are three objects, and the cyclists rank above the rocks', async (context) => {
  const files = listFiles(requireRealFile(context, 'field/flight'));
  const page = await app.openPage();
  page.setDefaultTimeout(170_000);
  await addFilesAndOpenMap(page, files);
  expect(await page.getByRole('region', { name: 'Tag checks' }).textContent()).toContain('1 corrected: DJI_0027.JPG');
  // This threshold includes occluded and truncated cars.
  await page.getByLabel('Confidence for Vehicles').fill('0.2');
  const { vehicle: rows, person: personRows } = Object.groupBy(await exportCsvRows(page), ({ group }) => group);
  // Model-labelled: the center of the group of cyclists in each photo.
  const cyclistCenters = { 'DJI_0027.JPG': [3150, 830], 'DJI_0031.JPG': [1880, 340], 'DJI_0032.JPG': [1825, 1150] };
  const isCyclist = (row) => isCenteredAt(row, cyclistCenters[row.photo], 140);
  const firstRanks = [...new Set(personRows.map(({ rank }) => +rank))].sort((a, b) => a - b).slice(0, 3);
  expect(firstRanks.map((rank) => personRows.filter((row) => +row.rank === rank).every(isCyclist))).toEqual([
    true,
    true,
    true,
  ]);
  expect(personRows.filter((row) => !isCyclist(row)).length).toBeLessThanOrEqual(files.length);

  // Model-labelled: each car's center in DJI_0027, DJI_0031 and DJI_0032.
  const cars = [
    [
      [3867, 767],
      [2610, 492],
      [2500, 1290],
    ],
    [
      [3828, 940],
      [2540, 659],
      [2477, 1470],
    ],
    [
      [3936, 1114],
      [2695, 852],
      [2628, 1681],
    ],
  ].map((centers) =>
    centers.map((center, index) =>
      rows.find((row) => files[index].endsWith(row.photo) && isCenteredAt(row, center, 70) && row.width > 100),
    ),
  );
  const names = cars.map((observations) => [...new Set(observations.filter(Boolean).map(({ find }) => find))]);
  expect(names.map(({ length }) => length)).toEqual([1, 1, 1]);
  expect(new Set(names.flat()).size).toBe(3);
  const getLocation = (row) => ({ latitude: +row.latitude, longitude: +row.longitude });
  const distances = cars
    .filter(([, a, b]) => a && b)
    .map(([, a, b]) => computeNorm(computeOffsetMeters(getLocation(a), getLocation(b))));
  console.log(`DJI_0031 and DJI_0032 differ by ${distances.map((meters) => meters.toFixed(2))} m`);
  expect(distances.length).toBeGreaterThanOrEqual(2);
  expect(Math.max(...distances)).toBeLessThan(3);
});

test('every real photo and GeoTIFF gives a result or names the cause', async (context) => {
  const files = ['photos', 'geotiff'].flatMap((directory) => listFiles(requireRealFile(context, `field/${directory}`)));
  const page = await app.openPage({ settings: QUICK_SETTINGS });
  await addFilesAndOpenMap(page, files);
  await page.getByText(/Not on the map: cmyk.jpg, progressive.jpg.*no GPS tags/).waitFor();
  await page.getByLabel('Confidence for Vehicles').fill('0.25');
  const rows = await exportCsvRows(page);
  expect(rows.filter(({ status }) => status !== 'done')).toMatchObject([
    { photo: 'iphone.heic', error: expect.stringContaining('HEIC') },
    { photo: 'rgb16_satellite.tif', error: expect.stringContaining('too coarse to search') },
  ]);
  for (const photo of ['cars_cog_jpeg.tif', 'cars_cog_rgba_deflate.tif']) {
    const vehicles = rows.filter((row) => row.photo === photo && row.group === 'vehicle' && row.position === 'mosaic');
    expect([136, 156, 178, 198].filter((x) => !vehicles.some((row) => isCenteredAt(row, [x, 96], 9)))).toEqual([]);
  }
  await showTab(page, 'Photos');
  for (const [name, fact] of [
    ['parrot_disco', "Only the drone's position is known. The lens is a fisheye"],
    ['rgb16_satellite', 'too coarse to search: at 900 m a pixel'],
  ]) {
    await page.getByRole('option', { name }).click();
    await page.getByText(fact).first().waitFor();
  }
});
