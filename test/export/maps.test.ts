import { writeFileSync } from 'node:fs';
import Papa from 'papaparse';
import { expect, test } from 'vitest';
import { csvFormat } from '../../src/export/csv.ts';
import * as formats from '../../src/export/geo/formats.ts';
import { packFiles } from '../../src/export/pack.ts';
import { visDroneFormat } from '../../src/export/visdrone.ts';
import { resolveCrs } from '../../src/geo/crs-catalog.ts';
import { offsetLocation } from '../../src/geo/ellipsoid.ts';
import { getSurveyResults } from '../../src/results/survey-results.ts';
import { getObservations, getOrCreateReview } from '../../src/survey/observations.ts';
import { buildTestMap, createSquareRing, ORIGIN_LOCATION, simulateMosaic, simulatePhoto } from '../support/flights.ts';
import { requireGdal, runGdal, runGdalPython } from '../support/gdal.ts';
import { createPhotoFixture, createRunFixture, TEST_RUN_MODEL, TEST_SURVEY } from '../support/surveys.ts';
import { readZipText } from '../support/zip.ts';

const TEXT = `=1+1 <img src=x> ]]> &amp; "🚙" it's <BODY></BODY>`;
const CAR_POINT = { x: 10, y: 5 };
const { latitude, longitude } = offsetLocation(ORIGIN_LOCATION, CAR_POINT);

const annotatedPhoto = { ...simulatePhoto(0, {}, [CAR_POINT]), path: `${TEXT}.jpg` };
annotatedPhoto.reviews = [
  { ...getOrCreateReview(getObservations(annotatedPhoto, {})[0]), reviewStatus: 'confirmed', note: `${TEXT}\u0007` },
];
const PHOTOS = [
  annotatedPhoto,
  simulatePhoto(1, { x: 0.1 }, [CAR_POINT]),
  simulatePhoto(2, { x: 500, pitch: 0 }, [{ x: 500, y: 900, score: 0.5 }]),
  createPhotoFixture('untagged', { run: createRunFixture('bare', [{}]) }),
  createPhotoFixture('waiting'),
];
const AREAS = [
  { id: 'a', name: TEXT, polygons: [[createSquareRing(0, 0, 20), createSquareRing(1, 1, 2)]] },
  { id: 'b', name: 'Far', polygons: [[createSquareRing(0, -900, 20)]] },
];

async function exportFile(name, photos = PHOTOS, areas = AREAS) {
  const job = {
    ...getSurveyResults({ ...TEST_SURVEY, name: TEXT }, photos),
    fileStem: 'out',
    classes: TEST_RUN_MODEL.classes,
    images: { getCrop: async ({ id }) => new TextEncoder().encode(`crop of ${id}`) },
    getSurveyMap: () => buildTestMap(photos, { areas }),
  };
  const file = await packFiles(name === 'csv' ? csvFormat.createFiles(job) : [await formats[name](job)], 'unused.zip');
  return { name: file.name, bytes: Buffer.from(await file.arrayBuffer()) };
}

/** Exports a format, and returns its features as GDAL reads them. */
async function readWithGdal(context, name, rest = [], photos = PHOTOS) {
  const getPath = requireGdal(context);
  const file = await exportFile(name, photos);
  writeFileSync(getPath(file.name), file.bytes);
  return JSON.parse(runGdal('ogr2ogr -f GeoJSON /vsistdout/', [getPath(file.name), ...rest])).features;
}

