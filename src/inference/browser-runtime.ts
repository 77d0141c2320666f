import type { Backend } from './backend.ts';
import { RUNTIME_FILES } from './runtime-files.ts';

// `#inference-runtime` in browsers. node-runtime.ts has the same exports.

export type Runtime = typeof import('onnxruntime-web');

/** Loads ONNX Runtime for `backend`. Its thread count and device are global, and fixed by the first session. */
export async function loadRuntime({ kind, threadCount }: Backend): Promise<Runtime> {
  const ort = await (kind === 'webgpu' ? import('onnxruntime-web/webgpu') : import('onnxruntime-web/wasm'));
  ort.env.wasm.wasmPaths = RUNTIME_FILES[kind === 'webgpu' ? kind : 'wasm'];
  ort.env.wasm.numThreads = threadCount;
  return ort;
}

export function importLiteRt(): Promise<typeof import('./litert/network.ts')> {
  return import('./litert/network.ts');
}

/** Resolves to the export of LiteRT.js's UMD script, which is imported as AMD. */
export async function importLiteRtScript(url: string): Promise<unknown> {
  let exported: unknown;
  const define = (_: string[], getExport: () => unknown): unknown => (exported = getExport());
  Object.assign(self, { define: Object.assign(define, { amd: true }) });
  await import(/* @vite-ignore */ url);
  Reflect.deleteProperty(self, 'define');
  return exported;
}

/** Resolves to whether `loadRuntime` supports the `native` backend. */
export async function isNativeRuntimeInstalled(): Promise<boolean> {
  return false;
}

/** Reads a file that is bundled with the app. */
export async function readAsset(url: string): Promise<ArrayBuffer> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.arrayBuffer();
}
