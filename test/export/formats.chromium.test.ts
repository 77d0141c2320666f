import Papa from 'papaparse';
import { expect, test } from 'vitest';
import { createYieldPoint } from '../../src/core/async.ts';
import { toErrorRecord } from '../../src/core/errors.ts';
import { annotatedPhotoFormat } from '../../src/export/annotated-photo.ts';
import { cocoFormat } from '../../src/export/coco.ts';
import { csvFormat } from '../../src/export/csv.ts';
import type { ExportFormat } from '../../src/export/format.ts';
import { packFiles, type TaskOptions } from '../../src/export/pack.ts';
import { visDroneFormat } from '../../src/export/visdrone.ts';
import { yoloFormat } from '../../src/export/yolo.ts';
import { computeFlight } from '../../src/geolocation/flight.ts';
import { buildSurveyMap } from '../../src/geolocation/survey-map.ts';
import { getSurveyResults } from '../../src/results/survey-results.ts';
import { getMapSettings } from '../../src/survey/map-settings.ts';
import type { Photo } from '../../src/survey/survey.ts';
import { CAR, createPhotoFixture, createRunFixture, TEST_RUN_MODEL, TEST_SURVEY } from '../support/surveys.ts';
import { readZipText } from '../support/zip.ts';

const street = createPhotoFixture('street', {
  run: createRunFixture('run', [{ cx: 500, cy: 250, w: 100, h: 50, score: 0.75, classIndex: CAR }, {}]),
  reviews: [
    {
      id: 'earlier:0',
      reviewStatus: 'rejected',
      note: '',
      box: { cx: 100, cy: 100, w: 20, h: 20 },
      objectClass: TEST_RUN_MODEL.classes[0]!,
    },
    {
      id: 'run:added',
      reviewStatus: 'confirmed',
      note: '=A1, "red"\ncoat',
      box: { cx: 10, cy: 20, w: 10, h: 20 },
      objectClass: TEST_RUN_MODEL.classes[0]!,
    },
  ],
});
const empty = createPhotoFixture('empty', { run: createRunFixture('none', []) });
const broken = createPhotoFixture('broken', { state: 'failed', error: toErrorRecord('Cut short.') });
const mixed = [street, empty, broken, createPhotoFixture('waiting')];

async function exported(format: ExportFormat, photos: Photo[], options?: TaskOptions): Promise<File> {
  const images = { getCrop: async () => new Uint8Array(), getAnnotatedPhoto: async () => new Blob(['jpeg']) };
  const results = getSurveyResults(TEST_SURVEY, photos);
  const map = async () =>
    buildSurveyMap(
      results.photos,
      await computeFlight(photos, getMapSettings().corrections, {}, createYieldPoint()),
      [],
      createYieldPoint(),
    );
  const job = { ...results, fileStem: 'out', classes: TEST_RUN_MODEL.classes, images, getSurveyMap: map };
  return packFiles(format.createFiles(job), 'out.zip', options);
}

async function filesIn(format: ExportFormat, photos: Photo[]) {
  return readZipText(await exported(format, photos));
}

const rowsIn = (text: string) => Papa.parse<Record<string, string>>(text, { header: true, skipEmptyLines: true }).data;

test('CSV has a row an object, less the rejected, and a row for each photo that was not searched', async () => {
  expect(rowsIn(await (await exported(csvFormat, mixed)).text())).toMatchObject([
    { photo: 'street.jpg', class: 'Car', score: '0.75', left: '450', top: '225', width: '100', height: '50' },
    { class: 'Person', score: '', review: 'confirmed', found_by: 'user', note: `'=A1, "red"\ncoat` },
    { photo: 'broken.jpg', status: 'failed', class: '', error: 'Cut short.' },
    { photo: 'waiting.jpg', status: 'not run', class: '' },
  ]);
});

test('COCO counts from 1, and lists only searched photos as images', async () => {
  expect(JSON.parse(await (await exported(cocoFormat, mixed)).text())).toMatchObject({
    categories: [{ id: 1, name: 'pedestrian' }, { id: 2 }, { id: 3 }],
    images: [{ id: 1, file_name: 'street.jpg', width: 1000, height: 500 }, { id: 2 }],
    annotations: [
      { id: 1, image_id: 1, category_id: 2, bbox: [450, 225, 100, 50], area: 5000, score: 0.75 },
      { id: 2, image_id: 1, category_id: 1, bbox: [5, 10, 10, 20], score: 1 },
    ],
    not_searched: [{ file_name: 'broken.jpg' }, { file_name: 'waiting.jpg' }],
  });
});

test('YOLO and VisDrone give an empty file only to a photo that was searched', async () => {
  expect(await filesIn(yoloFormat, mixed)).toEqual({
    'labels/street.txt': '1 0.500000 0.500000 0.100000 0.100000\n0 0.010000 0.040000 0.010000 0.040000\n',
    'labels/empty.txt': '',
    'classes.txt': 'pedestrian\ncar\nvan\n',
    'NOT-SEARCHED.csv': expect.stringContaining('broken.jpg,failed,Cut short.\r\nwaiting.jpg,not run'),
  });
  expect(await (await exported(visDroneFormat, [street])).text()).toBe(
    '450,225,100,50,0.7500,4,-1,-1\n5,10,10,20,1.0000,1,-1,-1\n',
  );
});

test.each([cocoFormat, yoloFormat, visDroneFormat, annotatedPhotoFormat])(
  '$label refuses a survey with no results',
  async (format) => {
    await expect(exported(format, [broken])).rejects.toThrow('nothing found');
  },
);

const odd = ['=1+1.jpg', '<b>"a", b.jpg', '🚁.jpg', '../../up.jpg', 'same.jpg', 'SAME.png'];
const oddPhotos = odd.map((path) => createPhotoFixture(path, { path, run: createRunFixture(path, [{}]) }));

test('odd names stay text in CSV and COCO', async () => {
  const rows = rowsIn(await (await exported(csvFormat, oddPhotos)).text());
  expect(rows.map(({ photo }) => photo)).toEqual(["'=1+1.jpg", ...odd.slice(1)]);
  const { images } = JSON.parse(await (await exported(cocoFormat, oddPhotos)).text());
  expect(images).toMatchObject(odd.map((file_name) => ({ file_name })));
});

test.each([yoloFormat, visDroneFormat, annotatedPhotoFormat])(
  '$label keeps odd names apart and inside its folder',
  async (format) => {
    const paths = Object.keys(await filesIn(format, oddPhotos)).filter((path) => path !== 'classes.txt');
    expect(new Set(paths.map((path) => path.toLowerCase())).size).toBe(odd.length);
    expect(paths.join()).toContain('🚁');
    expect(paths.join()).not.toMatch(/\.\.\/|[<>"]/);
  },
);

test('an export that is stopped halfway gives no file', async () => {
  const stop = new AbortController();
  const onProgress = (done: number) => done >= 0.5 && stop.abort();
  await expect(exported(yoloFormat, oddPhotos, { signal: stop.signal, onProgress })).rejects.toThrow('aborted');
});
