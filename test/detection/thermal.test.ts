import sharp from 'sharp';
import { expect, test } from 'vitest';
import { sizeToRect } from '../../src/core/geometry.ts';
import { applyToneCurve, computeToneCurve } from '../../src/detection/contrast.ts';
import { createThermalRenderings } from '../../src/detection/thermal.ts';
import { openRaster } from '../../src/media/image/open-raster.ts';
import { renderPixels, THERMAL_PALETTES } from '../support/thermal.ts';

const [WIDTH, HEIGHT] = [320, 256];
const isPerson = (x, y) => Math.abs(x - 200) < 3 && Math.abs(y - 100) < 6;
const getGroundLevel = (x, y) => 120 + 60 * Math.sin(x / 23) + 45 * Math.cos(y / 17 + x / 50);
const getLevel = (x, y) => (isPerson(x, y) ? 250 : getGroundLevel(x, y));

/** Returns the mean difference between the rendering and the white-hot scene, in levels. */
function computeMeanError({ data }) {
  const expected = renderPixels(WIDTH, HEIGHT, (x, y) => Array(3).fill(getLevel(x, y))).data;
  return data.reduce((sum, byte, index) => sum + Math.abs(byte - expected[index]), 0) / (3 * WIDTH * HEIGHT);
}

test.for(Object.keys(THERMAL_PALETTES))('one rendering of a %s image is white-hot', (name) => {
  const pixels = renderPixels(WIDTH, HEIGHT, (x, y) => THERMAL_PALETTES[name](getLevel(x, y)));
  const renderings = createThermalRenderings(pixels);
  expect(renderings.includes(pixels)).toBe(!['rainbow', 'arctic'].includes(name));
  const [best] = renderings.toSorted((a, b) => computeMeanError(a) - computeMeanError(b));
  expect(computeMeanError(best)).toBeLessThan(20);
  expect(best.data[4 * (100 * WIDTH + 200)]).toBeGreaterThan(225);
});

test.for([
  ['grass', (x, y) => [0.3, 0.7, 0.2].map((gain) => gain * getGroundLevel(x, y))],
  ['many colors', (x, y) => [x * 0.8, y, (x * y) % 40]],
])('an image of %s has no other rendering', ([, getColor]) => {
  expect(createThermalRenderings(renderPixels(WIDTH, HEIGHT, getColor))).toHaveLength(1);
});

test.for([
  ['no fire', 0],
  ['a campfire', 15],
  ['a burning field', 60],
])('a 16-bit PNG with %s keeps the contrast of the ground', async ([, fireSide]) => {
  const samples = Uint16Array.from({ length: WIDTH * HEIGHT }, (_, index) => {
    const [x, y] = [index % WIDTH, Math.floor(index / WIDTH)];
    return x < fireSide && y < fireSide ? 11_000 + 70 * x : 7000 + 3 * getLevel(x, y);
  });
  const image = sharp(samples, { raw: { width: WIDTH, height: HEIGHT, channels: 1 } });
  const raster = await openRaster(new Blob([await image.toColourspace('grey16').png().toBuffer()]));
  const pixels = await raster.readWindow(sizeToRect(raster), raster);
  expect(computeMeanError(pixels)).toBeLessThan(22);
  expect(pixels.data[4 * (100 * WIDTH + 200)]).toBeGreaterThan(225);
});

const createNoise = (count, mean, amplitude) =>
  Array.from({ length: count }, (_, index) => mean + amplitude * Math.sin(index));

test('a lone person on uniform ground is white, and the noise is not amplified', () => {
  const curve = computeToneCurve({ values: [...createNoise(50_000, 7000, 2), 7200, 7210], differences: [1.5] });
  expect(applyToneCurve(curve, 7200)).toBe(255);
  expect(applyToneCurve(curve, 7002) - applyToneCurve(curve, 6998)).toBeLessThan(25);
});

test('a warm shore beside a larger lake is not saturated', () => {
  const values = [...createNoise(40_000, 7000, 4), ...createNoise(10_000, 7400, 100)];
  const curve = computeToneCurve({ values, differences: [1] });
  expect(applyToneCurve(curve, 7480) - applyToneCurve(curve, 7320)).toBeGreaterThan(50);
});

test.for([
  ['no fire', []],
  ['a saturated fire', Array(100).fill(14_000)],
  ['a fire with a glow', Array.from({ length: 100 }, (_, index) => 7000 + 20 * 350 ** (index / 100))],
])('people far warmer than even ground keep their shading, with %s', ([, fire]) => {
  const people = Array.from({ length: 400 }, (_, index) => 7050 + index / 2);
  const curve = computeToneCurve({ values: [...createNoise(50_000, 7000, 20), ...people, ...fire], differences: [3] });
  expect(applyToneCurve(curve, 7230) - applyToneCurve(curve, 7130)).toBeGreaterThan(85);
});
