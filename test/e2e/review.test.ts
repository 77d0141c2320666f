import type { Locator, Page } from 'playwright';
import { expect, test } from 'vitest';
import { checkAccessibility, PHONE_VIEWPORT, QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import { simulatePhoto } from '../support/flights.ts';
import { createSurveyFileFixture } from '../support/survey-file.ts';
import {
  addFiles,
  captureDownload,
  clickSurveyMenuItem,
  createPhotoFiles,
  exportCsvRows,
  getProgressRegion,
  limitDetections,
  parseCsv,
  pressStatusKeys,
  showTab,
  startReview,
  waitUntilDone,
  type CsvRow,
} from '../support/survey-steps.ts';

const app = setUpApp();

async function pressKeys(page: Page, ...keys: string[]) {
  for (const key of keys) await page.keyboard.press(key);
}

async function tabTo(page: Page, target: Locator) {
  await target.waitFor();
  for (let tabCount = 0; tabCount < 50; tabCount++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press('Tab');
  }
  throw new Error(`Tab does not reach ${target}.`);
}

async function selectMenuItemByKeyboard(page: Page, button: string, item: string) {
  await tabTo(page, page.getByRole('button', { name: button, exact: true }));
  await pressKeys(page, 'Enter');
  const focused = page.locator('[role^="menuitem"]:focus');
  for (let text; (text = await focused.textContent()) !== item;) {
    await pressKeys(page, 'ArrowDown');
    // The menu moves its focus on a timer, so an immediate key press could skip the item.
    await expect.poll(() => focused.textContent()).not.toBe(text);
  }
  await pressKeys(page, 'Enter');
}

const formatReviewedRows = (rows: CsvRow[]) =>
  rows
    .filter(({ review }) => review !== 'unreviewed')
    .map((row) => [row.find, row.photo, row.class, row.left, row.width, row.note, row.found_by].join())
    .sort();

test('keyboard only: add, review, export and report; the reviews survive a rerun and a survey file', async () => {
  const page = await app.openPage({ settings: QUICK_SETTINGS });
  const photos = await createPhotoFiles(2);
  // Chromium registers this listener asynchronously, so it must be added well before the key press.
  const chooser = page.waitForEvent('filechooser');
  await tabTo(page, page.getByLabel('Add files'));
  await pressKeys(page, 'Space');
  await (await chooser).setFiles(photos);
  await waitUntilDone(page, 2);
  const exportCsv = async () =>
    parseCsv((await captureDownload(page, () => selectMenuItemByKeyboard(page, 'Export', 'CSV'))).buffer);
  const initialRows = (await exportCsv()).sort((a, b) => Number(b.score) - Number(a.score));

  await tabTo(page, page.getByRole('button', { name: `${initialRows.length} to review` }));
  await pressKeys(page, 'Enter');
  await page.getByRole('region', { name: 'Selected object' }).waitFor();
  await pressKeys(page, 'n');
  await page.keyboard.type('=red <b>coat</b>');
  await pressKeys(page, 'Enter', '2');
  await pressStatusKeys(page, 'c', 'x', 'x');
  await pressKeys(page, 'z');
  await page.getByRole('button', { name: 'Rejected 1' }).waitFor();
  await checkAccessibility(page, 'review');
  await pressKeys(page, 'p');
  await page.getByRole('application').waitFor();
  await pressKeys(page, 'b', 'Shift+ArrowRight', 'Shift+ArrowRight');
  await checkAccessibility(page, 'review-photo');
  await pressKeys(page, 'Enter');
  await pressStatusKeys(page, 'c');
  await pressKeys(page, 'a', '0', 'ArrowUp', 'Enter', 'Enter');

  const rows = await exportCsv();
  const findSameBox = ({ photo, left, top }: CsvRow) =>
    rows.find((row) => row.photo === photo && row.left === left && row.top === top);
  expect(rows).toHaveLength(initialRows.length);
  const confirmed = rows.filter(({ review, found_by }) => review === 'confirmed' && found_by === 'model');
  const [noted, widened] = confirmed.sort((a, b) => Number(b.score) - Number(a.score));
  expect(noted).toMatchObject({ score: initialRows[0]!.score, class: 'Bicycle', note: "'=red <b>coat</b>" });
  expect(widened!.score).toBe(initialRows[2]!.score);
  expect(initialRows.filter((row) => !findSameBox(row)).map(({ score }) => score)).toEqual([initialRows[1]!.score]);
  expect(Number(widened!.width)).toBeGreaterThan(
    Number(initialRows.find((row) => findSameBox(row) === widened)!.width),
  );
  expect(rows.filter(({ found_by }) => found_by === 'user')).toMatchObject([{ class: 'Person', review: 'confirmed' }]);

  await selectMenuItemByKeyboard(page, 'Export', 'Printable report');
  const report = page.getByRole('dialog');
  await report.getByText('3 confirmed finds').waitFor();
  await report.getByText('=red <b>coat</b>').waitFor();
  await expect.poll(() => report.locator('.crop img').count()).toBe(3);
  await checkAccessibility(page, 'report');
  await pressKeys(page, 'Escape');
  await page.locator('button:focus', { hasText: 'Export' }).waitFor();

  await showTab(page, 'Photos');
  await page.getByLabel('Detail').selectOption('standard');
  await limitDetections(page, 0);
  await page.getByRole('button', { name: 'Run all again' }).click();
  await getProgressRegion(page).getByRole('progressbar').waitFor();
  await limitDetections(page, Infinity);
  await waitUntilDone(page, 2);
  const rerunRows = await exportCsvRows(page);
  expect(new Set(rerunRows.map(({ detail }) => detail))).toEqual(new Set(['standard']));
  expect(formatReviewedRows(rerunRows)).toEqual(formatReviewedRows(rows));

  const saved = await captureDownload(page, () => clickSurveyMenuItem(page, 'Save survey file'));
  const otherDevice = await app.openPage({ colorScheme: 'dark' });
  await addFiles(otherDevice, saved);
  await waitUntilDone(otherDevice, 2);
  expect(await exportCsvRows(otherDevice)).toEqual(rerunRows);
  await startReview(otherDevice);
  await otherDevice.getByRole('button', { name: 'Confirmed 3' }).click();
  await expect.poll(() => otherDevice.getByRole('option').locator('img').count()).toBe(3);
  await otherDevice.getByRole('button', { name: 'Show in photo' }).click();
  await otherDevice.getByText('This is a small preview').waitFor();
  await checkAccessibility(otherDevice, 'review-unlinked');
  await otherDevice
    .getByLabel('Link files')
    .setInputFiles(photos.map((photo, index) => ({ ...photo, name: `${index}.jpg` })));
  await otherDevice.getByText('This is a small preview').waitFor({ state: 'detached' });
});

test('touch at 390 px: review, add and move an object, and export the confirmed', async () => {
  const page = await app.openPage({
    viewport: PHONE_VIEWPORT,
    hasTouch: true,
    isMobile: true,
    settings: QUICK_SETTINGS,
  });
  const tap = (name: string) => page.getByRole('button', { name, exact: true }).tap();
  await addFiles(page, await createPhotoFiles(1));
  await waitUntilDone(page);
  await page.getByRole('tab', { name: 'Review' }).tap();
  for (const name of ['Confirm', 'Reject', 'Undo', 'Show in photo', 'Add object']) await tap(name);
  await page.getByRole('button', { name: 'Rejected 0' }).waitFor();
  await page.getByRole('application').tap({ position: { x: 120, y: 130 } });
  await page.getByLabel('Class', { exact: true }).selectOption('Truck');

  const editor = page.locator('.box-editor rect');
  const before = (await editor.boundingBox())!;
  const browser = await page.context().newCDPSession(page);
  const startSeconds = Date.now() / 1000;
  const touch = (type, by, seconds) =>
    browser.send('Input.dispatchTouchEvent', {
      type,
      timestamp: startSeconds + seconds,
      touchPoints: [{ x: before.x + before.width / 2 + by, y: before.y + before.height / 2 }],
    });
  await touch('touchStart', 0, 0);
  await touch('touchMove', 20, 0.01);
  // The touch ends before its last move is rendered. By its timestamps it rests first, so it is no fling, whose stop
  // would swallow the next tap.
  await Promise.all([touch('touchMove', 40, 0.02), touch('touchEnd', 40, 0.2)]);
  await expect.poll(async () => Math.round((await editor.boundingBox())!.x - before.x)).toBe(40);

  await tap('Export');
  await page.getByRole('menuitemcheckbox', { name: 'Confirmed only' }).tap();
  const { buffer } = await captureDownload(page, () => page.getByRole('menuitem', { name: 'CSV', exact: true }).tap());
  expect(parseCsv(buffer)).toMatchObject([{ found_by: 'model' }, { found_by: 'user', class: 'Truck' }]);
  await tap('Undo');
  expect((await exportCsvRows(page))[1]!.left).not.toBe(parseCsv(buffer)[1]!.left);
});

test('review by object: repeated input, splitting, batch rejection, and a merged share', async () => {
  const cars = Array.from({ length: 40 }, (_, index) => ({
    x: 6 * (index % 8) - 21,
    y: 6 * Math.floor(index / 8) - 12,
    score: 0.9 - index / 100,
  }));
  const photos = [0, 1].map((order) => simulatePhoto(order, { x: order }, cars));
  const buffer = Buffer.from(await createSurveyFileFixture(photos, (await createPhotoFiles(1))[0]!.buffer));
  const page = await app.openPage();
  const getButton = (name: string) => page.getByRole('button', { name, exact: true });
  await addFiles(page, { name: 'survey.speck', mimeType: 'application/zip', buffer });
  await getButton('40 to review').click();

  await getButton('Reject').dblclick();
  await getButton('Rejected 1').waitFor();
  await page.locator('.verdicts [aria-disabled="false"]').first().waitFor();
  await page.keyboard.down('Enter');
  await getButton('Rejected 2').waitFor();
  await page.locator('.verdicts [aria-disabled="false"]').first().waitFor();
  // A second keydown without a keyup is an auto-repeat.
  await page.keyboard.down('Enter');
  await page.keyboard.up('Enter');
  await pressStatusKeys(page, 'c');
  await getButton('To review 37').waitFor();
  await getButton('Rejected 2').waitFor();

  await pressKeys(page, 'v');
  await page.locator('.object-title').getByText('Car 1-4').waitFor();
  await page.locator('.object-title').getByText('DJI_1.jpg').waitFor();
  await pressStatusKeys(page, 's');
  await getButton('To review 38').waitFor();
  await pressKeys(page, 'z');
  await getButton('To review 37').waitFor();

  await page.locator('.gallery-mark').nth(1).dblclick();
  await page.getByText('1 marked').waitFor();
  await checkAccessibility(page, 'review-objects');
  const batchButton = page.getByRole('button', { name: /^Reject [1-9]\d+ on screen/, disabled: false });
  const batchCount = Number((await batchButton.textContent())!.match(/\d+/)![0]);
  await batchButton.dblclick();
  await getButton(`Rejected ${2 + batchCount}`).waitFor();
  await getButton('Maybe 1').waitFor();
  await getButton('Undo').dblclick();
  await getButton('To review 37').waitFor();

  await clickSurveyMenuItem(page, 'Split and merge');
  const share = await captureDownload(page, () => getButton('Save share 1').click());
  await checkAccessibility(page, 'team');
  const reviewer = await app.openPage();
  await addFiles(reviewer, share);
  await startReview(reviewer);
  await reviewer.getByRole('button', { name: 'Confirmed 1' }).click();
  await pressStatusKeys(reviewer, 'x');
  await reviewer.getByRole('button', { name: 'Disputed 1' }).waitFor();
  const returnedShare = await captureDownload(reviewer, () => clickSurveyMenuItem(reviewer, 'Save survey file'));
  await page.getByRole('dialog').locator('[type="file"]').setInputFiles(returnedShare);
  await getButton('Disputed 1').click();
  await page.getByText('Rejected by Reviewer 1').waitFor();
  await checkAccessibility(page, 'review-disputed');
});
