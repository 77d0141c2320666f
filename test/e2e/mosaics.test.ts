import { readFileSync, writeFileSync } from 'node:fs';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { computeDistance } from '../../src/core/geometry.ts';
import { checkAccessibility, setUpApp } from '../support/app.ts';
import { projectWithGdal, requireGdal, runGdal } from '../support/gdal.ts';
import { addFilesAndOpenMap, exportFeatures, getObjectRows } from '../support/map-steps.ts';
import { createBrowserProfile, startStaticHost, waitForOfflineStatus } from '../support/offline-steps.ts';
import { createSolidYardScene } from '../support/scenes.ts';
import { captureDownload, clickSurveyMenuItem, exportCsvRows, exportFile } from '../support/survey-steps.ts';

const app = setUpApp();
const { svg, objects } = createSolidYardScene({ width: 600, height: 400 }, { car: 62 }, 3);
const MARGIN = 300;
const UTM = '-a_srs EPSG:32613 -a_ullr 519000 4311028 519063 4311000';
const RGB = '-b 1 -b 2 -b 3';

/** Each is at another location, since overlapping mosaics share their objects. */
const VARIANTS = {
  'ycbcr-cog.tif': `${UTM} -of COG -co COMPRESS=JPEG -co BLOCKSIZE=256`,
  'ycbcr-strips.tif': `${UTM.replace('32613', '32614')} ${RGB} -co COMPRESS=JPEG -co PHOTOMETRIC=YCBCR -mo AREA_OR_POINT=Point`,
  'webp.tif': `${UTM.replace('32613', '32615')} -of COG -co COMPRESS=WEBP -co QUALITY=90`,
  'lzw-degrees.tif': '-a_srs EPSG:4326 -a_ullr 8 47.000252 8.000828 47 -co COMPRESS=LZW',
  'bigtiff-feet.tif':
    '-a_srs EPSG:2263 -a_ullr 988000 215092 988207 215000 -co BIGTIFF=YES -co COMPRESS=DEFLATE -co TILED=YES',
  '16-bit.tif': `-a_srs EPSG:7855 -a_ullr 320000 5812028 320063 5812000 ${RGB} -ot UInt16 -scale 0 255 0 4080 -a_nodata 0`,
};

test('each GeoTIFF variant is searched offline, with positions that match GDAL', async (context) => {
  const getPath = requireGdal(context);
  await sharp(Buffer.from(svg)).extend({ left: MARGIN, background: '#0000' }).toFile(getPath('in.png'));
  const createTiff = (name, options) => (
    runGdal(`gdal_translate ${options}`, [getPath('in.png'), getPath(name)]),
    getPath(name)
  );
  const paths = Object.entries({ ...VARIANTS, 'site-grid.tif': '-a_ullr 0 28 63 0' }).map(([name, options]) =>
    createTiff(name, options),
  );
  const corrupted = readFileSync(
    createTiff(
      'corrupt.tif',
      `${UTM} ${RGB} -co COMPRESS=JPEG -co PHOTOMETRIC=YCBCR -co TILED=YES -co JPEG_QUALITY=100`,
    ),
  );
  writeFileSync(getPath('corrupt.tif'), corrupted.fill(0, corrupted.length >> 1, (corrupted.length >> 1) + 2048));

  const host = await startStaticHost();
  const page = await createBrowserProfile().launchBrowser(host.url);
  await waitForOfflineStatus(page, 'Ready offline');
  host.stop();
  await page.reload();
  await addFilesAndOpenMap(page, [...paths, getPath('corrupt.tif')]);
  await page
    .getByText(/Not on the map: site-grid.tif.*names no coordinate system, so results are in pixels only/)
    .waitFor();

  const features = await exportFeatures(page);
  for (const name of Object.keys(VARIANTS)) {
    const mosaicFeatures = features.filter(({ photo }) => photo === name);
    const pixels = projectWithGdal(getPath(name), mosaicFeatures);
    // The export gives pixels to a tenth.
    mosaicFeatures.forEach((object, index) =>
      expect(computeDistance(pixels[index], { x: object.pixel_x, y: object.pixel_y }), name).toBeLessThan(0.15),
    );
    for (const { x, y } of objects) {
      const car = mosaicFeatures.find((_, index) => computeDistance(pixels[index], { x: x + MARGIN, y }) < 8);
      expect(Math.max(car?.width_m, car?.height_m), name).toBeCloseTo(4.4, -0.3);
    }
  }
  const rows = await exportCsvRows(page);
  expect(
    rows.filter(({ photo, group }) => photo === 'site-grid.tif' && group === 'vehicle').length,
  ).toBeGreaterThanOrEqual(3);
  expect(rows.find(({ photo }) => photo === 'corrupt.tif')).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('damaged'),
  });
  for (const format of ['KMZ with crops', 'GPX waypoints', 'GeoPackage']) {
    const { name, buffer } = await exportFile(page, format);
    writeFileSync(getPath(name), buffer);
    expect(runGdal('ogrinfo -ro -al -so', [getPath(name)])).toContain(`Feature Count: ${features.length}\n`);
  }

  await getObjectRows(page).first().click();
  await page.locator('.ground-picture canvas:not([hidden])').first().waitFor();
  await checkAccessibility(page, 'map-mosaic');
});

test("an area on a mosaic's no-data margin has no count, also after saving and opening the survey", async (context) => {
  const getPath = requireGdal(context);
  await sharp(Buffer.from(svg)).extend({ left: MARGIN, background: '#0000' }).toFile(getPath('in.png'));
  // A mask, alpha, a no-data value, and a margin that is only black.
  const names = ['ycbcr-cog.tif', 'webp.tif', 'ycbcr-strips.tif'];
  for (const name of names)
    runGdal(`gdal_translate ${VARIANTS[name].replace(/EPSG:\d+/, 'EPSG:32613')}`, [getPath('in.png'), getPath(name)]);
  runGdal(`gdal_translate ${UTM} ${RGB} -a_nodata 0`, [getPath('in.png'), getPath('no-data.tif')]);
  const createStrip = (name, west, east) => ({
    type: 'Feature',
    properties: { name },
    geometry: {
      type: 'Polygon',
      coordinates: [
        [
          [west, 4311001],
          [east, 4311001],
          [east, 4311027],
          [west, 4311027],
        ],
      ],
    },
  });
  const features = [
    createStrip('Margin', 519001, 519019),
    createStrip('Edge', 519001, 519041),
    createStrip('Yard', 519022, 519062),
  ];
  const crs = { properties: { name: 'EPSG:32613' } };
  writeFileSync(getPath('plots.geojson'), JSON.stringify({ type: 'FeatureCollection', crs, features }));

  const page = await app.openPage();
  await addFilesAndOpenMap(page, [...names, 'no-data.tif', 'plots.geojson'].map(getPath));
  const secondPage = await app.openPage();
  await addFilesAndOpenMap(
    secondPage,
    await captureDownload(page, () => clickSurveyMenuItem(page, 'Save survey file')),
  );
  for (const each of [page, secondPage]) {
    await each.getByRole('group', { name: 'Margin' }).getByText('Not searched').waitFor();
    expect(await exportFeatures(each, 'Area counts (GeoJSON)')).toMatchObject([
      { covered: 0, finds: null },
      { covered: expect.closeTo(0.5, 1) },
      { covered: 1 },
    ]);
  }
});
