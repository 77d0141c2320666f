import { parseArgs } from 'node:util';
import type { Page } from 'playwright';
import { FAKE_CAMERA_ARGUMENTS, waitForLiveResults, writeCameraFile } from '../support/fake-camera.ts';
import { LOOP_SCENE } from '../support/traffic.ts';
import { openBuiltApp } from './built-app.ts';
import { parseNumberOption } from './options.ts';
import { computeMedian, computeQuantile } from './statistics.ts';

const { values } = parseArgs({
  options: {
    memory: { type: 'boolean' },
    minutes: { type: 'string' },
    restarts: { type: 'string' },
    fps: { type: 'string' },
    model: { type: 'string', default: 'fast' },
  },
});
const minutes = parseNumberOption('minutes', values.minutes, 0, 600) ?? 10;
const fps = parseNumberOption('fps', values.fps, 1, 30);
const restartCount = parseNumberOption('restarts', values.restarts, 0, 1000) ?? 50;
const DURATION_SECONDS = 20;

await writeCameraFile(LOOP_SCENE);
const app = await openBuiltApp({ modelId: values.model, backend: 'wasm' }, [
  ...FAKE_CAMERA_ARGUMENTS,
  '--js-flags=--expose-gc',
]);

/** Returns the page's heap and the memory of Chromium's processes (Linux), after a GC in every thread. */
async function measureMemoryUsage(page: Page) {
  // ONNX Runtime's threads are blocked, and never respond.
  for (const thread of [page, ...page.workers()]) {
    await Promise.race([(thread as Page).evaluate('gc()').catch(() => undefined), page.waitForTimeout(1000)]);
  }
  const cdpSession = await page.context().newCDPSession(page);
  const { usedSize } = await cdpSession.send('Runtime.getHeapUsage');
  await cdpSession.detach();
  return `heap ${(usedSize / 1e6).toFixed(1)} MB, processes ${Math.round(await app.measureMegabytes())} MB, ${page.workers().length} workers`;
}

async function measureSpeed(page: Page): Promise<void> {
  const getPresentedFrameCount = () =>
    page.evaluate(
      () =>
        new Promise<number>((resolve) =>
          document
            .querySelector('video')!
            .requestVideoFrameCallback((_, { presentedFrames }) => resolve(presentedFrames)),
        ),
    );
  await waitForLiveResults(page, 1, 3);
  const initialFrameCount = await getPresentedFrameCount();
  const results = await waitForLiveResults(page, 1, DURATION_SECONDS);
  const presentedFrameCount = (await getPresentedFrameCount()) - initialFrameCount;
  const seconds = (results.at(-1)!.capturedAt - results[0]!.capturedAt) / 1000;
  const latencies = results.map(({ latency }) => latency);
  console.log((await page.locator('.live-figures').innerText()).replaceAll('\n', ' '));
  console.log(
    `${((results.length - 1) / seconds).toFixed(1)} results and ${(presentedFrameCount / seconds).toFixed(1)} preview frames a second`,
  );
  console.log(
    `Latency: median ${Math.round(computeMedian(latencies))} ms, 95% under ${Math.round(computeQuantile(latencies, 0.95))} ms`,
  );
}

async function measureMemory(page: Page, startCamera: () => Promise<void>): Promise<void> {
  let results = 0;
  for (let minute = 1; minute <= minutes; minute++) {
    results += (await waitForLiveResults(page, 1, 60)).length;
    console.log(`Minute ${minute}, ${results} results: ${await measureMemoryUsage(page)}`);
  }
  for (let restart = 1; restart <= restartCount; restart++) {
    await page.getByRole('button', { name: 'Stop' }).click();
    if (restart === 1 || restart % 10 === 0) console.log(`Stop ${restart}: ${await measureMemoryUsage(page)}`);
    await startCamera();
  }
}

try {
  const { page } = app;
  if (fps) {
    await page.evaluate((max) => {
      const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
      navigator.mediaDevices.getUserMedia = () => getUserMedia({ video: { frameRate: { max } } });
    }, fps);
  }
  await page.getByRole('tab', { name: 'Live' }).click();
  const startCamera = async (): Promise<void> => {
    await page.getByRole('button', { name: 'Start camera' }).click();
    await waitForLiveResults(page, 2);
  };
  await startCamera();
  await (values.memory ? measureMemory(page, startCamera) : measureSpeed(page));
} finally {
  await app.close();
}
