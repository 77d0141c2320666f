import { Tensor } from '@litertjs/core';
import { expose } from 'comlink';
import { getLongSide, scaleSize, sizeToRect } from '../../../src/core/geometry.ts';
import type { Backend } from '../../../src/inference/backend.ts';
import { loadRuntime } from '../../../src/inference/browser-runtime.ts';
import { prepareInput } from '../../../src/inference/input.ts';
import * as litert from '../../../src/inference/litert/runtime.ts';
import { createBitmapRaster } from '../../../src/media/image/bitmap-raster.ts';

const INPUT_FORMAT = {
  name: 'images',
  layout: 'nchw-float32',
  channelOrder: 'rgb',
  mean: [0, 0, 0],
  std: [255, 255, 255],
  paddingColor: [114, 114, 114],
  sizeMultiple: 32,
} satisfies Parameters<typeof prepareInput>[1];

const LONG_SIDE = 640;

type RunNetwork = (data: Float32Array<ArrayBuffer>, dims: number[]) => Promise<unknown>;

async function loadPeer(file: File, backend: Backend): Promise<RunNetwork> {
  if (file.name.endsWith('.onnx')) {
    const ort = await loadRuntime(backend);
    const options = { executionProviders: [backend.kind], logSeverityLevel: 3 as const };
    const session = await ort.InferenceSession.create(await file.bytes(), options);
    return (data, dims) => session.run({ images: new ort.Tensor('float32', data, dims) });
  }
  await litert.loadRuntime(backend.threadCount);
  const model = await litert.compileModel(await file.bytes(), backend.threadCount);
  return async (data, dims) => {
    const input = new Tensor(data, dims);
    const outputs = await model.run([input]);
    if (!outputs[0]!.toTypedArray().some(Boolean)) throw new Error(`${file.name} gave only zeros.`);
    for (const tensor of [input, ...outputs]) tensor.delete();
  };
}

let runNetwork: RunNetwork | undefined;

/** Runs one file, since a runtime's threads are global. */
const peer = {
  /** `ms` includes decoding and resizing. NMS is excluded, because an untrained peer outputs no boxes. */
  async run(model: File, photo: File, backend: Backend) {
    runNetwork ??= await loadPeer(model, backend);
    const start = performance.now();
    const raster = createBitmapRaster(await createImageBitmap(photo));
    const pixels = await raster.readWindow(sizeToRect(raster), scaleSize(raster, LONG_SIDE / getLongSide(raster)));
    raster.close();
    const { data, dims } = prepareInput(pixels!, INPUT_FORMAT);
    const networkStart = performance.now();
    await runNetwork(data as Float32Array<ArrayBuffer>, dims);
    return { ms: performance.now() - start, networkMs: performance.now() - networkStart };
  },
};

export type Peer = typeof peer;
expose(peer);
