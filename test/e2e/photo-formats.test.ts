import { crc32 } from 'node:zlib';
import sharp from 'sharp';
import { describe, expect, test } from 'vitest';
import { expectSceneObjects, findSimilarBoxes, renderScene, setUpDetector } from '../support/detector-steps.ts';
import { requireRealFile } from '../support/real-data.ts';
import { createSolidYardScene } from '../support/scenes.ts';

const detector = setUpDetector('fast');
const scene = createSolidYardScene({ width: 800, height: 480 }, { car: 60, person: 24 });
const SINGLE_PASS = { longSide: 800 };
const jpeg = await renderScene(scene).jpeg({ quality: 95 }).toBuffer();

describe('each EXIF orientation gives the same detections', () => {
  // Tiled, since a browser may orient the whole image correctly and still crop it incorrectly.
  const tiled = { ...SINGLE_PASS, tileSize: 640 };
  let upright;
  // The flip, then the rotation, that each orientation tag reverses.
  test.each([
    [1, false, 0],
    [2, true, 0],
    [3, false, 180],
    [4, true, 180],
    [5, true, 270],
    [6, false, 270],
    [7, true, 90],
    [8, false, 90],
  ])('%i', async (orientation, mirrored, rotation) => {
    upright ??= await detector.detectFile(jpeg, tiled);
    const stored = sharp(await renderScene(scene).flop(mirrored).png().toBuffer()).rotate(rotation);
    const { size, shown, all } = await detector.detectFile(
      await stored.withMetadata({ orientation }).jpeg({ quality: 95 }).toBuffer(),
      tiled,
    );
    expect(size).toEqual(scene.size);
    expectSceneObjects(shown, scene.objects, 1);
    for (const found of upright.shown) expect(findSimilarBoxes(all, found, 0.93)).toHaveLength(1);
  });
});

test.each([
  ['a progressive JPEG', (image) => image.jpeg({ progressive: true, quality: 92 })],
  ['a CMYK JPEG', (image) => image.withIccProfile('cmyk').toColourspace('cmyk').jpeg({ quality: 92 })],
  ['a PNG with alpha', (image) => image.extend({ right: 1, background: '#0000' }).png()],
  ['a 16-bit PNG', (image) => image.toColourspace('rgb16').png()],
  ['a WebP', (image) => image.webp({ quality: 92 })],
  ['an AVIF', (image) => image.avif({ quality: 80, effort: 0 })],
])('%s, under any name', async (_, encode) => {
  const { shown } = await detector.detectFile(
    await encode(sharp(Buffer.from(scene.svg))).toBuffer(),
    SINGLE_PASS,
    'photo.jpg',
  );
  expectSceneObjects(shown, scene.objects, 1);
});

test('trailing bytes after a JPEG are ignored', async () => {
  const { shown } = await detector.detectFile(
    Buffer.concat([jpeg, jpeg.subarray(0, 900), Buffer.alloc(90_000)]),
    SINGLE_PASS,
  );
  expectSceneObjects(shown, scene.objects, 1);
});

test('a wide black border, which an optimized JPEG encodes as zeros, is not corruption', async () => {
  const bordered = await renderScene(scene).extend({ bottom: 6000, background: '#000' }).jpeg().toBuffer();
  expect(bordered.includes(Buffer.alloc(4096))).toBe(true);
  expect((await detector.detectFile(bordered, { longSide: 320 })).size.height).toBe(6480);
});

test.each([
  [1, 1],
  [30_000, 100],
])('a uniform %i × %i image fails as blank', async (width, height) => {
  const blank = await sharp({ create: { width, height, channels: 3, background: '#6a8049' } })
    .png()
    .toBuffer();
  await expect(detector.detectFile(blank)).rejects.toThrow('too blank to search');
});

