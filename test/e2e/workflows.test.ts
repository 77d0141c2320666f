import { expect, test } from 'vitest';
import { checkAccessibility, QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import {
  addFiles,
  clickSurveyMenuItem,
  createPhotoFile,
  exportCsvRows,
  startReview,
  waitUntilDone,
} from '../support/survey-steps.ts';

const app = setUpApp();

test('a workflow hides controls but no result, and on a phone the verdicts and tabs are at the bottom', async () => {
  const page = await app.openPage({ settings: QUICK_SETTINGS, viewport: { width: 320, height: 568 }, hasTouch: true });
  const getButton = (name: string) => page.getByRole('button', { name, exact: true });
  const readTabNames = () => page.getByRole('tab').allTextContents();
  await page.getByRole('button', { name: /^Count traffic/ }).dblclick();
  await expect.poll(readTabNames).toEqual(['Video', 'Live']);
  await getButton('Another job').click();
  await page.getByRole('button', { name: /^Search for people/ }).click();
  await page.getByRole('heading', { name: 'Search for people' }).waitFor();
  await checkAccessibility(page, 'start-search');
  await addFiles(page, await createPhotoFile('yard.jpg'));
  await waitUntilDone(page);
  await page.reload();
  const readClassToggles = () => page.locator('.class-chips button').allTextContents();
  await expect.poll(readClassToggles).toEqual(['Car 3']);
  const rows = await exportCsvRows(page);
  expect(rows).toHaveLength(6);
  expect(rows.filter(({ rank }) => +rank <= 3).map(({ group }) => group)).toEqual(['person', 'person', 'person']);

  await startReview(page);
  const [verdict, tab, crops] = await Promise.all(
    [getButton('Confirm'), page.getByRole('tab').first(), page.getByRole('listbox')].map((each) => each.boundingBox()),
  );
  expect(verdict.y).toBeGreaterThan(568 * 0.75);
  expect(tab.y).toBeGreaterThanOrEqual(verdict.y + verdict.height);
  expect(crops.height).toBeGreaterThan(2 * 120);
  const smallTargets = await page
    .locator('button, select, textarea')
    .evaluateAll((elements) =>
      elements
        .filter(({ offsetWidth, offsetHeight }) => Math.min(offsetWidth, offsetHeight) < 44)
        .map((each) => each.outerHTML),
    );
  expect(smallTargets).toEqual([]);

  await clickSurveyMenuItem(page, 'Count traffic');
  expect(await readTabNames()).toHaveLength(5);
  // Only a search ranks people ahead of vehicles.
  expect(await exportCsvRows(page)).toEqual(rows.map((row) => ({ ...row, rank: expect.any(String) })));
  await clickSurveyMenuItem(page, 'Any: show everything');
  await expect.poll(async () => (await readClassToggles()).length).toBeGreaterThan(1);
  await page.getByRole('button', { name: 'Survey menu' }).click();
  expect(await page.getByRole('group', { name: 'Surveys' }).getByRole('menuitemradio').count()).toBe(1);
});
