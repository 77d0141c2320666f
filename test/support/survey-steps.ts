import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import Papa from 'papaparse';
import type { Page } from 'playwright';
import sharp from 'sharp';
import { onTestFinished } from 'vitest';
import { createSolidYardScene } from './scenes.ts';

export interface TestFile {
  name: string;
  mimeType: string;
  buffer: Buffer;
}

export type CsvRow = Record<string, string>;

/** A small drawn photo with three cars and three people. Each `variant` is a different file. */
export async function createPhotoFile(
  name: string,
  variant = 0,
  size = { width: 480, height: 320 },
): Promise<TestFile> {
  const { svg } = createSolidYardScene({ ...size, width: size.width + variant }, { car: 62, person: 24 }, 3);
  return { name, mimeType: 'image/jpeg', buffer: await sharp(Buffer.from(svg)).jpeg({ quality: 92 }).toBuffer() };
}

/** Creates a directory that is deleted when the test ends. File names may include subdirectories. */
export function createTempDirectory(name: string, files: Pick<TestFile, 'name' | 'buffer'>[]): string {
  const parent = mkdtempSync(join(tmpdir(), 'speck-'));
  onTestFinished(() => rmSync(parent, { recursive: true, force: true }));
  mkdirSync(join(parent, name));
  for (const file of files) {
    const path = join(parent, name, file.name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, file.buffer);
  }
  return join(parent, name);
}

/**
 * Releases the detections that are held, lets the page start `count` more, and holds later ones until the next call or
 * a reload. A test can then act in the middle of a run, however fast the model is.
 */
export async function limitDetections(page: Page, count: number): Promise<void> {
  await page.evaluate((count) => {
    const isInstalled = 'detectionLimit' in globalThis;
    const limit = (globalThis.detectionLimit ??= { remaining: 0, held: [] });
    limit.remaining = count;
    for (const send of limit.held.splice(0)) send();
    if (isInstalled) return;
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (message, transfer) {
      const send = () => postMessage.call(this, message, transfer);
      // Comlink puts the method's name in `path`.
      if (/^detect/.test(message.path?.[0]) && limit.remaining-- <= 0) limit.held.push(send);
      else send();
    };
  }, count);
}

export async function showTab(page: Page, name: string): Promise<void> {
  await page.getByRole('tab', { name }).click();
}

/** Adds paths or in-memory files. Resolves when the input is set, without waiting for detection. */
export async function addFiles(page: Page, files: string | string[] | TestFile | TestFile[]): Promise<void> {
  await page.getByLabel('Add files').setInputFiles(files);
}

/** Drops files or directories from the disk, as a file manager does. */
export async function dropPaths(page: Page, paths: string[]): Promise<void> {
  const browser = await page.context().newCDPSession(page);
  const data = { items: [], files: paths, dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop'] as const) {
    await browser.send('Input.dispatchDragEvent', { type, x: 200, y: 300, data });
  }
}

export function getProgressRegion(page: Page) {
  return page.getByRole('region', { name: 'Progress' });
}

/** Waits until no photo is queued. After adding to a non-empty survey, pass the expected photo count as `total`. */
export async function waitUntilDone(page: Page, total?: number): Promise<void> {
  const idle = getProgressRegion(page).and(page.locator('[aria-busy="false"]'));
  await idle.filter({ hasText: total === undefined ? 'done' : ` of ${total.toLocaleString('en')} photo` }).waitFor();
}

export async function captureDownload(page: Page, action: () => Promise<unknown>): Promise<TestFile> {
  const [download] = await Promise.all([page.waitForEvent('download'), action()]);
  const buffer = readFileSync(await download.path());
  return { name: download.suggestedFilename(), mimeType: 'application/octet-stream', buffer };
}

/** `format` is its name in the Export menu, which is on the Photos and Review screens. */
export async function exportFile(page: Page, format: string): Promise<TestFile> {
  await page.getByRole('button', { name: 'Export', exact: true }).click();
  return captureDownload(page, () => page.getByRole('menuitem', { name: format, exact: true }).click());
}

export function parseCsv(file: Uint8Array | string): CsvRow[] {
  return Papa.parse<CsvRow>(Buffer.from(file).toString(), { header: true, skipEmptyLines: true }).data;
}

export async function exportCsvRows(page: Page): Promise<CsvRow[]> {
  return parseCsv((await exportFile(page, 'CSV')).buffer);
}

export async function clickSurveyMenuItem(page: Page, item: string): Promise<void> {
  await page.getByRole('button', { name: 'Survey menu' }).click();
  await page.getByRole('menu').getByText(item, { exact: true }).click();
}

export function createPhotoFiles(count: number): Promise<TestFile[]> {
  return Promise.all(Array.from({ length: count }, (_, index) => createPhotoFile(`DJI_000${index}.JPG`, index)));
}

/** Waits until at least `count` photos are done. */
export async function waitForDoneCount(page: Page, count: number): Promise<void> {
  await getProgressRegion(page).waitFor();
  const status = await getProgressRegion(page).getByRole('status').elementHandle();
  await page.waitForFunction(([element, minCount]) => parseInt(element!.textContent) >= minCount, [
    status,
    count,
  ] as const);
}

/** Opens Review and waits for its first object. */
export async function startReview(page: Page): Promise<void> {
  await showTab(page, 'Review');
  await page.getByRole('region', { name: 'Selected object' }).waitFor();
}

/** Presses each status key once the selected object has been displayed for long enough to accept it. */
export async function pressStatusKeys(page: Page, ...keys: string[]): Promise<void> {
  for (const key of keys) {
    await page.locator('.verdicts [aria-disabled="false"]').first().waitFor();
    await page.keyboard.press(key);
  }
}
