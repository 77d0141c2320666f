import { ALL_FORMATS, BufferSource, Input } from 'mediabunny';
import { expect, test } from 'vitest';
import { rectToBox } from '../../src/core/geometry.ts';
import { computeIou } from '../../src/detection/gcd.ts';
import { checkAccessibility, QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import {
  addFiles,
  captureDownload,
  clickSurveyMenuItem,
  limitDetections,
  parseCsv,
  showTab,
} from '../support/survey-steps.ts';
import {
  getTrackingRegion,
  readStoredAnalysis,
  readStoredTrackingResult,
  waitUntilTracked,
} from '../support/tracking-steps.ts';
import { getGroundTruth, JUNCTION_SCENE } from '../support/traffic.ts';
import {
  createJunctionVideo,
  dragPointer,
  drawGate,
  exportTraffic,
  frameToPagePoint,
  readZoneTotals,
} from '../support/video-steps.ts';

const app = setUpApp();
const WEST = [180, 110, 180, 250];

async function openWith(file: Parameters<typeof addFiles>[1], frameLimit = Infinity) {
  const page = await app.openPage({ settings: QUICK_SETTINGS });
  await limitDetections(page, frameLimit);
  await addFiles(page, file);
  return page;
}

test('a junction is counted, checked, corrected and exported, and the results persist', async () => {
  const page = await openWith(await createJunctionVideo('=arm "A" <b>.mp4'));
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  await drawGate(page, 'West', WEST);
  await waitUntilTracked(page);
  await drawGate(page, '=East', [460, 110, 460, 250]);
  await drawGate(page, 'South', [250, 300, 390, 300]);
  expect(await readZoneTotals(page, 'West')).toEqual([2, 3, 5]);
  expect(await readZoneTotals(page, '=East')).toEqual([2, 2, 4]);
  expect(await readZoneTotals(page, 'South')).toEqual([0, 1, 1]);
  for (const turn of ['West to =East: 2', 'West to South: 1', '=East to West: 2'])
    await button(`From ${turn}`).waitFor();

  await button('Draw zone').click();
  for (const [x, y] of [
    [320, 20],
    [390, 20],
    [390, 85],
    [320, 85],
    [320, 20],
  ]) {
    await page.mouse.click(...(await frameToPagePoint(page, JUNCTION_SCENE.size, x!, y!)));
  }
  expect(await readZoneTotals(page, 'Zone 1')).toEqual([0, 0, 1, 1]);
  await button('Paths').click();
  await checkAccessibility(page, 'video-counts');
  const feet = await page
    .locator('.chart small')
    .evaluateAll((all) => all.map((each) => each.getBoundingClientRect().y));
  expect(new Set(feet).size, 'the bars stand on one axis').toBe(1);

  // Half of the gate covers one lane. The keyboard then takes it back.
  await dragPointer(page, JUNCTION_SCENE.size, [180, 110, 180, 180]);
  expect(await readZoneTotals(page, 'West')).toEqual([0, 3, 3]);
  for (let step = 0; step < 5; step++) await button('Move point 1 of West with the arrow keys').press('Shift+ArrowUp');
  expect(await readZoneTotals(page, 'West')).toEqual([2, 3, 5]);

  const counts = parseCsv((await exportTraffic(page, 'Counts')).buffer);
  const eastward = counts.filter(({ name, direction }) => name === "'=East" && direction === 'right');
  expect(eastward.map(({ from_s, total }) => [from_s, total].join())).toEqual(['0,0', '1,0', '2,1', '3,1']);
  expect(counts[0]!.video).toBe(`'=arm "A" <b>.mp4`);
  const turns = parseCsv((await exportTraffic(page, 'Turning')).buffer);
  expect(turns.reduce((sum, { total }) => sum + Number(total), 0)).toBe(5);
  const crossings = parseCsv((await exportTraffic(page, 'Crossings')).buffer);
  expect(Number(crossings.find(({ name }) => name === 'West')!.time_s)).toBeCloseTo(220 / 160 - 0.9, 1);

  const mot = (await exportTraffic(page, 'Tracks')).buffer.toString().trim().split('\n');
  const boxes = mot.map((line) => line.split(',').map(Number)).filter(([frame]) => frame === 41);
  for (const { box } of getGroundTruth(JUNCTION_SCENE, 2)) {
    const overlaps = boxes.map(([, , x, y, width, height]) =>
      computeIou(box, rectToBox({ x: x! - 1, y: y! - 1, width: width!, height: height! })),
    );
    expect(Math.max(...overlaps)).toBeGreaterThan(0.5);
  }
  const annotated = await exportTraffic(page, 'Annotated video');
  const track = await new Input({
    source: new BufferSource(annotated.buffer),
    formats: ALL_FORMATS,
  }).getPrimaryVideoTrack();
  expect((await track!.computePacketStats()).packetCount).toBe(80);
  expect(await track!.computeDuration()).toBeCloseTo(4);

  await button('Step through Vehicles').click();
  await button('Previous').click();
  await page
    .getByRole('status')
    .getByText(/([67]) of \1, at 0:0/)
    .waitFor();

  await button('From West to South: 1').click();
  const southward = Number(crossings.find(({ name }) => name === 'South')!.time_s);
  expect(Math.abs(Number(await page.getByLabel('Position').inputValue()) - southward * 20)).toBeLessThan(1);
  await checkAccessibility(page, 'video-crossing');
  await page.getByLabel('Class of track').selectOption('Do not count');
  expect(await readZoneTotals(page, 'West')).toEqual([2, 2, 4]);
  await page.getByLabel('Class of track').selectOption('Bus');
  await button('South, Bus, down: 1').waitFor();

  await expect
    .poll(async () => (await readStoredAnalysis(page))!.trackReviews.map(({ label }) => label))
    .toEqual(['Bus']);
  await page.reload();
  await showTab(page, 'Video');
  await button('South, Bus, down: 1').waitFor();
  await button('Play').click();
  await expect.poll(() => page.getByLabel('Position').inputValue()).toBe('79');

  const file = await captureDownload(page, () => clickSurveyMenuItem(page, 'Save survey file'));
  const elsewhere = await openWith(file);
  await elsewhere.getByRole('group', { name: 'Videos of the survey' }).getByRole('button').click();
  await elsewhere.getByText('Speck needs the file again').waitFor();
  expect(await readZoneTotals(elsewhere, 'West')).toEqual([2, 3, 5]);
});

test('a run can be stopped at any stage, resumed after a reload, and rerun for a range', async () => {
  const page = await openWith(await createJunctionVideo(), 0);
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  const trackAndStop = async (minProgress: number) => {
    await limitDetections(page, 20);
    await button('Track').click();
    await page.waitForFunction(
      (threshold) => (document.querySelector<HTMLProgressElement>('.run-panel progress')?.value ?? 0) > threshold,
      minProgress,
    );
    await button('Stop').click();
    await getTrackingRegion(page).getByText('Unfinished').waitFor();
    await limitDetections(page, Infinity);
  };
  await button('Stop').click();
  await waitUntilTracked(page);
  expect(await page.getByRole('alert').count()).toBe(0);
  if (await page.getByText('Track again').isVisible()) await page.getByText('Track again').click();
  await drawGate(page, 'West', WEST);
  await trackAndStop(0.25);

  await page.reload();
  await showTab(page, 'Video');
  await button('Continue').click();
  await getTrackingRegion(page).getByText('Tracked from 0:00.0 to 0:04.0').waitFor();
  expect(await readZoneTotals(page, 'West')).toEqual([2, 3, 5]);

  await page.getByText('Track again').click();
  await trackAndStop(0.05);
  expect((await exportTraffic(page, 'Tracks')).name).toBe('junction unfinished tracks.txt');
  await button('Back to the earlier result').click();
  expect(await readZoneTotals(page, 'West')).toEqual([2, 3, 5]);

  await page.getByText('Track again').click();
  await page.getByLabel('From', { exact: true }).fill('soon');
  await button('Track').click();
  await page.getByRole('alert').getByText('90 or 1:30').waitFor();
  await checkAccessibility(page, 'video-range');
  await page.getByLabel('From', { exact: true }).fill('0:01,6');
  await page.getByLabel('Frames a second').selectOption('5');
  await button('Track').click();
  await getTrackingRegion(page).getByText('Tracked from 0:01.6 to 0:04.0').waitFor();
  expect(await readZoneTotals(page, 'West')).toEqual([2, 1, 3]);

  await page.getByText('Track again').click();
  await limitDetections(page, 0);
  await button('Track').click();
  await button('Remove video').click();
  await page.getByRole('dialog').getByRole('button', { name: 'Remove video' }).click();
  await page.getByText('Count traffic in a video').waitFor();
  await checkAccessibility(page, 'video-empty');
  await expect.poll(() => page.workers().filter((worker) => /video\.worker-/.test(worker.url()))).toEqual([]);
  // The aborted run leaves the earlier result, which is retained for Undo.
  expect(await readStoredTrackingResult(page)).toMatchObject({ isComplete: true, plan: { frameRate: 5 } });
});

test('a truncated file is tracked to its last frame with a notice, and a non-video file is rejected', async () => {
  const video = await createJunctionVideo();
  const page = await openWith({ ...video, buffer: video.buffer.subarray(0, video.buffer.length / 2) });
  await getTrackingRegion(page)
    .getByText(/cut short: it holds 0:0[12].\d of 0:04.0/)
    .waitFor();
  await getTrackingRegion(page)
    .getByText(/Tracked from 0:00.0 to 0:0[12]/)
    .waitFor();

  await page
    .getByLabel('Add a video')
    .setInputFiles({ ...video, name: 'notes.mov', buffer: Buffer.from('Not a film. '.repeat(99)) });
  await page.getByRole('alert').getByText('not an MP4, MOV or WebM').waitFor();
  await checkAccessibility(page, 'video-refused');
});
