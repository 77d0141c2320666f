import * as fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import accurateManifest from '../../models/accurate/manifest.json' with { type: 'json' };
import fastManifest from '../../models/fast/manifest.json' with { type: 'json' };
import { EMBEDDING_SIZE } from '../../src/detection/detections.ts';
import { parseManifest } from '../../src/detection/manifest.ts';
import { DEFAULT_THRESHOLD, logitToScore, MIN_COMBINED_SCORE, scoreToLogit } from '../../src/ranking/combined-score.ts';
import { readCrop, verifyPeople } from '../../src/ranking/verification.ts';
import { drawRaster, GRASS } from '../support/color-scenes.ts';
import { TEST_MANIFEST } from '../support/manifest.ts';

const [PERSON, CAR] = [0, 1];
const FORMAT = { cropSize: 16, contextFactor: 1.6 };
const createDetection = (cx, cy, score, classIndex = PERSON) => ({
  cx,
  cy,
  w: 10,
  h: 10,
  score,
  classIndex,
  alternatives: [],
});

function runVerification(detections, raster, getLogit) {
  const run = vi.fn(async (crop) => ({ logit: getLogit(crop), embedding: new Float32Array(EMBEDDING_SIZE).fill(0.1) }));
  const job = { raster, manifest: TEST_MANIFEST, verifier: { ...FORMAT, run }, searchedMegapixels: 1, yieldPoint() {} };
  return verifyPeople(detections, job).then((results) => ({ results, runCount: run.mock.calls.length }));
}

const isCenterRed = ({ data }) => data[4 * (8 * 16 + 8)] > 150;
const createRocks = (count) => Array.from({ length: count }, (_, index) => createDetection(20 + 12 * index, 300, 0.25));

describe('the combined score', () => {
  test("passes the bundled models' default confidence at the default logit", () => {
    for (const { groups, thresholds } of [accurateManifest, fastManifest].map(parseManifest)) {
      expect(logitToScore(DEFAULT_THRESHOLD.logit)).toBeCloseTo(groups[0].confidenceThreshold, 9);
      expect(thresholds.minScore).toBe(MIN_COMBINED_SCORE);
    }
  });

  test('is invertible', () => {
    for (const logit of [-12, -1, 0, 9]) expect(scoreToLogit(logitToScore(logit))).toBeCloseTo(logit, 6);
  });
});

describe('verifyPeople', () => {
  test('finds a low-scoring person in a rare color among rocks, without classifying every rock', async () => {
    const raster = drawRaster(2000, 1500, [{ x: 95, y: 95, width: 10, height: 10, color: [220, 30, 30] }]);
    const detections = [...createRocks(60), createDetection(100, 100, 0.15)];
    const { results, runCount } = await runVerification(detections, raster, (crop) => (isCenterRed(crop) ? 4 : -4));
    expect(results.filter(({ score }) => score >= 0.2)).toEqual([results[60]]);
    expect(runCount).toBe(13);
  });

  test('classifies every detection that its prior would show, however many are rejected', async () => {
    // Too small a fraction to be a crowd.
    const detections = createRocks(160).map((each, index) => (index < 20 ? { ...each, score: 0.6 } : each));
    expect((await runVerification(detections, drawRaster(2000, 600), () => -9)).runCount).toBe(20);
  });

  test('keeps the order of the scores among people in the color of the ground', async () => {
    const detections = [0.9, 0.4, 0.2, 0.11].map((score, index) => createDetection(50 + 50 * index, 50, score));
    const { results } = await runVerification(detections, drawRaster(800, 600), () => 1);
    const scores = results.map(({ score }) => score);
    expect(scores).toEqual([...new Set(scores)].toSorted((a, b) => b - a));
  });

  test("keeps the detector's score for a box that overlaps a verified person", async () => {
    const detections = [0.5, 0.3, 0.12].map((score, index) => createDetection(50 + 2 * index, 50, score));
    const { results } = await runVerification(detections, drawRaster(800, 600), () => 5);
    expect(results[0].score).toBeGreaterThan(0.5);
    expect(results.slice(1)).toEqual(detections.slice(1));
  });

  test("leaves a crowd's scores unchanged", async () => {
    const detections = createRocks(30).map((each) => ({ ...each, score: 0.7 }));
    expect(await runVerification(detections, drawRaster(800, 600), () => -9)).toEqual({
      results: detections,
      runCount: 0,
    });
  });

  test('drops no detection, moves no box and changes no vehicle', async () => {
    const raster = drawRaster(64, 48);
    const detection = fc
      .tuple(fc.nat(64), fc.nat(48), fc.double({ min: 0.1, max: 1, noNaN: true }), fc.constantFrom(PERSON, CAR))
      .map((values) => createDetection(...values));
    const property = fc.asyncProperty(
      fc.array(detection),
      fc.integer({ min: -99, max: 99 }),
      async (detections, logit) => {
        const { results } = await runVerification(detections, raster, () => logit);
        expect(results).toHaveLength(detections.length);
        for (const [index, { score, ...rest }] of detections.entries()) {
          expect(results[index]).toMatchObject(rest.classIndex === CAR ? { score, ...rest } : rest);
          expect(Math.fround(results[index].score)).toBeGreaterThanOrEqual(Math.fround(MIN_COMBINED_SCORE));
        }
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 25 });
  });
});

test('readCrop centers a box at the corner of the image', async () => {
  const raster = drawRaster(50, 50, [{ x: 1, y: 1, width: 10, height: 10, color: [255, 0, 0] }]);
  const { data } = await readCrop(raster, { cx: 6, cy: 6, w: 10, h: 10 }, FORMAT);
  const redColumns = [...Array(16).keys()].filter((column) => data[4 * (8 * 16 + column)] === 255);
  expect(redColumns).toEqual([3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
  expect([...data.subarray(0, 3)]).toEqual(GRASS);
});
