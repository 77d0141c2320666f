import { expect, test } from 'vitest';
import { EMBEDDING_SIZE } from '../../src/detection/detections.ts';
import { codecs } from '../../src/storage/codecs/index.ts';
import { createRunFixture } from '../support/surveys.ts';

test('a run with one embedding for each detection round-trips, and any other length is rejected', () => {
  const run = createRunFixture('run', [{}, {}]);
  run.detections.embeddings = new Int8Array(2 * EMBEDDING_SIZE);
  expect(codecs.runCodec.decode(codecs.runCodec.encode(run)).detections).toEqual(run.detections);
  run.detections.embeddings = new Int8Array(EMBEDDING_SIZE);
  expect(() => codecs.runCodec.encode(run)).toThrow('do not fit together');
});
