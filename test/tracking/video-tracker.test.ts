import { expect, test } from 'vitest';
import { computeDistance } from '../../src/core/geometry.ts';
import type { Pixels } from '../../src/core/raster.ts';
import { countCrossings } from '../../src/counting/counts.ts';
import type { Candidate } from '../../src/detection/detections.ts';
import { IDENTITY_HOMOGRAPHY, projectPoint } from '../../src/registration/homography.ts';
import { DEFAULT_FILTER } from '../../src/survey/survey.ts';
import { computeCameraMotion, type TrackingResult } from '../../src/tracking/tracking-result.ts';
import { createFrameImages, isResumable, VideoTracker } from '../../src/tracking/video-tracker.ts';
import { CAR, createCarCandidate, createZoneFixture, TEST_TRACKING_MODEL, VAN } from '../support/tracking.ts';
import {
  createDroneMotion,
  createSeededRandom,
  getGroundTruth,
  JUNCTION_SCENE,
  renderFrame,
  type TrafficScene,
} from '../support/traffic.ts';

interface TestFrame {
  time: number;
  pixels: Pixels;
  detections: Candidate[];
  followsCut?: boolean;
}

const RANGE = { start: 0, end: 4 };
const CONFIG = {
  size: JUNCTION_SCENE.size,
  model: TEST_TRACKING_MODEL,
  plan: { detectionRange: RANGE, registrationRange: RANGE, frameRate: 8, longSide: 640, searchesWholeFrames: true },
};
const WEST_GATE = createZoneFixture('West', 180, 110, 180, 250);
const BLANK_PIXELS = { ...CONFIG.size, data: new Uint8ClampedArray(4 * CONFIG.size.width * CONFIG.size.height) };

function renderFrames(scene: TrafficScene): Promise<TestFrame[]> {
  return Promise.all(
    Array.from({ length: 32 }, async (_, frameIndex) => {
      const time = frameIndex / 8;
      const data = new Uint8ClampedArray(await renderFrame(scene, time).ensureAlpha().raw().toBuffer());
      const detections = getGroundTruth(scene, time).map(({ box }) => ({ ...box, score: 0.8, classIndex: CAR }));
      return { time, pixels: { ...scene.size, data }, detections };
    }),
  );
}

async function trackFrames(
  frames: TestFrame[],
  videoTracker = new VideoTracker(CONFIG),
  isComplete = true,
): Promise<TrackingResult> {
  for (const { time, pixels, detections, followsCut } of frames)
    await videoTracker.addFrame({ ...createFrameImages(pixels), time, followsCut }, async () => detections);
  return videoTracker.getResult(isComplete)!;
}

test('camera motion is accurate to a pixel under drift, shake and a rotation of 60°', async () => {
  const getCameraPose = createDroneMotion(JUNCTION_SCENE.size, { pan: { x: 25, y: -10 }, turn: 15, shake: 8 });
  const trackingResult = await trackFrames(await renderFrames({ ...JUNCTION_SCENE, getCameraPose }));
  expect(trackingResult.registrationFailureTimes).toEqual([]);
  for (const time of trackingResult.frameTimes) {
    for (const point of WEST_GATE.points) {
      const estimate = projectPoint(computeCameraMotion(trackingResult, 0, time), point);
      expect(computeDistance(estimate, projectPoint(getCameraPose(time), point))).toBeLessThan(1);
    }
  }
});

test('a run that is resumed after every frame equals an uninterrupted run exactly', async () => {
  // The pan replaces keyframes, one frame fails registration, and noise makes tracks start, end and change class.
  const getCameraPose = createDroneMotion(JUNCTION_SCENE.size, { pan: { x: 70, y: 0 }, turn: 10, shake: 3 });
  const random = createSeededRandom(3);
  const frames = (await renderFrames({ ...JUNCTION_SCENE, getCameraPose })).map(
    ({ time, pixels, detections }, index) => ({
      time,
      pixels: index === 12 ? BLANK_PIXELS : pixels,
      detections: detections
        .filter(() => random() < 0.85)
        .map((box) => ({
          ...box,
          cx: box.cx + 2 * random(),
          score: 0.2 + random() / 2,
          classIndex: random() < 0.5 ? CAR : VAN,
        }))
        .sort((a, b) => b.score - a.score),
    }),
  );
  const expected = await trackFrames(frames);
  expect(expected.registrationFailureTimes).toEqual([1.5]);
  expect(countCrossings(expected, [WEST_GATE], DEFAULT_FILTER).zoneCounts[0]!.crossings.length).toBeGreaterThan(2);

  const keyframeTimes = new Set<number>();
  let videoTracker = new VideoTracker(CONFIG);
  for (const frame of frames) {
    const partialResult = structuredClone(await trackFrames([frame], videoTracker, false));
    expect([isResumable(partialResult), isResumable({ ...partialResult, checkpoint: undefined })]).toEqual([
      true,
      false,
    ]);
    videoTracker = await VideoTracker.resume(partialResult, async (time) => {
      keyframeTimes.add(time);
      return createFrameImages(frames[8 * time]!.pixels);
    });
  }
  expect(keyframeTimes.size).toBeGreaterThan(1);
  expect(videoTracker.getResult(true)).toEqual(expected);
});

test('no track continues across a cut', async () => {
  const frames = Array.from({ length: 16 }, (_, index) => ({
    time: index / 8,
    pixels: BLANK_PIXELS,
    detections: [createCarCandidate(140 + 5 * index, 200)],
    followsCut: index === 8,
  }));
  expect([...(await trackFrames(frames)).tracks.pointOffsets]).toEqual([0, 8, 16]);
});

test('frames without texture are reported as registration failures', async () => {
  const trackingResult = await trackFrames([0, 1, 2].map((time) => ({ time, pixels: BLANK_PIXELS, detections: [] })));
  expect(trackingResult.registrationFailureTimes).toEqual([1, 2]);
  expect(computeCameraMotion(trackingResult, 0, 2)).toEqual(IDENTITY_HOMOGRAPHY.map((entry) => expect.closeTo(entry)));
});
