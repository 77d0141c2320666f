import sharp from 'sharp';
import { expect, test } from 'vitest';
import { checkAccessibility, setUpApp } from '../support/app.ts';
import { createBlockPhoto } from '../support/block-photos.ts';
import { addFiles, exportCsvRows, showTab, waitUntilDone } from '../support/survey-steps.ts';

const app = setUpApp();

const createSwatch = (side: number) =>
  sharp({ create: { width: side, height: side, channels: 3, background: '#f5f5f5' } })
    .png()
    .toBuffer();

test('a color picked from a photo adds a labelled hit to the queue, which survives a reload', async () => {
  const jacket = { input: await createSwatch(16), left: 320, top: 200 };
  const buffer = await sharp(await createBlockPhoto(1))
    .composite([jacket])
    .png()
    .toBuffer();
  const page = await app.openPage();
  await addFiles(page, { name: 'field.png', mimeType: 'image/png', buffer });
  await waitUntilDone(page);

  await page.getByRole('button', { name: 'Color search' }).click();
  const dialog = page.getByRole('dialog');
  await dialog
    .getByLabel('from a photo')
    .setInputFiles({ name: 'jacket.png', mimeType: 'image/png', buffer: await createSwatch(200) });
  await dialog.getByRole('img', { name: 'jacket.png' }).click();
  await dialog.getByRole('button', { name: 'White', pressed: true }).waitFor();
  await checkAccessibility(page, 'color search');
  await dialog.getByRole('button', { name: 'Search 1 photo' }).click();
  await page.getByLabel('Confidence for Color matches').waitFor();

  await page.reload();
  await page.getByRole('button', { name: 'Color search: on' }).waitFor();
  await showTab(page, 'Review');
  await page.getByRole('button', { name: 'To review 3' }).waitFor();
  const matches = (await exportCsvRows(page)).filter(({ group }) => group === 'color');
  expect(matches).toMatchObject([{ class: 'Color match', left: '320', top: '200', width: '16', height: '16' }]);
});
