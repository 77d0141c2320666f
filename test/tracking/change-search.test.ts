import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { intersectRects, sizeToRect, type Rect } from '../../src/core/geometry.ts';
import type { Pixels } from '../../src/core/raster.ts';
import { countCrossings, filterTracks, getTrackLabel } from '../../src/counting/counts.ts';
import type { Candidate } from '../../src/detection/detections.ts';
import { DEFAULT_FILTER } from '../../src/survey/survey.ts';
import type { DetectFunction } from '../../src/tracking/change-search.ts';
import { CELL_SIDE, PAGE_SIZE, planSearchPages } from '../../src/tracking/search-pages.ts';
import { getTrackTimeRange, interpolateBoxes, type TrackingResult } from '../../src/tracking/tracking-result.ts';
import { createFrameImages, VideoTracker } from '../../src/tracking/video-tracker.ts';
import { CAR, createZoneFixture, PERSON, TEST_TRACKING_MODEL } from '../support/tracking.ts';
import { createSeededRandom } from '../support/traffic.ts';

const SIZE = { width: 960, height: 540 };
const FRAME_RATE = 5;
const TIMES = Array.from({ length: 20 }, (_, index) => index / FRAME_RATE);
const RANGE = { start: 0, end: 4 };
const CONFIG = {
  size: SIZE,
  model: TEST_TRACKING_MODEL,
  plan: { detectionRange: RANGE, registrationRange: RANGE, frameRate: FRAME_RATE, longSide: SIZE.width },
};
/** As little-endian RGBA. Both are as bright as the road, so only their color differs from it. */
const COLORS = { [CAR]: 0xffc85050, [PERSON]: 0xff5050c8 };
const ROAD_GRAY = 110;
const GROUND_WIDTH = 2 * SIZE.width;

const random = createSeededRandom(1);
const blockGrays = Array.from({ length: GROUND_WIDTH * 10 }, () => 60 + Math.floor(120 * random()));
const ground = Uint32Array.from({ length: GROUND_WIDTH * SIZE.height }, (_, index) => {
  const [x, y] = [index % GROUND_WIDTH, Math.floor(index / GROUND_WIDTH)];
  const gray = y > 200 && y < 340 ? ROAD_GRAY : blockGrays[Math.floor(y / 13) * 200 + Math.floor(x / 13)]!;
  return 0xff000000 | (gray * 0x10101);
});

/** Returns the objects on the ground. The creeping car moves by one pixel a frame, which is within the tolerance. */
function listObjects(time: number): (Rect & { classIndex: number })[] {
  return [
    { x: -120 + 150 * time, y: 220, width: 36, height: 16, classIndex: CAR },
    { x: 700 - 100 * time, y: 250, width: 130, height: 24, classIndex: CAR },
    { x: 370 + 5 * time, y: 290, width: 36, height: 16, classIndex: CAR },
    { x: 800, y: 60, width: 36, height: 16, classIndex: CAR },
    { x: 600, y: 450, width: 6, height: 6, classIndex: PERSON },
    // Steps out from cover for one second, between two whole searches.
    ...(time > 0.9 && time < 2 ? [{ x: 300, y: 320, width: 6, height: 6, classIndex: PERSON }] : []),
  ];
}

function renderPixels(time: number, cameraSpeed: number): Pixels {
  const left = Math.round(cameraSpeed * time);
  const words = new Uint32Array(SIZE.width * SIZE.height);
  for (let y = 0; y < SIZE.height; y++)
    words.set(ground.subarray(y * GROUND_WIDTH + left, y * GROUND_WIDTH + left + SIZE.width), y * SIZE.width);
  for (const object of listObjects(time)) {
    const { x, y, width, height } = intersectRects({ ...object, x: Math.round(object.x) - left }, sizeToRect(SIZE));
    for (let row = y; row < y + height && width > 0; row++)
      words.fill(COLORS[object.classIndex as keyof typeof COLORS], row * SIZE.width + x, row * SIZE.width + x + width);
  }
  return { ...SIZE, data: new Uint8ClampedArray(words.buffer) };
}

/** Reports each rectangle in one of `COLORS`. */
function detectRectangles({ data, width }: Pixels): Candidate[] {
  const words = new Uint32Array(data.buffer);
  return [CAR, PERSON].flatMap((classIndex) => {
    const color = COLORS[classIndex as keyof typeof COLORS];
    const candidates: Candidate[] = [];
    for (let index = words.indexOf(color); index >= 0; index = words.indexOf(color, index + 1)) {
      if (words[index - 1] === color || words[index - width] === color) continue;
      let [w, h] = [1, 1];
      while (words[index + w] === color) w++;
      while (words[index + h * width] === color) h++;
      candidates.push({
        cx: (index % width) + w / 2,
        cy: Math.floor(index / width) + h / 2,
        w,
        h,
        score: 0.8,
        classIndex,
      });
    }
    return candidates;
  });
}

