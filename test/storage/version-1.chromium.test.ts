import { beforeEach, describe, expect, test, vi } from 'vitest';
import { applyTrackReviews } from '../../src/counting/track-reviews.ts';
import { userSettingsCodec } from '../../src/app/user-settings.ts';
import { toErrorRecord } from '../../src/core/errors.ts';
import { manifestCodec } from '../../src/detection/manifest.ts';
import { imageErrors } from '../../src/media/image/errors.ts';
import { loadOverlaps, loadVideoAnalysis, saveVideoAnalysis } from '../../src/storage/analyses.ts';
import { codecs } from '../../src/storage/codecs/index.ts';
import { listModels } from '../../src/storage/models.ts';
import { loadImage, updatePhotos } from '../../src/storage/photos.ts';
import { writeSurveyFile } from '../../src/storage/survey-file.ts';
import { openSurveyFile } from '../../src/storage/survey-import.ts';
import { SurveyStore } from '../../src/storage/survey-store.ts';
import dumpJson from '../fixtures/version-1/browser-storage.json?raw';
import surveyFileUrl from '../fixtures/version-1/survey.speck?url';
import { restoreStorageDump, type StorageDump } from '../support/storage-dump.ts';

const store = new SurveyStore({ namespace: 'speck', getFreeBytes: async () => 1e10 });
const { database } = store;

let dump: StorageDump;

const getRows = (table: string) =>
  dump.databases.flatMap(({ stores }) => stores).find(({ name }) => name === table).rows;
const getPhoto = (path: string) => store.state.getState().photos.find((photo) => photo.path === path)!;
const getVideo = (path: string) => store.state.getState().videos.find((video) => video.path === path)!;
const getSurvey = () => store.state.getState().survey!;

async function openFixtureFile() {
  await Promise.all(database.tables.map((table) => table.clear()));
  await store.loadSurvey();
  await openSurveyFile(store, new File([await (await fetch(surveyFileUrl)).blob()], 'North ridge.speck'));
}

async function saveAndReopen() {
  const file = await writeSurveyFile(store, getSurvey());
  await Promise.all(database.tables.map((table) => table.clear()));
  await store.loadSurvey();
  await openSurveyFile(store, file);
}

beforeEach(async () => {
  database.close({ disableAutoOpen: false });
  dump = await restoreStorageDump(dumpJson);
  await store.loadSurvey();
});

describe.each([
  ['the database', () => Promise.resolve()],
  ['the survey file', openFixtureFile],
  ['a file saved from the database', saveAndReopen],
])('%s', (_, open) => {
  beforeEach(open);

  test('loses no stored field of any record', async () => {
    const { photos, videos } = store.state.getState();
    const expectRows = (table: string, key: string, encoded: object[]) => {
      const expected = getRows(table).map((row) => row[key]);
      expect(encoded).toHaveLength(expected.length);
      for (const record of expected) expect(encoded).toContainEqual(record);
    };
    const { id, openedAt } = getSurvey();
    expect([codecs.surveyCodec.encode(getSurvey())]).toEqual(
      getRows('surveys').map((row) => ({ ...row, id, openedAt })),
    );
    const items = [...photos, ...videos].map((item) => codecs.itemCodec.encode(item));
    const runs = photos.flatMap(({ run }) => (run ? codecs.runCodec.encode(run) : []));
    const reviews = photos.flatMap(({ reviews }) => reviews.map((each) => codecs.reviewCodec.encode(each)));
    const analyses = [
      codecs.photoAnalysisCodec.encode({ overlaps: await loadOverlaps(store, id, getPhoto('second.jpg').id) }),
    ];
    for (const video of videos)
      analyses.push(codecs.videoAnalysisCodec.encode(await loadVideoAnalysis(store, id, video.id)));

    expectRows('items', 'item', items);
    expectRows('runs', 'run', runs);
    expectRows('decisions', 'decision', reviews);
    // `corrections` are converted to `trackReviews`, which 'decodes to the in-memory names' checks.
    const storedAnalyses = getRows('analyses').map(({ analysis }) => structuredClone(analysis));
    expect(analyses).toHaveLength(storedAnalyses.length);
    for (const stored of storedAnalyses) {
      for (const result of [stored.recording, stored.earlier]) delete result?.corrections;
      expect(analyses.map((each) => ({ version: 1, ...each, trackReviews: undefined }))).toContainEqual(stored);
    }
  });

  test('has every preview and crop, byte for byte', async () => {
    expect(getRows('pictures')).toHaveLength(19);
    for (const { itemId, name, blob } of getRows('pictures')) {
      expect((await (await loadImage(store, itemId, name))!.bytes()).toBase64(), name).toBe(
        (await blob.bytes()).toBase64(),
      );
    }
  });

  test('decodes to the in-memory names', async () => {
    const survey = getSurvey();
    expect(survey.filter.confidenceThresholds).toEqual({ vehicle: 0.3 });
    expect(survey.mapSettings!.areas.map(({ name }) => name)).toEqual(['Bays', 'Depot']);
    expect(getPhoto('cut.jpg').error).toEqual({
      code: 'unknown',
      params: {},
      message: 'This JPEG file is damaged or cut short. Copy it from the card again.',
    });
    expect(getPhoto('mosaic.tif').run!.noDataMask!.cells).toContain(1);
    expect(
      getPhoto('yard.jpg')
        .reviews.map(({ reviewStatus }) => reviewStatus)
        .sort(),
    ).toEqual(['confirmed', 'confirmed', 'rejected', 'unreviewed', 'unreviewed', 'unreviewed']);
    const junction = await loadVideoAnalysis(store, survey.id, getVideo('junction.mp4').id);
    expect(junction.zones.map(({ name }) => name)).toEqual(['West', 'East', 'South', 'Zone 1']);
    const { classOverrides } = applyTrackReviews(junction.trackingResult!, junction.trackReviews);
    expect(new Set(Object.values(classOverrides!))).toEqual(new Set([8, null]));
    const second = await loadVideoAnalysis(store, survey.id, getVideo('second.mp4').id);
    expect([second.trackingResult!.isComplete, second.previousResult!.isComplete]).toEqual([false, true]);
  });
});

