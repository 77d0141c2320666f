import { expect, test } from 'vitest';
import { QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import { addFiles, clickSurveyMenuItem, createPhotoFile, showTab, waitUntilDone } from '../support/survey-steps.ts';

const app = setUpApp();

test('Back, Forward, a reload and a bookmark restore the screen, the photo and the hit', async () => {
  const page = await app.openPage({ settings: QUICK_SETTINGS });
  const waitForPhoto = (name: string) => page.getByRole('heading', { name }).waitFor();
  const waitForScreen = (name: string) => page.getByRole('tab', { name, selected: true }).waitFor();
  const getParameter = (name: string) => new URLSearchParams(page.url().split('?')[1]).get(name);
  await addFiles(page, [await createPhotoFile('first.jpg'), await createPhotoFile('second.jpg', 1)]);
  await waitUntilDone(page, 2);
  await expect.poll(() => getParameter('photo')).not.toBeNull();
  await page.getByRole('button', { name: 'Next photo' }).click();
  await page.getByRole('listbox', { name: 'Objects in this photo' }).getByRole('option').last().click();
  await expect.poll(() => getParameter('hit')).not.toBeNull();
  const [bookmark, hit] = [page.url(), getParameter('hit')];

  await showTab(page, 'Review');
  await expect.poll(() => [null, hit].includes(getParameter('hit'))).toBe(false);
  const bestHit = getParameter('hit');
  await page.getByRole('listbox').getByRole('option').nth(3).click();
  await expect.poll(() => getParameter('hit')).not.toBe(bestHit);
  const getSelectedIndex = () =>
    page.getByRole('option', { selected: true }).and(page.locator('[aria-posinset]')).getAttribute('aria-posinset');
  await page.reload();
  await waitForScreen('Review');
  await expect.poll(getSelectedIndex).toBe('4');

  await page.goBack();
  await waitForScreen('Photos');
  await waitForPhoto('second.jpg');
  await page.goBack();
  await waitForPhoto('first.jpg');
  await page.goForward();
  await page.goForward();
  await waitForScreen('Review');
  await expect.poll(getSelectedIndex).toBe('4');

  await clickSurveyMenuItem(page, 'New survey');
  await page.getByLabel('Name').fill('Another');
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Survey menu: Another' }).waitFor();
  const otherTab = await page.context().newPage();
  await otherTab.goto(bookmark);
  await otherTab.getByRole('heading', { name: 'second.jpg' }).waitFor();
  await otherTab.getByRole('region', { name: 'Selected object' }).waitFor();
});
