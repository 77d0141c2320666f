import { join } from 'node:path';
import { expect, test } from 'vitest';
import { computeNorm } from '../../src/core/vector.ts';
import { createPixelTransform } from '../../src/geo/crs.ts';
import { computeOffsetMeters } from '../../src/geo/ellipsoid.ts';
import { createMosaicGeoreference } from '../../src/geo/mosaic-georeference.ts';
import { readGeoreference } from '../../src/media/metadata/georeference.ts';
import { runGdalPython } from '../support/gdal.ts';

const SIZE = { width: 2, height: 2 };
const SAMPLE_COUNT = process.env.SPECK_CRS_SAMPLES ?? '120';

test(
  'a seeded sample of EPSG and Esri systems agrees with GDAL or is rejected',
  { timeout: 900_000 },
  async (context) => {
    const output = runGdalPython(context, [join(import.meta.dirname, 'sample_crs.py'), SAMPLE_COUNT, '1']);
    const samples = output.trim().split('\n');
    let acceptedCount = 0;
    for (const { name, tiff, expected, ...sidecars } of samples.map((line) => JSON.parse(line))) {
      const embedded = await readGeoreference(new Blob([Buffer.from(tiff, 'base64')]), SIZE);
      for (const georeference of [embedded, createMosaicGeoreference(SIZE, {}, sidecars)]) {
        const location = createPixelTransform(georeference)?.({ x: 0, y: 0 });
        if (!location) expect(georeference.warning.code, name).toMatch(/(unsupported|missing)-crs/);
        else {
          expect(computeNorm(computeOffsetMeters(location, expected)), name).toBeLessThan(
            Math.hypot(4, georeference.crs.datumError),
          );
          acceptedCount++;
        }
      }
    }
    expect(acceptedCount / (2 * samples.length)).toBeGreaterThan(0.75);
  },
);

const WGS84_WKT =
  'GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]],UNIT["Degree",0.0174532925199433]]';

test.for([
  ['LF', '0.001\n0\n0\n-0.001\n8.0005\n46.9995\n'],
  ['CRLF, padding and exponents', '  1.0E-3\r\n0.0\r\n0.0\r\n-1.0E-3\r\n8.0005\r\n46.9995\r\n\r\n'],
  ['decimal commas', '0,001\n0\n0\n-0,001\n8,0005\n46,9995'],
])('reads a world file with %s', ([, worldFile]) => {
  const toLocation = createPixelTransform(createMosaicGeoreference(SIZE, {}, { worldFile, wkt: WGS84_WKT }));
  expect(toLocation({ x: 0, y: 0 })).toEqual({ longitude: expect.closeTo(8, 9), latitude: expect.closeTo(47, 9) });
});

test.for([
  ['invalid-world-file', { worldFile: '1 0 0 -1 5', wkt: WGS84_WKT }],
  ['missing-crs', { worldFile: '1 0 0 -1 5 5' }],
  ['unsupported-crs', { worldFile: '1 0 0 -1 5 5', wkt: WGS84_WKT.slice(0, -9) }],
])('invalid sidecars give the warning %s', ([name, sidecars]) => {
  expect(createMosaicGeoreference(SIZE, {}, sidecars).warning.code).toBe(`georeference/${name}`);
});
