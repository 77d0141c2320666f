import Papa from 'papaparse';
import { expect, test } from 'vitest';
import { MemoryStorage } from '../../src/app/node/memory-storage.ts';
import type { SurveySession } from '../../src/app/survey-session.ts';
import { csvFormat } from '../../src/export/csv.ts';
import { getReviewableObservations } from '../../src/results/survey-results.ts';
import { createBlockPhoto } from '../support/block-photos.ts';
import { openNodeSession } from '../support/node-session.ts';

async function detectPhotos(session: SurveySession, carCountsByPath: Record<string, number>): Promise<void> {
  const files = Object.entries(carCountsByPath).map(async ([path, carCount]) => ({
    path,
    file: new File([await createBlockPhoto(carCount)], path),
  }));
  await session.addFiles(await Promise.all(files));
  await session.photoQueue.waitUntilIdle();
}

async function exportRows(session: SurveySession): Promise<string[]> {
  const text = await (await session.exportSurvey(csvFormat)).text();
  const { data } = Papa.parse(text, { header: true, skipEmptyLines: true });
  return data.map((row) => [row.photo, row.class, row.review, row.note].join(' ').trim()).sort();
}

test('a session adds photos, detects, reviews and exports, and another reopens its storage', async () => {
  const storage = new MemoryStorage();
  const expectedRows = ['a.png Car unreviewed', 'a.png Person confirmed red coat', 'b.png Person unreviewed'];
  {
    await using session = await openNodeSession({ storage });
    await detectPhotos(session, { 'a.png': 1, 'b.png': 2 });
    const { survey, photos } = session.store.state.getState();
    const findObservations = (index: number, label: string) =>
      getReviewableObservations(photos[index]!, survey!.filter).filter((each) => each.label === label);
    expect(findObservations(1, 'Car')).toHaveLength(2);
    for (const car of findObservations(1, 'Car')) await session.reviews.updateReview(car, { reviewStatus: 'rejected' });
    await session.reviews.updateReview(findObservations(0, 'Person')[0]!, {
      reviewStatus: 'confirmed',
      note: 'red coat',
    });
    expect(await exportRows(session)).toEqual(expectedRows);
  }
  await using reopened = await openNodeSession({ storage });
  expect(await exportRows(reopened)).toEqual(expectedRows);
  const moduleIds = [...globalThis.__vitest_worker__.evaluatedModules.idToModuleMap.keys()];
  expect(moduleIds).toContainEqual(expect.stringContaining('/src/app/'));
  expect(moduleIds.filter((id) => id.includes('/src/ui/'))).toEqual([]);
});

test('two sessions share no state', async () => {
  await using first = await openNodeSession();
  await using second = await openNodeSession();
  first.settings.setState({ detail: 'quick' });
  await Promise.all([detectPhotos(first, { 'a.png': 1 }), detectPhotos(second, { 'b.png': 0 })]);
  expect(await exportRows(first)).toEqual(['a.png Car unreviewed', 'a.png Person unreviewed']);
  expect(await exportRows(second)).toEqual(['b.png Person unreviewed']);
  expect(second.store.state.getState().photos[0]!.run!.settings.detail).toBe('standard');
});

test('disposal aborts the jobs and closes the database', async () => {
  const session = await openNodeSession();
  const job = session.scheduler.runJob(
    {},
    (signal) => new Promise((resolve) => signal.addEventListener('abort', resolve)),
  );
  await session[Symbol.asyncDispose]();
  await job;
  expect(session.store.database.isOpen()).toBe(false);
  await expect(session.scheduler.runJob({}, async () => {})).rejects.toThrow('aborted');
});
