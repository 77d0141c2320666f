import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { createSquareRing, simulateOverlaps, simulatePhoto } from '../support/flights.ts';
import { renderMeadowPhoto } from '../support/meadow.ts';
import { createSurveyFileFixture } from '../support/survey-file.ts';
import { addFiles, showTab } from '../support/survey-steps.ts';
import { openBuiltApp } from './built-app.ts';
import { parseNumberOption } from './options.ts';
import { createActionTimer } from './timer.ts';

const [LINE_COUNT, PHOTOS_PER_LINE] = [20, 30];
const SPACING_METERS = { across: 36, along: 16 };
/** The last photos have no stored overlap checks. */
const UNCHECKED_PHOTO_COUNT = 20;

const { values } = parseArgs({ options: { detections: { type: 'string' } } });
const detectionCount = parseNumberOption('detections', values.detections, 1000, 1e6) ?? 50_000;

const cameras = Array.from({ length: LINE_COUNT * PHOTOS_PER_LINE }, (_, index) => {
  const [line, step] = [Math.floor(index / PHOTOS_PER_LINE), index % PHOTOS_PER_LINE];
  return {
    x: SPACING_METERS.across * line,
    y: SPACING_METERS.along * (line % 2 ? PHOTOS_PER_LINE - 1 - step : step),
    yaw: line % 2 ? 180 : 0,
  };
});
/** No two photos share an object, which maximizes the number of unique objects. */
const photos = cameras.map((camera, order) => {
  const objects = Array.from({ length: Math.ceil(detectionCount / cameras.length) }, (_, row) => {
    const [x, y] = [camera.x + 56 * (Math.random() - 0.5), camera.y + 42 * (Math.random() - 0.5)];
    return { x, y, classIndex: row % 3, lengthMeters: row % 3 ? 4 : 1, score: 0.35 + 0.6 * Math.random() };
  });
  return simulatePhoto(order, camera, objects);
});
const overlapEntries = Object.entries(await simulateOverlaps(photos, cameras));
const checkedPhotos = photos.map((photo, order) => {
  const overlaps = Object.fromEntries(overlapEntries.filter(([key]) => key.endsWith(` ${photo.fingerprint}`)));
  return { ...photo, analysis: order < photos.length - UNCHECKED_PHOTO_COUNT ? { overlaps } : undefined };
});
const plots = Array.from({ length: 100 }, (_, index) => [
  createSquareRing(70 * (index % 10), 46 * Math.floor(index / 10), 44),
]);
const features = plots.map((coordinates) => ({ type: 'Feature', geometry: { type: 'Polygon', coordinates } }));

const app = await openBuiltApp();
const { page } = app;
const { table, measureAction } = createActionTimer(app);
const countHeading = page.locator('.find-list h2');
const createKeyCycler = (keys: string[]) => () => page.keyboard.press(keys[keys.push(keys.shift()!) - 1]!);
async function runAndWaitForRecount(action: () => Promise<unknown>) {
  const previousText = await countHeading.textContent();
  await action();
  await page.waitForFunction((text) => document.querySelector('.find-list h2')!.textContent !== text, previousText);
}

try {
  const path = join(app.directory, 'flight.speck');
  writeFileSync(
    path,
    await createSurveyFileFixture(checkedPhotos, await renderMeadowPhoto({}, { width: 512, height: 384 })),
  );
  await addFiles(page, path);
  await page.locator('.crop img').first().waitFor();
  await app.takeMaxDurations();
  await measureAction(`open the map, and check ${UNCHECKED_PHOTO_COUNT} photos`, async () => {
    await showTab(page, 'Map');
    await page.locator('.tag-checks[aria-busy="false"]').waitFor();
  });
  await page.context().setOffline(true);
  await page.reload();
  await page.locator('.crop img').first().waitFor();
  await app.takeMaxDurations();
  await measureAction('open the map', () => showTab(page, 'Map').then(() => countHeading.waitFor()));
  console.log(await countHeading.textContent());
  // After a load, the app verifies its offline cache in the background.
  await page.getByTestId('offline').getByText('Ready offline').waitFor({ state: 'attached' });
  await page.locator('[role="application"]').focus();
  await measureAction('zoom', createKeyCycler([...'++++++------']), 12);
  await measureAction('click', () => page.mouse.click(500 + 300 * Math.random(), 400), 5);
  await page.locator('.find-list [role="listbox"]').focus();
  await measureAction('next find', createKeyCycler(['ArrowDown']), 8);
  await page.locator('[role="application"]').focus();
  await measureAction('pan, over images', createKeyCycler(['ArrowLeft', 'ArrowUp']), 10);
  await measureAction('confirm', () => page.keyboard.press('c').then(() => page.locator('.find-name svg').waitFor()));
  await page.locator('[role="application"]').press('0');
  await page.locator('[type="range"]').last().focus();
  await measureAction('slider', () => runAndWaitForRecount(createKeyCycler(['PageUp'])), 2);
  await measureAction('slider, back', () => runAndWaitForRecount(createKeyCycler(['Home'])));
  await measureAction('import 100 areas', async () => {
    const buffer = Buffer.from(JSON.stringify({ type: 'FeatureCollection', features }));
    await page.locator('[aria-label="Areas"] input').setInputFiles({ name: 'plots.geojson', mimeType: '', buffer });
    await page.locator('.area').first().waitFor();
  });
  await measureAction('their coverage', () => page.locator('.coverage-bar').first().waitFor());
  await page.locator('[role="application"]').focus();
  await measureAction('zoom, with coverage', createKeyCycler([...'+++---']), 6);
  for (const format of ['CSV', 'GeoJSON', 'GPX waypoints', 'KMZ with crops', 'Gaps (KML)']) {
    await page.locator('button', { hasText: 'Export' }).click();
    const item = page.locator('[role="menuitem"]').getByText(format, { exact: true });
    await measureAction(format, () => Promise.all([page.waitForEvent('download'), item.click()]));
  }
} finally {
  console.log(`${detectionCount} detections in ${photos.length} photos; ms; blocks under 50 ms read 0`);
  console.table(table);
  await app.close();
}
