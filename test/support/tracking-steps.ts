import type { Page } from 'playwright';
import type { VideoAnalysis } from '../../src/counting/video-analysis.ts';
import { codecs } from '../../src/storage/codecs/index.ts';
import type { TrackingResult } from '../../src/tracking/tracking-result.ts';

export function getTrackingRegion(page: Page) {
  return page.getByRole('region', { name: 'Tracking', exact: true });
}

export async function waitUntilTracked(page: Page, timeout?: number): Promise<void> {
  await getTrackingRegion(page).and(page.locator('[aria-busy="false"]')).waitFor({ timeout });
}

export async function readStoredTrackingResult(page: Page): Promise<TrackingResult | undefined> {
  return (await readStoredAnalysis(page))?.trackingResult;
}

/** Reads the stored analysis of the survey's only video. */
export async function readStoredAnalysis(page: Page): Promise<VideoAnalysis | undefined> {
  const stored = await page.evaluate(
    () =>
      new Promise((resolve) => {
        const request = indexedDB.open('speck-surveys');
        request.onsuccess = () => {
          const rows = request.result.transaction('analyses').objectStore('analyses').getAll();
          rows.onsuccess = () => resolve(rows.result[0]?.analysis);
          request.result.close();
        };
      }),
  );
  return codecs.videoAnalysisCodec.optional().parse(stored);
}
