import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { DETAIL_LEVELS } from '../../src/detection/settings.ts';
import { compareCounts, HELD_OUT_COUNTS, REFERENCE_COUNTS } from '../support/field-counts.ts';
import { REAL_DATA_DIRECTORY } from '../support/real-data.ts';
import { readStoredTrackingResult, waitUntilTracked } from '../support/tracking-steps.ts';
import { openBuiltApp } from './built-app.ts';
import { parseChoiceOption, omitUndefined } from './options.ts';

const { values } = parseArgs({
  options: { model: { type: 'string' }, detail: { type: 'string' } },
});
const settings = omitUndefined({
  modelId: values.model,
  detail: parseChoiceOption('detail', values.detail, DETAIL_LEVELS),
});

async function trackClip(clip: string) {
  const { page, close } = await openBuiltApp(settings);
  try {
    await page.getByLabel('Add files').setInputFiles(join(REAL_DATA_DIRECTORY, clip));
    await waitUntilTracked(page);
    return await readStoredTrackingResult(page);
  } finally {
    await close();
  }
}

function printCounts(title: string, allRows: ReturnType<typeof compareCounts>): void {
  const rows = allRows.filter((row) => row.reference + row.counted + row.asPeople > 0);
  const sumRows = (getValue: (row: (typeof rows)[number]) => number) =>
    rows.reduce((total, row) => total + getValue(row), 0);
  const [reference, counted] = [sumRows((row) => row.reference), sumRows((row) => row.counted)];
  console.table(rows);
  console.log(
    `${title}: counted ${counted} of ${reference} (${((100 * (counted - reference)) / reference).toFixed(1)}%); ` +
      `the rows' errors add up to ${sumRows((row) => Math.abs(row.counted - row.reference))}. ` +
      `Another ${sumRows((row) => row.asPeople)} were classified as people.\n`,
  );
}

for (const clip of Object.keys(REFERENCE_COUNTS) as (keyof typeof REFERENCE_COUNTS)[]) {
  const trackingResult = await trackClip(clip);
  const { model, plan } = trackingResult;
  console.log(`${clip}: ${model.id} at ${plan.longSide} px, ${plan.frameRate} frames a second`);
  printCounts('Gates used in tuning', compareCounts(clip, trackingResult));
  const heldOutGates = HELD_OUT_COUNTS[clip];
  if (heldOutGates) printCounts('Other gates', compareCounts(clip, trackingResult, heldOutGates));
}