test.for([
  ['exportObjectsGeoJson', [], 'name', '', '\u0007'],
  ['exportGeoPackage', ['finds'], 'name', '', '\u0007'],
  ['exportKmz', [], 'Name', '', '\uFFFD'],
  ['exportGpx', ['waypoints'], 'name', 'speck_', '\uFFFD'],
])('GDAL reads the objects of %s with user text unchanged', async ([format, layer, name, prefix, bell], context) => {
  const [car, far, ...rest] = await readWithGdal(context, format, layer);
  expect(rest).toEqual([]);
  expect(car.geometry.coordinates.slice(0, 2)).toEqual([expect.closeTo(longitude, 7), expect.closeTo(latitude, 7)]);
  const expected = {
    class: 'Car',
    score: 0.8,
    review: 'confirmed',
    note: TEXT + bell,
    photo: `${TEXT}.jpg`,
    areas: TEXT,
    position: 'ground',
    sightings: 2,
    model: 'test',
    detail: 'standard',
    nms: 'gcd',
    min_score: 0.35,
  };
  for (const [key, value] of Object.entries(expected)) expect(car.properties[prefix + key], key).toBe(value);
  expect(car.properties[`${prefix}radius_m`]).toBeGreaterThan(4);
  expect([car.properties[name], far.properties[name]]).toEqual(['Car 1-1', 'Car 3-1 (drone position)']);
});

test.for(['exportObjectsGeoJson', 'exportGeoPackage', 'exportKmz', 'exportGpx'])(
  'GDAL opens %s with no objects',
  async (format, context) => {
    const getPath = requireGdal(context);
    const file = await exportFile(format, [simulatePhoto(0, {})]);
    writeFileSync(getPath(file.name), file.bytes);
    expect(runGdal('ogrinfo -ro', [getPath(file.name)])).toMatch(/successful/);
  },
);

test('the CSV has a position or a reason for each observation', async (context) => {
  const rows = await readWithGdal(context, 'csv', [
    '-oo',
    'X_POSSIBLE_NAMES=longitude',
    '-oo',
    'Y_POSSIBLE_NAMES=latitude',
  ]);
  expect(rows.map(({ properties: { find, position } }) => `${find} ${position}`)).toEqual([
    'Car 1-1 ground',
    'Car 1-1 ground',
    'Car 3-1 drone',
    ' ',
    ' ',
  ]);
  expect(rows[1].geometry.coordinates).toEqual([expect.closeTo(longitude, 7), expect.closeTo(latitude, 7)]);
  expect(rows[1].properties.areas).toBe(`'${TEXT}`);
  expect(rows[3]).toMatchObject({ geometry: null, properties: { position_note: 'The photo has no GPS tags.' } });
});

test('polygons are valid, with the winding order of RFC 7946', async (context) => {
  for (const [format, layer, count] of [
    ['exportAreasGeoJson', 'out areas', 2],
    ['exportFootprintsGeoJson', 'out footprints', 3],
  ]) {
    const sql = `SELECT ST_IsValid(geometry) AS valid, ST_IsPolygonCCW(geometry) AS wound FROM "${layer}"`;
    const features = await readWithGdal(context, format, ['-dialect', 'SQLite', '-sql', sql]);
    expect(features.map(({ properties }) => properties)).toEqual(Array(count).fill({ valid: 1, wound: 1 }));
  }
});

test('an uncovered area has empty counts and not zeros', async () => {
  const { data } = Papa.parse((await exportFile('exportAreasCsv')).bytes.toString(), {
    header: true,
    skipEmptyLines: true,
  });
  expect(data).toMatchObject([
    {
      name: `'${TEXT}`,
      area_m2: '396',
      covered: '1',
      finds: '1',
      count_Car: '1',
      count_Person: '0',
      per_ha_Car: '25.25',
    },
    { name: 'Far', covered: '0', finds: '', count_Car: '', per_ha_Car: '' },
  ]);
});

