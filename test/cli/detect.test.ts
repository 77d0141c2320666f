import {
  appendFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import Papa from 'papaparse';
import sharp from 'sharp';
import * as decode from '../../src/detection/decode.ts';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { SurveySession } from '../../src/app/survey-session.ts';
import { runDetectCommand } from '../../src/cli/detect/command.ts';
import * as summary from '../../src/cli/detect/summary.ts';
import { PhotoPipeline } from '../../src/pipeline/photo-pipeline.ts';
import { createBlockPhoto } from '../support/block-photos.ts';
import { requireGdal, runGdal } from '../support/gdal.ts';
import { createTaggedPhoto } from '../support/meadow.ts';
import { createTinyModelFiles } from '../support/node-session.ts';
import { createUltralyticsModel } from '../support/ultralytics-model.ts';

let directory: string;
const resolvePath = (name: string) => join(directory, name);

function writeInput(name: string, content: Uint8Array | string): string {
  mkdirSync(dirname(resolvePath(name)), { recursive: true });
  writeFileSync(resolvePath(name), content);
  return resolvePath(name);
}

async function runDetect(outputName: string, args: string[], isTTY = false) {
  const output = { stdout: '', stderr: '' };
  const createStream = (name: keyof typeof output) => ({ isTTY, write: (text) => Boolean((output[name] += text)) });
  const exitCode = await runDetectCommand(
    ['--out', resolvePath(outputName), '--model', resolvePath('model/manifest.json'), '--threads', '1', ...args],
    { stdout: createStream('stdout'), stderr: createStream('stderr') },
  );
  return { exitCode, ...output };
}

/** Leaves the checkpoints, as an interruption does. */
async function runWithFailedExport(args: string[]): Promise<void> {
  vi.spyOn(SurveySession.prototype, 'exportSurvey').mockRejectedValueOnce(new Error('interrupted'));
  await expect(runDetect('finds.csv', args)).rejects.toThrow('interrupted');
}

function readCsvRows(name: string): string[] {
  const { data } = Papa.parse(readFileSync(resolvePath(name), 'utf8'), { header: true, skipEmptyLines: true });
  return data.map((row) => `${row.photo} ${row.class || row.status}`).sort();
}

beforeEach(async () => {
  directory = mkdtempSync(join(tmpdir(), 'speck-detect-'));
  for (const file of createTinyModelFiles()) writeInput(`model/${file.name}`, await file.bytes());
  writeInput('2024/site.png', await createBlockPhoto(1));
  writeInput('2025/site.png', await createBlockPhoto(2));
});
afterEach(() => {
  rmSync(directory, { recursive: true });
  vi.restoreAllMocks();
});

test('--terrain places objects on the elevation model, and requires --launch-elevation', async () => {
  const photoPath = writeInput(
    'a.jpg',
    (await createTaggedPhoto('a.jpg', { x: 0, y: 0, yaw: 0 }, 0, [{ x: 6, y: 4 }])).buffer,
  );
  // A level tile at 257 m.
  const args = [photoPath, '--terrain', writeInput('N46W092.hgt', Buffer.alloc(2 * 1201 ** 2, 1))];
  await expect(runDetect('out.csv', args)).rejects.toThrow('--launch-elevation');
  await runDetect('out.csv', [...args, '--launch-elevation', '262']);
  expect(readFileSync(resolvePath('out.csv'), 'utf8')).toContain('On the terrain, 45 m below the drone');
});

test('writes the other inputs and exits with 1 if some fail, naming each cause', async () => {
  writeInput('2024/truncated.png', (await createBlockPhoto(3)).subarray(0, 300));
  writeInput('2024/notes.txt', 'ignored');
  writeInput('2024/hover.mp4', 'skipped');
  symlinkSync(resolvePath('2024'), resolvePath('2024/cycle'));
  const inputs = [...['2024', '2025/*.png', 'missing.jpg'].map(resolvePath), writeInput('permit.pdf', '%PDF')];
  const { exitCode, stdout, stderr } = await runDetect('new/finds.CSV', [...inputs, '--json', '--classes', 'car']);
  expect(exitCode).toBe(1);
  expect(readCsvRows('new/finds.CSV')).toEqual([
    '2024/site.png Car',
    '2024/truncated.png failed',
    '2025/site.png Car',
    '2025/site.png Car',
  ]);
  expect(JSON.parse(stdout)).toMatchObject({
    finds: { Car: 3 },
    photos: [{ hits: { Car: 1 } }, { status: 'failed', hits: null }, { hits: { Car: 2 } }],
    failures: [
      { path: expect.stringContaining('missing.jpg'), message: expect.stringContaining('no such file') },
      { path: 'permit.pdf', message: expect.stringContaining('not a photo') },
      { path: '2024/truncated.png', message: expect.stringContaining('damaged') },
    ],
    warnings: [{ path: '2024/hover.mp4' }],
  });
  expect(stderr).toMatch(/^\[\d\/3\] 2025\/site.png: 2 hits$/m);
  expect(stderr).not.toContain('\r');
  expect(readdirSync(resolvePath('new'))).toEqual(['finds.CSV']);
});

test('keeps an existing output if no input succeeds', async () => {
  writeInput('finds.csv', 'previous');
  const { exitCode, stderr } = await runDetect('finds.csv', [writeInput('empty.jpg', '')]);
  expect([exitCode, readFileSync(resolvePath('finds.csv'), 'utf8')]).toEqual([1, 'previous']);
  expect(stderr).toContain('nothing was written');
});

test('reuses a checkpoint only for the same file and settings', async () => {
  const inputs = ['2024', '2025'].map(resolvePath);
  const processPhoto = vi.spyOn(PhotoPipeline.prototype, 'processPhoto');
  await runWithFailedExport(inputs);
  await runWithFailedExport([...inputs, '--detail', 'quick']);
  expect(processPhoto).toHaveBeenCalledTimes(4);

  writeInput('2025/site.png', await createBlockPhoto(0));
  const { exitCode, stderr } = await runDetect('finds.csv', inputs, true);
  expect(processPhoto).toHaveBeenCalledTimes(5);
  expect(exitCode).toBe(0);
  expect(stderr).toMatch(/2024\/site.png: 2 hits \(from the interrupted run\).*█/s);
  expect(readCsvRows('finds.csv')).toEqual(['2024/site.png Car', '2024/site.png Person', '2025/site.png Person']);
  expect(existsSync(resolvePath('finds.csv.speck-partial'))).toBe(false);
});

test('an interrupted mosaic resumes at its next tile, with the result of an unbroken run', async () => {
  const image = sharp(resolvePath('2024/site.png')).resize(900, 700).tiff({ tile: true, compression: 'deflate' });
  const model = createUltralyticsModel({ rows: [[150, 150, 170, 160, 0.9, 0]] });
  const args = [writeInput('mosaic.tif', await image.toBuffer()), '--model', writeInput('best.onnx', model)];
  const readBoxes = (name: string) => JSON.parse(readFileSync(resolvePath(name), 'utf8')).annotations;
  const { decodeCandidates } = decode;
  const decodeSpy = vi.spyOn(decode, 'decodeCandidates');
  await runDetect('unbroken.json', args);
  const tileCount = decodeSpy.mock.calls.length;

  decodeSpy.mockClear().mockImplementation((...parameters) => {
    if (decodeSpy.mock.calls.length > 5) throw new Error('interrupted');
    return decodeCandidates(...parameters);
  });
  vi.spyOn(summary, 'summarizeSurvey').mockRejectedValueOnce(new Error('interrupted'));
  await expect(runDetect('finds.json', args)).rejects.toThrow('interrupted');
  const [journalName] = readdirSync(resolvePath('finds.json.speck-partial'));
  appendFileSync(resolvePath(`finds.json.speck-partial/${journalName}`), '\n["truncated');

  decodeSpy.mockClear().mockImplementation(decodeCandidates);
  const { stderr } = await runDetect('finds.json', args);
  expect(decodeSpy).toHaveBeenCalledTimes(tileCount - 5);
  expect(stderr).toMatch(/\(\d\d% from the interrupted run\)/);
  expect(readBoxes('finds.json')).toEqual(readBoxes('unbroken.json'));
  expect(readBoxes('finds.json').length).toBeGreaterThan(5);
});

test('expands a pattern in a directory whose name is a pattern too, and names the inputs that it cannot use', async () => {
  writeInput('north site [2024]/a b.png', await createBlockPhoto(0));
  writeInput('exports/site.ecw', 'wavelets');
  const inputs = [...['north site [2024]/*.png', 'exports'].map(resolvePath), writeInput('lots.geojson', '{}')];
  const { stdout } = await runDetect('finds.csv', [...inputs, '--json']);
  expect(JSON.parse(stdout)).toMatchObject({
    photos: [{ path: 'north site [2024]/a b.png', status: 'done' }],
    failures: [{ path: 'lots.geojson', message: expect.stringContaining('--areas') }],
    warnings: [{ path: 'exports/site.ecw', message: expect.stringContaining('gdal_translate') }, { path: 'exports' }],
  });
});

test('--areas reads a shapefile with the files beside it', async (context) => {
  requireGdal(context);
  const wkt = 'POLYGON ((500000 0, 500010 0, 500010 10, 500000 0))';
  const csvPath = writeInput('lots.csv', `name,WKT\nNorth lot,"${wkt}"`);
  runGdal('ogr2ogr -a_srs EPSG:32631', [resolvePath('lots.shp'), csvPath]);
  const { stdout } = await runDetect('finds.csv', [resolvePath('2024'), '--areas', resolvePath('lots.shp'), '--json']);
  expect(JSON.parse(stdout).areas).toMatchObject([{ name: 'North lot' }]);
});

test('rejects an output that is a directory before any detection', async () => {
  const processPhoto = vi.spyOn(PhotoPipeline.prototype, 'processPhoto');
  writeInput('finds.csv/file', '');
  await expect(runDetect('finds.csv', [resolvePath('2024')])).rejects.toThrow('not a file');
  expect(processPhoto).not.toHaveBeenCalled();
});

test('survey files merge and convert without their originals, and take more photos', async () => {
  await runDetect('first.speck', [resolvePath('2024')]);
  await runDetect('second.speck', [writeInput('third.png', await createBlockPhoto(0))]);
  rmSync(resolvePath('2024'), { recursive: true });
  const { exitCode } = await runDetect('all.json', ['first.speck', 'second.speck', '2025'].map(resolvePath));
  const { images, annotations } = JSON.parse(readFileSync(resolvePath('all.json'), 'utf8'));
  expect([exitCode, images.map((image) => image.file_name), annotations.length]).toEqual([
    0,
    ['2024/site.png', 'third.png', '2025/site.png'],
    6,
  ]);
});

test.for(['geojson', 'gpkg', 'kmz', 'gpx'])(
  'GDAL reads the finds of a JPEG-compressed mosaic from .%s',
  async (extension, context) => {
    requireGdal(context);
    const mosaic = resolvePath('mosaic.tif');
    const options =
      '-co TILED=YES -co COMPRESS=JPEG -co PHOTOMETRIC=YCBCR -a_srs EPSG:32631 -a_ullr 500000 20.48 500033.28 0';
    runGdal(`gdal_translate -q ${options}`, [resolvePath('2025/site.png'), mosaic]);
    const ring = [
      [3, 0],
      [3.0001, 0],
      [3.0001, 0.00018],
      [3, 0.00018],
      [3, 0],
    ];
    const area = { type: 'Feature', properties: { name: 'West' }, geometry: { type: 'Polygon', coordinates: [ring] } };
    const args = [mosaic, resolvePath('2024'), '--json', '--areas', writeInput('areas.geojson', JSON.stringify(area))];
    const { exitCode, stdout } = await runDetect(`finds.${extension}`, args);
    expect(exitCode).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      areas: [{ name: 'West', covered: 1, finds: { Car: 1 } }],
      warnings: [{ path: '2024/site.png', message: expect.stringContaining('no position') }],
    });
    expect(runGdal('ogrinfo -al -q', [resolvePath(`finds.${extension}`)]).match(/ POINT /g)).toHaveLength(3);
  },
);

