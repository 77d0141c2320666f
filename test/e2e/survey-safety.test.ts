import type { Page } from 'playwright';
import { expect, test } from 'vitest';
import { checkAccessibility, openAdvancedSettings, QUICK_SETTINGS, setUpApp, waitForBackend } from '../support/app.ts';
import { createBrowserProfile, startStaticHost } from '../support/offline-steps.ts';
import {
  addFiles,
  captureDownload,
  clickSurveyMenuItem,
  createPhotoFiles,
  exportCsvRows,
  getProgressRegion,
  limitDetections,
  pressStatusKeys,
  startReview,
  waitForDoneCount,
  waitUntilDone,
  type CsvRow,
} from '../support/survey-steps.ts';

const app = setUpApp();

/** A rank is relative to the other photos, and an object ID is random. */
const omitSurveyColumns = (rows: CsvRow[]) => rows.map((row) => ({ ...row, rank: '', find_id: '' }));

const getPhotosByStatus = (rows: CsvRow[], expectedStatus: string) =>
  new Set(rows.filter(({ status }) => status === expectedStatus).map(({ photo }) => photo));

async function killBrowser(page: Page) {
  const browser = page.context().browser()!;
  const { processInfo } = await (await browser.newBrowserCDPSession()).send('SystemInfo.getProcessInfo');
  const disconnection = new Promise((resolve) => browser.once('disconnected', resolve));
  process.kill(processInfo.find(({ type }) => type === 'browser')!.id, 'SIGKILL');
  await disconnection;
}

test('a browser killed in mid-batch keeps every result and review, and resumes', async () => {
  const { url } = await startStaticHost();
  const profile = createBrowserProfile();
  let page = await profile.launchBrowser(url);
  await limitDetections(page, 2);
  await addFiles(page, await createPhotoFiles(10));
  await waitForDoneCount(page, 2);
  await page.getByRole('button', { name: 'Pause' }).click();
  await page.getByText('Paused').waitFor();
  await startReview(page);
  await page.getByLabel('Note', { exact: true }).fill('by the gate');
  await page.getByRole('button', { name: 'Confirm', exact: true }).click();
  await page.getByRole('button', { name: 'Reject', exact: true }).click();
  const before = await exportCsvRows(page);
  const done = getPhotosByStatus(before, 'done');
  await limitDetections(page, 1);
  await page.getByRole('button', { name: 'Resume' }).click();
  await waitForDoneCount(page, done.size + 1);
  expect(await getProgressRegion(page).getAttribute('aria-busy')).toBe('true');
  await killBrowser(page);

  page = await profile.launchBrowser(url);
  await waitUntilDone(page, 10);
  const after = await exportCsvRows(page);
  expect(getPhotosByStatus(after, 'done').size).toBe(10);
  expect(omitSurveyColumns(after.filter(({ photo }) => done.has(photo)))).toEqual(
    omitSurveyColumns(before.filter(({ status }) => status === 'done')),
  );
  expect(after.filter(({ review }) => review === 'confirmed')).toMatchObject([{ note: 'by the gate' }]);
});

test('a large batch runs in two workers, which are terminated after it, and gives the results of a small batch', async () => {
  const photos = await createPhotoFiles(14);
  const run = async (count: number) => {
    const page = await app.openPage({ settings: QUICK_SETTINGS });
    await waitForBackend(page, 'wasm');
    const detectors = () => page.workers().filter((worker) => worker.url().includes('/detector.worker-')).length;
    let maxCount = 0;
    page.on('worker', () => (maxCount = Math.max(maxCount, detectors())));
    await addFiles(page, photos.slice(0, count));
    await waitUntilDone(page, count);
    await expect.poll(detectors).toBe(1);
    return { maxCount, rows: omitSurveyColumns(await exportCsvRows(page)) };
  };
  const [small, large] = [await run(3), await run(14)];
  expect(small.maxCount).toBeLessThanOrEqual(1);
  expect(large.maxCount).toBe(3);
  expect(getPhotosByStatus(large.rows, 'done').size).toBe(14);
  const names = getPhotosByStatus(small.rows, 'done');
  expect(large.rows.filter(({ photo }) => names.has(photo))).toEqual(small.rows);
});

test('a full disk stops the queue, loses nothing, and resumes once space is freed', async () => {
  const page = await createBrowserProfile().launchBrowser((await startStaticHost()).url);
  await page.getByTestId('offline').getByText('Ready offline').waitFor({ state: 'attached' });
  const browser = await page.context().newCDPSession(page);
  const { origin } = new URL(page.url());
  const { usage } = await browser.send('Storage.getUsageAndQuota', { origin });
  await browser.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: usage + 60_000 });
  await addFiles(page, await createPhotoFiles(8));
  await page.getByRole('alert').getByText('The disk is full').waitFor();
  await checkAccessibility(page, 'disk-full');
  const before = await exportCsvRows(page);
  expect(getPhotosByStatus(before, 'done').size).toBeGreaterThan(0);
  expect(getPhotosByStatus(before, 'done').size + getPhotosByStatus(before, 'not run').size).toBe(8);

  await browser.send('Storage.overrideQuotaForOrigin', { origin });
  await page.getByRole('button', { name: 'Resume' }).click();
  await waitUntilDone(page, 8);
  const after = await exportCsvRows(page);
  expect(getPhotosByStatus(after, 'done').size).toBe(8);
  expect(omitSurveyColumns(after)).toEqual(
    expect.arrayContaining(omitSurveyColumns(before.filter(({ status }) => status === 'done'))),
  );
});

