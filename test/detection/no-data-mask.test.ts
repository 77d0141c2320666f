import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { NO_DATA_GRAY } from '../../src/core/raster.ts';
import { computeNoDataMask, isNoDataAt } from '../../src/detection/no-data-mask.ts';
import { createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';

function createImage(width, height, getGray) {
  const data = Uint8ClampedArray.from({ length: width * height * 4 }, (_, offset) =>
    offset % 4 === 3 ? 255 : getGray((offset >> 2) % width, Math.floor((offset >> 2) / width)),
  );
  return { data, width, height };
}

test('a margin is located to within a cell, for any fill value and overview size', async () => {
  const side = fc.integer({ min: 1, max: 70 });
  const fraction = createNumberArbitrary(0, 1);
  await fc.assert(
    fc.property(
      side,
      side,
      fc.constantFrom(NO_DATA_GRAY, 0, 255),
      fraction,
      fraction,
      fraction,
      (width, height, fill, cut, x, y) => {
        const getEdgeDistance = (column, row) => column + row - cut * (width + height);
        const mask = computeNoDataMask(
          createImage(width, height, (column, row) => (getEdgeDistance(column, row) < 0 ? fill : 90)),
        );
        const distance = getEdgeDistance(x * width, y * height);
        fc.pre(Math.abs(distance) > 9);
        expect(isNoDataAt(mask, { x, y })).toBe(distance < 0);
      },
    ),
    SEEDED_RUN_PARAMETERS,
  );
});

test('gray ground in which most pixels equal a fill value is not masked', () => {
  const { cells } = computeNoDataMask(createImage(64, 48, (x, y) => NO_DATA_GRAY + ((x + y) % 5 === 0 ? 1 : 0)));
  expect(cells).toEqual(new Uint8Array(16 * 12));
});

test('a mosaic with no data is masked everywhere', () => {
  expect(isNoDataAt(computeNoDataMask(undefined), { x: 1, y: 0.3 })).toBe(true);
});
