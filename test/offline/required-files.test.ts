import { expect, test } from 'vitest';
import { selectRequiredFiles } from '../../src/offline/required-files.ts';

const createModelFile = (id, precision) => ({ url: `${id}.${precision}`, model: { id, precision } });
const files = [
  { url: 'index.html' },
  { url: 'plain.wasm', runtime: 'wasm' },
  { url: 'gpu.wasm', runtime: 'webgpu' },
  ...['float32', 'float16', 'int8'].map((precision) => createModelFile('full', precision)),
  createModelFile('bare', 'float32'),
];
const wasm = { kind: 'wasm', precision: 'int8' };

test.each([
  ['no GPU', [wasm], ['full.int8']],
  ['a GPU', [wasm, { kind: 'webgpu', precision: 'float32' }], ['gpu.wasm', 'full.float32', 'full.int8']],
  ['a GPU with float16', [wasm, { kind: 'webgpu', precision: 'float16' }], ['gpu.wasm', 'full.float16', 'full.int8']],
])(
  'a device with %s requires the files of its back ends, and those of a model with no preferred precision',
  (_, backends, expectedUrls) => {
    const urls = selectRequiredFiles(files, backends).map(({ url }) => url);
    expect(urls).toEqual(['index.html', 'plain.wasm', ...expectedUrls, 'bare.float32']);
  },
);

test.each([
  [undefined, ['plain.wasm', 'litert.wasm']],
  [false, ['plain.wasm', 'litert.wasm']],
  [true, ['plain.wasm']],
])('LiteRT.js is required until it has lost the trial (excludesLiteRt: %s)', (excludesLiteRt, expectedUrls) => {
  const runtimeFiles = [files[1], { url: 'litert.wasm', runtime: 'litert' }];
  expect(selectRequiredFiles(runtimeFiles, [{ ...wasm, excludesLiteRt }]).map(({ url }) => url)).toEqual(expectedUrls);
});
