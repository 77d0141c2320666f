import type { RuntimeName } from './backend.ts';

/** Holds `onnx`, or `litert` followed by the user agent string of the browser whose results were checked. */
const STORAGE_KEY = 'speck-runtime';

/** A module with one relaxed SIMD instruction, `i8x16.relaxed_swizzle`. */
const RELAXED_SIMD_MODULE = 'AGFzbQEAAAABBQFgAAF7AwIBAAoPAQ0AQQH9D0EC/Q/9gAIL';

/**
 * Returns the runtime that won this device's trial, or undefined if a trial is due. An updated browser compiles
 * WebAssembly differently, so LiteRT.js must pass again. Main thread only.
 */
export function loadRuntimeWinner(): RuntimeName | undefined {
  const record = localStorage.getItem(STORAGE_KEY);
  const probe = Uint8Array.from(atob(RELAXED_SIMD_MODULE), (character) => character.charCodeAt(0));
  if (record === 'onnx' || !WebAssembly.validate(probe)) return 'onnx';
  return record === `litert ${navigator.userAgent}` ? 'litert' : undefined;
}

/** With undefined, a trial is due again. */
export function saveRuntimeWinner(runtime: RuntimeName | undefined): void {
  if (runtime) localStorage.setItem(STORAGE_KEY, runtime === 'onnx' ? runtime : `litert ${navigator.userAgent}`);
  else localStorage.removeItem(STORAGE_KEY);
}
