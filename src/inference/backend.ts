import { isNativeRuntimeInstalled } from '#inference-runtime';
import type { Precision } from '../detection/manifest.ts';
import { inferenceErrors } from './errors.ts';

/**
 * `auto` selects WebGPU only on a hardware adapter. `webgpu` also accepts a software one, which is slower than WASM.
 */
export const BACKEND_CHOICES = ['auto', 'wasm', 'webgpu'] as const;
export type BackendChoice = (typeof BACKEND_CHOICES)[number];

/** ONNX Runtime, or LiteRT.js, which runs only the bundled models, in int8 on WASM. */
export type RuntimeName = 'onnx' | 'litert';

export interface BackendRequest {
  backend?: BackendChoice;
  threadCount?: number;
  /** Overrides the fastest precision that the backend supports. */
  precision?: Precision;
  /** Overrides the runtime that won this device's trial. */
  runtime?: RuntimeName;
}

export interface Backend {
  /** `native` is onnxruntime-node on the CPU. */
  kind: 'wasm' | 'webgpu' | 'native';
  runtime: RuntimeName;
  precision: Precision;
  threadCount: number;
  /** Whether the WebGPU adapter is emulated on the CPU. */
  isSoftwareAdapter: boolean;
  /** For the user: why WebGPU is not in use, if it was requested or has failed. */
  fallbackReason?: string;
}

/** Above four, `hardwareConcurrency` includes SMT and efficiency cores, which slow down the other threads. */
function getDefaultThreadCount(): number {
  const coreCount = navigator.hardwareConcurrency;
  return coreCount <= 4 ? coreCount : Math.min(8, Math.max(4, coreCount >> 1));
}

/** iPadOS identifies as a Mac, so in a worker, which has no `maxTouchPoints`, an iPad is not recognized. */
export function isIos(): boolean {
  const { userAgent, maxTouchPoints } = navigator;
  return /iPhone|iPad|iPod/.test(userAgent) || (userAgent.includes('Macintosh') && maxTouchPoints > 1);
}

async function findAdapter(): Promise<GPUAdapter | null> {
  // iOS ends the tab after some hundreds of WebGPU inferences.
  if (!('gpu' in navigator) || isIos()) return null;
  return navigator.gpu.requestAdapter({ powerPreference: 'high-performance' }).catch(() => null);
}

export async function chooseBackend(request: BackendRequest, available: readonly Precision[]): Promise<Backend> {
  const { backend = 'auto' } = request;
  const pickPrecision = (...preferences: Precision[]): Precision | undefined =>
    preferences.find((precision) => available.includes(precision) && (request.precision ?? precision) === precision);

  const adapter = backend === 'wasm' ? null : await findAdapter();
  if (adapter && (backend === 'webgpu' || !adapter.info.isFallbackAdapter)) {
    // WebGPU has no int8 convolution.
    const precision = adapter.features.has('shader-f16')
      ? pickPrecision('float16', 'float32')
      : pickPrecision('float32');
    if (precision)
      return {
        kind: 'webgpu',
        runtime: 'onnx',
        precision,
        threadCount: 1,
        isSoftwareAdapter: adapter.info.isFallbackAdapter,
      };
  }
  const precision = pickPrecision('int8', 'float32', 'float16');
  if (!precision) throw inferenceErrors.createError('missing-precision', { precision: request.precision ?? 'ONNX' });
  const reason = adapter ? 'This model has no file that this GPU can run.' : 'This browser offers no WebGPU.';
  return {
    kind: backend === 'auto' && (await isNativeRuntimeInstalled()) ? 'native' : 'wasm',
    runtime: precision === 'int8' ? (request.runtime ?? 'onnx') : 'onnx',
    precision,
    // Undefined in Node, which always has shared memory.
    threadCount: globalThis.crossOriginIsolated !== false ? (request.threadCount ?? getDefaultThreadCount()) : 1,
    isSoftwareAdapter: false,
    fallbackReason: backend === 'webgpu' ? reason : undefined,
  };
}
