import type { ModelSource } from '../detection/manifest.ts';
import { Stopwatch } from '../detection/stopwatch.ts';
import { chooseBackend, type RuntimeName } from './backend.ts';
import { createTestImage, hasMatchingOutputs } from './output-checks.ts';
import { loadNetwork } from './session.ts';

/** The first rounds run unoptimized code, and other work disturbs some of the rest, so the fastest one counts. */
const TRIAL = { roundCount: 20, imageSize: 256 };
/** ONNX Runtime wins a near tie, since it is downloaded in any case. */
const MAX_TIME_RATIO = 0.85;
/** For both logits and deltas. The two int8 files are quantized separately, which causes under half of this. */
const MAX_RMS_DIFFERENCE = 0.6;

/**
 * Times `model` on both runtimes in turn, and resolves to the one to use. LiteRT.js is the faster only where relaxed
 * SIMD's dot product is one instruction. It uses one thread, so that it can run beside a search.
 */
export async function compareRuntimes(model: ModelSource): Promise<RuntimeName> {
  const loadOnRuntime = async (runtime: RuntimeName): ReturnType<typeof loadNetwork> =>
    loadNetwork(model, await chooseBackend({ backend: 'wasm', threadCount: 1, runtime }, ['int8']));
  const networks = { onnx: await loadOnRuntime('onnx'), litert: await loadOnRuntime('litert') };
  const image = createTestImage(TRIAL.imageSize);
  if (!(await hasMatchingOutputs(networks.litert, networks.onnx, image, MAX_RMS_DIFFERENCE))) return 'onnx';
  const milliseconds = { onnx: Infinity, litert: Infinity };
  for (let round = 0; round < TRIAL.roundCount; round++) {
    for (const runtime of ['onnx', 'litert'] as const) {
      const stopwatch = new Stopwatch();
      await networks[runtime].run(image, stopwatch);
      milliseconds[runtime] = Math.min(milliseconds[runtime], stopwatch.timings.network);
    }
  }
  return milliseconds.litert < MAX_TIME_RATIO * milliseconds.onnx ? 'litert' : 'onnx';
}