test('the database has the originals, the added model and the settings', async () => {
  const { photos, videos } = store.state.getState();
  for (const item of [...photos, ...videos])
    expect((await store.originals.findFile(item))?.size, item.path).toBe(item.sizeBytes);

  const [model] = await listModels(store.modelDatabase);
  expect(manifestCodec.encode(model!.manifest)).toMatchObject(getRows('models')[0].manifest);
  expect((model!.files.int8 as Blob).size).toBe(model!.manifest.files.int8!.sizeBytes);

  const { state } = JSON.parse(dump.localStorage['speck-settings']!);
  expect(userSettingsCodec.encode(userSettingsCodec.decode(state))).toEqual(state);
});

test('a damaged run fails its own photo, and the survey opens', async () => {
  const key = [getSurvey().id, getPhoto('first.jpg').id];
  await database.runs.update(key, { 'run.detections.scores': new Float32Array(1) });
  await store.loadSurvey();
  expect(getPhoto('first.jpg')).toMatchObject({ state: 'failed', run: undefined });
  expect(getPhoto('second.jpg').run).toBeDefined();
});

test('a video analysis that is damaged or of a later version is refused with the cause', async () => {
  const key = [getSurvey().id, getVideo('junction.mp4').id] as const;
  await saveVideoAnalysis(store, ...key, await loadVideoAnalysis(store, ...key));
  await database.analyses.update(key, { 'analysis.recording.tracks.classes': Uint8Array.of(99) });
  await expect(loadVideoAnalysis(store, ...key)).rejects.toThrow('damaged');
  await database.analyses.update(key, { 'analysis.version': 1000 });
  await expect(loadVideoAnalysis(store, ...key)).rejects.toThrow('newer Speck');
});

test("an error's code and parameters survive the database and the survey file, beside the text that 0.1.0 reads", async () => {
  const error = toErrorRecord(imageErrors.createError('damaged', { format: 'PNG' }));
  const { id } = getPhoto('cut.jpg');
  await updatePhotos(store, getSurvey().id, [id], () => ({ error }));
  expect((await database.items.get([getSurvey().id, id]))!.item).toMatchObject({ error: error.message });
  await saveAndReopen();
  expect(getPhoto('cut.jpg').error).toEqual({
    code: 'image/damaged',
    params: { format: 'PNG' },
    message: error.message,
  });
});

test('an upgrade that is interrupted leaves version 1 intact, and the next one completes', async () => {
  database.close({ disableAutoOpen: false });
  await restoreStorageDump(dumpJson);
  const { put } = IDBObjectStore.prototype;
  const putSpy = vi.spyOn(IDBObjectStore.prototype, 'put').mockImplementation(function (...args) {
    const request = put.apply(this, args);
    if (this.name === 'runs') this.transaction.abort();
    return request;
  });
  await expect(database.open()).rejects.toThrow();
  putSpy.mockRestore();
  expect(await indexedDB.databases()).toContainEqual({ name: 'speck-surveys', version: 10 });

  await database.open();
  await store.loadSurvey();
  for (const table of ['items', 'runs', 'decisions', 'pictures', 'analyses'])
    expect(await database.table(table).count(), table).toBe(getRows(table).length);
  expect(getPhoto('yard.jpg').reviews).toHaveLength(6);
});
