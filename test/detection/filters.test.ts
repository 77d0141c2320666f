import { expect, test } from 'vitest';
import {
  filterByGroundSize,
  filterFragments,
  filterOversizedBoxes,
  mergeRenderings,
} from '../../src/detection/filters.ts';

const manifest = {
  thresholds: { sizeReferenceScore: 0.5, highConfidenceScore: 0.6 },
  groups: ['person', 'vehicle'].map((name) => ({ name, confidenceThreshold: 0.2 })),
  classes: [
    { name: 'pedestrian', group: 'person', sizeRangeMeters: [0.2, 3] },
    { name: 'car', group: 'vehicle', sizeRangeMeters: [1.4, 8] },
    { name: 'bicycle', group: 'vehicle', sizeRangeMeters: [0.4, 3.5] },
  ],
};
const person = { cx: 200, cy: 500, w: 100, h: 290, score: 0.25, classIndex: 0, alternatives: [] };
const bicycle = { ...person, classIndex: 2 };
const car = { cx: 900, cy: 500, w: 60, h: 30, score: 0.7, classIndex: 1, alternatives: [] };

test.for([
  ['five car lengths long is removed', car, false],
  ['beside a car of matching scale is kept', { ...car, w: 700 }, true],
  ['with small cars only higher in the image is kept', { ...car, cy: 100 }, true],
  ['beside a low-scoring car is kept', { ...car, score: 0.4 }, true],
])('a low-scoring bicycle %s', ([, other, isKept]) => {
  expect(filterOversizedBoxes([other, bicycle], manifest, 120)).toEqual(isKept ? [other, bicycle] : [other]);
});

test('each filter keeps a person with its score, and lowers its plausibility', () => {
  const expected = { ...person, plausibility: 0.5 };
  expect(filterOversizedBoxes([car, person], manifest, 120)).toEqual([car, expected]);
  const parent = { ...person, w: 400, h: 800, score: 0.9 };
  expect(filterFragments([parent, person], manifest, 120)).toEqual([parent, expected]);
  for (const source of ['mosaic', 'height-tag']) {
    const groundScale = { source, getResolution: () => 1 };
    expect(filterByGroundSize([person], manifest, groundScale, { width: 2000, height: 2000 })).toEqual([expected]);
  }
});

test('a vehicle too large for its class takes the class of a runner-up that fits', () => {
  const runnerUp = { ...car, score: 0.3 };
  const detection = { ...car, classIndex: 2, score: 0.4, alternatives: [runnerUp] };
  const groundScale = { source: 'mosaic', getResolution: () => 0.1 };
  expect(filterByGroundSize([detection], manifest, groundScale, { width: 2000, height: 2000 })).toEqual([runnerUp]);
});

test('a bicycle is removed where another rendering, and not its own, has a person of half its score', () => {
  const rider = { ...person, score: 0.7, tileIndex: 0 };
  const [own, inverted] = [0, 1].map((tileIndex) => ({ ...bicycle, tileIndex }));
  expect(
    mergeRenderings(
      [
        [rider, own],
        [inverted, { ...car, tileIndex: 1 }],
      ],
      manifest,
    ),
  ).toEqual([rider, own, { ...car, tileIndex: 1 }]);
});

test.each([
  [0.4, 1],
  [0.6, 2],
])("a person of 0.25 and another rendering's bicycle of %d give %i candidates", (score, expectedCount) => {
  const renderings = [[{ ...person, tileIndex: 0 }], [{ ...bicycle, score, tileIndex: 1 }]];
  expect(mergeRenderings(renderings, manifest)).toHaveLength(expectedCount);
});
