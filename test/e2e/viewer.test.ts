import sharp from 'sharp';
import { expect, test } from 'vitest';
import { QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import { createSolidYardScene } from '../support/scenes.ts';
import { addFiles, exportFile, waitUntilDone } from '../support/survey-steps.ts';

const app = setUpApp();

test('a 20-MP photo shows partial results, zooms by mouse, touch and keys, and exports within the canvas limit', async () => {
  const page = await app.openPage({ hasTouch: true, settings: QUICK_SETTINGS });
  const size = { width: 5472, height: 3648 };
  const buffer = await sharp(Buffer.from(createSolidYardScene(size, { car: 240, person: 50 }).svg))
    .jpeg()
    .toBuffer();
  const partialResult = page.waitForFunction(() => {
    const running = document.querySelector('[aria-label="Progress"][aria-busy="true"]');
    return running && Number(document.querySelector('[data-testid="count-vehicle"]')?.textContent) > 0;
  });
  await addFiles(page, { name: 'large.jpg', mimeType: 'image/jpeg', buffer });
  await partialResult;
  await waitUntilDone(page);

  const viewer = page.getByRole('application');
  const getImageBounds = async () => (await viewer.locator('img').boundingBox())!;
  const fitted = await getImageBounds();
  const pollZoom = () => expect.poll(async () => (await getImageBounds()).width / fitted.width);
  const [x, y] = [fitted.x + fitted.width / 2, fitted.y + fitted.height / 2].map(Math.round) as [number, number];

  await page.mouse.move(x, y);
  await page.mouse.wheel(0, -500);
  await pollZoom().toBeGreaterThan(1.5);
  const zoomed = await getImageBounds();
  await page.mouse.down();
  await page.mouse.move(x + 50, y, { steps: 3 });
  await page.mouse.up();
  await expect.poll(async () => (await getImageBounds()).x - zoomed.x).toBeCloseTo(50, 0);
  await viewer.press('ArrowRight');
  await expect.poll(async () => (await getImageBounds()).x).toBeLessThan(zoomed.x);
  await viewer.press('0');
  await pollZoom().toBeCloseTo(1);
  await viewer.press('+');
  await pollZoom().toBeCloseTo(1.6);

  const browser = await page.context().newCDPSession(page);
  for (const [type, offset] of [
    ['touchStart', 50],
    ['touchMove', 75],
    ['touchMove', 100],
    ['touchEnd', 100],
  ] as const) {
    await browser.send('Input.dispatchTouchEvent', {
      type,
      touchPoints: [
        { x: x - offset, y },
        { x: x + offset, y },
      ],
    });
  }
  await pollZoom().toBeCloseTo(3.2);

  await viewer.press('0');
  await page.getByRole('listbox', { name: 'Objects in this photo' }).getByRole('option').first().click();
  await pollZoom().toBeGreaterThan(2);

  const { width, height } = await sharp((await exportFile(page, 'Annotated photo')).buffer).metadata();
  expect(width * height).toBeLessThanOrEqual(16e6);
  expect(width * height).toBeGreaterThan(15e6);
  expect(width / height).toBeCloseTo(size.width / size.height);
});
