import webgpuScript from 'onnxruntime-web/ort-wasm-simd-threaded.asyncify.mjs?url';
import webgpuBinary from 'onnxruntime-web/ort-wasm-simd-threaded.asyncify.wasm?url';
import wasmScript from 'onnxruntime-web/ort-wasm-simd-threaded.mjs?url';
import wasmBinary from 'onnxruntime-web/ort-wasm-simd-threaded.wasm?url';

/** Self-hosted. The plain WASM build is half the size of the WebGPU one, and slightly faster on a CPU. */
export const RUNTIME_FILES: Record<'wasm' | 'webgpu', { wasm: string; mjs: string }> = {
  wasm: { wasm: wasmBinary, mjs: wasmScript },
  webgpu: { wasm: webgpuBinary, mjs: webgpuScript },
};
