import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import sharp from 'sharp';
import { describe, expect, test } from 'vitest';
import { isImageIntact } from '../../../src/media/image/integrity.ts';
import { requireRealFile } from '../../support/real-data.ts';
import { createYardScene } from '../../support/scenes.ts';

const renderImage = () =>
  sharp(Buffer.from(createYardScene({ width: 320, height: 240 }, { car: 60, person: 24 }, 3).svg));

/** The BMP check reads only the file size in the header. */
function createBmp() {
  const bytes = Buffer.alloc(5000, 'BM');
  bytes.writeUInt32LE(bytes.length, 2);
  return bytes;
}

describe.each([
  ['JPEG', () => renderImage().jpeg().toBuffer()],
  ['PNG', () => renderImage().png().toBuffer()],
  ['WebP', () => renderImage().webp().toBuffer()],
  ['WebP', () => renderImage().webp({ lossless: true }).toBuffer()],
  ['AVIF', () => renderImage().avif({ effort: 0 }).toBuffer()],
  ['GIF', () => renderImage().gif().toBuffer()],
  ['BMP', createBmp],
])('%s', (format, encode) => {
  test('is intact as encoded, and with trailing bytes', async () => {
    const bytes = await encode();
    expect(isImageIntact(format, bytes)).toBe(true);
    expect(isImageIntact(format, Buffer.concat([bytes, Buffer.from('a trailer of the camera')]))).toBe(true);
  });

  test('is not intact if truncated at any offset in the pixel data', async () => {
    const bytes = await encode();
    const lengths = fc.integer({ min: Math.ceil(bytes.length / 2), max: bytes.length - 13 });
    await fc.assert(
      fc.property(lengths, (length) => !isImageIntact(format, bytes.subarray(0, length))),
      { seed: 1 },
    );
  });
});

test('a PNG with a zero-filled sector or tail is not intact', async () => {
  const bytes = await renderImage().png().toBuffer();
  expect(isImageIntact('PNG', Buffer.from(bytes).fill(0, 1024, 1536))).toBe(false);
  expect(isImageIntact('PNG', Buffer.from(bytes).fill(0, 1024))).toBe(false);
});

test("a phone's HEIC is intact unless truncated", (context) => {
  const bytes = readFileSync(requireRealFile(context, 'field/photos/iphone.heic'));
  expect([bytes, bytes.subarray(0, -100)].map((each) => isImageIntact('HEIC', each))).toEqual([true, false]);
});
