import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import { requireRealFile } from '../support/real-data.ts';
import {
  addFiles,
  createTempDirectory,
  exportCsvRows,
  parseCsv,
  waitUntilDone,
  type CsvRow,
} from '../support/survey-steps.ts';

const app = setUpApp();

/** Replaces an identity by the index of its object's first row: IDs are random. Only the app, which names
 * objects during a run, can have aliases. */
const normalizeIdentities = (rows: CsvRow[]) =>
  rows.map((row) => ({ ...row, find_aliases: '', find_id: rows.findIndex(({ find }) => find === row.find) }));

test('the command and the app export the same rows for real photos and mosaics', async (context) => {
  const files = ['field/flight', 'field/geotiff']
    .map((name) => requireRealFile(context, name))
    .flatMap((parent) => readdirSync(parent).map((name) => join(parent, name)))
    .map((path) => ({ name: basename(path), buffer: readFileSync(path) }));
  // In one directory, both name a photo by its file name alone.
  const directory = createTempDirectory('inputs', files);
  const paths = files.map(({ name }) => join(directory, name));
  const outputPath = join(directory, 'finds.csv');
  const script = join(inject('buildDirectory'), 'cli/speck.js');
  const options = ['--out', outputPath, '--model', 'fast', '--detail', 'quick', '--backend', 'wasm', '--threads', '1'];
  using child = spawn(process.execPath, [script, 'detect', ...paths, ...options, '--runtime', 'litert'], {
    stdio: 'ignore',
  });
  const exit = once(child, 'exit');

  const page = await app.openPage({ settings: QUICK_SETTINGS });
  page.setDefaultTimeout(240_000);
  // Otherwise a timed trial would choose the runtime.
  await page.evaluate(() => localStorage.setItem('speck-runtime', `litert ${navigator.userAgent}`));
  await addFiles(page, paths);
  await waitUntilDone(page, paths.length);
  const expectedRows = await exportCsvRows(page);
  expect(expectedRows.filter(({ status }) => status !== 'done')).toMatchObject([{ photo: 'rgb16_satellite.tif' }]);
  expect(expectedRows.length).toBeGreaterThan(paths.length);
  expect((await exit)[0]).toBe(1);
  expect(normalizeIdentities(parseCsv(readFileSync(outputPath)))).toEqual(normalizeIdentities(expectedRows));
}, 300_000);
