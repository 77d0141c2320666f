import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { Page } from 'playwright';
import { TileType } from 'pmtiles';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { offsetLocation } from '../../src/geo/ellipsoid.ts';
import { checkAccessibility, QUICK_SETTINGS, setUpApp } from '../support/app.ts';
import { ORIGIN_LOCATION } from '../support/flights.ts';
import { requireGdal, runGdal } from '../support/gdal.ts';
import { addFilesAndOpenMap, getMapSurface, getObjectRows } from '../support/map-steps.ts';
import { createTaggedPhoto } from '../support/meadow.ts';
import { startServer } from '../support/offline-steps.ts';
import { createPmtiles, createVectorTile } from '../support/pmtiles.ts';

const app = setUpApp();

const BOUNDS = [-92.1, 46.7, -91.9, 46.9];
const [RED, GREEN, BLUE, WATER] = ['#c80000', '#00c800', '#0000c8', '#a9cfea'];
const createImage = (background: string, side = 256) =>
  sharp({ create: { width: side, height: side, channels: 3, background } }).png();

/** Returns the color that the base maps have at an offset in pixels from the map's center. */
function readBaseColor(page: Page, offset = [0, 0]): Promise<string> {
  return getMapSurface(page).evaluate((surface, [right, down]) => {
    const context = new OffscreenCanvas(1, 1).getContext('2d')!;
    context.translate(-surface.clientWidth / 2 - right, -surface.clientHeight / 2 - down);
    for (const canvas of surface.querySelectorAll<HTMLCanvasElement>('.base-map canvas'))
      context.drawImage(canvas, 0, 0);
    return `#${Uint8Array.from(context.getImageData(0, 0, 1, 1).data.slice(0, 3)).toHex()}`;
  }, offset);
}

test('base maps from files need no other origin, and online tiles load only once entered', async (context) => {
  const getPath = requireGdal(context);
  const car = { x: 6, y: 4 };
  const page = await app.openPage({
    settings: QUICK_SETTINGS,
    permissions: ['geolocation'],
    geolocation: { ...offsetLocation(ORIGIN_LOCATION, { x: car.x - 300, y: car.y - 400 }), accuracy: 8 },
  });
  const origins = new Set<string>();
  page.context().on('request', (request) => origins.add(new URL(request.url()).origin));
  await addFilesAndOpenMap(page, await createTaggedPhoto('first.jpg', { x: 0, y: 0, yaw: 0 }, 0, [car]));
  const addBaseMap = (name: string, buffer: Buffer) =>
    page.getByLabel('Add base map').setInputFiles({ name, mimeType: '', buffer });

  await addBaseMap('raster.pmtiles', createPmtiles(await createImage(GREEN).toBuffer(), TileType.Png, 12, BOUNDS));
  await expect.poll(() => readBaseColor(page)).toBe(GREEN);
  await page.getByRole('checkbox', { name: 'raster.pmtiles' }).uncheck();
  await addBaseMap('vector.pmtiles', createPmtiles(createVectorTile('water'), TileType.Mvt, 12, BOUNDS));
  await expect.poll(() => readBaseColor(page)).toBe(WATER);

  // Red northwest of the camera, and blue elsewhere. This system's grid north is 17° from true north there.
  const quadrant = await createImage(RED, 200).toBuffer();
  await createImage(BLUE, 400)
    .composite([{ input: quadrant, left: 0, top: 0 }])
    .removeAlpha()
    .toFile(getPath('in.png'));
  runGdal('gdal_translate -a_srs EPSG:4326 -a_ullr -92.001 46.801 -91.999 46.799', [
    getPath('in.png'),
    getPath('in.tif'),
  ]);
  runGdal('gdalwarp -t_srs EPSG:32611 -tr 0.2 0.2', [getPath('in.tif'), getPath('sheet.tif')]);
  await addBaseMap('sheet.tif', readFileSync(getPath('sheet.tif')));
  await page.getByRole('checkbox', { name: 'sheet.tif' }).waitFor();
  await page.reload();
  // 12 pixels are about 1 m.
  const offsets = [
    [-12, -200],
    [-200, -12],
    [12, -200],
    [-200, 12],
  ];
  await expect
    .poll(() => Promise.all(offsets.map((offset) => readBaseColor(page, offset))))
    .toEqual([RED, RED, BLUE, BLUE]);
  expect(await page.getByRole('checkbox', { name: 'raster.pmtiles' }).isChecked()).toBe(false);

  await getObjectRows(page).filter({ hasText: 'Car' }).first().click();
  await page.getByRole('button', { name: 'My position' }).click();
  await page.getByText(/(499|500|501) m, 037° true \(NE\)/).waitFor();
  await checkAccessibility(page, 'map-base');
  expect([...origins]).toEqual([new URL(page.url()).origin]);

  // The server has no level finer than 14.
  const tile = await createImage(GREEN).toBuffer();
  const server = await startServer(
    createServer((request, response) => {
      response.writeHead(Number(request.url!.split('/')[1]) > 14 ? 404 : 200, { 'Access-Control-Allow-Origin': '*' });
      response.end(tile);
    }),
  );
  for (const name of ['vector.pmtiles', 'sheet.tif']) await page.getByRole('checkbox', { name }).uncheck();
  await page.getByRole('button', { name: 'Online tiles' }).click();
  await page.getByLabel('Tile address').fill(`${server.origin}/{z}/{x}/{y}.png`);
  await page.keyboard.press('Enter');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await expect.poll(() => readBaseColor(page)).toBe(GREEN);
  expect(await page.evaluate(() => crossOriginIsolated)).toBe(true);
});
