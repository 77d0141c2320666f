import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseManifest } from '../../src/detection/manifest.ts';
import { TEST_MANIFEST_JSON } from '../support/manifest.ts';

test('the bundled models match their manifests, and stay under 50 MB', () => {
  const ids = readdirSync('models').filter((id) => existsSync(`models/${id}/manifest.json`));
  expect(ids).toContain('fast');
  let total = 0;
  for (const id of ids) {
    const manifest = parseManifest(JSON.parse(readFileSync(`models/${id}/manifest.json`, 'utf8')));
    expect(manifest.id).toBe(id);
    for (const { path, sizeBytes, sha256 } of [...Object.values(manifest.files), manifest.litertFile]) {
      const content = readFileSync(`models/${id}/${path}`);
      expect([content.length, createHash('sha256').update(content).digest('hex')]).toEqual([sizeBytes, sha256]);
      total += sizeBytes;
    }
  }
  expect(total).toBeLessThan(50e6);
});

test.each([
  [{ format: 2 }, 'at format'],
  [{ files: {} }, 'name a float32, float16 or int8 file'],
  [{ classes: [{ name: 'boat', label: 'Boat', group: 'boats' }] }, '"boats" is not one of: person, vehicle'],
  [{ objectPixels: [200, 4] }, 'the smaller value comes first'],
  [{ files: { int8: { ...TEST_MANIFEST_JSON.files.int8, path: '../x.onnx' } } }, 'a file name with no folder'],
])('reports the invalid field of %j', (change, message) => {
  expect(() => parseManifest({ ...TEST_MANIFEST_JSON, ...change })).toThrow(message);
});

test('thresholds are optional, each with its default', () => {
  const defaults = { minScore: 0.1, sizeReferenceScore: 0.5, highConfidenceScore: 0.6 };
  expect(parseManifest(TEST_MANIFEST_JSON).thresholds).toEqual(defaults);
  expect(parseManifest({ ...TEST_MANIFEST_JSON, thresholds: { minScore: 0.05 } }).thresholds).toEqual({
    ...defaults,
    minScore: 0.05,
  });
});
