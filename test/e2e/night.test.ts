import { expect, test } from 'vitest';
import { checkAccessibility, setUpApp } from '../support/app.ts';
import { renderMeadowPhoto } from '../support/meadow.ts';
import { createFlirJpeg, renderSceneJpeg, SENSOR_SIZE, WARM_BODY } from '../support/radiometric-files.ts';
import { addFiles, pressStatusKeys, startReview, waitUntilDone } from '../support/survey-steps.ts';
import { THERMAL_PALETTES } from '../support/thermal.ts';

const app = setUpApp();

test('a thermal photo has temperatures and contrast, and its hot spot flips to the visible twin', async () => {
  const thermal = createFlirJpeg(await renderSceneJpeg(THERMAL_PALETTES['black-hot']));
  const page = await app.openPage({ locale: 'en-GB' });
  await addFiles(page, [
    { name: 'DJI_20240131120000_0001_T.JPG', mimeType: 'image/jpeg', buffer: thermal },
    { name: 'DJI_20240131120001_0001_V.JPG', mimeType: 'image/jpeg', buffer: await renderMeadowPhoto({}, SENSOR_SIZE) },
  ]);
  await waitUntilDone(page);

  const picture = page.locator('.viewer-surface canvas').first();
  const readBodyLevel = () =>
    picture.evaluate((canvas: HTMLCanvasElement, { x, y }) => {
      const context = new OffscreenCanvas(1, 1).getContext('2d');
      context.drawImage(canvas, -x - 4, -y - 6);
      return context.getImageData(0, 0, 1, 1).data[0];
    }, WARM_BODY);
  await page.getByRole('button', { name: 'Contrast' }).click();
  await page.getByRole('slider', { name: 'White at' }).press('ArrowRight');
  await expect.poll(readBodyLevel).toBe(255);
  await page.getByRole('button', { name: 'Reset' }).click();
  await expect.poll(readBodyLevel).toBeLessThan(20);
  await page.keyboard.press('Escape');

  const scale = (await picture.boundingBox()).width / SENSOR_SIZE.width;
  const { x, y } = await picture.boundingBox();
  await page.mouse.move(x + (WARM_BODY.x + 4) * scale, y + (WARM_BODY.y + 6) * scale);
  await page.getByTitle('Temperature under the pointer').getByText('31.0 °C').waitFor();

  await page.getByRole('button', { name: 'Hot-spot search' }).click();
  await page.getByRole('button', { name: 'Search 1 thermal photo' }).click();
  await page.getByLabel('Confidence for Hot spots').waitFor();
  await page.reload();
  await startReview(page);
  const panel = page.getByRole('region', { name: 'Selected object' });
  await panel.getByRole('heading', { name: /^Hot spot 1-\d/ }).waitFor();
  await panel.getByText('Warmest point 31.0 °C').waitFor();

  await page.keyboard.press('t');
  await page.getByRole('application', { name: '0001_V.JPG' }).waitFor();
  await checkAccessibility(page, 'twin');
  await panel.getByRole('button', { name: 'Visible', pressed: true }).click();
  await page.getByRole('listbox', { name: 'Review queue' }).waitFor();
  await page.keyboard.press('t');
  await pressStatusKeys(page, 'c');
  await page.getByRole('button', { name: 'Confirmed 1' }).waitFor();
  await page.getByRole('application').waitFor({ state: 'detached' });
});
