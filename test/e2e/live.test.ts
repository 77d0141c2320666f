import type { Page } from 'playwright';
import sharp from 'sharp';
import { beforeAll, expect, test } from 'vitest';
import { computeIou } from '../../src/detection/gcd.ts';
import { checkAccessibility, QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import {
  FAKE_CAMERA_ARGUMENTS,
  interceptCamera,
  waitForLiveResults,
  writeCameraFile,
  type LiveMeasurement,
} from '../support/fake-camera.ts';
import { captureDownload, exportCsvRows, showTab } from '../support/survey-steps.ts';
import { getGroundTruth, LOOP_SCENE, LOOP_SECONDS, renderFrame } from '../support/traffic.ts';
import { frameToPagePoint } from '../support/video-steps.ts';

declare const spies: { tracks: MediaStreamTrack[]; frames: ImageBitmap[]; drawn: number; notes: number };

const SCENE = { ...LOOP_SCENE, isSolid: true };

beforeAll(() => writeCameraFile(SCENE));
const app = setUpApp(FAKE_CAMERA_ARGUMENTS);

/** Opens the live screen, with spies on camera tracks, frames and oscillator notes. */
async function openLive(): Promise<Page> {
  const page = await app.openPage({ settings: { ...QUICK_SETTINGS, detail: 'standard' } });
  await page.evaluate(() => {
    Object.assign(window, { spies: { tracks: [], frames: [], drawn: 0, notes: 0 } });
    const { mediaDevices } = navigator;
    const [getUserMedia, createBitmap, startOscillator] = [
      mediaDevices.getUserMedia.bind(mediaDevices),
      createImageBitmap,
      OscillatorNode.prototype.start,
    ];
    mediaDevices.getUserMedia = (constraints) =>
      getUserMedia(constraints).then((stream) => (spies.tracks.push(...stream.getTracks()), stream));
    window.createImageBitmap = (source: ImageBitmapSource) => {
      if (source instanceof HTMLVideoElement) spies.drawn++;
      return createBitmap(source).then((frame) => (spies.frames.push(frame), frame));
    };
    OscillatorNode.prototype.start = function (when) {
      spies.notes++;
      startOscillator.call(this, when);
    };
  });
  await showTab(page, 'Live');
  return page;
}

/** Matches a result to the best-fitting frame, and returns the track ID, if any, of each car away from the edges. */
function matchTracksToCars({ tracks }: LiveMeasurement): { lane: number; x: number; id?: number }[] {
  const fits = Array.from({ length: LOOP_SECONDS * 30 }, (_, frame) => {
    const cars = getGroundTruth(LOOP_SCENE, frame / 30).filter(({ box }) => box.cx > 130 && box.cx < 510);
    const overlaps = cars.map(({ box }) => Math.max(0, ...tracks.map((track) => computeIou(track.box, box))));
    return { cars, fit: overlaps.reduce((a, b) => a + b) / cars.length };
  });
  return fits
    .reduce((a, b) => (b.fit > a.fit ? b : a))
    .cars.map(({ id, box }) => ({
      lane: id === 10 ? 0 : id % 2 ? -1 : 1,
      x: box.cx,
      id: tracks.find((track) => computeIou(track.box, box) > 0.5)?.id,
    }));
}

async function computeMeanColor(image: sharp.Sharp): Promise<number[]> {
  const { channels } = await sharp(await image.png().toBuffer()).stats();
  return channels.slice(0, 3).map(({ mean }) => mean);
}

test('a moving scene gets correct boxes and stable IDs, and Stop releases the camera and every frame', async () => {
  const page = await openLive();
  await checkAccessibility(page, 'live-start');
  await page.getByRole('button', { name: 'Start camera' }).click();
  await waitForLiveResults(page, 10);
  const results = (await waitForLiveResults(page, 30, 4)).map(matchTracksToCars);
  const cars = results.flat();
  expect(cars.filter(({ id }) => id !== undefined).length / cars.length).toBeGreaterThan(0.9);
  // Cars in a lane are 260 px apart, so a car within 100 px in the next result is the same car.
  const steps = results.slice(1).flatMap((currentCars, previousIndex) =>
    currentCars.flatMap((car) => {
      const previousCar = results[previousIndex]!.find(({ lane, x }) => lane === car.lane && Math.abs(car.x - x) < 100);
      return previousCar?.id && car.id ? [previousCar.id === car.id] : [];
    }),
  );
  expect(steps.length).toBeGreaterThan(50);
  expect(steps).not.toContain(false);

  await page.getByLabel('Sound an alert for').selectOption('Vehicles');
  await page.getByText('appeared at').waitFor();
  expect(await page.evaluate(() => spies.notes)).toBeGreaterThanOrEqual(4);
  await expect.poll(() => page.locator('.live-figures').innerText()).toMatch(/second\s+[\d.]+\s+Latency\s+\d+ ms/);
  const snapshot = await captureDownload(page, () => page.getByRole('button', { name: 'Snapshot' }).click());
  expect(await sharp(snapshot.buffer).metadata()).toMatchObject({ format: 'jpeg', ...LOOP_SCENE.size });
  const [actualColor, expectedColor] = await Promise.all(
    [sharp(snapshot.buffer), renderFrame(SCENE, 0)].map(computeMeanColor),
  );
  actualColor!.forEach((mean, channel) => expect(Math.abs(mean - expectedColor![channel]!)).toBeLessThan(6));
  // Chromium would cache each drawn frame.
  expect(await page.evaluate(() => spies.drawn)).toBe(0);
  await checkAccessibility(page, 'live');

  const countOpenFrames = () => page.evaluate(() => spies.frames.filter(({ width }) => width > 0).length);
  expect(await countOpenFrames()).toBeLessThanOrEqual(3);
  await page.getByRole('button', { name: 'Stop' }).click();
  await expect.poll(countOpenFrames).toBe(0);
  expect(await page.evaluate(() => spies.tracks.map(({ readyState }) => readyState))).toEqual(['ended']);
});

test('each camera error has a message and can be recovered from', async () => {
  const page = await openLive();
  const start = () => page.getByRole('button', { name: 'Start camera' }).click();
  const messagesByErrorName = {
    NotAllowedError: 'not allowed to use',
    NotFoundError: 'No camera was found',
    NotReadableError: 'is busy',
  };
  for (const [name, message] of Object.entries(messagesByErrorName)) {
    await page.evaluate((name) => {
      const { getUserMedia } = navigator.mediaDevices;
      navigator.mediaDevices.getUserMedia = () => {
        Object.assign(navigator.mediaDevices, { getUserMedia });
        return Promise.reject(new DOMException('', name));
      };
    }, name);
    await start();
    await page.getByRole('alert').getByText(message).waitFor();
  }
  await checkAccessibility(page, 'live-refused');

  await start();
  await waitForLiveResults(page, 1);
  for (const hidden of [true, false]) {
    await page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, hidden);
    expect((await page.title()).startsWith('Paused')).toBe(hidden);
  }
  await page.getByRole('alert').getByText('while this tab was hidden').waitFor();
  await waitForLiveResults(page, 2);

  await page.getByLabel('Source').selectOption('A shared screen');
  await waitForLiveResults(page, 2);
  await page.getByLabel('Source').selectOption({ index: 0 });
  await expect
    .poll(() => page.evaluate(() => spies.tracks.map(({ readyState }) => readyState)))
    .toEqual(['ended', 'live']);
});

