import { expect, test } from 'vitest';
import { prepareInput } from '../../src/inference/input.ts';

const pixels = { width: 1, height: 2, data: Uint8ClampedArray.of(10, 20, 30, 255, 40, 50, 60, 255) };
const format = {
  name: 'image',
  paddingColor: [1, 2, 3],
  sizeMultiple: 2,
  channelOrder: 'bgr',
  mean: [0, 10, 20],
  std: [1, 2, 10],
};

test('bytes are padded on the right and bottom edges', () => {
  const { data, dims } = prepareInput(pixels, { ...format, layout: 'rgba-uint8' });
  expect(dims).toEqual([1, 2, 2, 4]);
  expect([...data]).toEqual([10, 20, 30, 255, 1, 2, 3, 255, 40, 50, 60, 255, 1, 2, 3, 255]);
});

test('floats are normalized planes in the channel order', () => {
  const { data, dims } = prepareInput(pixels, { ...format, layout: 'nchw-float32' });
  expect(dims).toEqual([1, 3, 2, 2]);
  expect(data).toEqual(Float32Array.of(30, 3, 60, 3, 5, -4, 20, -4, -1, -1.9, 2, -1.9));
});