test('after a tab crashes during a run on WebGPU, the queue resumes on WASM', async () => {
  const { url } = await startStaticHost();
  const crashedPage = await createBrowserProfile(['--enable-unsafe-webgpu']).launchBrowser(url, { backend: 'webgpu' });
  await waitForBackend(crashedPage, 'webgpu');
  await limitDetections(crashedPage, 0);
  await addFiles(crashedPage, await createPhotoFiles(1));
  await crashedPage.waitForFunction(() => globalThis.detectionLimit.held.length > 0);
  const devTools = await crashedPage.context().newCDPSession(crashedPage);
  void devTools.send('Page.crash').catch(() => {});
  await crashedPage.waitForEvent('crash');

  const page = await crashedPage.context().newPage();
  await page.goto(url);
  await page.getByRole('button', { name: 'Slower than usual' }).click();
  await page.getByText('The tab ended during a search on WebGPU').waitFor();
  await page.keyboard.press('Escape');
  // The crash may have come before the original was cached.
  await addFiles(page, await createPhotoFiles(1));
  await waitUntilDone(page, 1);
  expect(getPhotosByStatus(await exportCsvRows(page), 'done').size).toBe(1);
});

test('a second tab shares the survey and its reviews, and takes over the queue', async () => {
  const first = await app.openPage({ settings: QUICK_SETTINGS });
  const second = await first.context().newPage();
  await second.goto(first.url());
  await Promise.all([limitDetections(first, 2), limitDetections(second, 2)]);
  await addFiles(first, await createPhotoFiles(8));
  const isBlocked = (page: Page) => page.getByText('Running in another tab').isVisible();
  await expect.poll(async () => (await isBlocked(first)) || isBlocked(second)).toBe(true);
  const isSecondBlocked = await isBlocked(second);
  const [working, waiting] = isSecondBlocked ? [first, second] : [second, first];
  await Promise.all([startReview(working), startReview(waiting)]);
  await pressStatusKeys(working, 'c');
  await waiting.getByRole('button', { name: 'Confirmed 1' }).waitFor();
  await pressStatusKeys(waiting, 'x');
  await working.getByRole('button', { name: 'Rejected 1' }).waitFor();
  await working.close();
  await limitDetections(waiting, Infinity);
  await waitUntilDone(waiting, 8);
  expect(getPhotosByStatus(await exportCsvRows(waiting), 'done').size).toBe(8);
});

test('in mid-run: cancel, switch the model, save the rest for another machine, and delete the survey', async () => {
  const page = await app.openPage({ settings: QUICK_SETTINGS });
  const photos = await createPhotoFiles(6);
  await limitDetections(page, 0);
  await addFiles(page, photos);
  await page.getByRole('button', { name: 'Cancel' }).click();
  await getProgressRegion(page).getByText('not run').waitFor();
  await limitDetections(page, 1);
  await page.getByRole('button', { name: 'Run the rest' }).click();
  await waitForDoneCount(page, 1);
  await openAdvancedSettings(page);
  await page.getByLabel('Back end').selectOption('auto');
  await page.getByRole('combobox', { name: 'Model' }).selectOption('Automatic');
  await page.keyboard.press('Escape');
  await limitDetections(page, Infinity);
  await waitUntilDone(page, 6);
  const rows = await exportCsvRows(page);
  expect(getPhotosByStatus(rows, 'done').size).toBe(6);
  expect(new Set(rows.map(({ model }) => model))).toEqual(new Set(['fast', 'accurate']));
  const thresholdText = await page.getByLabel('Confidence for Vehicles').getAttribute('aria-valuetext');
  expect(thresholdText).toBe('35 or 40%');

  await limitDetections(page, 0);
  await page.getByRole('button', { name: 'Run all again' }).click();
  const saved = await captureDownload(page, () => clickSurveyMenuItem(page, 'Save survey file'));
  await startReview(page);
  await clickSurveyMenuItem(page, 'Delete');
  await checkAccessibility(page, 'survey-delete');
  await page.getByRole('button', { name: 'Delete survey' }).click();
  await page.getByText('Nothing to review yet').waitFor();
  expect(await page.getByRole('alert').count()).toBe(0);
  await page.getByRole('button', { name: 'Undo' }).click();
  await page.getByRole('region', { name: 'Selected object' }).waitFor();

  const otherDevice = await app.openPage({ settings: QUICK_SETTINGS });
  await addFiles(otherDevice, saved);
  await otherDevice.getByText('To go on, Speck needs').waitFor();
  await otherDevice.getByLabel('Link files').setInputFiles(photos);
  await waitUntilDone(otherDevice, 6);
});