test('the search continues under other screens, where a frozen or unplugged camera raises an alarm', async () => {
  const page = await openLive();
  const setCameraMode = await interceptCamera(page);
  const statusBar = page.getByRole('region', { name: 'Live search' });
  await page.getByRole('button', { name: 'Start camera' }).click();
  await page.getByLabel('Sound an alert for').selectOption('Vehicles');
  await setCameraMode('frozen');
  await statusBar.getByRole('alert').getByText('frozen').waitFor();
  expect(await page.getByTestId('count-person').innerText()).toBe('–');
  await checkAccessibility(page, 'live-frozen');

  await showTab(page, 'Photos');
  await setCameraMode('live');
  await statusBar.getByRole('alert').waitFor({ state: 'detached' });
  const noteCount = await page.evaluate(() => spies.notes);
  await page.waitForFunction((count) => spies.notes > count, noteCount);
  await statusBar.getByText(/running. Car appeared at/).waitFor();
  await checkAccessibility(page, 'live-background');

  await setCameraMode('unplugged');
  await statusBar.getByRole('alert').getByText('unplugged').waitFor();
  await page.reload();
  await showTab(page, 'Live');
  await page.getByRole('button', { name: 'Start camera' }).click();
  expect(await page.getByLabel('Sound an alert for').inputValue()).toBe('Vehicles');
});

