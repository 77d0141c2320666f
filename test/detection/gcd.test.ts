import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { computeGcdSearchRadius, computeGcdSimilarity, computeIou } from '../../src/detection/gcd.ts';
import { measureOrientedBox, rotateBox } from '../../src/detection/oriented-box.ts';
import vectors from '../fixtures/gcd-vectors.json';
import { createBoxArbitrary, createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';

const parseBox = ([cx, cy, w, h]) => ({ cx, cy, w, h });

test('matches the test vectors shared with the trainer', () => {
  expect(vectors.cases.length).toBeGreaterThan(6);
  for (const { a, b, ...expected } of vectors.cases) {
    expect(computeGcdSimilarity(parseBox(a), parseBox(b))).toBeCloseTo(expected.similarity, 5);
    expect(computeIou(parseBox(a), parseBox(b))).toBeCloseTo(expected.iou, 5);
  }
});

test('is symmetric, and unchanged when an axis is scaled or shifted', async () => {
  await fc.assert(
    fc.property(
      createBoxArbitrary(),
      createBoxArbitrary(),
      createNumberArbitrary(0.1, 50),
      createNumberArbitrary(-999, 999),
      (a, b, scale, shift) => {
        const transformBox = ({ cx, cy, w, h }) => ({ cx: cx * scale, cy: cy + shift, w: w * scale, h });
        expect(computeGcdSimilarity(b, a)).toBeCloseTo(computeGcdSimilarity(a, b), 12);
        expect(computeGcdSimilarity(transformBox(a), transformBox(b))).toBeCloseTo(computeGcdSimilarity(a, b), 9);
      },
    ),
    SEEDED_RUN_PARAMETERS,
  );
});

test('no center lies beyond the search radius for its similarity', async () => {
  await fc.assert(
    fc.property(createBoxArbitrary(40), createBoxArbitrary(40), (a, b) => {
      const radius = computeGcdSearchRadius(computeGcdSimilarity(a, b)) + 1e-9;
      expect(Math.abs(a.cx - b.cx)).toBeLessThanOrEqual(radius * Math.min(a.w, b.w));
      expect(Math.abs(a.cy - b.cy)).toBeLessThanOrEqual(radius * Math.min(a.h, b.h));
    }),
    SEEDED_RUN_PARAMETERS,
  );
});

test('oriented GCD equals upright GCD on upright boxes, however their sides are labeled', async () => {
  await fc.assert(
    fc.property(createBoxArbitrary(40), createBoxArbitrary(40), (a, b) => {
      const quarterTurned = rotateBox({ ...b, w: b.h, h: b.w }, Math.PI / 2);
      for (const other of [rotateBox(b, 0), rotateBox(b, Math.PI), quarterTurned])
        expect(computeGcdSimilarity(rotateBox(a, 0), other)).toBeCloseTo(computeGcdSimilarity(a, b), 9);
    }),
    SEEDED_RUN_PARAMETERS,
  );
});

test('oriented GCD is unchanged when the image is rotated, and keeps the search radius', async () => {
  const angle = createNumberArbitrary(-Math.PI, Math.PI);
  await fc.assert(
    fc.property(createBoxArbitrary(40), createBoxArbitrary(40), angle, angle, (a, b, relativeAngle, imageAngle) => {
      const [cos, sin] = [Math.cos(imageAngle), Math.sin(imageAngle)];
      const rotateInImage = ({ cx, cy, w, h }, ownAngle) =>
        rotateBox({ cx: cx * cos - cy * sin, cy: cx * sin + cy * cos, w, h }, ownAngle + imageAngle);
      const [first, second] = [rotateInImage(a, 0), rotateInImage(b, relativeAngle)];
      const similarity = computeGcdSimilarity(first, second);
      expect(similarity).toBeCloseTo(computeGcdSimilarity(rotateBox(a, 0), rotateBox(b, relativeAngle)), 6);
      const radius = computeGcdSearchRadius(similarity) + 1e-6;
      expect(Math.abs(first.cx - second.cx)).toBeLessThanOrEqual(radius * Math.min(first.w, second.w));
    }),
    SEEDED_RUN_PARAMETERS,
  );
});

test('the corners of an oriented box give back its sides and angle', async () => {
  await fc.assert(
    fc.property(createBoxArbitrary(), createNumberArbitrary(-3, 3), (box, angle) => {
      const measured = measureOrientedBox(rotateBox(box, angle).corners);
      for (const [key, value] of Object.entries({ ...box, angle })) expect(measured[key]).toBeCloseTo(value, 6);
    }),
    SEEDED_RUN_PARAMETERS,
  );
});
