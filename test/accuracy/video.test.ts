import { expect, test } from 'vitest';
import { QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import { compareCounts, REFERENCE_COUNTS } from '../support/field-counts.ts';
import { requireRealFile } from '../support/real-data.ts';
import { addFiles } from '../support/survey-steps.ts';
import { readStoredTrackingResult, waitUntilTracked } from '../support/tracking-steps.ts';

const app = setUpApp();

test('gates on a real junction, with camera rotation and zoom, count within 1 of the reference', async (context) => {
  const clip = 'field/video/intersection_nadir_360p.mp4';
  const path = requireRealFile(context, clip);
  const page = await app.openPage({ settings: QUICK_SETTINGS });
  await addFiles(page, path);
  await waitUntilTracked(page, 170_000);
  const rows = compareCounts(clip, await readStoredTrackingResult(page));
  expect(rows).toHaveLength(2 * REFERENCE_COUNTS[clip].length);
  for (const { gate, counted, reference } of rows) expect(Math.abs(counted - reference), gate).toBeLessThanOrEqual(1);
});
