import { readFileSync } from 'node:fs';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { setUpDetector } from '../support/detector-steps.ts';
import { requireRealFile } from '../support/real-data.ts';
import { renderPixels, THERMAL_PALETTES } from '../support/thermal.ts';

const detector = setUpDetector('accurate');
const PHOTO_NAME = '1_60_80_0_00707';

test.for(['white-hot', 'black-hot', 'rainbow'])('nine tenths of the people are found in %s', async (name, context) => {
  const path = requireRealFile(context, `thermal/images/${PHOTO_NAME}.jpg`);
  const { data, info } = await sharp(path).extractChannel(0).raw().toBuffer({ resolveWithObject: true });
  const { width, height } = info;
  const pixels = renderPixels(width, height, (x, y) => THERMAL_PALETTES[name](data[y * width + x]));
  const jpeg = sharp(pixels.data, { raw: { width, height, channels: 4 } }).jpeg({ quality: 92 });
  const { shown } = await detector.detectFile(await jpeg.toBuffer());

  const people = readFileSync(requireRealFile(context, `thermal/annotations/${PHOTO_NAME}.txt`), 'utf8')
    .split('\n')
    .map((line) => line.split(',').map(Number))
    .filter((row) => row[5] === 1);
  const found = people.filter(([x, y, w, h]) =>
    shown.some(({ cx, cy, group }) => group === 'person' && cx >= x && cx <= x + w && cy >= y && cy <= y + h),
  );
  expect(found.length / people.length).toBeGreaterThanOrEqual(0.9);
});
