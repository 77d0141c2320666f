import { readFileSync, writeFileSync } from 'node:fs';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { checkAccessibility, setUpApp } from '../support/app.ts';
import { requireGdal, runGdal } from '../support/gdal.ts';
import { addFiles, createPhotoFile, exportCsvRows, waitUntilDone } from '../support/survey-steps.ts';

// The flag makes Chromium downscale a large JPEG while decoding it, as it does on Android.
const app = setUpApp(['--max-decoded-image-size-mb=2']);

test('a JPEG that the browser would downscale is searched upright at its full size, and a dark one fails', async () => {
  const photo = await createPhotoFile('large.jpg', 0, { width: 1200, height: 640 });
  const rotated = await sharp(photo.buffer).rotate(270).withMetadata({ orientation: 6 }).jpeg().toBuffer();
  const dark = await sharp(photo.buffer).resize(300).linear(0.03).jpeg().toBuffer();
  const page = await app.openPage();
  await addFiles(page, [
    { ...photo, buffer: rotated },
    { ...photo, name: 'night.jpg', buffer: dark },
  ]);
  await waitUntilDone(page, 2);
  const rows = await exportCsvRows(page);
  const cars = rows.filter((row) => row.class === 'Car');
  expect(cars.map((row) => `${row.photo_width} × ${row.photo_height}`)).toEqual(Array(3).fill('1200 × 640'));
  expect(rows.at(-1)).toMatchObject({ status: 'failed', error: expect.stringContaining('too dark to search') });
});

test('each page of a many-band TIFF is a photo, whose chosen bands survive a reload', async (context) => {
  const getPath = requireGdal(context);
  writeFileSync(getPath('in.jpg'), (await createPhotoFile('in.jpg')).buffer);
  // Only bands 2 to 4 give the scene its colors.
  for (const mode of ['', '-co APPEND_SUBDATASET=YES']) {
    const line = `gdal_translate -b 2 -b 1 -b 2 -b 3 -colorinterp gray,undefined,undefined,undefined ${mode}`;
    runGdal(`${line} -co PHOTOMETRIC=MINISBLACK`, [getPath('in.jpg'), getPath('stack.tif')]);
  }
  const page = await app.openPage();
  await addFiles(page, { name: 'stack.tif', mimeType: 'image/tiff', buffer: readFileSync(getPath('stack.tif')) });
  await waitUntilDone(page);
  await page.getByRole('option', { name: /stack \(page 2\)/ }).click();
  for (const [index, channel] of ['Red', 'Green', 'Blue'].entries())
    await page.getByLabel(`${channel} from`).selectOption(`Band ${index + 2}`);
  await checkAccessibility(page, 'bands');
  await page.getByRole('button', { name: 'Search these bands' }).click();
  const countCars = async (name) =>
    (await exportCsvRows(page)).filter((row) => row.photo === name && row.class === 'Car').length;
  await expect.poll(() => countCars('stack (page 2).tif'), { timeout: 30_000 }).toBe(3);
  expect(await countCars('stack.tif')).toBe(0);

  await page.reload();
  await page.getByRole('option', { name: /stack \(page 2\)/ }).click();
  expect(await page.getByLabel('Blue from').inputValue()).toBe('3');
});
