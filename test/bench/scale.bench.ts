import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { EMBEDDING_SIZE } from '../../src/detection/detections.ts';
import { prepareModels } from '../support/build.ts';
import { simulateOverlaps, simulatePhoto } from '../support/flights.ts';
import { createTaggedPhoto, renderMeadowPhoto } from '../support/meadow.ts';
import { createSurveyFileFixture } from '../support/survey-file.ts';
import {
  addFiles,
  getProgressRegion,
  limitDetections,
  showTab,
  startReview,
  waitUntilDone,
} from '../support/survey-steps.ts';
import { PERSON } from '../support/surveys.ts';
import { openBuiltApp } from './built-app.ts';
import { computeMedian } from './statistics.ts';

const ADDED_PHOTO_COUNT = 40;
const PHOTOS_PER_LINE = 60;
const VERDICT_COUNT = 12;
const VERDICT_INTERVAL_MILLISECONDS = 1000;
/** A survey of up to this many photos is opened again for each screen, since the added photos would enlarge it. */
const MAX_REOPENED_PHOTO_COUNT = 1000;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { screens: { type: 'string', default: 'Photos,Review,Map' } },
});
/** The screens that are open while photos are added. */
const screenNames = values.screens.split(',').filter(Boolean);
const photoCounts = positionals.length > 0 ? positionals.map(Number) : [60, 3000];

function getCamera(order: number) {
  const [line, step] = [Math.floor(order / PHOTOS_PER_LINE), order % PHOTOS_PER_LINE];
  return { x: 36 * line, y: 16 * (line % 2 ? PHOTOS_PER_LINE - 1 - step : step), yaw: line % 2 ? 180 : 0 };
}

/** Overlapping photos with stored overlap checks, each with 17 classified people that no other photo shares. */
async function createSurveyFile(photoCount: number): Promise<Uint8Array> {
  const cameras = Array.from({ length: photoCount }, (_, order) => getCamera(order));
  const photos = cameras.map((camera, order) => {
    const objects = Array.from({ length: 17 }, () => ({
      x: camera.x + 56 * (Math.random() - 0.5),
      y: camera.y + 42 * (Math.random() - 0.5),
      score: 0.15 + 0.8 * Math.random(),
      classIndex: PERSON,
      lengthMeters: 1,
    }));
    const photo = simulatePhoto(order, camera, objects);
    const { detections } = photo.run;
    detections.embeddings = new Int8Array(EMBEDDING_SIZE * detections.scores.length).map(
      () => 70 * (Math.random() - 0.5),
    );
    return photo;
  });
  const overlaps = Map.groupBy(Object.entries(await simulateOverlaps(photos, cameras)), ([key]) => key.split(' ')[1]);
  return createSurveyFileFixture(
    photos.map((photo) => ({
      ...photo,
      analysis: { overlaps: Object.fromEntries(overlaps.get(photo.fingerprint) ?? []) },
    })),
    await renderMeadowPhoto({}, { width: 128, height: 96 }),
  );
}

const addedPhotosByScreen = await Promise.all(
  screenNames.map((screenName, line) =>
    Promise.all(
      Array.from({ length: ADDED_PHOTO_COUNT }, (_, index) => {
        const camera = { x: -100 - 100 * line, y: 16 * index, yaw: 0 };
        return createTaggedPhoto(`${screenName}-${index}.jpg`, camera, 0, [{ x: camera.x + 5, y: camera.y }]);
      }),
    ),
  ),
);
process.env.SPECK_MODELS = prepareModels('tiny');
const app = await openBuiltApp({ modelId: 'fast', detail: 'quick', backend: 'wasm' });
const { page } = app;
const client = await page.context().newCDPSession(page);
await client.send('Performance.enable', { timeDomain: 'threadTicks' });

/** Resolves to the main thread's CPU time so far, which other load on the machine does not inflate. */
async function getCpuSeconds(): Promise<number> {
  const { metrics } = await client.send('Performance.getMetrics');
  return metrics.find(({ name }) => name === 'TaskDuration')!.value;
}

/** Resolves to the CPU time of `action` and of the background work that follows it. */
async function measureCpuSeconds(action: () => Promise<unknown>): Promise<number> {
  const start = await getCpuSeconds();
  await action();
  for (let previous = -1, current; (current = await getCpuSeconds()) - previous > 0.02; previous = current)
    await page.waitForTimeout(3000);
  return Number(((await getCpuSeconds()) - start).toFixed(2));
}

try {
  for (const photoCount of photoCounts) {
    const path = join(app.directory, `${photoCount}.speck`);
    writeFileSync(path, await createSurveyFile(photoCount));
    const openSurvey = async () => {
      await showTab(page, 'Photos');
      await addFiles(page, path);
      await waitUntilDone(page, photoCount);
    };
    const row: Record<string, number> = { 'import, CPU s': await measureCpuSeconds(openSurvey) };

    await app.takeMaxDurations();
    row['first Review, CPU s'] = await measureCpuSeconds(async () => {
      await startReview(page);
      await page
        .locator('.object-title')
        .getByText(/ \d+-\d+/)
        .waitFor();
    });
    row['its longest block, ms'] = (await app.takeMaxDurations()).longTask;
    const [latencies, cpuMilliseconds]: number[][] = [[], []];
    const verdictSeconds = await measureCpuSeconds(async () => {
      for (const key of 'cx'.repeat(VERDICT_COUNT / 2)) {
        await page.locator('.verdicts [aria-disabled="false"]').first().waitFor();
        const start = await getCpuSeconds();
        await page.keyboard.press(key);
        await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
        cpuMilliseconds.push(Math.round(1000 * ((await getCpuSeconds()) - start)));
        await page.waitForTimeout(VERDICT_INTERVAL_MILLISECONDS);
        latencies.push((await app.takeMaxDurations()).inputLatency);
      }
    });
    row['a verdict and its crops, CPU ms'] = Math.round((1000 * verdictSeconds) / VERDICT_COUNT);
    row['key to paint, median CPU ms'] = computeMedian(cpuMilliseconds);
    row['key to paint, most CPU ms'] = Math.max(...cpuMilliseconds);
    row['key to paint, median ms'] = computeMedian(latencies);
    row['slowest, ms'] = Math.max(...latencies);

    for (const [index, screenName] of screenNames.entries()) {
      if (index > 0 && photoCount <= MAX_REOPENED_PHOTO_COUNT) await measureCpuSeconds(openSurvey);
      await measureCpuSeconds(() => showTab(page, 'Photos').then(() => limitDetections(page, 0)));
      const addSeconds = await measureCpuSeconds(() => addFiles(page, addedPhotosByScreen[index]));
      await measureCpuSeconds(() => showTab(page, screenName));
      const searchSeconds = await measureCpuSeconds(async () => {
        await limitDetections(page, Infinity);
        await getProgressRegion(page).getByRole('progressbar').waitFor({ state: 'detached' });
      });
      row[`${ADDED_PHOTO_COUNT} more on ${screenName}, CPU s`] = Number((addSeconds + searchSeconds).toFixed(2));
    }
    console.log(photoCount, row);
    await showTab(page, 'Photos');
    await page.reload();
  }
} finally {
  await app.close();
}
