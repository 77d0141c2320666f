import { test } from 'vitest';
import { setUpApp } from '../support/app.ts';
import { checkAreaCounts, checkMovementCounts, checkSearchWaypoints } from '../support/sample-checks.ts';
import { exportFile } from '../support/survey-steps.ts';

const app = setUpApp();

/** Opens a sample on a first visit, with the default settings. */
async function openSample(title: string) {
  const page = await app.openPage();
  page.setDefaultTimeout(170_000);
  await page.getByRole('button', { name: `Try a sample to ${title}` }).click();
  return page;
}

test('the search sample ends on the map, with one find at each drawn person', async () => {
  const page = await openSample('Search for people');
  await page.getByRole('listbox', { name: 'Finds' }).waitFor();
  checkSearchWaypoints((await exportFile(page, 'GPX waypoints')).buffer.toString());
});

test('the traffic sample ends in a study with every drawn movement', async () => {
  const page = await openSample('Count traffic');
  checkMovementCounts(await page.getByRole('table', { name: 'All filmed time' }).innerText());
});

test('the mapping sample ends on the map, with the count of each area', async () => {
  const page = await openSample('Count on a map');
  await page.getByRole('region', { name: 'Areas' }).waitFor();
  checkAreaCounts((await exportFile(page, 'Area counts (CSV)')).buffer.toString());
});
