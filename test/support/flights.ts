import { createYieldPoint } from '../../src/core/async.ts';
import { resolveCrs } from '../../src/geo/crs-catalog.ts';
import { createInverseCrsTransform } from '../../src/geo/crs.ts';
import { offsetLocation } from '../../src/geo/ellipsoid.ts';
import { computeFlight } from '../../src/geolocation/flight.ts';
import type { OverlapsByPairKey } from '../../src/geolocation/overlaps.ts';
import { buildSurveyMap } from '../../src/geolocation/survey-map.ts';
import { getSurveyResults } from '../../src/results/survey-results.ts';
import { getMapSettings } from '../../src/survey/map-settings.ts';
import type { Photo } from '../../src/survey/survey.ts';
import { CAR, createPhotoFixture, createRunFixture, TEST_SURVEY } from './surveys.ts';

export const ORIGIN_LOCATION = { latitude: 46.8, longitude: -92 };
const UTM_15N = resolveCrs({ name: '', code: 32615 }, { x: 5e5, y: 5e6 });
export const FRAME_SIZE = { width: 4000, height: 3000 };
export const CAMERA_INTRINSICS = {
  focalLength: 2800,
  center: { x: 2000, y: 1500 },
  focalLengthError: 0.06,
  centerError: 0,
};

/** `x` and `y` are meters east and north of `ORIGIN_LOCATION`. */
const DEFAULT_POSE = { x: 0, y: 0, height: 40, yaw: 0, pitch: -90, roll: 0 };
export type TestCameraPose = Partial<typeof DEFAULT_POSE>;

function rotatePair(a: number, b: number, degrees: number): [number, number] {
  const [sin, cos] = [Math.sin((degrees * Math.PI) / 180), Math.cos((degrees * Math.PI) / 180)];
  return [a * cos + b * sin, b * cos - a * sin];
}

/** A reference pinhole camera with Tait-Bryan angles in a north-east-down frame. It shares no code with the app. */
export function projectToPixel(camera: TestCameraPose, point: { x: number; y: number }) {
  const { x, y, height, yaw, pitch, roll } = { ...DEFAULT_POSE, ...camera };
  const [level, side] = rotatePair(point.y - y, point.x - x, yaw);
  const [under, forward] = rotatePair(height, level, pitch);
  const [right, down] = rotatePair(side, under, roll);
  return {
    x: CAMERA_INTRINSICS.center.x + (CAMERA_INTRINSICS.focalLength * right) / forward,
    y: CAMERA_INTRINSICS.center.y + (CAMERA_INTRINSICS.focalLength * down) / forward,
    forward,
  };
}

/** Returns a photo with a detection for each of `objects` in view. `tags` overrides the true pose in its metadata. */
export function simulatePhoto(order: number, camera: TestCameraPose, objects = [], tags: TestCameraPose = {}): Photo {
  const detections = objects.flatMap(({ lengthMeters = 4, classIndex = CAR, score = 0.8, ...point }) => {
    const { x, y, forward } = projectToPixel(camera, point);
    const side = (lengthMeters * CAMERA_INTRINSICS.focalLength) / forward;
    const isInView = forward > 0 && x > 0 && y > 0 && x < FRAME_SIZE.width && y < FRAME_SIZE.height;
    return isInView ? [{ cx: x, cy: y, w: side, h: side / 2, classIndex, score }] : [];
  });
  const { x, y, height, ...attitude } = { ...DEFAULT_POSE, ...camera, ...tags };
  const run = createRunFixture(
    `run${order}`,
    detections.sort((a, b) => b.score - a.score),
    FRAME_SIZE,
  );
  const location = offsetLocation(ORIGIN_LOCATION, { x, y });
  run.georeference = {
    kind: 'camera',
    size: FRAME_SIZE,
    location,
    attitude,
    lens: CAMERA_INTRINSICS,
    height: { meters: height, reference: 'take-off' },
  };
  return createPhotoFixture(`DJI_${order}`, { order, run });
}

/** Returns a 100 m mosaic at 0.1 m per pixel. `x` and `y` are its southwest corner, and `error` offsets its georeference. */
export function simulateMosaic(order: number, { x = 0, y = 0, error = 0 }, objects = [], crs = UTM_15N): Photo {
  const size = { width: 1000, height: 1000 };
  const [origin, right, below] = [
    [0, 100],
    [0.1, 100],
    [0, 99.9],
  ].map(([east, north]) =>
    createInverseCrsTransform(crs)(offsetLocation(ORIGIN_LOCATION, { x: x + east + error, y: y + north })),
  );
  const transform = [
    origin.x,
    right.x - origin.x,
    below.x - origin.x,
    origin.y,
    right.y - origin.y,
    below.y - origin.y,
  ];
  const detections = objects
    .map((object) => ({
      cx: 10 * (object.x - x),
      cy: 1000 - 10 * (object.y - y),
      w: 20,
      h: 40,
      classIndex: CAR,
      score: 0.8,
    }))
    .filter(({ cx, cy }) => cx > 0 && cy > 0 && cx < size.width && cy < size.height);
  const run = createRunFixture(`run${order}`, detections, size);
  run.georeference = { kind: 'mosaic', size, transform, crs, metersPerPixel: 0.1 };
  return createPhotoFixture(`mosaic${order}`, { order, run });
}

/** Resolves to the exact overlaps for the true poses in `cameras`. Without `cameras`, no pair matches. */
export async function simulateOverlaps(photos: Photo[], cameras?: TestCameraPose[]): Promise<OverlapsByPairKey> {
  const { pendingPairs } = await computeFlight(photos, getMapSettings().corrections, {}, createYieldPoint());
  return Object.fromEntries(
    pendingPairs.map(({ key, first, second }) => {
      if (!cameras) return [key, null];
      const pair = [first, second].map(({ photo }) => ({ ...DEFAULT_POSE, ...cameras[photo.order] }));
      const points = [-5, 5].map((step) => ({ x: (pair[0].x + pair[1].x) / 2 + step, y: (pair[0].y + pair[1].y) / 2 }));
      const toGroundPoints = ({ x, y, height, yaw }) =>
        points
          .map((point) => rotatePair(point.y - y, point.x - x, yaw))
          .map(([forward, right]) => ({ x: right / height, y: forward / height }));
      return [key, pair.map(toGroundPoints)];
    }),
  );
}

export async function buildTestMap(photos: Photo[], { cameras, overlaps, areas = [], corrections = {} } = {}) {
  const allOverlaps = overlaps ?? (await simulateOverlaps(photos, cameras));
  const flight = await computeFlight(
    photos,
    { ...getMapSettings().corrections, ...corrections },
    allOverlaps,
    createYieldPoint(),
  );
  return buildSurveyMap(getSurveyResults(TEST_SURVEY, photos).photos, flight, areas, createYieldPoint());
}

/** Returns a clockwise GeoJSON ring. `x` and `y` are its southwest corner, in meters from `ORIGIN_LOCATION`. */
export function createSquareRing(x: number, y: number, side: number): [number, number][] {
  return [
    [0, 0],
    [0, side],
    [side, side],
    [side, 0],
    [0, 0],
  ]
    .map(([east, north]) => offsetLocation(ORIGIN_LOCATION, { x: x + east, y: y + north }))
    .map(({ longitude, latitude }) => [longitude, latitude]);
}
