import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { computeDistance } from '../../../src/core/geometry.ts';
import { createPixelTransform } from '../../../src/geo/crs.ts';
import { readGeoreference } from '../../../src/media/metadata/georeference.ts';
import { projectWithGdal, requireGdal, runGdal } from '../../support/gdal.ts';

const SIZE = { width: 2000, height: 1500 };
const PIXELS = [
  { x: 0, y: 0 },
  { x: 2000, y: 0 },
  { x: 733.25, y: 900.5 },
  { x: 2000, y: 1500 },
];
const POINT = '-mo AREA_OR_POINT=Point';

async function createGeoTiff(context, crs, transform, options = '') {
  const getPath = requireGdal(context);
  const geoTransform = transform ? `<GeoTransform>${transform}</GeoTransform>` : '';
  writeFileSync(
    getPath('in.vrt'),
    `<VRTDataset rasterXSize="2000" rasterYSize="1500">${geoTransform}<VRTRasterBand band="1"/></VRTDataset>`,
  );
  runGdal(`gdal_translate -co SPARSE_OK=YES ${options}`, [
    ...(crs ? ['-a_srs', crs] : []),
    getPath('in.vrt'),
    getPath('out.tif'),
  ]);
  return {
    path: getPath('out.tif'),
    georeference: await readGeoreference(new Blob([readFileSync(getPath('out.tif'))]), SIZE),
  };
}

const createTransform = (x, y, step) => [x, step, 0, y, 0, -step];
const ROTATED = [519467, 0.04, 0.03, 4311669, 0.03, -0.04];

test.for([
  ['UTM', 'EPSG:32613', createTransform(519467, 4311669, 0.05), '', 0.05],
  ['UTM, south', 'EPSG:32750', createTransform(297463, 9050677, 0.05), '', 0.05],
  ['UTM, PixelIsPoint', 'EPSG:32613', createTransform(519467, 4311669, 0.05), POINT, 0.05],
  ['rotated', 'EPSG:32613', ROTATED, '', 0.05],
  ['rotated, PixelIsPoint', 'EPSG:32613', ROTATED, POINT, 0.05],
  ['sheared', 'EPSG:32613', [519467, 0.05, 0.02, 4311669, 0, -0.05], '', 0.05],
  ['south up', 'EPSG:32613', [519467, 0.05, 0, 4311669, 0, 0.05], '', 0.05],
  ['big-endian BigTIFF', 'EPSG:32613', ROTATED, '-co BIGTIFF=YES -co ENDIANNESS=BIG', 0.05],
  ['with a height datum', 'EPSG:32613+5773', createTransform(519467, 4311669, 0.05), '', 0.05],
  ['degrees', 'EPSG:4326', createTransform(8.5, 60, 5e-7), '', 0.0394],
  ['degrees, PixelIsPoint', 'EPSG:4326', createTransform(-70.5, -33, 5e-7), POINT, 0.0509],
  ['degrees, over the date line', 'EPSG:4326', createTransform(179.9995, -17, 5e-7), '', 0.0543],
  ['ETRS89 degrees', 'EPSG:4258', createTransform(8.5, 60, 5e-7), '', 0.0394],
  ['Web Mercator', 'EPSG:3857', createTransform(946215, 8399738, 0.1), '', 0.05],
  ['US survey feet', 'EPSG:2263', createTransform(988000, 215000, 0.164), '', 0.05],
  ['international feet', 'EPSG:2223', createTransform(650000, 890000, 0.164), '', 0.05],
  ['NAD83(2011), feet', 'EPSG:6434', createTransform(3200000, 1360000, 0.164), '', 0.05],
  ['ETRS89 UTM', 'EPSG:25832', createTransform(500000, 5500000, 0.05), '', 0.05],
  ['GDA2020', 'EPSG:7855', createTransform(320000, 5812000, 0.05), '', 0.05],
  ['New Zealand, northing first', 'EPSG:2193', createTransform(1750000, 5430000, 0.05), '', 0.05],
  ['Sweden, northing first', 'EPSG:3006', createTransform(674000, 6580000, 0.05), '', 0.05],
  ['Lambert-93', 'EPSG:2154', createTransform(652000, 6862000, 0.05), '', 0.05],
  ['Japan', 'EPSG:6677', createTransform(-6000, -35000, 0.05), '', 0.05],
  ['Swiss', 'EPSG:2056', createTransform(2600000, 1200000, 0.05), '', 0.05],
  ['British', 'EPSG:27700', createTransform(530000, 180000, 0.05), '', 0.05],
  ['Dutch', 'EPSG:28992', createTransform(121000, 487000, 0.05), '', 0.05],
  ['South African, west and south', 'EPSG:2048', createTransform(50000, 3760000, 0.05), '', 0.05],
  ['polar', 'EPSG:3031', createTransform(-2400000, 1300000, 0.05), '', 0.0487],
  ['Esri Web Mercator', 'ESRI:102100', createTransform(946215, 8399738, 0.1), '', 0.05],
  [
    'user-defined, west and south',
    '+proj=tmerc +axis=wsu +lon_0=29 +datum=WGS84',
    createTransform(50000, 2900000, 0.05),
    '',
    0.05,
  ],
  [
    'user-defined, polar',
    '+proj=stere +lat_0=90 +lat_ts=70 +lon_0=-45 +datum=WGS84',
    createTransform(100000, -2000000, 0.05),
    '',
    0.05,
  ],
  [
    'user-defined',
    '+proj=tmerc +lat_0=47 +lon_0=8.3 +k=1 +x_0=100 +datum=WGS84',
    createTransform(500, 700, 0.05),
    '',
    0.05,
  ],
  [
    'user-defined, feet',
    '+proj=lcc +lat_1=33 +lat_2=35 +lat_0=32 +lon_0=-117 +x_0=600000 +datum=NAD83 +units=us-ft',
    createTransform(1968500, 400000, 0.164),
    '',
    0.05,
  ],
])('%s agrees with gdaltransform', async ([, crs, transform, options, metersPerPixel], context) => {
  const { path, georeference } = await createGeoTiff(context, crs, transform, options);
  expect(georeference.warning).toBeUndefined();
  const roundTrip = projectWithGdal(path, PIXELS.map(createPixelTransform(georeference)));
  const maxError = Math.max(...roundTrip.map((pixel, index) => computeDistance(pixel, PIXELS[index])));
  // Well within the half pixel by which PixelIsPoint differs.
  expect(maxError).toBeLessThan(0.25);
  expect(georeference.metersPerPixel / metersPerPixel).toBeCloseTo(1, 1.7);
});

