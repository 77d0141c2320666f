import { expect, test } from 'vitest';
import { EtaEstimator } from '../../src/app/eta-estimator.ts';

test('an hour of system sleep does not change the estimate', () => {
  const estimator = new EtaEstimator(0);
  for (const seconds of [2, 4, 6, 3606, 3608, 3610]) estimator.recordCompletion(seconds * 1000);
  expect(estimator.getMillisecondsPerPhoto()).toBe(2000);
});

test('a single long run is estimated from its progress', () => {
  const estimator = new EtaEstimator(0);
  estimator.recordProgress(0, 1000);
  estimator.recordProgress(0.01, 2000);
  expect(estimator.getMillisecondsPerPhoto()).toBeUndefined();
  estimator.recordProgress(0.1, 11_000);
  expect(estimator.getMillisecondsPerPhoto()).toBe(100_000);
});
