import { readFileSync, writeFileSync } from 'node:fs';
import * as fc from 'fast-check';
import sharp from 'sharp';
import { describe, expect, test, vi } from 'vitest';
import { sizeToRect } from '../../../src/core/geometry.ts';
import { NO_DATA_GRAY } from '../../../src/core/raster.ts';
import { openRaster } from '../../../src/media/image/open-raster.ts';
import { selectTiffPage } from '../../../src/core/tiff-page.ts';
import { findTiffPageOffsets } from '../../../src/media/tiff/pages.ts';
import { SEEDED_RUN_PARAMETERS } from '../../support/arbitrary.ts';
import { requireGdal, runGdal } from '../../support/gdal.ts';

// Wider than a cached patch, and no multiple of any tile.
const SIZE = { width: 1101, height: 333 };
const NO_DATA_WIDTH = 300;

/** A smooth gradient that differs in each channel. */
const getSourceColor = (x, y) =>
  [20 + x / 5, 20 + y / 2, 130 + 100 * Math.sin(x / 90) * Math.cos(y / 70)].map(Math.round);
const source = Buffer.alloc(SIZE.width * SIZE.height * 4);
for (let y = 0; y < SIZE.height; y++) {
  for (let x = NO_DATA_WIDTH; x < SIZE.width; x++) source.set([...getSourceColor(x, y), 255], 4 * (y * SIZE.width + x));
}
const png = await sharp(source, { raw: { ...SIZE, channels: 4 } })
  .png()
  .toBuffer();

function createTiff(context, options) {
  const getPath = requireGdal(context);
  writeFileSync(getPath('in.png'), png);
  runGdal(`gdal_translate --config GDAL_TIFF_INTERNAL_MASK YES ${options}`, [getPath('in.png'), getPath('out.tif')]);
  return readFileSync(getPath('out.tif'));
}

const openBytes = (bytes) => openRaster(new Blob([bytes]));
const getPixel = ({ data, width }, x, y) => [...data.subarray(4 * (y * width + x), 4 * (y * width + x) + 3)];

async function computeMaxError(raster, window, size, getExpectedColor = getSourceColor) {
  const pixels = await raster.readWindow(window, size);
  let maxError = 0;
  for (let y = 0; y < size.height; y += 11) {
    for (let x = 0; x < size.width; x++) {
      const expectedColor = getExpectedColor(
        window.x + ((x + 0.5) * window.width) / size.width - 0.5,
        window.y + ((y + 0.5) * window.height) / size.height - 0.5,
      );
      maxError = Math.max(
        maxError,
        ...getPixel(pixels, x, y).map((value, band) => Math.abs(value - expectedColor[band])),
      );
    }
  }
  return maxError;
}

const RGB = '-b 1 -b 2 -b 3';
const DATA_WINDOW = { x: 320, y: 0, width: 781, height: 333 };

