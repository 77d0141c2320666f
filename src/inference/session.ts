import { importLiteRt, loadRuntime, type Runtime } from '#inference-runtime';
import type { InferenceSession } from 'onnxruntime-web';
import { backendErrors } from '../detection/errors.ts';
import type { Manifest, ModelSource } from '../detection/manifest.ts';
import type { Network } from '../detection/network.ts';
import type { Backend } from './backend.ts';
import { prepareInput, prepareUltralyticsInput, type InputTensor } from './input.ts';
import { readModelFile } from './model-file.ts';
import { createNetwork, IGNORED_EVENTS, type LoadedNetwork, type SessionEvents } from './network.ts';
import { verifyGpuOutput } from './output-checks.ts';
import { readOutputs, validateSession } from './validation.ts';

function wrapSession(ort: Runtime, session: InferenceSession, manifest: Manifest, events: SessionEvents): Network {
  const outputNames = manifest.format === 1 ? Object.values(manifest.outputs) : session.outputNames.slice(0, 1);
  let previousInput: InputTensor | undefined;
  return createNetwork(manifest, events, {
    prepareInput: (pixels) =>
      manifest.format === 'ultralytics'
        ? (previousInput = prepareUltralyticsInput(pixels, manifest.input, manifest.graph, previousInput))
        : prepareInput(pixels, manifest.input),
    // The runtime's types predate Float16Array, which it accepts.
    runInference: ({ type, data, dims }) =>
      session.run({ [manifest.input.name]: new ort.Tensor(type, data as Float32Array, dims) }, outputNames),
    readOutputs: (results, input) => readOutputs(results, manifest, input),
  });
}

export function createSession(
  ort: Runtime,
  bytes: Uint8Array,
  { kind, threadCount }: Backend,
  shouldOptimize: boolean,
): Promise<InferenceSession> {
  return ort.InferenceSession.create(bytes, {
    ...(kind === 'native'
      ? { executionProviders: ['cpu'], intraOpNumThreads: threadCount }
      : { executionProviders: [kind] }),
    graphOptimizationLevel: shouldOptimize ? 'all' : 'disabled',
    logSeverityLevel: 3,
  }).catch((error: unknown) => {
    throw backendErrors.createError('start-failed', { cause: error });
  });
}

/** Loads a model on a backend. Call it once per worker: the runtime's thread count and device are global. */
export async function loadNetwork(
  model: ModelSource,
  backend: Backend,
  events: SessionEvents = IGNORED_EVENTS,
): Promise<LoadedNetwork> {
  if (backend.runtime === 'litert') return (await importLiteRt()).loadLiteRtNetwork(model, backend.threadCount, events);
  const { manifest } = model;
  const [ort, bytes] = await Promise.all([loadRuntime(backend), readModelFile(model, backend.precision)]);
  ort.env.logLevel = 'error';

  const shouldOptimize = backend.kind !== 'wasm' || !manifest.files[backend.precision]!.isOptimized;
  const session = await createSession(ort, bytes, backend, shouldOptimize);
  validateSession(session, manifest);
  const network = wrapSession(ort, session, manifest, events);
  if (backend.kind === 'webgpu') {
    void (await ort.env.webgpu.device).lost.then(({ message }: GPUDeviceLostInfo) => events.onDeviceLost(message));
    const reference = await createSession(ort, bytes, { ...backend, kind: 'wasm' }, false);
    await verifyGpuOutput(network, wrapSession(ort, reference, manifest, events));
    await reference.release();
  }
  return { ...network, release: () => session.release() };
}