test.for([
  ['EPSG:32615', { code: 32615 }, { x: 5e5, y: 5e6 }, /ID\["EPSG",32615\]\]/],
  ['EPSG:26993 in feet', { code: 26993, unitScale: 0.3048 }, { x: 3e6, y: 3e5 }, /0\.3048/],
  [
    'a custom system',
    { projection: '+proj=tmerc +lon_0=-92.1 +axis=wsu', unitScale: 1, datum: { code: 6267 } },
    { x: 0, y: -5e6 },
    /-92\.1/,
  ],
])(
  "a GeoPackage is valid, and in the mosaics' system: %s",
  async ([, declaration, samplePoint, expectedWkt], context) => {
    const crs = resolveCrs({ name: 'custom', ...declaration }, samplePoint);
    const getPath = requireGdal(context);
    const mosaics = [simulateMosaic(0, {}, [CAR_POINT], crs), simulateMosaic(1, {}, [CAR_POINT, { x: 3, y: 15 }], crs)];
    const path = getPath('out.gpkg');
    writeFileSync(path, (await exportFile('exportGeoPackage', mosaics)).bytes);
    expect(
      runGdalPython(context, ['-m', 'osgeo_utils.samples.validate_gpkg', '--extra', '--warning-as-error', path]),
    ).toBe('');
    expect(runGdal('ogrinfo -ro -so', [path, 'finds'])).toMatch(expectedWkt);

    const readLayer = (name) =>
      JSON.parse(runGdal('ogr2ogr -f GeoJSON -t_srs EPSG:4326 /vsistdout/', [path, name])).features;
    const [car] = readLayer('finds');
    expect(car.geometry.coordinates).toEqual([expect.closeTo(longitude, 3.5), expect.closeTo(latitude, 3.5)]);
    const sql = `SELECT round(ST_Area(b.geom) * ${crs.unitScale ** 2}) AS area FROM boxes b JOIN finds f USING (find_id)
    WHERE ST_Contains(b.geom, f.geom)`;
    expect(runGdal('ogr2ogr -f CSV /vsistdout/', [path, '-sql', sql]).match(/\d+/g)).toEqual(['8', '8', '8']);
    expect(readLayer('areas').map(({ properties }) => properties.finds)).toEqual([2, null]);
    expect(readLayer('footprints').map(({ properties }) => properties.count_Car)).toEqual([1, 2]);
  },
);

test('each mosaic has its own count and density, as a whole and in each area', async () => {
  const mosaics = [simulateMosaic(0, {}, [CAR_POINT]), simulateMosaic(1, { x: 8 }, [CAR_POINT, { x: 12, y: 15 }])];
  mosaics[0].run.unresolvedLabels = ['Person'];
  const areas = [{ id: 'a', name: 'Lot; east', polygons: [[createSquareRing(0, 0, 20)]] }];
  const text = (await exportFile('exportMosaicsCsv', mosaics, areas)).bytes.toString();
  expect(text).toContain('"Lot; east"');
  expect(Papa.parse(text, { header: true, skipEmptyLines: true, dynamicTyping: true }).data).toMatchObject([
    { area: null, finds: 1, covered_m2: expect.closeTo(10_000, -1), per_ha_Car: expect.closeTo(1, 1) },
    { area: null, finds: 2, count_Person: 0, per_ha_Car: expect.closeTo(2, 1) },
    { area: 'Lot; east', finds: 1, covered_m2: 400, per_ha_Car: 25, count_Person: null },
    { area: 'Lot; east', finds: 2, covered_m2: expect.closeTo(240, -1), per_ha_Car: expect.closeTo(83, -0.5) },
  ]);
});

test('CalTopo markers have a title, a description and a color', async () => {
  const { features } = JSON.parse((await exportFile('exportCalTopoGeoJson')).bytes);
  expect(features.map(({ properties }) => properties)).toMatchObject([
    { class: 'Marker', title: 'Car 1-1', description: expect.stringContaining(TEXT), 'marker-color': '#ff3030' },
    { class: 'Marker', title: 'Car 3-1 (drone position)', 'marker-color': '#b0b0b0' },
    { class: 'Shape', title: TEXT },
    { class: 'Shape', title: 'Far' },
  ]);
});