describe('pixels', () => {
  // The YCbCr kind of JPEG needs a browser, and is in test/e2e/mosaics.test.ts.
  test.for([
    ['uncompressed strips', RGB, false],
    ['one uncompressed strip', `${RGB} -co BLOCKYSIZE=333`, false],
    ['LZW strips with alpha', '-co COMPRESS=LZW', true],
    ['LZW tiles with a predictor', '-co COMPRESS=LZW -co PREDICTOR=2 -co TILED=YES', true],
    ['Deflate strips, planar', '-co COMPRESS=DEFLATE -co INTERLEAVE=BAND -co PREDICTOR=2', true],
    ['big-endian BigTIFF', '-co BIGTIFF=YES -co ENDIANNESS=BIG -co TILED=YES -co COMPRESS=DEFLATE', true],
    ['a COG with overviews', '-of COG -co BLOCKSIZE=128 -co COMPRESS=DEFLATE', true],
    ['a COG with masks', `${RGB} -mask 4 -of COG -co BLOCKSIZE=128`, true],
    ['strips with a mask', `${RGB} -mask 4 -co COMPRESS=LZW`, true],
    ['no-data', `${RGB} -a_nodata 0 -co TILED=YES`, true],
    ['sparse tiles', '-co TILED=YES -co SPARSE_OK=YES', true],
    ['RGB JPEG tiles', `${RGB} -co TILED=YES -co COMPRESS=JPEG -co JPEG_QUALITY=100`, false],
    ['blue first', '-b 3 -b 2 -b 1 -colorinterp blue,green,red', false],
    [
      'blue first, with overviews',
      '-b 3 -b 2 -b 1 -b 4 -colorinterp blue,green,red,alpha -of COG -co BLOCKSIZE=128',
      true,
    ],
    ['WebP with alpha', '-co COMPRESS=WEBP -co WEBP_LOSSLESS=YES -co TILED=YES', true],
    ['LERC', `${RGB} -co COMPRESS=LERC_DEFLATE -co TILED=YES`, false],
    ['PackBits', '-co COMPRESS=PACKBITS', true],
    ['Zstandard', '-co COMPRESS=ZSTD -co TILED=YES', true],
  ])('%s', async ([, options, hasNoData], context) => {
    const raster = await openBytes(createTiff(context, options));
    expect(raster).toMatchObject(SIZE);
    expect(await computeMaxError(raster, DATA_WINDOW, DATA_WINDOW)).toBeLessThanOrEqual(/JPEG/.test(options) ? 2 : 0);
    const inner = { x: 340.5, y: 20.25, width: 720, height: 288 };
    for (const factor of [0.9, 1.5, 3, 8]) {
      expect(await computeMaxError(raster, inner, { width: 720 / factor, height: 288 / factor })).toBeLessThanOrEqual(
        3,
      );
    }
    const corner = await raster.readWindow({ x: 0, y: 0, width: 200, height: 200 }, { width: 100, height: 100 });
    expect(corner === undefined).toBe(hasNoData);
    expect(getPixel(await raster.readWindow(sizeToRect(SIZE), SIZE), 250, 9)[0]).toBe(hasNoData ? NO_DATA_GRAY : 0);
  });

  test.for([
    ['16-bit thermal', '-ot UInt16 -scale 0 255 7000 7510 -a_nodata 7000'],
    [
      'big-endian 16 bits with a predictor',
      '-ot UInt16 -scale 0 255 7000 7510 -a_nodata 7000 -co ENDIANNESS=BIG -co COMPRESS=LZW -co PREDICTOR=2',
    ],
    ['12 bits, packed', '-ot UInt16 -scale 0 255 1000 1510 -a_nodata 1000 -co NBITS=12'],
    ['signed 16 bits', '-ot Int16 -scale 0 255 -300 210 -a_nodata -300 -co TILED=YES'],
    ['degrees as floats', '-ot Float32 -scale 0 255 -5 30 -a_nodata -5 -co COMPRESS=DEFLATE -co PREDICTOR=3'],
  ])('%s is stretched over its value range', async ([, options], context) => {
    const raster = await openBytes(createTiff(context, `-b 1 ${options}`));
    const getStretchedColor = (x) => Array(3).fill((255 * (x - NO_DATA_WIDTH)) / (SIZE.width - NO_DATA_WIDTH));
    expect(await computeMaxError(raster, DATA_WINDOW, DATA_WINDOW, getStretchedColor)).toBeLessThan(3);
  });

  test('16-bit color channels share one stretch', async (context) => {
    const raster = await openBytes(
      createTiff(context, '-ot UInt16 -scale 0 255 0 4080 -co PHOTOMETRIC=RGB -co ALPHA=YES'),
    );
    const getStretchedColor = (x, y) => getSourceColor(x, y).map((value) => (255 * (value - 20)) / 220);
    expect(await computeMaxError(raster, DATA_WINDOW, DATA_WINDOW, getStretchedColor)).toBeLessThan(4);
  });

  test.for([
    ['-ot Float32 -scale 1 255 0.1 0.4', -10_000],
    ['-ot UInt16 -scale 1 255 7000 7510', 0],
    ['-ot UInt16 -scale 1 255 7000 7510 -co TILED=YES', 65_535],
    ['-ot Int16 -scale 1 255 -301 461', 0],
  ])('%s with an undeclared border of %i equals the same with a declared one', async ([options, fill], context) => {
    const getPath = requireGdal(context);
    const pad = '-a_ullr 0 333 781 0 -srcwin 320 0 781 333';
    writeFileSync(getPath('inner.tif'), createTiff(context, `${RGB} ${pad} ${options}`));
    const readBordered = async (borderOption) => {
      runGdal(`gdalwarp -overwrite -te -900 -400 1000 500 ${borderOption}`, [getPath('inner.tif'), getPath('all.tif')]);
      const raster = await openBytes(readFileSync(getPath('all.tif')));
      return raster.readWindow(sizeToRect(raster), { width: 190, height: 90 });
    };
    expect(await readBordered(`-wo INIT_DEST=${fill}`)).toEqual(await readBordered(`-dstnodata ${fill}`));
  });

  test.for(['', '-co BIGTIFF=YES -co ENDIANNESS=BIG'])('each page of a stack opens %s', async (options, context) => {
    const getPath = requireGdal(context);
    writeFileSync(getPath('in.png'), png);
    const lefts = [400, 600, 800];
    for (const left of lefts) {
      const mode = left === lefts[0] ? options : '-co APPEND_SUBDATASET=YES';
      const line = `gdal_translate -srcwin ${left} 0 ${left / 10} 50 ${mode}`;
      runGdal(line, [getPath('in.png'), getPath('stack.tif')]);
    }
    const file = new File([readFileSync(getPath('stack.tif'))], 'stack.tif');
    const offsets = await findTiffPageOffsets(file);
    expect(offsets).toHaveLength(lefts.length);
    for (const [index, left] of lefts.entries()) {
      const raster = await openRaster(await selectTiffPage(file, offsets[index]));
      expect(raster.width).toBe(left / 10);
      expect(getPixel(await raster.readWindow(sizeToRect(raster), raster), 0, 0)).toEqual(getSourceColor(left, 0));
    }
    const truncated = new File([file.slice(0, offsets[2])], 'stack.tif');
    expect(await findTiffPageOffsets(truncated)).toEqual(offsets);
    await expect(openRaster(await selectTiffPage(truncated, offsets[2]))).rejects.toThrow(/cut short/);
  });

  test('overviews and masks are not pages', async (context) => {
    const bytes = createTiff(context, `${RGB} -mask 4 -of COG -co BLOCKSIZE=128`);
    expect(await findTiffPageOffsets(new Blob([bytes]))).toHaveLength(1);
  });

  test('a window reads only its own part of the file', async (context) => {
    const file = new Blob([createTiff(context, '-outsize 400% 400% -co TILED=YES')]);
    let bytes = 0;
    file.slice = (start, end) => ((bytes += end - start), Blob.prototype.slice.call(file, start, end));
    await (
      await openRaster(file)
    ).readWindow({ x: 2100, y: 600, width: 100, height: 100 }, { width: 100, height: 100 });
    expect(bytes).toBeLessThan(file.size / 10);
  });

  test.for(['-co TILED=YES', '-co BLOCKYSIZE=3'])(
    '%s: a coarse read after a fine one decodes nothing',
    async (options, context) => {
      const file = new Blob([createTiff(context, options)]);
      const readOverview = (raster) => raster.readWindow(sizeToRect(SIZE), { width: 110, height: 33 });
      const expected = await readOverview(await openRaster(file));
      const raster = await openRaster(file);
      await raster.readWindow(sizeToRect(SIZE), SIZE);
      const sliceSpy = vi.spyOn(file, 'slice');
      expect(await readOverview(raster)).toEqual(expected);
      expect(sliceSpy).not.toHaveBeenCalled();
    },
  );

  test.for(['1 1', '30000 100', '100 30000'])('an image of %s pixels', async (size, context) => {
    const raster = await openBytes(createTiff(context, `-srcwin 600 100 1 1 -outsize ${size} -co COMPRESS=DEFLATE`));
    expect(getPixel(await raster.readWindow(sizeToRect(raster), { width: 8, height: 8 }), 7, 7)).toEqual(
      getSourceColor(600, 100),
    );
  });
});

