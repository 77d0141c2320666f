import type { Page } from 'playwright';
import type { Size } from '../../src/core/geometry.ts';
import { encodeVideo } from './encode-video.ts';
import { captureDownload, type TestFile } from './survey-steps.ts';
import { JUNCTION_SCENE, renderJpegFrames, type TrafficScene } from './traffic.ts';

let junction: Promise<Buffer> | undefined;

/** Resolves to a 4-second video at 20 frames per second. */
export async function createJunctionVideo(name = 'junction.mp4'): Promise<TestFile> {
  junction ??= renderJpegFrames({ ...JUNCTION_SCENE, isSolid: true }, 4, 20).then((frames) => encodeVideo(frames, 20));
  return { name, mimeType: 'video/mp4', buffer: await junction };
}

/** Resolves to a video of the junction scene from `getCameraPose`. */
export async function createJunctionVideoWithCamera(
  getCameraPose: TrafficScene['getCameraPose'],
  name: string,
): Promise<TestFile> {
  return {
    name,
    mimeType: 'video/mp4',
    buffer: await encodeVideo(await renderJpegFrames({ ...JUNCTION_SCENE, isSolid: true, getCameraPose }, 4, 10), 10),
  };
}

/** Converts frame coordinates to page coordinates. The view must not be rotated. */
export async function frameToPagePoint(page: Page, { width }: Size, x: number, y: number): Promise<[number, number]> {
  const box = (await page.locator('.surface').boundingBox())!;
  return [box.x + (x * box.width) / width, box.y + (y * box.width) / width];
}

export async function dragPointer(page: Page, size: Size, [ax, ay, bx, by]: number[]): Promise<void> {
  await page.mouse.move(...(await frameToPagePoint(page, size, ax!, ay!)));
  await page.mouse.down();
  await page.mouse.move(...(await frameToPagePoint(page, size, bx!, by!)), { steps: 3 });
  await page.mouse.up();
}

export async function drawGate(page: Page, name: string, ends: number[], size = JUNCTION_SCENE.size): Promise<void> {
  await page.getByRole('button', { name: 'Draw gate' }).click();
  await dragPointer(page, size, ends);
  await page.getByLabel('Gate name').last().fill(name);
  await page.keyboard.press('Enter');
}

/** Resolves to the last row of a zone's count table, which has the totals over all classes. */
export async function readZoneTotals(page: Page, name: string): Promise<number[]> {
  const cells = page
    .getByRole('table', { name: `Counts of ${name}` })
    .getByRole('row')
    .last()
    .getByRole('cell');
  return (await cells.allTextContents()).map(Number);
}

export async function exportTraffic(page: Page, format: string): Promise<TestFile> {
  await page.getByRole('button', { name: 'Export' }).click();
  return captureDownload(page, () => page.getByRole('menuitem', { name: format }).click());
}
