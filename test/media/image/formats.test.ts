import { deflateSync } from 'node:zlib';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { sizeToRect } from '../../../src/core/geometry.ts';
import type { Raster } from '../../../src/core/raster.ts';
import { applyAffineTransform } from '../../../src/geo/crs.ts';
import { openRaster } from '../../../src/media/image/open-raster.ts';
import { readGeoreference } from '../../../src/media/metadata/georeference.ts';
import { renderPixels } from '../../support/thermal.ts';

const SIZE = { width: 51, height: 35 };
const getColor = (x, y) => [40 + 3 * x, 60 + 4 * y, 90];
const source = renderPixels(SIZE.width, SIZE.height, getColor);
const createImage = () => sharp(source.data, { raw: { ...SIZE, channels: 4 } }).removeAlpha();
const readAll = async (raster: Raster) => (await raster.readWindow(sizeToRect(raster), raster))!.data;
const computeMaxError = (a, b) => a.reduce((max, value, index) => Math.max(max, Math.abs(value - b[index])), 0);

const ENCODERS = {
  TIFF: (image) => image.tiff({ compression: 'deflate' }),
  PNG: (image) => image.png(),
  '16-bit PNG': (image) => image.toColourspace('rgb16').png(),
  WebP: (image) => image.webp({ lossless: true }),
};

test.for(Object.keys(ENCODERS))('a %s is upright in each orientation, and its world file still fits', async (name) => {
  const sidecars = {
    worldFile: '0.0001 0 0 -0.0001 10.00005 49.99995',
    wkt: 'GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137,298.257223563]],PRIMEM["Greenwich",0],UNIT["Degree",0.0174532925199433]]',
  };
  for (let orientation = 1; orientation <= 8; orientation++) {
    const bytes = await ENCODERS[name](createImage().withMetadata({ orientation })).toBuffer();
    const file = new Blob([bytes]);
    const raster = await openRaster(file);
    const window = { x: 5, y: 9, width: 20, height: 13 };
    const upright = sharp(await ENCODERS.TIFF(createImage().withMetadata({ orientation })).toBuffer(), {
      autoOrient: true,
    });
    const expected = await upright
      .extract({ ...window, left: window.x, top: window.y })
      .ensureAlpha()
      .raw()
      .toBuffer();
    const { data } = (await raster.readWindow(window, window))!;
    expect(raster.width).toBe(orientation >= 5 ? SIZE.height : SIZE.width);
    expect(computeMaxError(data, expected)).toBeLessThanOrEqual(1);

    // A pixel's color gives its stored column and row.
    const { transform } = await readGeoreference(file, raster, sidecars);
    const { x, y } = applyAffineTransform(transform, { x: window.x + 0.5, y: window.y + 0.5 });
    expect((x - 10) * 1e4).toBeCloseTo((expected[0] - 40) / 3 + 0.5);
    expect((50 - y) * 1e4).toBeCloseTo((expected[1] - 60) / 4 + 0.5);
  }
});

/** Returns a little-endian TIFF of SIZE with one Deflate strip. Each of `tags` has one or two shorts. */
function createTiff(tags: Record<number, number[]>, samples: Uint8Array): Blob {
  const strip = deflateSync(samples);
  const entries = Object.entries({
    256: [SIZE.width],
    257: [SIZE.height],
    259: [8],
    273: [8],
    279: [strip.length],
    ...tags,
  });
  const directory = entries.flatMap(([tag, [first, second]]) => [
    Number(tag),
    3,
    second ? 2 : 1,
    0,
    first,
    second ?? 0,
  ]);
  return new Blob([
    'II*\0',
    Uint32Array.of(8 + strip.length),
    strip,
    Uint16Array.of(entries.length, ...directory, 0, 0),
  ]);
}

test.for([
  [1, 1],
  [2, 1],
  [2, 2],
])('a YCbCr TIFF that is subsampled by %i × %i has its colors', async ([unitWidth, unitHeight]) => {
  const computeLuma = ([red, green, blue]) => 0.299 * red + 0.587 * green + 0.114 * blue;
  const samples: number[] = [];
  for (let y = 0; y < SIZE.height; y += unitHeight) {
    for (let x = 0; x < SIZE.width; x += unitWidth) {
      for (let index = 0; index < unitWidth * unitHeight; index++)
        samples.push(computeLuma(getColor(x + (index % unitWidth), y + Math.floor(index / unitWidth))));
      const center = getColor(x + (unitWidth - 1) / 2, y + (unitHeight - 1) / 2);
      samples.push(128 + (center[2] - computeLuma(center)) / 1.772, 128 + (center[0] - computeLuma(center)) / 1.402);
    }
  }
  const tags = { 258: [8], 262: [6], 277: [3], 530: [unitWidth, unitHeight] };
  const raster = await openRaster(createTiff(tags, new Uint8Array(Uint8ClampedArray.from(samples))));
  expect(computeMaxError(await readAll(raster), source.data)).toBeLessThanOrEqual(unitWidth > 1 ? 3 : 1);
});

test('a half-float TIFF equals the same values as 32-bit floats', async () => {
  const values = Array.from({ length: SIZE.width * SIZE.height }, (_, index) => -5 + (index % SIZE.width) / 4);
  const [half, single] = [Float16Array.from(values), Float32Array.from(values)].map(({ buffer, BYTES_PER_ELEMENT }) =>
    openRaster(createTiff({ 258: [8 * BYTES_PER_ELEMENT], 262: [1], 277: [1], 339: [3] }, new Uint8Array(buffer))).then(
      readAll,
    ),
  );
  expect(await half).toEqual(await single);
  expect((await half).at(-2)).toBe(255);
});

test('a 24-bit BMP has its colors', async () => {
  const rowLength = 4 * Math.ceil((3 * SIZE.width) / 4);
  const rows = new Uint8Array(rowLength * SIZE.height);
  for (let y = 0; y < SIZE.height; y++)
    for (let x = 0; x < SIZE.width; x++) rows.set(getColor(x, y).reverse(), (SIZE.height - 1 - y) * rowLength + 3 * x);
  const header = Uint32Array.of(54 + rows.length, 0, 54, 40, SIZE.width, SIZE.height, (24 << 16) | 1, 0, 0, 0, 0, 0, 0);
  expect(await readAll(await openRaster(new Blob(['BM', header, rows])))).toEqual(source.data);
});