test('a hit is saved with its frame, a mask hides what is under it, and both outlast the tab', async () => {
  const page = await app.openPage({ settings: { ...QUICK_SETTINGS, liveAlertLabel: 'Vehicles' } });
  await showTab(page, 'Live');
  await page.getByRole('button', { name: 'Start camera' }).click();
  await page.getByRole('button', { name: 'Mask an overlay' }).dblclick();
  // The mask then covers both lanes, which leaves the parked car.
  for (const [cornerIndex, x, y] of [
    [0, 0, 100],
    [3, 639, 260],
  ] as const) {
    await page.locator('.box-editor circle[data-no-pan]').nth(cornerIndex).hover();
    await page.mouse.down();
    await page.mouse.move(...(await frameToPagePoint(page, SCENE.size, x, y)));
    await page.mouse.up();
  }
  await checkAccessibility(page, 'live-mask');
  await page.getByRole('button', { name: /^[1-9]\d* finds? saved/ }).waitFor();

  const reopened = await page.context().newPage();
  await reopened.goto(page.url());
  await page.close();
  await reopened.reload();
  await showTab(reopened, 'Photos');
  const rowCount = (await exportCsvRows(reopened)).length;
  await showTab(reopened, 'Live');
  await reopened.getByRole('button', { name: 'Start camera' }).click();
  await reopened.getByRole('button', { name: '1 find saved' }).waitFor();
  expect(await reopened.locator('.overlay-mask').count()).toBe(1);
  expect((await waitForLiveResults(reopened, 5)).map(({ tracks }) => tracks.length)).not.toContain(2);
  await reopened.getByRole('button', { name: 'Stop' }).click();
  await showTab(reopened, 'Photos');
  await expect.poll(async () => (await exportCsvRows(reopened)).length).toBe(rowCount + 1);
  expect((await exportCsvRows(reopened)).at(-1)).toMatchObject({
    photo: expect.stringMatching(/^Live \d{4}-/),
    class: 'Car',
    photo_width: '640',
  });
  expect(await reopened.getByText('small preview').count()).toBe(0);
});

test('a stopped session is garbage-collected', async () => {
  const page = await app.openPage();
  await page.getByRole('tab', { name: 'Live' }).click();
  await page.evaluate('window.previews = []');
  for (let start = 0; start < 4; start++) {
    await page.getByRole('button', { name: 'Start camera' }).click();
    await waitForLiveResults(page, 1);
    await page.evaluate("void previews.push(new WeakRef(document.querySelector('video')))");
    await page.getByRole('button', { name: 'Stop' }).click();
  }
  // React retains the previous state.
  const countRetained = () =>
    page.requestGC().then(() => page.evaluate('previews.filter((each) => each.deref()).length'));
  await expect.poll(countRetained, { timeout: 10_000 }).toBeLessThanOrEqual(1);
});
