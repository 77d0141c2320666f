import sharp from 'sharp';
import { expect, test } from 'vitest';
import { createSampleScene } from '../support/sample-scene.ts';
import { checkAccessibility, QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import { createSquareRing } from '../support/flights.ts';
import {
  addFiles,
  captureDownload,
  clickSurveyMenuItem,
  createPhotoFile,
  createTempDirectory,
  dropPaths,
  exportCsvRows,
  exportFile,
  getProgressRegion,
  limitDetections,
  parseCsv,
  waitUntilDone,
  type CsvRow,
} from '../support/survey-steps.ts';
import { readZipText } from '../support/zip.ts';

const app = setUpApp();

test('a first visit gives boxes, counts, crops and exports with default settings', async () => {
  const page = await app.openPage();
  await page.getByLabel('Add files').waitFor();
  await checkAccessibility(page, 'welcome');
  const buffer = await sharp(Buffer.from(createSampleScene().svg)).jpeg({ quality: 92 }).toBuffer();
  await addFiles(page, { name: 'scene.jpg', mimeType: 'image/jpeg', buffer });
  await waitUntilDone(page);

  const vehicles = Number(await page.getByTestId('count-vehicle').textContent());
  expect(vehicles).toBeGreaterThan(0);
  const gallery = page.getByRole('listbox', { name: 'Objects in this photo' });
  await gallery.locator('img').first().waitFor();
  await checkAccessibility(page, 'photo');
  await gallery.getByRole('option').nth(2).click();
  await page.getByRole('region', { name: 'Selected object' }).waitFor();
  await checkAccessibility(page, 'photo-object');

  const rows = await exportCsvRows(page);
  expect(rows.filter(({ group }) => group === 'vehicle')).toHaveLength(vehicles);
  const coco = JSON.parse((await exportFile(page, 'COCO JSON')).buffer.toString());
  expect(coco.annotations).toHaveLength(rows.length);
  for (const format of ['YOLO text', 'VisDrone text']) {
    const { name, buffer } = await exportFile(page, format);
    expect(name).toMatch(/\.txt$/);
    expect(buffer.toString().trim().split('\n')).toHaveLength(rows.length);
  }
  const annotated = await sharp((await exportFile(page, 'Annotated photo')).buffer).metadata();
  expect(annotated).toMatchObject({ format: 'jpeg', ...createSampleScene().size });

  await page.getByRole('checkbox', { name: 'People' }).uncheck();
  await page.getByRole('slider', { name: 'Confidence for Vehicles' }).fill('0.6');
  const confident = await exportCsvRows(page);
  // A score is rounded in the file, so one that reads 0.6 may lie on either side.
  const above = (row: CsvRow) => row.group === 'vehicle' && Number(row.score) > 0.6;
  expect(confident.filter(({ score }) => score !== '0.6')).toEqual(
    rows.filter(above).map((row) => ({ ...row, min_score: '0.6' })),
  );
});

test('areas dropped on the sample move to the next survey, and an intact copy reruns a failed photo', async () => {
  const page = await app.openPage({ settings: QUICK_SETTINGS });
  await limitDetections(page, 0);
  await page.getByRole('button', { name: 'Try a sample to count on a map' }).click();
  await page.getByRole('button', { name: 'Cancel' }).click();
  await limitDetections(page, Infinity);
  const plot = JSON.stringify({ type: 'Polygon', coordinates: [createSquareRing(0, 0, 20)] });
  await addFiles(page, { name: 'Plot.geojson', mimeType: '', buffer: Buffer.from(plot) });
  await page.getByText('Added 1 area').waitFor();

  // Only the ends of a JPEG are compared, so the two are one photo.
  const noise = {
    width: 640,
    height: 480,
    channels: 3,
    background: 'grey',
    noise: { type: 'gaussian', sigma: 40 },
  };
  const good = await sharp({ create: noise }).jpeg({ quality: 98, optimiseCoding: false }).toBuffer();
  const holed = Buffer.from(good).fill(0, 100_000, 104_000);
  await addFiles(page, { name: 'DJI_0001.JPG', mimeType: '', buffer: holed });
  await getProgressRegion(page).getByText('1 failed').waitFor();
  await addFiles(page, { name: 'DJI_0001.JPG', mimeType: '', buffer: good });
  await getProgressRegion(page).getByText('1 of 1 photo done').waitFor();

  const surveyFile = await captureDownload(page, () => clickSurveyMenuItem(page, 'Save survey file'));
  const saved = await readZipText(surveyFile.buffer);
  expect(JSON.parse(saved['survey.json']).survey.geo.areas).toMatchObject([{ name: 'Plot' }]);
});

test('a dropped directory: sidecars are ignored, equal names stay distinct, duplicates are skipped, corrupt files fail', async () => {
  const page = await app.openPage({ settings: QUICK_SETTINGS });
  const first = await createPhotoFile('100MEDIA/DJI_0001.JPG');
  const sidecars = [
    '100MEDIA/DJI_0002.SRT',
    '100MEDIA/DJI_0002.LRF',
    '100MEDIA/DJI_0001.DNG',
    'a.MRK',
    '.DS_Store',
    'Thumbs.db',
    '._a.JPG',
  ];
  const card = createTempDirectory('DCIM', [
    first,
    await createPhotoFile('101MEDIA/DJI_0001.JPG', 1),
    { ...first, name: '101MEDIA/copy.JPG' },
    { name: '101MEDIA/cut.JPG', buffer: first.buffer.subarray(0, first.buffer.length / 2) },
    { name: '101MEDIA/empty.JPG', buffer: Buffer.alloc(0) },
    { name: '101MEDIA/text.JPG', buffer: Buffer.from('This is no photo.') },
    { name: '101MEDIA/png.JPG', buffer: await sharp(first.buffer).png().toBuffer() },
    ...sidecars.map((name) => ({ name, buffer: Buffer.from(name) })),
  ]);
  await page.getByLabel('Add files').waitFor();
  await dropPaths(page, [card]);
  await page.getByText('not added twice: DCIM/100MEDIA/DJI_0001.JPG').waitFor();
  await waitUntilDone(page, 6);
  expect(await getProgressRegion(page).getByRole('status').textContent()).toBe('3 of 6 photos done, 3 failed');
  await page.getByRole('button', { name: 'Export' }).click();
  await checkAccessibility(page, 'survey-export');
  await page.keyboard.press('Escape');

  const rows = await exportCsvRows(page);
  expect(new Set(rows.map(({ photo, status }) => `${photo} ${status}`))).toEqual(
    new Set([
      'DCIM/100MEDIA/DJI_0001.JPG done',
      'DCIM/101MEDIA/DJI_0001.JPG done',
      ...['cut.JPG failed', 'empty.JPG failed', 'png.JPG done', 'text.JPG failed'].map((end) => `DCIM/101MEDIA/${end}`),
    ]),
  );
  const yolo = await readZipText((await exportFile(page, 'YOLO text')).buffer);
  expect(Object.keys(yolo).sort()).toEqual([
    'NOT-SEARCHED.csv',
    'classes.txt',
    'labels/DCIM/100MEDIA/DJI_0001.txt',
    'labels/DCIM/101MEDIA/DJI_0001.txt',
    'labels/DCIM/101MEDIA/png.txt',
  ]);
  const [unsearched] = parseCsv(yolo['NOT-SEARCHED.csv']!);

  await page.getByRole('option', { name: 'cut.JPG' }).click();
  await page.getByRole('alert').filter({ hasText: unsearched!.error }).waitFor();
  expect(await page.getByTestId('count-vehicle').textContent()).toBe('–');
  await checkAccessibility(page, 'photo-failed');
});

test.for(['handles', 'entries'])(
  'through %s, an unreadable entry does not block the rest of its directory',
  async (way) => {
    const names = ['good.jpg', 'bad.jpg', 'bad.SRT', 'locked/inside.jpg'];
    const card = createTempDirectory(
      'DCIM',
      await Promise.all(names.map((name, variant) => createPhotoFile(name, variant))),
    );
    const page = await app.openPage({ settings: QUICK_SETTINGS });
    await page.evaluate((way) => {
      if (way === 'entries') delete DataTransferItem.prototype.getAsFileSystemHandle;
      const refuse = (prototype, method) => {
        const usual = prototype[method];
        prototype[method] = function (...given) {
          if (/^(bad|locked)/.test(this.name)) throw new DOMException('Denied.', 'NotReadableError');
          return usual.apply(this, given);
        };
      };
      refuse(FileSystemFileHandle.prototype, 'getFile');
      refuse(FileSystemDirectoryHandle.prototype, 'values');
      // Chromium has no global names for the classes of entries.
      const { webkitGetAsEntry } = DataTransferItem.prototype;
      DataTransferItem.prototype.webkitGetAsEntry = function () {
        const directory = webkitGetAsEntry.call(this);
        refuse(Object.getPrototypeOf(directory), 'createReader');
        const reader = Object.getPrototypeOf(directory.createReader());
        const { readEntries } = reader;
        reader.readEntries = function (give, fail) {
          const refusing = (entries) => (
            entries.filter(({ isFile }) => isFile).forEach((each) => refuse(each, 'file')),
            entries
          );
          readEntries.call(this, (entries) => give(refusing(entries)), fail);
        };
        return directory;
      };
    }, way);
    await page.getByLabel('Add files').waitFor();
    await dropPaths(page, [card]);
    const message = await page.getByText('Could not be read, so not added').textContent();
    expect(message.match(/DCIM\/\w+(\.\w+)?/g).sort()).toEqual(['DCIM/bad.jpg', 'DCIM/locked']);
    await waitUntilDone(page, 1);
  },
);

test('special characters in names are escaped on screen and in exports, and a pasted photo runs', async () => {
  const page = await app.openPage({ settings: QUICK_SETTINGS });
  const names = ['=1+1.jpg', '<img src=x onerror=alert(1)>.jpg', '"a", b.jpg', '🚁 Žuti.jpg', '../../up.jpg'];
  await addFiles(page, await Promise.all(names.map((name, variant) => createPhotoFile(name, variant))));
  await waitUntilDone(page);
  await page.getByRole('option', { name: names[1] }).waitFor();

  const pasted = [...(await createPhotoFile('', 9)).buffer];
  await page.evaluate((bytes) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([new Uint8Array(bytes)], 'image.jpg'));
    document.body.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true }));
  }, pasted);
  await waitUntilDone(page, 6);

  const exported = new Set((await exportCsvRows(page)).map(({ photo }) => photo));
  expect(exported).toEqual(new Set(["'=1+1.jpg", ...names.slice(1), 'image.jpg']));
  const paths = Object.keys(await readZipText((await exportFile(page, 'VisDrone text')).buffer));
  expect(paths).toHaveLength(6);
  for (const path of paths) expect(path).not.toMatch(/\.\.\/|[<>"]/);
});
