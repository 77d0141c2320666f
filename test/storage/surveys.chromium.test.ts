import { beforeEach, expect, test } from 'vitest';
import { addFiles } from '../../src/app/add-files.ts';
import { toErrorRecord } from '../../src/core/errors.ts';
import { EMPTY_VIDEO_ANALYSIS, type VideoAnalysis } from '../../src/counting/video-analysis.ts';
import { loadVideoAnalysis, saveVideoAnalysis } from '../../src/storage/analyses.ts';
import { removeItem } from '../../src/storage/deletion.ts';
import { loadImage } from '../../src/storage/photos.ts';
import { saveReviews } from '../../src/storage/reviews.ts';
import { writeSurveyFile } from '../../src/storage/survey-file.ts';
import { openSurveyFile } from '../../src/storage/survey-import.ts';
import { SurveyStore } from '../../src/storage/survey-store.ts';
import { updateSurvey } from '../../src/storage/surveys.ts';
import { editReview } from '../../src/survey/reviews.ts';
import type { Review } from '../../src/survey/survey.ts';
import { createSurveyFileFixture } from '../support/survey-file.ts';
import { createPhotoFixture, createRunFixture, TEST_RUN_MODEL } from '../support/surveys.ts';

const store = new SurveyStore({ namespace: 'speck', getFreeBytes: async () => 1e10 });
const { database } = store;

const box = { cx: 5, cy: 5, w: 4, h: 4 };
const review: Review = {
  id: 'run:added',
  reviewStatus: 'confirmed',
  note: '🧥',
  box,
  objectClass: TEST_RUN_MODEL.classes[0]!,
};
const photos = [
  createPhotoFixture('a', { run: createRunFixture('run', [{}]), reviews: [review] }),
  createPhotoFixture('b', { order: 1, state: 'failed', error: toErrorRecord('Cut short.') }),
];
const jpeg = new TextEncoder().encode('a picture');
const createFile = (bytes: Uint8Array) => new File([bytes as BlobPart], 'Ridge.speck');
const addFile = (path: string, options = {}) =>
  addFiles(store, navigator.locks, [{ path, file: new File([path], path) }], options);

beforeEach(async () => {
  await Promise.all(database.tables.map((table) => table.clear()));
  await store.loadSurvey();
});

test('a survey file opens, and a file saved from it opens as a second survey', async () => {
  await openSurveyFile(store, createFile(await createSurveyFileFixture(photos, jpeg)));
  expect(store.state.getState().photos).toEqual(photos);
  const [video] = (await addFile('hover.mp4')).addedItems;
  const analysis: VideoAnalysis = {
    ...EMPTY_VIDEO_ANALYSIS,
    zones: [
      {
        id: 'a',
        kind: 'gate',
        name: 'West',
        frameTime: 0,
        points: [
          { x: 1, y: 2 },
          { x: 3, y: 4 },
        ],
      },
    ],
  };
  await saveVideoAnalysis(store, store.getOpenSurveyId(), video!.id, analysis);

  await openSurveyFile(store, await writeSurveyFile(store, store.state.getState().survey!));
  expect(store.state.getState()).toMatchObject({ photos, videos: [video], survey: { name: 'North ridge (2)' } });
  expect(store.state.getState().surveys).toHaveLength(2);
  expect(await loadVideoAnalysis(store, store.getOpenSurveyId(), video!.id)).toEqual(analysis);
  expect(await (await loadImage(store, 'a', 'sheet-run-0'))!.text()).toBe('a picture');
});

const corruptImageByte = (bytes: Uint8Array) =>
  bytes.with(new TextDecoder('latin1').decode(bytes).indexOf('a picture'), 0);

test.each([
  ['that is truncated', (bytes: Uint8Array) => bytes.subarray(0, -200), 1, 'damaged'],
  ['with one byte changed', corruptImageByte, 1, 'damaged'],
  ['that is empty', () => new Uint8Array(), 1, 'damaged'],
  ['from a later release', (bytes: Uint8Array) => bytes, 1000, 'newer Speck'],
])('a file %s is refused and changes nothing', async (_, corruptBytes, version, message) => {
  await expect(
    openSurveyFile(store, createFile(corruptBytes(await createSurveyFileFixture(photos, jpeg, version)))),
  ).rejects.toThrow(message);
  for (const table of database.tables) expect(await table.count()).toBe(0);
});

test('a reload that is in progress does not revert an optimistic review', async () => {
  await openSurveyFile(store, createFile(await createSurveyFileFixture(photos, jpeg)));
  const reload = store.reloadChange({ surveyId: store.getOpenSurveyId(), itemIds: ['a'] });
  const edited = editReview(review, { note: 'new' }, { replicaId: 'tab', author: '', timestamp: 1 });
  await Promise.all([reload, saveReviews(store, new Map([['a', [edited]]]))]);
  expect(store.state.getState().photos[0]!.reviews).toMatchObject([{ note: 'new' }]);
});

test('files with unknown extensions are added if they are images, and otherwise ignored', async () => {
  const canvas = new OffscreenCanvas(8, 8);
  canvas.getContext('2d');
  const contents = {
    'FILE0001.CHK': await canvas.convertToBlob({ type: 'image/jpeg' }),
    'flight log.txt': 'Take-off at noon.',
    'permit.pdf': '%PDF-1.7',
    'survey.tif.bak': 'II*\0',
  };
  const result = await addFiles(
    store,
    navigator.locks,
    Object.entries(contents).map(([path, part]) => ({ path, file: new File([part], path) })),
  );
  expect(result).toMatchObject({
    addedItems: [{ path: 'FILE0001.CHK' }, { path: 'survey.tif.bak' }],
    ignoredPaths: ['flight log.txt', 'permit.pdf'],
  });
});

test('the sample and real photos never share a survey', async () => {
  const contents = async () => {
    const [surveys, rows] = await Promise.all([database.surveys.toArray(), database.items.toArray()]);
    const isSample = (id) => Boolean(surveys.find((survey) => survey.id === id).isSample);
    return rows.map(({ surveyId, item }) => `${item.path} ${isSample(surveyId)}`).sort();
  };
  const [, { addedItems }] = await Promise.all([
    addFile('a.jpg'),
    addFile('sample.jpg', { sample: { name: 'Sample' } }),
  ]);
  expect(await contents()).toEqual(['a.jpg false', 'sample.jpg true']);
  await removeItem(store, addedItems[0].id);
  await addFile('b.jpg');
  expect(await contents()).toEqual(['a.jpg false', 'b.jpg false']);
});

test('new photos start a new survey if the open one is stale, and its own photos do not', async () => {
  await addFile('a.jpg');
  const backdateSurvey = () => updateSurvey(store, { openedAt: Date.now() - 60 * 24 * 3600e3 });
  await backdateSurvey();
  expect(await addFile('a.jpg')).toMatchObject({ addedItems: [], existingItems: [{ path: 'a.jpg' }] });
  await backdateSurvey();
  expect((await addFile('b.jpg')).previousSurvey).toBeDefined();
  expect(store.state.getState().photos).toMatchObject([{ path: 'b.jpg' }]);
});
