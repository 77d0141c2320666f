import { afterEach, expect, test, vi } from 'vitest';
import { chooseBackend } from '../../src/inference/backend.ts';

const ALL_PRECISIONS = ['float32', 'float16', 'int8'];
const createAdapter = (isFallbackAdapter, ...features) => ({
  info: { isFallbackAdapter },
  features: new Set(features),
});

afterEach(() => vi.unstubAllGlobals());

test.each([
  ['a GPU with float16', createAdapter(false, 'shader-f16'), 'auto', ALL_PRECISIONS, 'webgpu', 'float16'],
  ['a GPU without it', createAdapter(false), 'auto', ALL_PRECISIONS, 'webgpu', 'float32'],
  ['a GPU and only int8', createAdapter(false), 'auto', ['int8'], 'wasm', 'int8'],
  ['a GPU, with WASM requested', createAdapter(false), 'wasm', ALL_PRECISIONS, 'wasm', 'int8'],
  ['a software adapter', createAdapter(true), 'auto', ALL_PRECISIONS, 'wasm', 'int8'],
  ['a software adapter, on request', createAdapter(true), 'webgpu', ALL_PRECISIONS, 'webgpu', 'float32'],
  ['no adapter and no int8', null, 'auto', ['float32'], 'wasm', 'float32'],
])('%s', async (_, adapter, backend, available, kind, precision) => {
  vi.stubGlobal('navigator', {
    userAgent: 'Linux',
    hardwareConcurrency: 4,
    gpu: { requestAdapter: async () => adapter },
  });
  vi.stubGlobal('crossOriginIsolated', true);
  expect(await chooseBackend({ backend }, available)).toMatchObject({ kind, precision });
});

test('reports why WebGPU is not used, and uses one thread without cross-origin isolation', async () => {
  vi.stubGlobal('navigator', { hardwareConcurrency: 8 });
  vi.stubGlobal('crossOriginIsolated', false);
  expect(await chooseBackend({ backend: 'webgpu' }, ALL_PRECISIONS)).toMatchObject({
    kind: 'wasm',
    threadCount: 1,
    fallbackReason: 'This browser offers no WebGPU.',
  });
});
