import { expect, test } from 'vitest';
import { assertPlausibleLogits } from '../../src/inference/output-checks.ts';

const createLogits = (getValue) => Float32Array.from({ length: 8400 }, (_, index) => getValue(index));

test('background with a few objects is plausible', () => {
  expect(() => assertPlausibleLogits(createLogits((index) => (index % 100 ? -4 - (index % 10) : 3)))).not.toThrow();
});

test.each([
  ['zeros', () => 0],
  ['one negative value', () => -8],
  ['NaN', (index) => (index > 4000 ? NaN : -index % 10)],
  ['noise', (index) => Math.sin(index)],
  ['uninitialized memory', (index) => -(10 ** (index % 30))],
])('%s is a failure of the backend', (_, getValue) => {
  expect(() => assertPlausibleLogits(createLogits(getValue))).toThrow(
    expect.objectContaining({ code: 'backend/implausible-output' }),
  );
});
