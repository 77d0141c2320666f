import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createPixelRaster, createPyramidRaster } from '../../../src/media/image/pyramid-raster.ts';

/** Red is x and green is y, so a resampled pixel's value is the position that it was sampled at. */
function createRampRaster(width: number, height: number) {
  const data = Uint8ClampedArray.from({ length: 4 * width * height }, (_, index) => {
    const pixel = index >> 2;
    return [pixel % width, Math.floor(pixel / width), 0, 255][index & 3]!;
  });
  return createPixelRaster({ width, height, data });
}

test('a window at any scale samples the center of each output pixel, also through a second pyramid', async () => {
  const raster = createRampRaster(251, 237);
  const [offset, side] = [fc.double({ min: 16, max: 60, noNaN: true }), fc.integer({ min: 100, max: 150 })];
  await fc.assert(
    fc.asyncProperty(offset, offset, side, fc.integer({ min: 10, max: 200 }), async (x, y, span, count) => {
      const [window, size] = [
        { x, y, width: span, height: span },
        { width: count, height: count },
      ];
      const { data } = (await raster.readWindow(window, size))!;
      for (const index of [0, count >> 1, count - 1]) {
        const distance = ((index + 0.5) * span) / count - 0.5;
        // Each halving rounds up by as much as half a level.
        expect(Math.abs(data[4 * index]! - (x + distance))).toBeLessThanOrEqual(1.1);
        expect(Math.abs(data[4 * index * count + 1]! - (y + distance))).toBeLessThanOrEqual(1.1);
      }
      const wrapped = (await createPyramidRaster(raster).readWindow(window, size))!;
      expect(Buffer.from(wrapped.data).equals(Buffer.from(data))).toBe(true);
    }),
    { seed: 1, numRuns: 40 },
  );
});
