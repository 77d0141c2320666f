import { expect, test } from 'vitest';
import { createAnchorGrid } from '../../src/detection/anchors.ts';
import { decodeCandidates } from '../../src/detection/decode.ts';
import { TEST_MANIFEST } from '../support/manifest.ts';

const paddedSize = { width: 64, height: 32 };
const createOutput = () => ({
  logits: new Float32Array(160 * 2).fill(-9),
  deltas: new Float32Array(160 * 4),
  paddedSize,
});

test.each([
  [0, { cx: 2, cy: 2, w: 16, h: 16 }],
  [1, { cx: 6, cy: 2, w: 16, h: 16 }],
  [2, { cx: 2, cy: 6, w: 16, h: 16 }],
  [4, { cx: 10, cy: 2, w: 16, h: 16 }],
  [32, { cx: 2, cy: 10, w: 16, h: 16 }],
  [128, { cx: 4, cy: 4, w: 32, h: 32 }],
  [159, { cx: 60, cy: 28, w: 32, h: 32 }],
])('anchor %i is ordered by level, row, column and position in the cell', (index, anchor) => {
  expect(createAnchorGrid(TEST_MANIFEST.anchors, paddedSize).getAnchor(index)).toEqual(anchor);
});

test('decodes only the anchors that score above minScore', () => {
  const output = createOutput();
  output.logits[4 * 2 + 1] = 0;
  output.logits[9 * 2] = -2.3;
  output.deltas.set([1, -0.5, 2 * Math.LN2, 99], 4 * 4);
  expect(decodeCandidates(output, TEST_MANIFEST, 0.1)).toEqual([
    { cx: 14, cy: 0, w: expect.closeTo(32, 4), h: 16 * Math.exp(4), score: 0.5, classIndex: 1 },
  ]);
});

test('non-finite outputs throw instead of giving no candidates', () => {
  const output = createOutput();
  output.logits.fill(NaN);
  expect(() => decodeCandidates(output, TEST_MANIFEST, 0.1)).toThrow('not numbers');
});
