import { createHash } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { checkAccessibility, openAdvancedSettings } from '../support/app.ts';
import {
  APP_DIRECTORY,
  clearHttpCache,
  createBrowserProfile,
  openOfflineDialog,
  startServer,
  startStaticHost,
  waitForOfflineStatus,
} from '../support/offline-steps.ts';
import {
  addFiles,
  createPhotoFile,
  exportCsvRows,
  limitDetections,
  showTab,
  waitUntilDone,
} from '../support/survey-steps.ts';

/** Small, since WebGPU is emulated here. */
const photo = await createPhotoFile('yard.jpg', 0, { width: 256, height: 192 });

async function expectCarsFound(page) {
  await addFiles(page, photo);
  await waitUntilDone(page);
  const rows = await exportCsvRows(page);
  expect(rows.filter((row) => row.group === 'vehicle').length).toBeGreaterThanOrEqual(2);
  return rows;
}

async function readBackendText(page) {
  await openAdvancedSettings(page);
  const text = await page.getByRole('dialog').getByText('runs in').textContent();
  await page.keyboard.press('Escape');
  return text;
}

test.each([
  ['wasm', /int8 with WASM/],
  ['webgpu', /float32 with WebGPU/],
])('a restarted browser with no server detects and exports on %s', async (backend, description) => {
  const host = await startStaticHost();
  const profile = createBrowserProfile(['--enable-unsafe-webgpu']);
  const visit = await profile.launchBrowser(host.url, { backend });
  await waitForOfflineStatus(visit, 'Ready offline');
  await clearHttpCache(visit);
  host.stop();

  const page = await profile.launchBrowser(`${host.url}?from=home-screen`);
  await expectCarsFound(page);
  expect(await readBackendText(page)).toMatch(description);
  await waitForOfflineStatus(page, 'Ready offline');
  for (const tab of await page.getByRole('tab').allTextContents()) {
    await showTab(page, tab);
    await page.getByRole('tabpanel').locator('h2, button, p').first().waitFor();
    expect(await page.getByRole('alert').allTextContents()).toEqual([]);
  }
});

test('on a host with no headers it works on one thread, and on more once the service worker adds them', async () => {
  const host = await startStaticHost();
  const page = await createBrowserProfile().launchBrowser(host.url);
  await expectCarsFound(page);
  expect(await readBackendText(page)).toContain('one thread');

  await waitForOfflineStatus(page, 'Ready offline');
  const dialog = await openOfflineDialog(page);
  await Promise.all([page.waitForEvent('load'), dialog.getByRole('button', { name: 'Reload' }).click()]);
  expect(await page.evaluate(() => crossOriginIsolated)).toBe(true);
  const cores = await page.evaluate(() => navigator.hardwareConcurrency);
  expect(await readBackendText(page)).toMatch(cores > 1 ? /\d+ threads/ : /one thread/);
});

test('makes no cross-origin request, and the CSP blocks one from the page or a worker', async () => {
  const host = await startStaticHost();
  const reached: string[] = [];
  const other = await startServer(createServer((request, response) => (reached.push(request.url!), response.end())));
  const page = await createBrowserProfile().launchBrowser('about:blank');
  const requested: string[] = [];
  page.context().on('request', (request) => requested.push(request.url()));
  await page.goto(host.url);
  await waitForOfflineStatus(page, 'Ready offline');
  await page.reload();
  await expectCarsFound(page);
  expect([...new Set(requested.map((url) => new URL(url).origin))]).toEqual([new URL(host.url).origin]);

  const tryFetch = (url) =>
    fetch(url, { mode: 'no-cors' }).then(
      () => 'sent',
      () => 'refused',
    );
  const detector = page.workers().find((worker) => worker.url().includes('detector'))!;
  expect([await page.evaluate(tryFetch, other.origin), await detector.evaluate(tryFetch, other.origin)]).toEqual([
    'refused',
    'refused',
  ]);
  expect(reached).toEqual([]);
});

/** Returns the directory of a copy of the build with a changed index.html, and so a changed service worker. */
function createUpdatedBuild() {
  const directory = mkdtempSync(join(tmpdir(), 'speck-next-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  cpSync(APP_DIRECTORY, directory, { recursive: true });
  const [index, worker] = [join(directory, 'index.html'), join(directory, 'service-worker.js')];
  const hash = () => createHash('sha256').update(readFileSync(index)).digest('hex');
  const before = hash();
  writeFileSync(index, readFileSync(index, 'utf8').replace('<title>Speck', '<title>Speek'));
  writeFileSync(worker, readFileSync(worker, 'utf8').replace(before, hash()));
  return directory;
}

test('an update needs confirmation, waits for running jobs and other tabs, and keeps the survey', async () => {
  const host = await startStaticHost();
  const profile = createBrowserProfile();
  const page = await profile.launchBrowser(host.url);
  const rows = await expectCarsFound(page);
  await waitForOfflineStatus(page, 'Ready offline');

  host.directory = createUpdatedBuild();
  await page.reload();
  await page.getByTitle('Offline use and storage').getByText('Update').waitFor();
  expect(await page.title()).toMatch(/^Speck/);

  await limitDetections(page, 0);
  await addFiles(page, await createPhotoFile('later.jpg', 1));
  // Adding the file is a job too. The queue's job is running once it has a detection held.
  await page.waitForFunction(() => globalThis.detectionLimit.held.length > 0);
  const dialog = await openOfflineDialog(page);
  await dialog.getByText('A job is running').waitFor();
  const update = dialog.getByRole('button', { name: 'Update and reload' });
  expect(await update.isDisabled()).toBe(true);

  await limitDetections(page, Infinity);
  await page.getByText('2 of 2 photos done').waitFor({ state: 'attached' });
  await dialog.getByText('A job is running').waitFor({ state: 'detached' });
  const otherTab = await page.context().newPage();
  await otherTab.goto(host.url);
  await update.click();
  await dialog.getByText('open in another tab').waitFor();
  await checkAccessibility(page, 'update');
  await otherTab.close();
  // A closed tab stays a client of the service workers for a moment.
  const countTabs = async () => (await self.clients.matchAll({ includeUncontrolled: true })).length;
  await expect.poll(() => page.context().serviceWorkers().at(-1).evaluate(countTabs)).toBe(1);
  host.stop();
  await Promise.all([page.waitForEvent('load'), update.click()]);
  expect(await page.title()).toMatch(/^Speek/);

  const reopened = await profile.launchBrowser(host.url);
  await waitForOfflineStatus(reopened, 'Ready offline');
  await waitUntilDone(reopened, 2);
  // The second photo's objects change the ranks.
  const expectedRows = rows.map((row) => ({ ...row, rank: expect.stringMatching(/^\d+$/) }));
  expect(await exportCsvRows(reopened)).toEqual(expect.arrayContaining(expectedRows));
});
