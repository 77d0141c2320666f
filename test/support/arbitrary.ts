import * as fc from 'fast-check';

export const SEEDED_RUN_PARAMETERS = { seed: 2027, numRuns: 200 };

/** Uniform from `min` to `max`, unlike fast-check's doubles, which cluster at the ends of their range. */
export const createNumberArbitrary = (min: number, max: number) =>
  fc.integer({ min: 0, max: 10_000 }).map((step) => min + ((max - min) * step) / 10_000);

export const createBoxArbitrary = (maxCoordinate = 200) =>
  fc.record({
    cx: createNumberArbitrary(0, maxCoordinate),
    cy: createNumberArbitrary(0, maxCoordinate),
    w: createNumberArbitrary(2, 60),
    h: createNumberArbitrary(2, 60),
  });
