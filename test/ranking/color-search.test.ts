import { expect, test } from 'vitest';
import { boxToRect } from '../../src/core/geometry.ts';
import { findColorMatches } from '../../src/ranking/color-search.ts';
import { selectSearchHits } from '../../src/ranking/extra-searches.ts';
import { verifyColorMatches } from '../../src/ranking/verification.ts';
import { drawRaster } from '../support/color-scenes.ts';
import { TEST_MANIFEST } from '../support/manifest.ts';

const RED_JACKET = { colors: ['#c8323c'], includesUnusual: false };
const createPatch = (x, y, color, side = 16) => ({ x, y, width: side, height: side, color });

async function findRects(raster, colorSearch, detections = []) {
  const results = { colorSearch: await findColorMatches({ raster, colorSearch, yieldPoint() {} }) };
  const matches = selectSearchHits(results, detections, TEST_MANIFEST, { colorSearch });
  expect(matches.every(({ classIndex, score }) => classIndex === 2 && score >= 0.1)).toBe(true);
  return matches.map(boxToRect).map(({ x, y, width, height }) => [x, y, width, height]);
}

test('a color matches in sun and in shade, and other hues do not', async () => {
  const colors = [
    [235, 60, 70],
    [110, 25, 40],
    [40, 90, 200],
    [230, 220, 60],
    [120, 95, 70],
  ];
  const raster = drawRaster(
    800,
    600,
    colors.map((color, index) => createPatch(100 * (index + 1), 200, color)),
  );
  expect((await findRects(raster, RED_JACKET)).toSorted()).toEqual([
    [100, 200, 16, 16],
    [200, 200, 16, 16],
  ]);
});

test('a vivid color from a close-up matches the duller one of an aerial photo', async () => {
  const raster = drawRaster(800, 600, [createPatch(100, 200, [160, 75, 70])]);
  expect(await findRects(raster, { colors: ['#f00a14'], includesUnusual: false })).toEqual([[100, 200, 16, 16]]);
});

test('a region that crosses tiles of a downscaled scan is one match', async () => {
  const raster = drawRaster(4000, 2200, [createPatch(2032, 2032, [200, 40, 50], 32)]);
  expect(await findRects(raster, RED_JACKET)).toEqual([[2032, 2032, 32, 32]]);
});

test('a shown detection suppresses a match, and a hidden one does not', async () => {
  const raster = drawRaster(
    800,
    600,
    [100, 200].map((x) => createPatch(x, 200, [200, 40, 50])),
  );
  const detections = [
    [108, 0.6],
    [208, 0.15],
  ].map(([cx, score]) => ({ cx, cy: 208, w: 20, h: 30, score, classIndex: 0 }));
  expect(await findRects(raster, RED_JACKET, detections)).toEqual([[200, 200, 16, 16]]);
});

test('an unusual color is a saturated one that is rare in its image', async () => {
  const patches = [
    createPatch(0, 0, [230, 220, 60], 600),
    createPatch(900, 700, [40, 90, 200], 8),
    createPatch(700, 700, [90, 90, 90], 8),
  ];
  const colorSearch = { colors: [], includesUnusual: true };
  expect(await findRects(drawRaster(2000, 1500, patches), colorSearch)).toEqual([[900, 700, 8, 8]]);
});

test('the verifier can make a match less likely, unless few patches in the image have its chosen color', async () => {
  const whitePatches = [100, 200, 300, 400].map((x) => createPatch(x, 400, [245, 245, 245]));
  const raster = drawRaster(800, 600, [createPatch(100, 200, [200, 40, 50]), ...whitePatches]);
  const colorSearch = { colors: ['#f5f5f5', '#c8323c'], includesUnusual: true };
  const results = { colorSearch: await findColorMatches({ raster, colorSearch, yieldPoint() {} }) };
  const matches = selectSearchHits(results, [], TEST_MANIFEST, { colorSearch });
  const getShownRows = async (logit) => {
    const verifier = { cropSize: 8, contextFactor: 1, run: async () => ({ logit, embedding: new Float32Array(32) }) };
    const verified = await verifyColorMatches(matches, { raster, verifier, yieldPoint() {} });
    return verified.filter(({ score }) => score >= 0.2).map(({ cy }) => cy);
  };
  expect([await getShownRows(-6), await getShownRows(6)]).toEqual([[208], [208, 408, 408, 408, 408]]);
});
