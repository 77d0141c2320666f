import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { computeGcdSimilarity, computeIou } from '../../src/detection/gcd.ts';
import { applyNms } from '../../src/detection/nms.ts';
import agreement from '../fixtures/agreement-vectors.json' with { type: 'json' };
import { createBoxArbitrary, createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';

const classGroups = ['person', 'vehicle', 'vehicle', 'vehicle'];
const rescoring = { expectedVoteCount: 6, minScore: 0.1 };
const gcd = { metric: 'gcd', threshold: 0.72, classGroups } as const;
const createCandidate = (cx, score, classIndex) => ({ cx, cy: 50, w: 30, h: 20, score, classIndex });

const candidateArbitrary = fc
  .tuple(createBoxArbitrary(60), fc.integer({ min: 1, max: 63 }), fc.nat(3))
  .map(([box, score, classIndex]) => ({ ...box, score: score / 64, classIndex }));
const candidatesArbitrary = fc.array(candidateArbitrary, { maxLength: 200, size: 'max' });

/** The reference implementation: NMS with box voting in each class, then across the classes of each group. */
function applyBruteForceNms(candidates, computeSimilarity, threshold) {
  let remaining = candidates.toSorted((a, b) => b.score - a.score);
  const objects = [];
  while (remaining.length > 0) {
    const best = remaining[0];
    const suppressed = remaining.filter(
      (other) => other.classIndex === best.classIndex && computeSimilarity(best, other) >= threshold,
    );
    remaining = remaining.filter((other) => !suppressed.includes(other));
    const weights = suppressed.map((other) => (other.score * computeSimilarity(best, other)) ** 2);
    const computeMean = (key) =>
      suppressed.reduce((sum, other, i) => sum + other[key] * weights[i], 0) / weights.reduce((a, b) => a + b);
    const expectedBox = Object.fromEntries(
      ['cx', 'cy', 'w', 'h'].map((key) => [key, expect.closeTo(computeMean(key), 6)]),
    );
    const merged = { ...best, ...expectedBox, alternatives: [] };
    const primary = objects.find(
      ({ source }) =>
        classGroups[source.classIndex] === classGroups[best.classIndex] && computeSimilarity(source, best) >= threshold,
    );
    if (primary) primary.merged.alternatives.push(merged);
    else objects.push({ source: best, merged });
  }
  return objects.map(({ merged }) => merged);
}

test.each([
  ['gcd', computeGcdSimilarity],
  ['iou', computeIou],
])('%s NMS over the index equals comparing all pairs', async (metric, computeSimilarity) => {
  await fc.assert(
    fc.property(candidatesArbitrary, createNumberArbitrary(0.1, 0.9), (candidates, threshold) => {
      expect(applyNms(candidates, { metric, threshold, classGroups })).toEqual(
        applyBruteForceNms(candidates, computeSimilarity, threshold),
      );
    }),
    { ...SEEDED_RUN_PARAMETERS, numRuns: 100 },
  );
});

test('a vehicle scored as two classes is one object that keeps its runner-up', () => {
  const objects = applyNms(
    [createCandidate(50, 0.4, 2), createCandidate(51, 0.7, 1), createCandidate(50, 0.2, 3)],
    gcd,
  );
  expect(objects).toMatchObject([{ classIndex: 1, score: 0.7, alternatives: [{ classIndex: 2 }, { classIndex: 3 }] }]);
});

test('a rider is not suppressed by a vehicle, nor a car by an adjacent one', () => {
  expect(
    applyNms([createCandidate(50, 0.7, 1), createCandidate(50, 0.3, 0), createCandidate(80, 0.6, 1)], gcd),
  ).toHaveLength(3);
});

test.for(agreement.cases)('candidates that score $scores are rescored to $score', ({ scores, score }) => {
  const candidates = scores.map((each) => createCandidate(50, each, 1));
  expect(applyNms(candidates, { ...gcd, rescoring })).toMatchObject([{ score: expect.closeTo(score, 5) }]);
});

test('rescoring reorders detections, and the classes of one detection', () => {
  const van = Array(6).fill(createCandidate(50, 0.4, 2));
  const objects = applyNms([createCandidate(200, 0.55, 1), createCandidate(50, 0.5, 1), ...van], { ...gcd, rescoring });
  expect(objects).toMatchObject([{ cx: 50, classIndex: 2, alternatives: [{ classIndex: 1 }] }, { cx: 200 }]);
});

test.for([
  ['equal in both', 6, 6],
  ['mostly in the second', 1, 6],
])('an object in two tiles, with votes %s, scores as in one tile', ([, ...counts]) => {
  const candidates = counts.flatMap((count, tile) =>
    Array(count).fill({ ...createCandidate(50, 0.4, 1), tileIndex: tile }),
  );
  expect(applyNms(candidates, { ...gcd, rescoring })).toMatchObject([{ score: expect.closeTo(0.4, 5) }]);
});

test('a lower decoding threshold adds detections and changes no score', async () => {
  const computeScores = (candidates, minScore) =>
    applyNms(
      candidates.filter(({ score }) => score > minScore),
      { ...gcd, rescoring },
    ).map(({ score }) => Math.fround(score));
  await fc.assert(
    fc.property(candidatesArbitrary, (candidates) => {
      expect(computeScores(candidates, 0).filter((score) => score > Math.fround(0.1))).toEqual(
        computeScores(candidates, 0.1),
      );
    }),
    SEEDED_RUN_PARAMETERS,
  );
});

test('the number of detections is unlimited', () => {
  const candidates = Array.from({ length: 30_000 }, (_, index) => createCandidate(index * 40, 0.5, 1));
  expect(applyNms(candidates, gcd)).toHaveLength(30_000);
});
