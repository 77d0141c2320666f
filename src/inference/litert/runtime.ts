import { importLiteRtScript } from '#inference-runtime';
import { loadAndCompile, loadLiteRt, Tensor, type CompiledModel } from '@litertjs/core';
import scriptUrl from '@litertjs/core/wasm/litert_wasm_threaded_internal.js?url';
import binaryUrl from '@litertjs/core/wasm/litert_wasm_threaded_internal.wasm?url';
import { backendErrors } from '../../detection/errors.ts';

/** A detector and the verifier. Each compiled model has a thread pool of its own. */
const MAX_COMPILED_MODEL_COUNT = 2;

let runtime: Promise<void> | undefined;
let nonce = 0;

async function initializeRuntime(threadCount: number): Promise<void> {
  const script = new URL(scriptUrl, import.meta.url).href;
  // LiteRT.js would load its script with `importScripts`, which neither a module worker nor Node has.
  Object.assign(globalThis, {
    ModuleFactory: await importLiteRtScript(script),
    importScripts() {},
    Module: { locateFile: () => binaryUrl, mainScriptUrlOrBlob: script, printErr() {} },
  });
  // The script would start a worker for each core, and take a GPU device. A worker that is started on demand cannot
  // load while this thread waits to join it, so the pool has one for each thread.
  const overrides = {
    hardwareConcurrency: (threadCount - 1) * MAX_COMPILED_MODEL_COUNT,
    gpu: { requestAdapter: () => ({ limits: {}, features: new Set(), requestDevice: () => null }) },
  };
  for (const [key, value] of Object.entries(overrides))
    Object.defineProperty(navigator, key, { value, configurable: true });
  await loadLiteRt(script);
  for (const key of Object.keys(overrides)) Reflect.deleteProperty(navigator, key);
}

/** Loads LiteRT.js in a cross-origin isolated worker, or in a worker thread of Node. The first call fixes the maximum thread count. */
export function loadRuntime(threadCount: number): Promise<void> {
  return (runtime ??= initializeRuntime(threadCount).catch((cause: unknown) => {
    throw backendErrors.createError('start-failed', { cause });
  }));
}

export function compileModel(bytes: Uint8Array, threadCount: number): Promise<CompiledModel> {
  return loadAndCompile(bytes, { accelerator: 'wasm', cpuOptions: { numThreads: threadCount } });
}

/**
 * Resolves to the outputs of a file that the trainer wrote. A failed run returns uninitialized outputs and no error,
 * so each file has a second input for a nonce, and a last output that is twice its value.
 */
export async function runModel(model: CompiledModel, pixels: Uint8Array): Promise<Float32Array[]> {
  const expectedEcho = 2 * (nonce = (nonce % 2 ** 20) + 1);
  const tensors = [
    new Tensor(pixels as Uint8Array<ArrayBuffer>, model.getInputDetails()[0]!.shape),
    new Tensor(Float32Array.of(nonce), [1]),
  ];
  try {
    const outputTensors = await model.run([...tensors]);
    tensors.push(...outputTensors);
    const outputs = outputTensors.map((tensor) => tensor.toTypedArray() as Float32Array);
    if (outputs.pop()![0] !== expectedEcho) throw new Error('LiteRT.js returned without running the graph.');
    return outputs;
  } finally {
    for (const tensor of tensors) tensor.delete();
  }
}
