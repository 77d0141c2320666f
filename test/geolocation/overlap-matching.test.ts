import sharp from 'sharp';
import { expect, test } from 'vitest';
import { computeNorm, getRotationDegrees, wrapDegrees } from '../../src/core/vector.ts';
import { extractGroundFeatures, findOverlap } from '../../src/geolocation/overlap-matching.ts';
import { computeSimilarityTransform } from '../../src/geolocation/overlaps.ts';
import { simulatePhoto } from '../support/flights.ts';
import { renderMeadowPhoto } from '../support/meadow.ts';

async function extractFeaturesAt(camera) {
  const size = { width: 512, height: 384 };
  const data = await sharp(await renderMeadowPhoto(camera, size))
    .ensureAlpha()
    .raw()
    .toBuffer();
  return extractGroundFeatures({ ...size, data }, simulatePhoto(0, camera).run.georeference);
}

test.for([0, 35, 180])('recovers the translation and a rotation of %i°', async (yaw) => {
  const { rotationScale, translation } = computeSimilarityTransform(
    findOverlap(await extractFeaturesAt({}), await extractFeaturesAt({ x: 16, y: 10, yaw })),
  );
  expect(Math.abs(wrapDegrees(getRotationDegrees(rotationScale) - yaw))).toBeLessThan(0.5);
  expect(computeNorm(rotationScale)).toBeCloseTo(1, 1.7);
  expect(translation).toEqual({ x: expect.closeTo(16 / 40, 2), y: expect.closeTo(10 / 40, 2) });
});

test('returns null for images with no overlap', async () => {
  expect(findOverlap(await extractFeaturesAt({ x: -35 }), await extractFeaturesAt({ x: 35 }))).toBeNull();
});
