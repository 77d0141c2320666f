import { expect, test } from 'vitest';
import { createPixelRaster } from '../../src/media/image/pyramid-raster.ts';
import { getRunLabels, selectSearchHits } from '../../src/ranking/extra-searches.ts';
import { findHotSpots } from '../../src/ranking/hot-spots.ts';
import { createGridImage, createLevelImage } from '../../src/ranking/thermal-image.ts';
import { TEST_MANIFEST } from '../support/manifest.ts';
import { renderPixels, THERMAL_PALETTES } from '../support/thermal.ts';

const SIZE = { width: 400, height: 300 };

/** Uneven ground with a warm road, a warm roof, a warm body at (100, 200), and optionally a cold pool at (200, 250). */
function getLevel(x: number, y: number, hasPool = false): number {
  if (Math.abs(x - 100) < 4 && Math.abs(y - 200) < 6) return 250;
  if (hasPool && Math.abs(x - 200) < 5 && Math.abs(y - 250) < 5) return 0;
  return Math.abs(y - 60) < 4 || (x > 280 && y > 150) ? 220 : 90 + 80 * Math.sin(x / 60) * Math.cos(y / 50);
}

async function findCenters(image, polarity) {
  const { regions } = await findHotSpots(image, { polarity }, () => {});
  return regions.map(({ cx, cy }) => [cx, cy].map((value) => 10 * Math.round(value / 10))).toSorted();
}

function createPaletteImage(name: string, hasPool = false) {
  const pixels = renderPixels(SIZE.width, SIZE.height, (x, y) => THERMAL_PALETTES[name](getLevel(x, y, hasPool)));
  return createLevelImage(createPixelRaster(pixels), pixels);
}

test.for(['white-hot', 'black-hot', 'iron', 'low-contrast'])(
  'a body is a hot spot in %s, and a road or a roof is not',
  async (name) => {
    expect(await findCenters(createPaletteImage(name), 'either')).toEqual([[100, 200]]);
  },
);

test('a known polarity leaves out cold spots', async () => {
  expect(await findCenters(createPaletteImage('white-hot', true), 'either')).toHaveLength(2);
  expect(await findCenters(createPaletteImage('white-hot', true), 'light')).toEqual([[100, 200]]);
  expect(await findCenters(createPaletteImage('black-hot', true), 'dark')).toEqual([[100, 200]]);
});

test('sensor values have one polarity, and a body on a tile border or beside missing data is one spot', async () => {
  const size = { width: 1500, height: 300 };
  const values = Float32Array.from({ length: size.width * size.height }, (_, index) => {
    const [x, y] = [index % size.width, Math.floor(index / size.width)];
    return y < 185 ? NaN : getLevel(x - 1180, y, true);
  });
  expect(await findCenters(createGridImage({ ...size, unit: 'raw', values }, size), 'dark')).toEqual([[1280, 200]]);
});

test('the hits of each search have its own class', () => {
  const settings = { colorSearch: { colors: [], includesUnusual: true }, hotSpotSearch: { polarity: 'either' } };
  const createResult = (cx) => ({ regions: [{ cx, cy: 0, w: 8, h: 8, score: 0.3 }], maxCount: 1 });
  const hits = selectSearchHits(
    { hotSpotSearch: createResult(2), colorSearch: createResult(1) },
    [],
    TEST_MANIFEST,
    settings,
  );
  const { classes } = getRunLabels(TEST_MANIFEST, settings);
  expect(hits.map(({ cx, classIndex }) => [cx, classes[classIndex].label])).toEqual([
    [1, 'Color match'],
    [2, 'Hot spot'],
  ]);
});
