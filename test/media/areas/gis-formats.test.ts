import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createZip } from '../../../src/core/zip.ts';
import { readAreas } from '../../../src/media/areas/read-areas.ts';
import { createSquareRing } from '../../support/flights.ts';
import { requireGdal, runGdal } from '../../support/gdal.ts';

const RINGS = [createSquareRing(0, 0, 50), createSquareRing(10, 10, 5).toReversed()];
const FEATURE = { type: 'Feature', properties: { Name: 'Forêt' }, geometry: { type: 'Polygon', coordinates: RINGS } };

function convertWithGdal(context, fileName, ...commands) {
  const getPath = requireGdal(context);
  writeFileSync(getPath('in.geojson'), JSON.stringify(FEATURE));
  for (const options of commands) runGdal(`ogr2ogr ${options}`, [getPath(fileName), getPath('in.geojson')]);
  return readFileSync(getPath(fileName));
}

test.for([
  ['area.shp.zip', ''],
  ['area.shp.zip', '-t_srs EPSG:26915 -lco ENCODING=UTF-8 -dim XYZ'],
  ['area.shp.zip', '-t_srs ESRI:102691'],
  ['area.shp.zip', '-t_srs EPSG:3857'],
  ['area.gpkg', ''],
  ['area.gpkg', '-t_srs EPSG:26915 -nlt MULTIPOLYGON -dim XYZM --config OGR_SQLITE_JOURNAL WAL'],
  ['area.gpkg', '-t_srs ESRI:102691'],
])('reads %s written with "%s"', async ([fileName, options], context) => {
  const { areas } = await readAreas(new File([convertWithGdal(context, fileName, options)], fileName));
  const expected = RINGS.map((ring) => ring.map((position) => position.map((degrees) => expect.closeTo(degrees, 5))));
  expect(areas).toMatchObject([{ name: 'Forêt', polygons: [expected] }]);
});

test('reads every table of a GeoPackage', async (context) => {
  const bytes = convertWithGdal(context, 'area.gpkg', '-nln a"b', '-update -nln second -t_srs EPSG:32615');
  expect((await readAreas(new File([bytes], 'area.gpkg'))).areas).toHaveLength(2);
});

test.for([
  ['a curved layer', 'area.gpkg', '-nlt CURVEPOLYGON', undefined, /has curves/],
  ['a truncated GeoPackage', 'area.gpkg', '', 5000, /GeoPackage is damaged/],
  ['a bare .shp file', 'area.shp', '', undefined, /Add a ZIP of it/],
  ['an unsupported projection', 'area.shp.zip', '-t_srs ESRI:54030', undefined, /World_Robinson\) is unknown/],
])('rejects %s with the cause', async ([, fileName, options, length, message], context) => {
  const bytes = convertWithGdal(context, fileName, options).subarray(0, length);
  await expect(readAreas(new File([bytes], fileName))).rejects.toThrow(message);
});

test('rejects a projected shapefile with no .prj file', async (context) => {
  const bytes = convertWithGdal(context, 'area.shp', '-t_srs EPSG:32615');
  await expect(readAreas(new File([await createZip([{ path: 'area.shp', bytes }])], 'area.zip'))).rejects.toThrow(
    /no \.prj/,
  );
});