test.each([
  [['--out', 'finds.xls'], '.csv, .geojson'],
  [['--detail', 'high'], 'quick, standard, thorough'],
  [['--confidence', '40'], 'not "40"'],
  [['--confidence', 'boat=0.5'], 'person, vehicle'],
  [['--classes', 'boat'], 'not "boat"'],
  [['--threads', '0'], 'from 1 to'],
  [['--model', 'best.pt'], '.onnx file'],
  [['--areas', 'missing.kml'], 'no such file'],
])('rejects %j before any detection', async (args, message) => {
  await expect(runDetect('finds.csv', [resolvePath('2024'), ...args])).rejects.toThrow(message);
  expect(readdirSync(directory).sort()).toEqual(['2024', '2025', 'model']);
});

test('searches each page of a TIFF, in the bands of --bands', async (context) => {
  const getPath = requireGdal(context);
  runGdal('gdal_translate -b 2 -b 1 -b 2 -b 3', [resolvePath('2024/site.png'), getPath('stack.tif')]);
  runGdal('gdal_translate -b 2 -b 1 -b 2 -b 3 -co APPEND_SUBDATASET=YES', [
    resolvePath('2025/site.png'),
    getPath('stack.tif'),
  ]);
  await runDetect('expected.csv', [resolvePath('2024'), resolvePath('2025')]);
  expect(await runDetect('stack.csv', [getPath('stack.tif'), '--bands', '2,3,4'])).toMatchObject({ exitCode: 0 });
  const expectedRows = readCsvRows('expected.csv').map((row) =>
    row.replace('2024/site.png', 'stack.tif').replace('2025/site.png', 'stack (page 2).tif'),
  );
  expect(readCsvRows('stack.csv')).toEqual(expectedRows.sort());
  expect((await runDetect('none.csv', [getPath('stack.tif'), '--bands', '2,3,9'])).stderr).toContain('no band 9');
});
