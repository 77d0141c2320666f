import { expect, test } from 'vitest';
import { computeDistance } from '../../src/core/geometry.ts';
import { computeOffsetMeters } from '../../src/geo/ellipsoid.ts';
import { checkAccessibility, QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import { createSquareRing, ORIGIN_LOCATION } from '../support/flights.ts';
import { addFilesAndOpenMap, exportFeatures, getMapSurface, getObjectRows } from '../support/map-steps.ts';
import { createTaggedPhoto } from '../support/meadow.ts';
import {
  addFiles,
  captureDownload,
  clickSurveyMenuItem,
  exportFile,
  showTab,
  waitUntilDone,
} from '../support/survey-steps.ts';
import { readZipText } from '../support/zip.ts';

const app = setUpApp();

const CARS = [
  { x: 6, y: 4 },
  { x: 9, y: 4 },
  { x: 12, y: 4 },
];

/** The second photo's heading tag points backwards. */
const flight = await Promise.all([
  createTaggedPhoto('first.jpg', { x: 0, y: 0, yaw: 0 }, 0, CARS),
  createTaggedPhoto('second.jpg', { x: 16, y: -2, yaw: 20 }, -160, CARS),
  createTaggedPhoto('third.jpg', { x: 12, y: 14, yaw: 180 }, 180, CARS),
]);

async function openFlight(options) {
  const page = await app.openPage({ ...options, settings: QUICK_SETTINGS });
  await addFilesAndOpenMap(page, flight);
  await page.getByRole('checkbox', { name: 'People' }).uncheck();
  return page;
}

const findFeaturesNear = (features, point) =>
  features.filter((feature) => computeDistance(computeOffsetMeters(ORIGIN_LOCATION, feature), point) < 1);

test('a flight gives one object per car, which can be selected, copied, printed and confirmed', async () => {
  const page = await openFlight({ permissions: ['clipboard-read', 'clipboard-write'] });
  expect(await page.getByRole('region', { name: 'Tag checks' }).textContent()).toMatch(
    /2 confirmed.*1 corrected: second.jpg/,
  );
  const features = await exportFeatures(page);
  for (const car of CARS) {
    expect(findFeaturesNear(features, car)).toMatchObject([
      { sightings: 3, position: 'ground', height_m: expect.closeTo(4.4, -0.3) },
    ]);
  }
  await checkAccessibility(page, 'map');

  await page.getByRole('listbox', { name: 'Finds' }).press('ArrowDown');
  const panel = page.getByRole('region', { name: 'Selected object' });
  await panel.getByRole('heading', { name: features[0].name }).waitFor();
  await panel.locator('.object-heading img').waitFor();
  await panel.getByRole('button', { name: 'Copy MGRS' }).click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(features[0].mgrs);
  await checkAccessibility(page, 'map-find');

  await panel.getByRole('button', { name: 'Hand-over page' }).click();
  await page
    .getByRole('dialog', { name: features[0].name })
    .getByText(/^N 46° 48\.\d{3}' W 091° 59\.\d{3}'$/)
    .waitFor();
  await checkAccessibility(page, 'map-hand-over');
  await page.keyboard.press('Escape');

  // Selecting it in the list centered the map on it.
  await getMapSurface(page).press('Escape');
  await panel.waitFor({ state: 'detached' });
  await getMapSurface(page).click();
  await panel.getByRole('button', { name: 'Confirm' }).click();
  await getObjectRows(page).first().getByLabel('confirmed').waitFor();
  await page.getByRole('button', { name: 'Export', exact: true }).click();
  await page.getByRole('menuitem', { name: 'Printable report' }).click();
  await page
    .getByRole('dialog')
    .getByText(/^15T WM \d{5} \d{5}$/)
    .waitFor();
});

test('areas, corrections and terrain persist, and export identically in any locale', async () => {
  const page = await openFlight();
  const plot = {
    type: 'Feature',
    properties: { name: 'Bays <1-2>' },
    geometry: { type: 'Polygon', coordinates: [createSquareRing(4.5, 1, 6)] },
  };
  await page
    .getByLabel('Import areas')
    .setInputFiles({ name: 'bays.geojson', mimeType: '', buffer: Buffer.from(JSON.stringify(plot)) });
  await page.getByRole('group', { name: 'Bays <1-2>' }).getByText('Searched, hits to review 36 m² 100%').waitFor();

  await getObjectRows(page).first().click();
  await page.getByRole('button', { name: 'Draw area' }).press('Enter');
  const [left, right, up, down] = ['Left', 'Right', 'Up', 'Down'].map((way) => `Arrow${way}`);
  for (const moves of [['+', left, up], [right, right], [down, down], [left, left], []]) {
    for (const key of [...moves, 'Enter']) await page.keyboard.press(key);
  }
  await page.getByRole('group', { name: 'Area 2' }).waitFor();
  const [imported, drawn] = await exportFeatures(page, 'Area counts (GeoJSON)');
  expect(imported).toMatchObject({ finds: 2, covered: 1 });
  expect(drawn.finds).toBeGreaterThan(0);

  const height = page.getByLabel('Ground below take-off');
  await height.fill('high');
  await height.press('Enter');
  await page.getByText('Not used. Type a number').waitFor();
  await height.fill('40,5');
  await height.press('Enter');
  await page.getByText('Assumes flat ground 81 ± 10 m').waitFor();
  await page.getByRole('button', { name: 'Run 3 photos again' }).waitFor();
  await checkAccessibility(page, 'map-areas');
  await page.getByRole('button', { name: 'Use this height' }).click();
  await page.getByText(/Assumes flat ground (39|40|41) ±/).waitFor();

  // A level SRTM tile at 257 m.
  await page
    .getByLabel('Add terrain')
    .setInputFiles({ name: 'N46W092.hgt', mimeType: '', buffer: Buffer.alloc(2 * 1201 ** 2, 1) });
  await page.getByRole('button', { name: 'Point at the launch site' }).click();
  await page.getByText('Point at the launch site, or').waitFor();
  await getMapSurface(page).press('Enter');
  await page.getByText('On the terrain, 40 m below the drone').waitFor();
  expect(await page.getByLabel('Launch elevation').inputValue()).toBe('257');

  const readExports = async (from) => {
    const texts = [(await readZipText((await exportFile(from, 'KMZ with crops')).buffer))['doc.kml']];
    for (const format of ['CSV', 'GeoJSON', 'GPX waypoints', 'Area counts (CSV)'])
      texts.push((await exportFile(from, format)).buffer.toString());
    return texts;
  };
  const before = await readExports(page);
  const secondPage = await app.openPage({ locale: 'ar-EG', timezoneId: 'Asia/Kathmandu' });
  await addFiles(secondPage, await captureDownload(page, () => clickSurveyMenuItem(page, 'Save survey file')));
  await waitUntilDone(secondPage);
  await secondPage.reload();
  await showTab(secondPage, 'Map');
  await secondPage.getByRole('group', { name: 'Area 2' }).waitFor();
  expect((await readExports(secondPage)).join().split(/[,<]/)).toEqual(before.join().split(/[,<]/));
});
