import { expect, test } from 'vitest';
import { openZip } from '../../src/core/zip.ts';
import { checkAccessibility, QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import { encodeVideo } from '../support/encode-video.ts';
import { addFiles, parseCsv, showTab, type TestFile } from '../support/survey-steps.ts';
import { JUNCTION_SCENE, renderFrame } from '../support/traffic.ts';
import { drawGate, exportTraffic } from '../support/video-steps.ts';

const app = setUpApp();

/** Returns two seconds of the junction from `start`, and their subtitles. A car of 44 px is 4.4 m long. */
async function createPart(stem: string, start: number): Promise<TestFile[]> {
  const frames = Array.from({ length: 20 }, (_, index) =>
    renderFrame({ ...JUNCTION_SCENE, isSolid: true }, start + index / 10)
      .jpeg({ quality: 90 })
      .toBuffer(),
  );
  const cue = `1\n00:00:00,000 --> 00:00:00,100\n2026-05-27 07:59:${50 + start}.000\n[focal_len: 34.60] [rel_alt: 64.0]\n`;
  return [
    { name: `${stem}.mp4`, mimeType: 'video/mp4', buffer: await encodeVideo(await Promise.all(frames), 10) },
    { name: `${stem}.SRT`, mimeType: 'text/plain', buffer: Buffer.from(cue) },
  ];
}

test('two files and three lines give a study that is checked, exported and kept', async () => {
  const page = await app.openPage({ settings: QUICK_SETTINGS });
  const getButton = (name: string) => page.getByRole('button', { name, exact: true });
  const readMovements = async () => {
    await showTab(page, 'Results');
    const rows = page.getByRole('table', { name: 'All filmed time' }).getByRole('row');
    await rows.first().waitFor();
    const cells = (await rows.allInnerTexts()).slice(1, -1).map((row) => row.split('\t'));
    return cells.filter((row) => row.at(-3) !== '0').map((row) => `${row[0]} ${row[1]} ${row.at(-3)}`);
  };
  await addFiles(page, [...(await createPart('part 1', 0)), ...(await createPart('part 2', 2))]);
  await drawGate(page, 'West', [180, 110, 180, 250]);
  await drawGate(page, '=East', [460, 110, 460, 250]);
  await drawGate(page, 'South', [250, 300, 390, 300]);
  await page.getByText('2 of 2 videos tracked').waitFor();
  await getButton('Traffic study').click();
  expect(await readMovements()).toEqual(['=East Through 2', 'West Through 2', 'West Right 1']);
  await page.getByText('2026-05-27 07:59:50 to 07:59:54').waitFor();
  await checkAccessibility(page, 'study-results');

  const speeds = parseCsv((await exportTraffic(page, 'Trajectories')).buffer)
    .filter(({ from }) => from === "'=East")
    .map((row) => Number(row.speed_m_s));
  expect(Math.abs(speeds.sort((a, b) => a - b)[speeds.length >> 1]! / 16 - 1)).toBeLessThan(0.03);
  const workbook = await openZip(new Blob([new Uint8Array((await exportTraffic(page, 'Workbook')).buffer)]));
  expect([...workbook.keys()].filter((path) => path.endsWith('.png'))).toHaveLength(1);

  await showTab(page, 'Setup');
  await page.getByLabel('Start of part 2.mp4').fill('2026-05-27T08:59:59');
  await page.keyboard.press('Enter');
  await page.getByLabel('Name of class 1').fill('Cars and vans');
  await page.keyboard.press('Enter');
  await checkAccessibility(page, 'study-setup');
  await showTab(page, 'Check');
  await getButton('Sample').click();
  await page.keyboard.press('y');
  await page.getByText('0 of 1 randomly chosen').waitFor();
  await getButton('Wrong').dblclick();
  await page.getByText('1 of 2 randomly chosen').waitFor();
  await checkAccessibility(page, 'study-check');

  // The lock is released once the last change is saved.
  await page.waitForFunction(async () =>
    (await navigator.locks.query()).held!.every(({ name }) => !name!.includes('analysis')),
  );
  await page.reload();
  await getButton('Export').click();
  await page.getByRole('menuitem', { name: 'Report' }).click();
  const report = await page.getByRole('dialog').innerText();
  for (const text of ['08:59:57 to 09:00:01', 'Cars and vans', '1 of 2 randomly chosen'])
    expect(report).toContain(text);
});