/** Resolves to the result, and the searched fraction of the frames' area. */
async function trackScene(cameraSpeed: number, searchesWholeFrames = false): Promise<[TrackingResult, number]> {
  const videoTracker = new VideoTracker({ ...CONFIG, plan: { ...CONFIG.plan, searchesWholeFrames } });
  let area = 0;
  for (const time of TIMES) {
    await videoTracker.addFrame({ ...createFrameImages(renderPixels(time, cameraSpeed)), time }, async (pixels) => {
      area += pixels.width * pixels.height;
      return detectRectangles(pixels);
    });
  }
  return [videoTracker.getResult(true)!, area / (TIMES.length * SIZE.width * SIZE.height)];
}

test.for([0, 4])('a hover that drifts by %i px a second has the tracks of a whole search', async (cameraSpeed) => {
  const [expected, expectedFraction] = await trackScene(cameraSpeed, true);
  const [actual, actualFraction] = await trackScene(cameraSpeed);
  expect(expectedFraction).toBe(1);
  expect(actualFraction).toBeLessThan(0.5);
  const listTracks = (result: TrackingResult) =>
    filterTracks(result, DEFAULT_FILTER).map((index) => [
      getTrackLabel(result, index),
      getTrackTimeRange(result, index),
    ]);
  expect(listTracks(actual)).toHaveLength(6);
  expect(listTracks(actual)).toEqual(expect.arrayContaining(listTracks(expected)));

  for (const x of [30, 395, 600]) {
    const [expectedCount, actualCount] = [expected, actual].map(
      (result) =>
        countCrossings(result, [createZoneFixture('Gate', x, 200, x, 340)], DEFAULT_FILTER).zoneCounts[0]!.crossings
          .length,
    );
    expect(expectedCount).toBeGreaterThan(0);
    expect(actualCount).toBe(expectedCount);
  }
  for (const time of TIMES) {
    const creeping = interpolateBoxes(actual, filterTracks(actual, DEFAULT_FILTER), time).find(
      ({ box }) => Math.abs(box.cy - 298) < 3,
    )!;
    expect(Math.abs(creeping.box.cx - (388 + (5 - cameraSpeed) * time))).toBeLessThan(5);
  }
});

test('every frame of a flight is searched whole', async () => {
  expect((await trackScene(40))[1]).toBe(1);
});

test('a hover that fails and is resumed at every frame equals an uninterrupted run exactly', async () => {
  const [expected] = await trackScene(4);
  const images = new Map(TIMES.map((time) => [time, createFrameImages(renderPixels(time, 4))]));
  const rejectDetection: DetectFunction = () => Promise.reject(new Error('Aborted.'));
  let videoTracker = new VideoTracker(expected);
  for (const time of TIMES) {
    const frame = { ...images.get(time)!, time };
    await expect(videoTracker.addFrame(frame, rejectDetection)).rejects.toThrow('Aborted.');
    const partialResult = structuredClone(videoTracker.getResult(false));
    if (partialResult) videoTracker = await VideoTracker.resume(partialResult, async (each) => images.get(each)!);
    await videoTracker.addFrame(frame, async (pixels) => detectRectangles(pixels));
  }
  expect(videoTracker.getResult(true)).toEqual(expected);
});

test('each rectangle lies whole in one window, and windows do not overlap on a page', async () => {
  const frameSize = { width: 1910, height: 1075 };
  const cells = (min: number, max: number) => fc.integer({ min, max }).map((count) => count * CELL_SIDE);
  const rect = fc.record({ x: cells(-1, 119), y: cells(-1, 67), width: cells(2, 24), height: cells(2, 20) });
  await fc.assert(
    fc.property(fc.array(rect, { maxLength: 60, size: 'max' }), (rects) => {
      const pages = planSearchPages(rects, frameSize)!;
      const windows = pages.flat();
      expect(windows.flatMap(({ rectIndices }) => rectIndices).sort((a, b) => a - b)).toEqual([...rects.keys()]);
      for (const { source, rectIndices } of windows) {
        for (const index of rectIndices)
          expect(intersectRects(rects[index]!, source)).toEqual(intersectRects(rects[index]!, sizeToRect(frameSize)));
      }
      for (const page of pages) {
        const targets = page.map(({ source, target }) => ({ ...source, ...target }));
        for (const target of targets) {
          expect(intersectRects(target, sizeToRect(PAGE_SIZE))).toEqual(target);
          const overlaps = targets.map((other) => intersectRects(target, other));
          expect(overlaps.filter(({ width, height }) => width > 0 && height > 0)).toHaveLength(1);
        }
      }
    }),
    { seed: 1, numRuns: 30 },
  );
});