test('file names in a ZIP are unique and at most 255 bytes long', async () => {
  const photos = ['a', 'b'].map((id) =>
    createPhotoFixture(id, { path: `${'森'.repeat(90)}${id}.jpg`, run: createRunFixture(id, [{}]) }),
  );
  const job = { ...getSurveyResults(TEST_SURVEY, photos), classes: TEST_RUN_MODEL.classes };
  const archive = await packFiles(visDroneFormat.createFiles(job), 'out.zip');
  const paths = Object.keys(await readZipText(Buffer.from(await archive.arrayBuffer())));
  expect(paths).toEqual([expect.stringMatching(/森\.txt$/), expect.stringMatching(/森 \(2\)\.txt$/)]);
  for (const path of paths) expect(Buffer.byteLength(path)).toBeLessThanOrEqual(255);
});

test("a KMZ has each object's crop, and escapes markup in descriptions", async () => {
  const files = await readZipText((await exportFile('exportKmz')).bytes);
  expect(Object.keys(files)).toEqual(['doc.kml', 'crops/1.jpg', 'crops/2.jpg']);
  expect(files['crops/2.jpg']).toBe('crop of run2:0');
  const balloon = /<Placemark>.*?<description>(.*?)<\/description>/s.exec(files['doc.kml'])[1];
  expect(balloon.match(/&lt;img src=\S+/g)).toEqual(['&lt;img src=&quot;crops/1.jpg&quot;']);
  expect(balloon).toContain('&amp;lt;img src=x&amp;gt;');
});

test('the description counts omitted photos, and an export with no position rejects', async () => {
  const { description } = JSON.parse((await exportFile('exportObjectsGeoJson')).bytes);
  expect(description).toMatch(/no position: 1; objects in them, left out: 1\. Pictures not searched: 1/);
  await expect(exportFile('exportGpx', PHOTOS.slice(3))).rejects.toThrow(/No searched photo has a position/);
});

test('coverage and gaps are valid polygons whose areas GDAL confirms', async (context) => {
  // The photos end about 28.6 m east of the origin, so they miss most of the second area and all of the third.
  const areas = [
    AREAS[0],
    { id: 'c', name: TEXT, polygons: [[createSquareRing(20, 0, 20), createSquareRing(32, 5, 4)]] },
    AREAS[1],
  ];
  const getPath = requireGdal(context);
  const readPolygons = async (name) => {
    const file = await exportFile(name, PHOTOS, areas);
    writeFileSync(getPath(file.name), file.bytes);
    runGdal('ogr2ogr -overwrite -nln shapes -t_srs EPSG:32615', [getPath('utm.gpkg'), getPath(file.name)]);
    const sql = 'SELECT *, ST_Area(geom) AS measured, ST_IsValid(geom) AS valid FROM shapes';
    const { features } = JSON.parse(runGdal('ogr2ogr -f GeoJSON /vsistdout/', [getPath('utm.gpkg'), '-sql', sql]));
    return features.map(({ properties }) => properties);
  };
  const expectArea = (squareMeters) => ({ measured: expect.closeTo(squareMeters, -0.8), valid: 1 });
  expect(await readPolygons('exportCoverageGeoJson')).toMatchObject([
    { area: TEXT, coverage: 'searched_unreviewed', share: 1, terrain: 'none', ...expectArea(396) },
    { coverage: 'searched_unreviewed', ...expectArea(173) },
    { coverage: 'not_seen', area_m2: expect.closeTo(211, -0.8), ...expectArea(211) },
    { area: 'Far', coverage: 'not_seen', share: 1, ...expectArea(400) },
  ]);
  expect((await exportFile('exportCoverageCsv', PHOTOS, areas)).bytes.toString()).toMatch(
    /Far,hidden,0,0,none\s+Far,not_seen,400(\.\d)?,1,none/,
  );
  for (const [format, key] of [
    ['exportGapsGeoJson', 'name'],
    ['exportGapsKml', 'Name'],
  ])
    expect(await readPolygons(format)).toMatchObject([
      { [key]: `${TEXT} gap 1`, ...expectArea(213) },
      { [key]: 'Far gap 1', ...expectArea(400) },
    ]);
});
