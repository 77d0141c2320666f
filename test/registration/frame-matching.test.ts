import * as fc from 'fast-check';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { computeDistance, type Point } from '../../src/core/geometry.ts';
import { getCrossingDirections, getZoneBoundary, projectZone, type Zone } from '../../src/counting/zones.ts';
import { extractFrameFeatures, FEATURE_PYRAMID_SIDES, findHomography } from '../../src/registration/frame-matching.ts';
import { composeHomographies, projectPoint, type Homography } from '../../src/registration/homography.ts';
import { SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';
import { createZoneFixture } from '../support/tracking.ts';
import { createRotatedPose, JUNCTION_SCENE, MIRRORED_POSE, renderFrame } from '../support/traffic.ts';

const WEST_GATE = createZoneFixture('West', 180, 110, 180, 250);

async function renderFeatures(camera: Homography, time = 0, size = JUNCTION_SCENE.size) {
  const png = await renderFrame({ ...JUNCTION_SCENE, getCameraPose: () => camera }, time)
    .png()
    .toBuffer();
  const frames = FEATURE_PYRAMID_SIDES.map(async (side) => {
    const { data, info } = await sharp(png).resize(side).ensureAlpha().raw().toBuffer({ resolveWithObject: true });
    return { data: new Uint8ClampedArray(data), width: info.width, height: info.height };
  });
  return extractFrameFeatures(await Promise.all(frames), size);
}

function computeSignedDistance(zone: Zone, { x, y }: Point): number {
  const distances = new Float64Array(1);
  getZoneBoundary(zone).computeSignedDistances(
    { xs: Float64Array.of(x), ys: Float64Array.of(y), pointCount: 1 },
    distances,
  );
  return distances[0]!;
}

test('findHomography matches frames with different traffic, at any rotation and a changed scale', async () => {
  const first = await renderFeatures(createRotatedPose(0));
  await fc.assert(
    fc.property(fc.integer({ min: -180, max: 180 }), fc.integer({ min: 80, max: 125 }), async (rotation, percent) => {
      const camera = createRotatedPose(rotation, percent / 100);
      const motion = findHomography(first, await renderFeatures(camera, 2))!;
      for (const point of WEST_GATE.points)
        expect(computeDistance(projectPoint(motion, point), projectPoint(camera, point))).toBeLessThan(3);
    }),
    { ...SEEDED_RUN_PARAMETERS, numRuns: 8 },
  );
});

test("the homography to a higher-resolution video is in that video's pixels", async () => {
  const larger = await renderFeatures(createRotatedPose(0), 2, { width: 3840, height: 2160 });
  const motion = findHomography(await renderFeatures(createRotatedPose(0)), larger)!;
  expect(computeDistance(projectPoint(motion, { x: 180, y: 110 }), { x: 1080, y: 660 })).toBeLessThan(3);
});

test('a similar junction at another location does not match', async () => {
  expect(
    findHomography(await renderFeatures(createRotatedPose(0)), await renderFeatures(MIRRORED_POSE)),
  ).toBeUndefined();
});

test('a projected line zone keeps its direction names under any rotation', async () => {
  const coordinate = fc.integer({ min: 0, max: 600 });
  const rotation = fc.integer({ min: -180, max: 180 });
  await fc.assert(
    fc.property(
      fc.tuple(coordinate, coordinate, coordinate, coordinate),
      coordinate,
      rotation,
      rotation,
      (endpoints, x, firstRotation, secondRotation) => {
        fc.pre(endpoints[0] !== endpoints[2]);
        const [gate, point] = [createZoneFixture('Gate', ...endpoints), { x, y: 700 }];
        const copy = projectZone(
          projectZone(gate, createRotatedPose(firstRotation), 0)!,
          createRotatedPose(secondRotation),
          0,
        )!;
        expect(getCrossingDirections(copy)).toEqual(getCrossingDirections(gate));
        const projectedPoint = projectPoint(
          composeHomographies(createRotatedPose(firstRotation), createRotatedPose(secondRotation)),
          point,
        );
        expect(computeSignedDistance(copy, projectedPoint)).toBeCloseTo(computeSignedDistance(gate, point));
      },
    ),
    SEEDED_RUN_PARAMETERS,
  );
});