describe('an invalid file fails with its cause, and the next file succeeds', () => {
  const truncateBytes = (bytes) => bytes.subarray(0, Math.floor(bytes.length * 0.7));
  const createTruncatedEncoder = (format, options) => async () =>
    truncateBytes(await renderScene(scene).toFormat(format, options).toBuffer());
  async function createZeroedJpeg() {
    const baselineJpeg = await renderScene(scene).jpeg({ quality: 100, optimiseCoding: false }).toBuffer();
    return baselineJpeg.fill(0, 8192, 12_288);
  }
  async function createGigapixelHeader() {
    const png = await renderScene(scene).png().toBuffer();
    png.writeUInt32BE(40_000, 16);
    png.writeUInt32BE(25_000, 20);
    png.writeUInt32BE(crc32(png.subarray(12, 29)), 29);
    return png;
  }

  test.each([
    ['empty.jpg', () => Buffer.alloc(0), 'is empty'],
    ['text.jpg', () => Buffer.from('not a photo at all'), 'not a photo'],
    ['cut.jpg', createTruncatedEncoder('jpeg'), 'JPEG file is damaged or cut short'],
    ['cut-progressive.jpg', createTruncatedEncoder('jpeg', { progressive: true }), 'JPEG file is damaged or cut short'],
    ['ends-in-zeros.jpg', () => Buffer.concat([truncateBytes(jpeg), Buffer.alloc(90_000)]), 'damaged or cut short'],
    ['hole-of-zeros.jpg', createZeroedJpeg, 'damaged or cut short'],
    ['cut.png', createTruncatedEncoder('png'), 'PNG file is damaged or cut short'],
    ['cut.webp', createTruncatedEncoder('webp'), 'WebP file is damaged or cut short'],
    ['cut.avif', createTruncatedEncoder('avif', { effort: 0 }), 'AVIF file is damaged or cut short'],
    ['huge.png', createGigapixelHeader, 'too large: 40000 × 25000'],
    ['DJI_0001.DNG', () => renderScene(scene).tiff().toBuffer(), 'DNG raw file'],
  ])('%s', async (name, createBytes, message) => {
    await expect(detector.detectFile(await createBytes(), SINGLE_PASS, name)).rejects.toThrow(message);
    expect((await detector.detectFile(jpeg, { longSide: 640 })).shown.length).toBeGreaterThan(5);
  });

  test('HEIC', async (context) => {
    const heic = requireRealFile(context, 'field/photos/iphone.heic');
    await expect(detector.detectFile(heic)).rejects.toThrow(/HEIC file.*Convert it to JPEG/);
  });
});

test('anti-fingerprinting canvas noise fails the job with its cause, unless it is slight', async () => {
  async function injectCanvasNoise(mask) {
    await detector.loadModel({});
    const worker = detector.getWorkers().findLast((each) => each.url().includes('detector'));
    await worker.evaluate((mask) => {
      const { getImageData } = OffscreenCanvasRenderingContext2D.prototype;
      OffscreenCanvasRenderingContext2D.prototype.getImageData = function (...window) {
        const pixels = getImageData.apply(this, window);
        pixels.data.forEach((byte, index) => (pixels.data[index] = byte ^ ((index * 37) & mask)));
        return pixels;
      };
    }, mask);
  }
  await injectCanvasNoise(255);
  await expect(detector.detectFile(jpeg, SINGLE_PASS)).rejects.toThrow('resist fingerprinting');
  await expect(detector.detectFile(await renderScene(scene).tiff().toBuffer(), SINGLE_PASS)).rejects.toThrow(
    'resist fingerprinting',
  );
  await injectCanvasNoise(1);
  expectSceneObjects((await detector.detectFile(jpeg, SINGLE_PASS)).shown, scene.objects, 1);
  await detector.loadModel({});
});

test.for(['cmyk.jpg', 'progressive.jpg', 'dji_h20n_people_R.JPG', 'parrot_disco.jpg', 'skydio2_oblique.jpg'])(
  'the real %s opens at its size',
  async (name, context) => {
    const path = requireRealFile(context, `field/photos/${name}`);
    expect((await detector.detectFile(path, { longSide: 320 })).size).toEqual(
      (await sharp(path).metadata()).autoOrient,
    );
  },
);
