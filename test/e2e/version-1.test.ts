import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright';
import { expect, test } from 'vitest';
import { setUpApp, waitForBackend } from '../support/app.ts';
import { restoreStorageDump } from '../support/storage-dump.ts';
import { addFiles, exportCsvRows, exportFile, parseCsv, showTab, waitUntilDone } from '../support/survey-steps.ts';
import { exportTraffic } from '../support/video-steps.ts';

const app = setUpApp();

const FIXTURES = 'test/fixtures/version-1';
const PHOTO_EXPORTS = {
  GeoJSON: 'finds.geojson',
  'GPX waypoints': 'finds.gpx',
  'Footprints (GeoJSON)': 'footprints.geojson',
};
const VIDEO_EXPORTS = { Counts: 'counts.csv', Turning: 'turns.csv', Crossings: 'crossings.csv', Tracks: 'tracks.txt' };

const readFixture = (path: string) => readFileSync(join(FIXTURES, path), 'utf8');

async function expectReleaseExports(page: Page) {
  await waitUntilDone(page, 6);
  await page.getByRole('alert').getByText('This JPEG file is damaged or cut short').waitFor();
  // The confirmation of one observation now applies to its object, and an object without a position has a name too.
  const expectedRows = parseCsv(readFixture('exports/photos.csv')).map((row) => ({
    ...row,
    review: row.find === 'Car 2-1' ? 'confirmed' : row.review,
    find: row.find || expect.any(String),
  }));
  expect(await exportCsvRows(page)).toMatchObject(expectedRows);
  const expectedCoco = JSON.parse(readFixture('exports/coco.json'));
  for (const [index, { review }] of expectedRows.filter((row) => row.class).entries())
    expectedCoco.annotations[index].attributes.review = review;
  expect(JSON.parse((await exportFile(page, 'COCO JSON')).buffer.toString())).toEqual(expectedCoco);
  for (const [format, name] of Object.entries(PHOTO_EXPORTS)) {
    expect((await exportFile(page, format)).buffer.toString(), name).toBe(readFixture(`exports/${name}`));
  }
  // The release sampled the coverage of "Depot" as 0.153. A 400 × 400 grid gives 0.164.
  const [bays, depot] = parseCsv(readFixture('exports/areas.csv'));
  const areaRows = parseCsv((await exportFile(page, 'Area counts (CSV)')).buffer.toString());
  expect(areaRows).toMatchObject([bays, { ...depot, covered: expect.stringMatching(/^0\.16[45]$/) }]);
  await showTab(page, 'Video');
  for (const [format, name] of Object.entries(VIDEO_EXPORTS)) {
    expect((await exportTraffic(page, format)).buffer.toString(), name).toBe(readFixture(`exports/${name}`));
  }
}

test('the browser storage of release 0.1.0 gives the exports of that release, its added model and its settings', async () => {
  const page = await app.openPage();
  const appUrl = page.url();
  // The same origin, without the app holding the databases open.
  await page.goto(`${appUrl}icon-192.png`);
  await page.evaluate(restoreStorageDump, readFixture('browser-storage.json'));
  await page.goto(appUrl);
  await expectReleaseExports(page);

  await showTab(page, 'Photos');
  expect(await page.getByLabel('Detail').inputValue()).toBe('thorough');
  await page.getByRole('button', { name: 'Settings' }).click();
  expect(await page.getByRole('combobox', { name: 'Model' }).inputValue()).toBe('colors');
  expect(await page.getByLabel('Merge overlapping boxes by').inputValue()).toBe('iou');
  await page.keyboard.press('Escape');
  await waitForBackend(page, 'wasm');
});

test('a survey file of release 0.1.0 gives the exports of that release', async () => {
  const page = await app.openPage();
  await addFiles(page, join(FIXTURES, 'survey.speck'));
  await expectReleaseExports(page);
});
