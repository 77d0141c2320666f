import { expect, test } from 'vitest';
import { expectSceneObjects, renderScene, setUpDetector } from '../support/detector-steps.ts';
import { createSolidYardScene } from '../support/scenes.ts';

const detector = setUpDetector('fast');
// Small, since WebGPU is emulated here.
const scene = createSolidYardScene({ width: 320, height: 256 }, { car: 56, person: 24 }, 3);
const photo = await renderScene(scene).png().toBuffer();
const detectPhoto = () => detector.detectFile(photo, { longSide: 320 });

/** The newest worker that is not one of the runtime's own threads. */
const evaluateInWorker = (script) =>
  detector
    .getWorkers()
    .findLast((worker) => worker.url().includes('detector'))
    .evaluate(script);

test('by default, int8 on WASM is chosen over a software adapter', async () => {
  expect((await detectPhoto()).backend).toMatchObject({ kind: 'wasm', precision: 'int8' });
});

test('WebGPU and WASM give the same boxes from the float model', async () => {
  await detector.loadModel({ backend: 'wasm', precision: 'float32' });
  const wasm = await detectPhoto();
  await detector.loadModel({ backend: 'webgpu', precision: 'float32' });
  const webgpu = await detectPhoto();
  expect([wasm.backend.kind, webgpu.backend.kind]).toEqual(['wasm', 'webgpu']);
  expectSceneObjects(webgpu.shown, scene.objects, 1);
  expect(webgpu.rows).toEqual(wasm.rows.map((row) => row.map((value) => expect.closeTo(value, 2))));
});

test('a job finishes on WASM after the GPU device is lost', async () => {
  await detector.loadModel({ backend: 'webgpu' });
  await evaluateInWorker(() => {
    const { createCommandEncoder } = GPUDevice.prototype;
    GPUDevice.prototype.createCommandEncoder = function (...options) {
      this.destroy();
      return createCommandEncoder.apply(this, options);
    };
  });
  const { backend, shown } = await detectPhoto();
  expect(backend).toMatchObject({ kind: 'wasm', fallbackReason: expect.stringContaining('WebGPU stopped working') });
  expectSceneObjects(shown, scene.objects, 1);
});

function hangBufferReads() {
  GPUBuffer.prototype.mapAsync = () => new Promise(() => undefined);
}

test('a job finishes on WASM after the GPU hangs', async () => {
  await detector.loadModel({ backend: 'webgpu', timeoutSeconds: 8 });
  await evaluateInWorker(hangBufferReads);
  const { backend, shown } = await detectPhoto();
  expect(backend).toMatchObject({ kind: 'wasm', fallbackReason: expect.stringContaining('stopped responding') });
  expectSceneObjects(shown, scene.objects, 1);
});

/** Loads on WebGPU, in a worker that runs `injectFault` first. */
async function loadWithFault(injectFault, options) {
  await detector.getPage().route('**/detector.worker-*.js', async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: `(${injectFault})();${await response.text()}` });
  });
  await detector.loadModel({ backend: 'webgpu', ...options });
  await detector.getPage().unrouteAll();
}

function zeroBufferReads() {
  const { getMappedRange } = GPUBuffer.prototype;
  GPUBuffer.prototype.getMappedRange = function (...range) {
    const mapped = getMappedRange.apply(this, range);
    return this.usage & GPUBufferUsage.MAP_READ ? new ArrayBuffer(mapped.byteLength) : mapped;
  };
}

test.each([
  ['returns wrong values without an error', zeroBufferReads, {}, 'test picture'],
  ['hangs from the start', hangBufferReads, { timeoutSeconds: 4 }, 'stopped responding'],
])('falls back to WASM if the GPU %s', async (_, injectFault, options, reason) => {
  await loadWithFault(injectFault, options);
  const { backend, shown } = await detectPhoto();
  expect(backend).toMatchObject({ kind: 'wasm', fallbackReason: expect.stringContaining(reason) });
  expectSceneObjects(shown, scene.objects, 1);
});
