import { describe, expect, test } from 'vitest';
import { createAnchorGrid } from '../../../src/detection/anchors.ts';
import { isNoDataAt } from '../../../src/detection/no-data-mask.ts';
import { DEFAULT_DETECTION_SETTINGS } from '../../../src/detection/settings.ts';
import { Stopwatch } from '../../../src/detection/stopwatch.ts';
import { analyzeImage } from '../../../src/media/image/analyze-image.ts';
import { TEST_MANIFEST } from '../../support/manifest.ts';
import { renderPixels } from '../../support/thermal.ts';

const SIZE = { width: 96, height: 64 };
const getGroundColor = (x, y) => [90 + 50 * Math.sin(x / 5), 120 + 40 * Math.cos(y / 7), 70];

function analyze(getColor, { hasPerson = false, georeference = undefined } = {}) {
  const run = async ({ width, height }) => {
    const paddedSize = { width, height };
    const { count } = createAnchorGrid(TEST_MANIFEST.anchors, paddedSize);
    const logits = new Float32Array(2 * count).fill(-9).fill(2, 0, hasPerson ? 1 : 0);
    return { logits, deltas: new Float32Array(4 * count), paddedSize };
  };
  return analyzeImage({
    raster: { ...SIZE, readWindow: async (_, { width, height }) => renderPixels(width, height, getColor) },
    network: { manifest: TEST_MANIFEST, run },
    settings: DEFAULT_DETECTION_SETTINGS,
    stopwatch: new Stopwatch(),
    georeference,
  });
}

const applyGain = (gain) => (x, y) => getGroundColor(x, y).map((level) => level * gain);

describe.each([
  ['black', () => [0, 0, 0], 'dark'],
  ['underexposed', applyGain(1 / 12), 'dark'],
  ['burnt-out', applyGain(5), 'bright'],
  ['foggy', (x) => [180 + (x % 5), 182, 185], 'blank'],
])('a %s photo', (_, getColor, word) => {
  test('fails if nothing is detected', () => expect(analyze(getColor)).rejects.toThrow(`too ${word} to search`));

  test('keeps a detected person, and covers no ground', async () => {
    const { detections, imageDefect, noDataMask } = await analyze(getColor, { hasPerson: true });
    expect(detections.scores).toHaveLength(1);
    expect(imageDefect).toBeDefined();
    expect(isNoDataAt(noDataMask, { x: 0.5, y: 0.5 })).toBe(true);
  });
});

test.for([1 / 4, 1, 1.5])('a photo at %f times the exposure has no defect', async (gain) => {
  expect(await analyze(applyGain(gain))).toMatchObject({ imageDefect: undefined, noDataMask: undefined });
});

test('a mosaic names the classes that it is too coarse for, and fails if that is all of them', async () => {
  const analyzeAt = (metersPerPixel) =>
    analyze(getGroundColor, { georeference: { kind: 'mosaic', size: SIZE, metersPerPixel } });
  expect((await analyzeAt(0.1)).unresolvedLabels).toBeUndefined();
  expect((await analyzeAt(0.5)).unresolvedLabels).toEqual(['Person']);
  await expect(analyzeAt(3)).rejects.toThrow('too coarse to search');
});

test("a mosaic's wide black margin is not a defect", async () => {
  const georeference = { kind: 'mosaic', size: SIZE, metersPerPixel: 0.1 };
  const { imageDefect } = await analyze((x, y) => (x < 8 ? getGroundColor(x, y) : [0, 0, 0]), { georeference });
  expect(imageDefect).toBeUndefined();
});

test.for([
  ['black', [3, 2, 4]],
  ['burnt-out', [255, 255, 250]],
])('the %s half of a photo is masked, and a small patch is not', async ([, color]) => {
  const isPatch = (x, y) => x >= 72 && x < 80 && y >= 28 && y < 36;
  const { noDataMask } = await analyze((x, y) => (x < 48 || isPatch(x, y) ? color : getGroundColor(x, y)));
  expect([0.01, 0.49, 0.51, 0.79].map((x) => isNoDataAt(noDataMask, { x, y: 0.5 }))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});
