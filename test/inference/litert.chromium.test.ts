import { ByteBuffer } from 'flatbuffers';
import { afterEach, expect, test } from 'vitest';
import onnxUrl from '../../models/fast/fast.int8.onnx?url';
import litertUrl from '../../models/fast/fast.int8.tflite?url';
import manifestJson from '../../models/fast/manifest.json';
import { RuntimeSelector } from '../../src/app/browser/runtime-selector.ts';
import { WorkerDetector } from '../../src/app/browser/worker-detector.ts';
import { WorkerClient } from '../../src/app/worker-client.ts';
import { computeSha256 } from '../../src/core/hash.ts';
import { getBox } from '../../src/detection/detections.ts';
import { computeGcdSimilarity } from '../../src/detection/gcd.ts';
import { parseManifest } from '../../src/detection/manifest.ts';
import { DEFAULT_DETECTION_SETTINGS } from '../../src/detection/settings.ts';
import { loadRuntimeWinner, saveRuntimeWinner } from '../../src/inference/runtime-record.ts';
import { drawScene } from '../support/sample-scene.ts';

const model = { manifest: parseManifest(manifestJson), files: { int8: onnxUrl }, litertUrl };
const cars = ['#e9ebec', '#a9231f', '#27508f'].map((color, index) => ({
  kind: 'car' as const,
  x: 60 + 100 * index,
  y: 50 + 70 * index,
  length: 56,
  heading: 90 * index,
  color,
}));
const { svg } = drawScene({ width: 320, height: 256 }, '<rect width="100%" height="100%" fill="#62666a"/>', cars);
const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
await image.decode();
const frame = await createImageBitmap(image);
const detectors = [];
afterEach(() => {
  for (const detector of detectors.splice(0)) detector.dispose();
  saveRuntimeWinner(undefined);
});

function createDetector(options) {
  detectors.push(new WorkerDetector({ model, backend: 'wasm', threadCount: 1, ...options }));
  return detectors.at(-1);
}

async function detectBoxes(detector, longSide = 320) {
  const detections = await detector.detectFrame(frame, { ...DEFAULT_DETECTION_SETTINGS, longSide });
  return Array.from(detections.scores, (score, index) => ({ ...getBox(detections, index), score }));
}

/** Returns the model with a LiteRT file that runs without an error, but whose list of outputs `edit` has changed. */
async function createFaultyModel(edit) {
  const bytes = await (await fetch(litertUrl)).bytes();
  const buffer = new ByteBuffer(bytes);
  const findVector = (table, field) => buffer.__vector(table + buffer.__offset(table, field));
  const graph = buffer.__indirect(findVector(buffer.__indirect(0), 8));
  edit(new Int32Array(bytes.buffer, findVector(graph, 8), 3));
  const litertFile = { ...model.manifest.litertFile, sha256: await computeSha256(bytes.buffer) };
  return { ...model, manifest: { ...model.manifest, litertFile }, litertUrl: URL.createObjectURL(new Blob([bytes])) };
}

const swapLogitsAndDeltas = (outputs) => outputs.set([outputs[1], outputs[0]]);

function createSelector() {
  return new RuntimeSelector(
    () =>
      new WorkerClient(new Worker(new URL('../../workers/detector.worker.ts', import.meta.url), { type: 'module' })),
  );
}

test('LiteRT.js on two threads finds the boxes of ONNX Runtime at each input size', async () => {
  const [litert, onnx] = [createDetector({ runtime: 'litert', threadCount: 2 }), createDetector({ runtime: 'onnx' })];
  for (const longSide of [320, 250, 320]) {
    const actual = await detectBoxes(litert, longSide);
    const expected = (await detectBoxes(onnx, longSide)).filter(({ score }) => score > 0.3);
    expect(expected.length).toBeGreaterThan(1);
    for (const box of expected) {
      const scores = actual.filter((each) => computeGcdSimilarity(each, box) > 0.9).map(({ score }) => score);
      expect(Math.abs(Math.max(...scores) - box.score)).toBeLessThan(0.08);
    }
  }
  expect((await litert.waitUntilReady()).runtime).toBe('litert');
});

test('the first result comes from ONNX Runtime, and a later call uses the winner of the trial', async () => {
  const detector = createDetector();
  await detectBoxes(detector);
  expect((await detector.waitUntilReady()).runtime).toBe('onnx');
  await expect.poll(loadRuntimeWinner, { timeout: 150_000 }).toBeDefined();
  // The winner depends on the processor.
  saveRuntimeWinner('litert');
  expect((await detector.waitUntilReady()).runtime).toBe('litert');
});

test('wrong results lose the trial, but a failed download decides nothing', async () => {
  const { signal } = new AbortController();
  await createSelector().runTrialIfDue({ ...model, litertUrl: 'blob:missing' }, signal);
  expect(loadRuntimeWinner()).toBeUndefined();
  await createSelector().runTrialIfDue(await createFaultyModel(swapLogitsAndDeltas), signal);
  expect(loadRuntimeWinner()).toBe('onnx');
});

// Last, since LiteRT.js then stays disabled on this page.
test('a run that does not echo its nonce is repeated on ONNX Runtime', async () => {
  saveRuntimeWinner('litert');
  const detector = createDetector({ model: await createFaultyModel((outputs) => outputs[2]--) });
  expect((await detector.waitUntilReady()).runtime).toBe('litert');
  expect(await detectBoxes(detector)).toEqual(await detectBoxes(createDetector({ runtime: 'onnx' })));
  expect((await detector.waitUntilReady()).runtime).toBe('onnx');
  expect(loadRuntimeWinner()).toBeUndefined();
});
