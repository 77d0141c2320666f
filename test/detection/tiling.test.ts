import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { computeTiles } from '../../src/detection/tiling.ts';
import { createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';

const sideArbitrary = fc.integer({ min: 1, max: 9000 });
const containsPoint = ({ x, y, width, height }, px, py) => px >= x && px <= x + width && py >= y && py <= y + height;

test('tiles are aligned and of similar size, and every point is in a core with its margin', async () => {
  const tiling = fc.record({
    maxTileSize: fc.integer({ min: 512, max: 2048 }).map((side) => ({ width: side, height: side })),
    margin: fc.nat(128),
    alignment: fc.constant(32),
  });
  await fc.assert(
    fc.property(
      sideArbitrary,
      sideArbitrary,
      tiling,
      createNumberArbitrary(0, 1),
      createNumberArbitrary(0, 1),
      (width, height, tiling, u, v) => {
        const tiles = computeTiles({ width, height }, tiling);
        for (const { window } of tiles) {
          expect([window.x % 32, window.y % 32]).toEqual([0, 0]);
          expect(Math.max(window.width, window.height)).toBeLessThanOrEqual(tiling.maxTileSize.width);
          expect(window.x + window.width).toBeLessThanOrEqual(width);
          expect(window.y + window.height).toBeLessThanOrEqual(height);
          expect(window.width).toBeGreaterThanOrEqual(Math.min(width, tiling.maxTileSize.width / 2 - 64));
        }
        const [x, y] = [u * width, v * height];
        const marginCorners = [-tiling.margin, tiling.margin].map((offset) => [
          Math.min(width, Math.max(0, x + offset)),
          Math.min(height, Math.max(0, y + offset)),
        ]);
        const coversPoint = ({ core, window }) =>
          containsPoint(core, x, y) && marginCorners.every(([px, py]) => containsPoint(window, px, py));
        expect(tiles.some(coversPoint)).toBe(true);
      },
    ),
    SEEDED_RUN_PARAMETERS,
  );
});

test('an image within the maximum tile size is one tile', () => {
  const whole = { x: 0, y: 0, width: 1280, height: 720 };
  expect(computeTiles(whole, { maxTileSize: { width: 1280, height: 1280 }, margin: 128, alignment: 32 })).toEqual([
    { window: whole, core: whole },
  ]);
});
