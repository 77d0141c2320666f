import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import sharp from 'sharp';
import { DETAIL_LEVELS } from '../../src/detection/settings.ts';
import { createYardScene } from '../support/scenes.ts';
import { captureDownload, dropPaths, getProgressRegion, showTab } from '../support/survey-steps.ts';
import { openBuiltApp } from './built-app.ts';
import { parseChoiceOption, parseNumberOption, resolveUserPath, omitUndefined } from './options.ts';

const PHOTO_SIZE = { width: 5472, height: 3648 };
const SEGMENT_COUNT = 4;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { photos: { type: 'string' }, model: { type: 'string' }, detail: { type: 'string' } },
});
const photoCount = parseNumberOption('photos', values.photos, 2 * SEGMENT_COUNT, 10_000) ?? 600;
const settings = omitUndefined({
  modelId: values.model,
  detail: parseChoiceOption('detail', values.detail, DETAIL_LEVELS),
});

/** Returns the photo argument or a synthetic scene at 20 MP. Noise makes the JPEG as large as a camera's. */
async function createPhoto(): Promise<Buffer> {
  const source = positionals[0]
    ? resolveUserPath(positionals[0])
    : Buffer.from(createYardScene(PHOTO_SIZE, { car: 240, person: 60 }).svg);
  const noise = { type: 'gaussian', mean: 128, sigma: 5 } as const;
  const noiseImage = sharp({ create: { width: 512, height: 512, channels: 3, background: '#808080', noise } });
  const layer = { input: await noiseImage.png().toBuffer(), blend: 'overlay' as const, tile: true };
  return sharp(source).resize(PHOTO_SIZE).composite([layer]).jpeg({ quality: 93 }).toBuffer();
}

const photo = await createPhoto();
const app = await openBuiltApp(settings);
try {
  const { page } = app;
  const photoDirectory = join(app.directory, 'DCIM');
  mkdirSync(photoDirectory);
  // Identical pixels make the workload constant. The trailing bytes give each file a different fingerprint.
  for (let index = 0; index < photoCount; index++) {
    writeFileSync(join(photoDirectory, `DJI_${index}.JPG`), Buffer.concat([photo, Buffer.from(String(index))]));
  }
  const dropTime = performance.now();
  await dropPaths(page, [photoDirectory]);
  await getProgressRegion(page).waitFor();
  console.log(
    `${photoCount} photos of ${(photo.length / 1e6).toFixed(1)} MB listed in ${Math.round(performance.now() - dropTime)} ms`,
  );
  await showTab(page, 'Review');
  const status = (await getProgressRegion(page).getByRole('status').elementHandle())!;

  let doneCount = 0;
  for (let segment = 1; segment <= SEGMENT_COUNT; segment++) {
    const [start, initialDoneCount] = [performance.now(), doneCount];
    let peakMegabytes = 0;
    while (doneCount < Math.round((photoCount * segment) / SEGMENT_COUNT)) {
      await page.waitForTimeout(250);
      peakMegabytes = Math.max(peakMegabytes, await app.measureMegabytes());
      const text = (await status.textContent())!;
      if (text.includes('failed')) throw new Error(text);
      doneCount = parseInt(text.replace(',', ''));
    }
    const millisecondsPerPhoto = Math.round((performance.now() - start) / (doneCount - initialDoneCount));
    const { longTask } = await app.takeMaxDurations();
    console.log(
      `Photos ${initialDoneCount + 1} to ${doneCount}: ${millisecondsPerPhoto} ms each, at most ${Math.round(peakMegabytes)} MB, longest block ${longTask} ms`,
    );
  }

  await showTab(page, 'Photos');
  await page.getByRole('button', { name: 'Export' }).click();
  await page.getByText('This photo only').click();
  const start = performance.now();
  await captureDownload(page, () => page.getByText('Annotated photo').click());
  console.log(`One annotated photo: ${Math.round(performance.now() - start)} ms`);
} finally {
  await app.close();
}