test.for([
  ['NAD27', 'EPSG:26713', createTransform(519467, 4311669, 0.05)],
  ['ED50', 'EPSG:23030', createTransform(440000, 4474000, 0.05)],
  ['Gauss-Krüger', 'EPSG:31468', createTransform(4468000, 5333000, 0.05)],
  ['Krovak', 'EPSG:5514', createTransform(-743000, -1043000, 0.05)],
  ['Vietnam', 'EPSG:5897', createTransform(585000, 2325000, 0.05)],
  ['user-defined', '+proj=utm +zone=30 +ellps=intl +towgs84=-87,-98,-121', createTransform(440000, 4474000, 0.05)],
  ['Paris meridian', 'EPSG:27572', createTransform(600000, 2428000, 0.05)],
])('%s, which has many shifts to WGS 84, is within its stated error', async ([, crs, transform], context) => {
  const { path, georeference } = await createGeoTiff(context, crs, transform);
  const [roundTrip] = projectWithGdal(path, [createPixelTransform(georeference)(PIXELS[0])]);
  expect(computeDistance(roundTrip, PIXELS[0]) * 0.05).toBeLessThan(georeference.crs.datumError);
});

test.for([
  ['no system', '', createTransform(10, 20, 0.05), '', /names no coordinate system/],
  ['a site grid', 'LOCAL_CS["Site",UNIT["metre",1]]', createTransform(10, 20, 0.05), '', /coordinate system/],
  ['meters declared as degrees', 'EPSG:4326', createTransform(519467, 4311669, 0.05), '', /EPSG:4326.*does not fit/],
  [
    'an old datum with no shift',
    '+proj=utm +zone=30 +ellps=intl',
    createTransform(440000, 4474000, 0.05),
    '',
    /unknown/,
  ],
  ['coordinates outside the area of use', 'EPSG:5514', createTransform(743000, 1043000, 0.05), '', /does not fit/],
  ['Mars', '+proj=eqc +R=3396190', createTransform(10, 20, 0.05), '', /unknown/],
  ['control points', 'EPSG:4326', undefined, '-gcp 0 0 8 47 -gcp 9 0 8.1 47 -gcp 0 9 8 46.9', /control points/],
])('%s gives no transform, and a warning with the cause', async ([, crs, transform, options, message], context) => {
  const { georeference } = await createGeoTiff(context, crs, transform, options);
  expect(createPixelTransform(georeference)).toBeUndefined();
  expect(georeference.warning.message).toMatch(message);
  expect(georeference.warning.message).toMatch(/pixels only/);
});
