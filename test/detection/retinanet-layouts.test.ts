import { expect, test } from 'vitest';
import { createAnchorGrid } from '../../src/detection/anchors.ts';
import { decodeCandidates } from '../../src/detection/decode.ts';
import { parseManifest } from '../../src/detection/manifest.ts';
// Made by each library's own anchor generator and box coder, at RetinaNet's default settings.
// A row is an anchor's index, four deltas, and the corners that they decode to.
import references from '../fixtures/retinanet-boxes.json';
import { TEST_MANIFEST_JSON } from '../support/manifest.ts';

test.each(references)('boxes decode as in $source', ({ anchors, padded: paddedSize, count, rows }) => {
  const deltaScales = { centre: 1, size: 1, maxLogSize: Math.log(1000 / 16) };
  const manifest = parseManifest({ ...TEST_MANIFEST_JSON, anchors, deltas: deltaScales });
  expect(createAnchorGrid(manifest.anchors, paddedSize).count).toBe(count);

  const output = { logits: new Float32Array(count * 2).fill(-9), deltas: new Float32Array(count * 4), paddedSize };
  for (const [index, ...values] of rows) {
    output.logits[index * 2] = 1;
    output.deltas.set(values.slice(0, 4), index * 4);
  }
  const corners = decodeCandidates(output, manifest, 0.5).map(({ cx, cy, w, h }) => [
    cx - w / 2,
    cy - h / 2,
    cx + w / 2,
    cy + h / 2,
  ]);
  expect(corners).toEqual(rows.map((row) => row.slice(5).map((value) => expect.closeTo(value, 2))));
});
