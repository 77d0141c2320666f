import { expect, test } from 'vitest';
import { checkAccessibility, QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import { addFiles, captureDownload, limitDetections, parseCsv, showTab } from '../support/survey-steps.ts';
import { getTrackingRegion, waitUntilTracked } from '../support/tracking-steps.ts';
import { createRotatedPose, MIRRORED_POSE } from '../support/traffic.ts';
import {
  createJunctionVideo,
  createJunctionVideoWithCamera,
  drawGate,
  readZoneTotals,
} from '../support/video-steps.ts';

const app = setUpApp();

test('videos that are added together are tracked in turn, share their gates, and are counted in one table', async () => {
  const page = await app.openPage({ settings: QUICK_SETTINGS });
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  const chooser = page.getByRole('combobox', { name: 'Video' });
  const exportAll = async () => {
    await button('Export').click();
    await page.getByRole('menuitemcheckbox', { name: 'All 4 videos' }).check();
    await checkAccessibility(page, 'videos-export');
    return captureDownload(page, () => page.getByRole('menuitem', { name: 'Counts' }).click());
  };
  await limitDetections(page, 0);
  await addFiles(page, [
    await createJunctionVideo('part 1.mp4'),
    await createJunctionVideoWithCamera(() => createRotatedPose(170, 0.9), 'part 2.mp4'),
    await createJunctionVideoWithCamera(() => MIRRORED_POSE, 'some other junction.mp4'),
    { name: 'text.mp4', mimeType: 'video/mp4', buffer: Buffer.from('Not a film. '.repeat(99)) },
  ]);
  await page.getByRole('alert').getByText('text.mp4: This is not an MP4').waitFor();
  await button('Dismiss').click();
  await button('Stop all').click();
  await chooser.getByText('some other junction.mp4 (not tracked)').waitFor({ state: 'attached' });
  await waitUntilTracked(page);

  await limitDetections(page, Infinity);
  await drawGate(page, 'West', [180, 110, 180, 250]);
  await button('Track the rest').click();
  await button('Dismiss').click();
  await button('Copy to the other videos').click();
  await checkAccessibility(page, 'videos-copy');
  await button('Copy').click();
  expect(await page.getByText('Copied to').textContent()).toMatch(
    /1 of 3 other videos.\nsome other junction.mp4: The ground of West was not recognised/,
  );
  await checkAccessibility(page, 'videos-copied');
  await button('Dismiss').click();
  await page.getByText('3 of 4 videos tracked').waitFor();

  // The drone has turned about, and the directions keep their names.
  await page.reload();
  await showTab(page, 'Video');
  await chooser.selectOption({ index: 1 });
  await getTrackingRegion(page).getByText('Tracked from').waitFor();
  expect(await readZoneTotals(page, 'West')).toEqual([2, 3, 5]);
  await page.getByText('This picture is turned').waitFor();

  const { name, buffer } = await exportAll();
  const rows = parseCsv(buffer);
  const totalOf = (video: string, direction: string) =>
    rows.reduce((sum, row) => sum + (row.video === video && row.direction === direction ? Number(row.total) : 0), 0);
  for (const video of ['part 1.mp4', 'part 2.mp4'])
    expect([totalOf(video, 'left'), totalOf(video, 'right')], video).toEqual([2, 3]);
  expect(rows.slice(-2).map(({ video, total, note }) => [video, total, note])).toEqual([
    ['some other junction.mp4', '', 'not counted: it has no gates'],
    ['text.mp4', '', 'not counted: it has no gates'],
  ]);
  expect(name).toMatch(/ unfinished counts.csv$/);
});
