import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import type { Page } from 'playwright';
import { DETAIL_LEVELS } from '../../src/detection/settings.ts';
import { limitLongSide } from '../../src/tracking/input-size.ts';
import { REAL_DATA_DIRECTORY } from '../support/real-data.ts';
import { readStoredTrackingResult, waitUntilTracked } from '../support/tracking-steps.ts';
import { openBuiltApp } from './built-app.ts';
import { parseChoiceOption, resolveUserPath, omitUndefined } from './options.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { model: { type: 'string' }, detail: { type: 'string' } },
});
const settings = omitUndefined({
  modelId: values.model,
  detail: parseChoiceOption('detail', values.detail, DETAIL_LEVELS),
});

/** The interchange played four times over, as H.264 at 30 frames a second and a drone's bit rate. */
function createTestClip(height: number, megabits: number): string {
  const path = `test/.output/interchange-loop-${height}p.mp4`;
  const source = join(REAL_DATA_DIRECTORY, 'field/video/interchange_nadir_1080p.mp4');
  const options = `-v error -vf scale=-2:${height},fps=30 -c:v libx264 -preset superfast -b:v ${megabits}M`;
  if (!existsSync(path)) execFileSync('ffmpeg', ['-stream_loop', '3', '-i', source, ...options.split(' '), path]);
  return path;
}

/** Records the pixel count of each `detectFrame` request to the detector worker. */
function recordDetectorCalls(): void {
  const pixelCounts: number[] = [];
  const { postMessage } = Worker.prototype;
  Worker.prototype.postMessage = function (message, ...rest) {
    const image = message.path?.[0] === 'detectFrame' && message.argumentList[0].value;
    if (image) pixelCounts.push(image.width * image.height);
    postMessage.call(this, message, ...(rest as []));
  };
  Object.assign(window, { pixelCounts });
}

async function measureSeconds(callback: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await callback();
  return (performance.now() - start) / 1000;
}

async function measureVideo(page: Page, path: string): Promise<void> {
  await page.evaluate(recordDetectorCalls);
  const totalSeconds = await measureSeconds(async () => {
    await page.getByLabel('Add files').setInputFiles(path);
    await waitUntilTracked(page);
  });
  const { frameTimes: times, plan, size, model } = await readStoredTrackingResult(page);
  const searchedPixels = (await page.evaluate<number[]>('pixelCounts')).reduce((sum, count) => sum + count);
  const { width, height } = limitLongSide(size, plan.longSide);
  const playbackSeconds = await measureSeconds(async () => {
    await page.getByRole('button', { name: 'Play' }).click();
    await page.getByRole('button', { name: 'Pause' }).waitFor({ state: 'detached' });
  });
  const exportSeconds = await measureSeconds(async () => {
    await page.getByRole('button', { name: 'Export' }).click();
    await Promise.all([page.waitForEvent('download'), page.getByRole('menuitem', { name: 'Annotated' }).click()]);
  });
  console.log(
    `${size.width} × ${size.height}, ${plan.detectionRange.end.toFixed(1)} s, ${model.id} at ${plan.longSide} px: ` +
      `${(totalSeconds / plan.detectionRange.end).toFixed(2)} times its length, ${((100 * searchedPixels) / (times.length * width * height)).toFixed(0)}% of the pixels searched; ` +
      `drop to result ${totalSeconds.toFixed(1)} s, playing ${playbackSeconds.toFixed(1)} s, annotated video ${exportSeconds.toFixed(1)} s`,
  );
}

const paths =
  positionals.length > 0 ? positionals.map(resolveUserPath) : [createTestClip(1080, 30), createTestClip(2160, 80)];
for (const path of paths) {
  const app = await openBuiltApp(settings);
  await measureVideo(app.page, path).finally(app.close);
}
