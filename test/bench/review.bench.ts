import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import sharp from 'sharp';
import type { CameraGeoreference } from '../../src/geo/georeference.ts';
import { createSampleScene } from '../support/sample-scene.ts';
import { createSurveyFileFixture } from '../support/survey-file.ts';
import { addFiles, clickSurveyMenuItem, showTab, startReview } from '../support/survey-steps.ts';
import { createPhotoFixture, createRunFixture } from '../support/surveys.ts';
import { openBuiltApp } from './built-app.ts';
import { parseNumberOption } from './options.ts';
import { computeQuantile } from './statistics.ts';
import { createActionTimer } from './timer.ts';

const PHOTO_COUNT = 600;
const PHOTO_SIZE = { width: 5472, height: 3648 };

const { values } = parseArgs({ options: { detections: { type: 'string' } } });
const detectionCount = parseNumberOption('detections', values.detections, 5000, 1e6) ?? 50_000;

/** Returns a nadir pose at 60 m. Photos do not overlap, because the `map` benchmark measures overlap checks. */
function createGeoreference(order: number): CameraGeoreference {
  return {
    kind: 'camera',
    size: PHOTO_SIZE,
    location: { latitude: 46 + 0.004 * (order % 30), longitude: 8 + 0.006 * Math.floor(order / 30) },
    height: { meters: 60, reference: 'take-off' },
    attitude: { yaw: 0, pitch: -90, roll: 0 },
    lens: {
      focalLength: 3650,
      center: { x: PHOTO_SIZE.width / 2, y: PHOTO_SIZE.height / 2 },
      focalLengthError: 0.02,
      centerError: 0,
    },
  };
}

/** All detections pass the default confidence threshold. The first photo has a fifth of them. */
function createPhoto(order: number) {
  const length = Math.ceil(order === 0 ? detectionCount / 5 : (0.8 * detectionCount) / (PHOTO_COUNT - 1));
  const detections = Array.from({ length }, (_, row) => {
    const [cx, cy] = [PHOTO_SIZE.width, PHOTO_SIZE.height].map((side) => 20 + Math.random() * (side - 40));
    return { cx, cy, score: 0.35 + 0.6 * Math.random(), classIndex: row % 3 };
  });
  detections.sort((a, b) => b.score - a.score);
  const run = { ...createRunFixture(`run${order}`, detections, PHOTO_SIZE), georeference: createGeoreference(order) };
  return createPhotoFixture(`DJI_${order}`, { order, run });
}

const app = await openBuiltApp();
const { page } = app;
const { table, measureAction } = createActionTimer(app);

/** Runs `step` 60 times in sequence, and logs the intervals between animation frames. */
async function measureFrameIntervals(name: string, step: (index: number) => Promise<unknown>) {
  const frames = await page.evaluateHandle(() => {
    const record = { times: [] as number[], isActive: true };
    void (async () => {
      while (record.isActive) record.times.push(await new Promise(requestAnimationFrame));
    })();
    return record;
  });
  for (let index = 0; index < 60; index++) await step(index);
  const times = await frames.evaluate((record) => Object.assign(record, { isActive: false }).times);
  const intervals = times.slice(1).map((time, index) => time - times[index]!);
  const [median, percentile95] = [0.5, 0.95].map((fraction) => Math.round(computeQuantile(intervals, fraction)));
  console.log(`The crowded photo, moved by ${name}: median frame ${median} ms, 95th percentile ${percentile95} ms`);
}

const createKeyPress = (key: string) => () => page.keyboard.press(key);
const runAndWaitForDownload = async (action: () => Promise<unknown>) =>
  (await Promise.all([page.waitForEvent('download'), action()]))[0].path();

try {
  const sheet = await sharp(Buffer.from(createSampleScene().svg)).resize(512, 512).jpeg({ quality: 85 }).toBuffer();
  const path = join(app.directory, 'flight.speck');
  writeFileSync(
    path,
    await createSurveyFileFixture(
      Array.from({ length: PHOTO_COUNT }, (_, order) => createPhoto(order)),
      sheet,
    ),
  );
  const waitForFirstCrop = () => page.locator('.crop img').first().waitFor();

  await app.takeMaxDurations();
  await measureAction('open the survey file', () => addFiles(page, path).then(waitForFirstCrop));
  await measureAction('reopen the app', () => page.reload().then(waitForFirstCrop));
  await page.locator('[role="application"]').focus();
  await measureAction('zoom the crowded photo', () => createKeyPress('+')().then(createKeyPress('-')), 8);
  await page.mouse.move(640, 400);
  await measureFrameIntervals('wheel', (step) => page.mouse.wheel(0, step < 30 ? -12 : 10));
  await page.mouse.down();
  await measureFrameIntervals('drag', (step) => page.mouse.move(640 + 60 * Math.sin(step / 5), 400));
  await page.mouse.up();
  await measureFrameIntervals('keys', (step) => page.keyboard.press(step % 2 ? 'ArrowLeft' : 'ArrowRight'));
  await createKeyPress('0')();
  await page.locator('[type="range"]').first().focus();
  await measureAction('slider, on that photo', createKeyPress('PageUp'), 6);
  await createKeyPress('Home')();
  await page.waitForTimeout(400);
  await measureAction('open Review', () => startReview(page));
  await page.locator('[role="listbox"]').focus();
  await measureAction('next object', createKeyPress('ArrowRight'), 15);
  // A status key is ignored until the crop has been displayed for a minimum time.
  await page.waitForTimeout(600);
  await measureAction('confirm', createKeyPress('c'), 15, 600);
  await measureAction('reject', createKeyPress('x'), 15, 600);
  await measureAction('undo', createKeyPress('z'), 10);
  await measureAction('show in photo, and back', createKeyPress('p'), 6);
  await page.locator('textarea').focus();
  await measureAction('a letter of a note', createKeyPress('a'), 10);
  await page.locator('[type="range"]').last().focus();
  await measureAction('slider', createKeyPress('ArrowRight'), 15);
  await measureAction('slider, end to end', () => createKeyPress('End')().then(createKeyPress('Home')), 3);
  await page.locator('[type="checkbox"]').last().focus();
  await measureAction('hide and show a class', createKeyPress('Space'), 6);
  for (const format of ['CSV', 'COCO JSON', 'YOLO text', 'VisDrone text']) {
    await page.locator('button', { hasText: 'Export' }).click();
    await measureAction(format, () =>
      runAndWaitForDownload(() => page.locator('[role="menuitem"]', { hasText: format }).click()),
    );
  }
  await measureAction('save the survey file', () =>
    runAndWaitForDownload(() => clickSurveyMenuItem(page, 'Save survey file')),
  );
  await page.locator('button', { hasText: 'Export' }).click();
  await measureAction('report', async () => {
    await page.getByText('Printable report').click();
    await page.locator('.report .primary:enabled').waitFor();
  });
  await createKeyPress('Escape')();
  await measureAction('back to Photos', () => showTab(page, 'Photos'));
} finally {
  console.log(`${detectionCount} detections in ${PHOTO_COUNT} photos; ms; blocks under 50 ms read 0`);
  console.table(table);
  await app.close();
}
