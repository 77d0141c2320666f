import { expect, test } from 'vitest';
import { expectSceneObjects, renderScene, setUpDetector } from '../support/detector-steps.ts';
import { createYardScene } from '../support/scenes.ts';

const detector = setUpDetector('fast');
// Small, since WebGPU may be emulated.
const scene = createYardScene({ width: 320, height: 256 }, { car: 56, person: 24 }, 3);
const photo = await renderScene(scene).png().toBuffer();

async function detectWith(options: object) {
  await detector.loadModel(options);
  return detector.detectFile(photo, { longSide: 320 });
}

test('the int8 model finds drawn figures on WASM', async () => {
  expectSceneObjects((await detectWith({ backend: 'wasm', precision: 'int8' })).shown, scene.objects, 1);
});

test('the float model gives the same boxes on WebGPU and on WASM', async () => {
  const wasm = await detectWith({ backend: 'wasm', precision: 'float32' });
  const webgpu = await detectWith({ backend: 'webgpu', precision: 'float32' });
  expect([wasm.backend.kind, webgpu.backend.kind]).toEqual(['wasm', 'webgpu']);
  expectSceneObjects(webgpu.shown, scene.objects, 1);
  expect(webgpu.rows).toEqual(wasm.rows.map((row) => row.map((value) => expect.closeTo(value, 2))));
});
