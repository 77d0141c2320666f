import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { findTwin } from '../../src/survey/twins.ts';
import { createNumberArbitrary } from '../support/arbitrary.ts';
import { CAMERA_INTRINSICS, projectToPixel, simulatePhoto } from '../support/flights.ts';
import { createPhotoFixture, createRunFixture } from '../support/surveys.ts';

const BOX = { cx: 500, cy: 250, w: 10, h: 10 };

function findTwinPath(paths: string[]): string | undefined {
  const photos = paths.map((path) => createPhotoFixture(path, { path, run: createRunFixture(path, []) }));
  return findTwin(photos, photos[0], BOX)?.photo.path;
}

/** Returns a photo whose lens has `zoom` times the reference camera's focal length. */
function createLensPhoto(path: string, pose, zoom: number) {
  const photo = simulatePhoto(0, pose);
  photo.run.georeference.lens = { ...CAMERA_INTRINSICS, focalLength: zoom * CAMERA_INTRINSICS.focalLength };
  return { ...photo, id: path, path };
}

function projectWithZoom(pose, point, zoom: number) {
  const [{ x, y }, { center }] = [projectToPixel(pose, point), CAMERA_INTRINSICS];
  return { cx: center.x + zoom * (x - center.x), cy: center.y + zoom * (y - center.y) };
}

test.for([
  ['DJI_0007_T.JPG', 'DJI_0007_W.JPG', 'DJI_0006_W.JPG', 'DJI_0007_Z.JPG', 'DJI_0007_S.JPG'],
  ['DJI_20240131235959_0007_T.JPG', 'DJI_20240201000000_0007_V.JPG', 'DJI_20240131235959_0006_V.JPG'],
  [
    'a/DJI_20240131120000_0007_V_point3.jpg',
    'a/dji_20240131120001_0007_t_point3.jpg',
    'a/DJI_20240131130000_0007_T.JPG',
  ],
  ['thermal/DJI_20240131120000_0007_T.JPG', 'visible/DJI_20240131120000_0007_V.JPG'],
  ['DJI_20240131120000_0008_T.JPG', 'DJI_20240131120000_0007_W.JPG', 'DJI_20240131120002_0009_W.JPG'],
  ['b/DJI_0007_T.JPG', 'b/DJI_0007_W.JPG', 'a/DJI_0007_W.JPG'],
])('the twin of %s is %s', ([path, twinPath, ...otherPaths]) => {
  expect(findTwinPath([path, ...otherPaths, twinPath])).toBe(twinPath);
  expect(findTwinPath([path, ...otherPaths.filter((each) => !/0006_V|_Z/.test(each))])).toBeUndefined();
});

test('the twin shows the same ground, through another field of view and after the drone has moved', async () => {
  const meters = createNumberArbitrary(-8, 8);
  const scene = fc.record({
    yaw: createNumberArbitrary(-180, 180),
    pitch: createNumberArbitrary(-90, -70),
    drift: fc.record({ x: meters, y: meters }),
    point: fc.record({ x: meters, y: meters }),
  });
  await fc.assert(
    fc.property(scene, ({ yaw, pitch, drift, point }) => {
      const [first, second] = [
        { yaw, pitch },
        { yaw: yaw + 3, pitch, ...drift },
      ];
      const photos = [createLensPhoto('DJI_0001_T.JPG', first, 1.7), createLensPhoto('DJI_0001_W.JPG', second, 1)];
      const { box } = findTwin(photos, photos[0], { ...BOX, ...projectWithZoom(first, point, 1.7) });
      const expected = projectWithZoom(second, point, 1);
      expect(Math.hypot(box.cx - expected.cx, box.cy - expected.cy)).toBeLessThan(1);
      expect(box.w).toBeCloseTo(BOX.w / 1.7);
    }),
    { seed: 1 },
  );
});

test('the zoom photo is the twin only where it shows the ground', () => {
  const photos = Object.entries({ T: 2, W: 1, Z: 8 }).map(([lens, zoom]) =>
    createLensPhoto(`DJI_0001_${lens}.JPG`, {}, zoom),
  );
  const getTwinPath = (cx: number) => findTwin(photos, photos[0], { ...BOX, cx, cy: 1500 }).photo.path;
  expect([2100, 3000].map(getTwinPath)).toEqual(['DJI_0001_Z.JPG', 'DJI_0001_W.JPG']);
});
