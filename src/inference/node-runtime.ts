import { openAsBlob } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { compileFunction } from 'node:vm';
import * as workerThreads from 'node:worker_threads';
import type { Backend } from './backend.ts';
import type { Runtime } from './browser-runtime.ts';
import { RUNTIME_FILES } from './runtime-files.ts';

// `#inference-runtime` in Node. browser-runtime.ts documents the exports.

/** An optional peer dependency, since its install script downloads files. */
const NATIVE_PACKAGE_NAME = 'onnxruntime-node';

export async function loadRuntime({ kind, threadCount }: Backend): Promise<Runtime> {
  if (kind === 'native') return import(/* @vite-ignore */ NATIVE_PACKAGE_NAME);
  const ort = await import('onnxruntime-web');
  // The package ships one copy of the WASM files, among the app's assets.
  if (import.meta.env.PROD) ort.env.wasm.wasmPaths = RUNTIME_FILES.wasm;
  ort.env.wasm.numThreads = threadCount;
  return ort;
}

/** Call it only in a worker thread, since LiteRT.js sets globals. */
export function importLiteRt(): Promise<typeof import('./litert/network.ts')> {
  Object.assign(globalThis, { self: globalThis });
  return import('./litert/network.ts');
}

/** The script is CommonJS, which Node would load as a module in this package, so it and its threads run from its text. */
export async function importLiteRtScript(url: string): Promise<unknown> {
  const source = await readFile(new URL(url), 'utf8');
  class ThreadWorker extends workerThreads.Worker {
    constructor(_: string, options: workerThreads.WorkerOptions) {
      super(source, { ...options, eval: true });
    }
  }
  const require = (name: string): unknown =>
    name === 'node:worker_threads' ? { ...workerThreads, Worker: ThreadWorker } : process.getBuiltinModule(name);
  const module = { exports: {} };
  compileFunction(source, ['require', 'module', 'exports', '__filename', '__dirname'])(
    require,
    module,
    module.exports,
    url,
    '',
  );
  return module.exports;
}

export function isNativeRuntimeInstalled(): Promise<boolean> {
  return import(/* @vite-ignore */ NATIVE_PACKAGE_NAME).then(Boolean, () => false);
}

export async function readAsset(url: string): Promise<ArrayBuffer> {
  return (await openAsBlob(new URL(url))).arrayBuffer();
}