describe('corrupt files', () => {
  const readAll = async (bytes) => {
    const raster = await openBytes(bytes);
    return raster.readWindow(sizeToRect(raster), { width: 64, height: 64 });
  };

  test.for(['-co COMPRESS=LZW', '-of COG -co BLOCKSIZE=128', RGB])(
    '%s, truncated at any offset',
    async (options, context) => {
      const bytes = createTiff(context, options);
      for (const length of [5, 8, 30, 200, 900, bytes.length >> 1, bytes.length - 10]) {
        await expect(openBytes(bytes.subarray(0, length))).rejects.toThrow(/cut short/);
      }
    },
  );

  test.for(['LZW', 'DEFLATE', 'JPEG', 'PACKBITS'])('zero-filled sectors in %s data', async (method, context) => {
    const bytes = createTiff(context, `${RGB} -co COMPRESS=${method} -co TILED=YES`);
    await expect(readAll(bytes.fill(0, bytes.length >> 1, (bytes.length * 3) >> 2))).rejects.toThrow(/damaged/);
  });

  test.for([
    ['-co COMPRESS=LERC', /compression \(LERC with transparency\) is not supported/],
    ['-co COMPRESS=LZMA', /compression \(LZMA\) is not supported/],
    [`${RGB} -co PHOTOMETRIC=CIELAB`, /colour space is not supported/],
    ['-b 1 -ot CFloat32', /samples of a kind that is not supported/],
  ])('%s is refused by name', async ([options, message], context) => {
    await expect(readAll(createTiff(context, options))).rejects.toThrow(message);
  });

  test('any corrupt header byte gives an image or a SpeckError', async (context) => {
    const bytes = createTiff(
      context,
      '-outsize 60 40 -co COMPRESS=DEFLATE -co TILED=YES -co BLOCKXSIZE=32 -co BLOCKYSIZE=32',
    );
    const damage = fc.tuple(fc.integer({ min: 4, max: 260 }), fc.constantFrom(0, 1, 2, 3, 8, 127, 255));
    const property = fc.property(damage, async ([offset, value]) => {
      const outcome = await readAll(Uint8Array.from(bytes).with(offset, value)).then(() => 'An image', String);
      expect(outcome).toMatch(/^(An image|SpeckError: (The TIFF|This is a camera raw file))/);
    });
    await fc.assert(property, { ...SEEDED_RUN_PARAMETERS, numRuns: 600 });
  });
});
