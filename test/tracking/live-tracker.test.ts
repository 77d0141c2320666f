import { expect, test } from 'vitest';
import type { Point } from '../../src/core/geometry.ts';
import { extrapolateBox, LiveTracker, type LiveObjects } from '../../src/tracking/live-tracker.ts';
import { createGrayImage, getGroundIntensity, GRAY_SCENE_SIZE } from '../support/gray-scenes.ts';
import { createCarCandidate, PERSON, TEST_FRAME_SIZE, TEST_TRACKING_MODEL } from '../support/tracking.ts';

const CENTER = { x: 240, y: 135 };

/** Draws a crosshair, 15 px wide, at `CENTER`. */
function drawCrosshair(x: number, y: number): number | undefined {
  const [dx, dy] = [Math.abs(x - CENTER.x), Math.abs(y - CENTER.y)];
  return Math.max(dx, dy) > 7 ? undefined : [255, 0][Math.min(dx, dy)];
}

function drawPerson(x: number, y: number, center: Point, legOffset = 0): number | undefined {
  return Math.abs(x - center.x - (y > center.y ? legOffset : 0)) <= 2 && Math.abs(y - center.y) <= 5 ? 230 : undefined;
}

/** Returns the results of 12 frames, in which the model reports a person at each of `getPositions`. */
function trackScene(
  getIntensity: (x: number, y: number, index: number) => number,
  getPositions: (index: number) => Point[] = () => [CENTER],
): LiveObjects[] {
  const tracker = new LiveTracker(GRAY_SCENE_SIZE);
  return Array.from({ length: 12 }, (_, index) => {
    const frame = tracker.registerFrame(
      index / 4,
      createGrayImage((x, y) => getIntensity(x, y, index)),
    );
    const detections = getPositions(index).map(({ x, y }) => ({
      cx: x,
      cy: y,
      w: 12,
      h: 14,
      score: 0.5,
      classIndex: PERSON,
    }));
    return tracker.updateTracks(frame, TEST_TRACKING_MODEL, detections);
  });
}

test.each([
  ['over moving ground', (x: number, y: number, index: number) => getGroundIntensity(x + 6 * index, y)],
  [
    'on a black border',
    (x: number, y: number, index: number) => (Math.abs(x - CENTER.x) < 40 ? 0 : getGroundIntensity(x + 6 * index, y)),
  ],
])('a symbol %s is never a track, also once the drone hovers', (_, getBackground) => {
  const results = trackScene((x, y, index) => drawCrosshair(x, y) ?? getBackground(x, y, Math.min(index, 5)));
  expect(results.flatMap(({ tracks }) => tracks)).toEqual([]);
  expect(results.at(-1)!.overlays).toHaveLength(1);
});

test('a symbol is no track after the warm-up if the ground starts to move late', () => {
  const results = trackScene(
    (x, y, index) => drawCrosshair(x, y) ?? getGroundIntensity(x + 3 * Math.max(0, index - 4), y),
  );
  expect(results[3]).toMatchObject({ isWarmingUp: true, tracks: [{ id: 1 }] });
  expect(results.filter(({ isWarmingUp }) => !isWarmingUp).map(({ tracks }) => tracks)).toEqual(Array(4).fill([]));
});

test('a person who passes the crosshair keeps one track', () => {
  const getPosition = (index: number): Point => ({ x: CENTER.x + 42 - 6 * index, y: CENTER.y + 16 });
  const results = trackScene(
    (x, y, index) =>
      drawCrosshair(x, y) ?? drawPerson(x, y, getPosition(index)) ?? getGroundIntensity(x + 6 * index, y),
    (index) => [getPosition(index), CENTER],
  );
  expect(results.slice(2).map(({ tracks }) => tracks.map(({ id }) => id))).toEqual(Array(10).fill([1]));
});

test.each<[string, (x: number, y: number, index: number) => number]>([
  ['under a hovering drone', (x, y) => drawPerson(x, y, CENTER) ?? getGroundIntensity(x, y)],
  [
    'under a drone that rotates',
    (x, y, index) => {
      const [sin, cos, dx, dy] = [Math.sin(index / 30), Math.cos(index / 30), x - CENTER.x, y - CENTER.y];
      return drawPerson(x, y, CENTER) ?? getGroundIntensity(dx * cos - dy * sin, dx * sin + dy * cos);
    },
  ],
  [
    'whom the gimbal follows',
    (x, y, index) => drawPerson(x, y, CENTER, 2 * ((index % 3) - 1)) ?? getGroundIntensity(x + 6 * index, y),
  ],
  [
    'on a rock in a river',
    (x, y, index) =>
      drawPerson(x, y, CENTER) ??
      getGroundIntensity(x + (Math.hypot(x - CENTER.x, y - CENTER.y) < 30 ? 0 : 6 * index), y),
  ],
])('a person who is fixed on screen %s is tracked', (_, getIntensity) => {
  const results = trackScene(getIntensity);
  expect(results.flatMap(({ overlays }) => overlays)).toEqual([]);
  expect(results.at(-1)).toMatchObject({ isWarmingUp: false, tracks: [{ classIndex: PERSON }] });
});

const DIGIT_CENTER = { x: 100, y: 230 };

/** Draws a line of outlined glyphs, 9 px apart, that ends at `DIGIT_CENTER`. `lastSeed` selects the last one's shape. */
function drawTextLine(x: number, y: number, lastSeed?: number): number | undefined {
  const [column, row] = [x - DIGIT_CENTER.x + 49, y - DIGIT_CENTER.y + 6];
  const glyphIndex = Math.floor(column / 9);
  const seed = glyphIndex === 5 ? lastSeed : glyphIndex;
  if (seed === undefined || column < 0 || glyphIndex > 5 || column % 9 > 6 || row < 0 || row > 11) return undefined;
  return Math.sin(12.9 * (column >> 1) + 78.2 * (row >> 1) * (seed + 1) + 3.7 * seed) > 0 ? 255 : 0;
}

test('a digit that changes in every frame is never a track', () => {
  const results = trackScene(
    (x, y, index) => drawTextLine(x, y, index) ?? getGroundIntensity(x + 6 * index, y),
    () => [DIGIT_CENTER],
  );
  expect(results.flatMap(({ tracks }) => tracks)).toEqual([]);
});

test('a person who comes to rest beside a line of text is tracked', () => {
  const getPosition = (index: number): Point => ({ ...DIGIT_CENTER, x: DIGIT_CENTER.x + 6 * Math.max(0, 5 - index) });
  const results = trackScene(
    (x, y, index) =>
      drawTextLine(x, y) ?? drawPerson(x, y, getPosition(index)) ?? getGroundIntensity(x + 6 * Math.min(index, 5), y),
    (index) => [getPosition(index)],
  );
  expect(results.slice(2).map(({ tracks }) => tracks.map(({ id }) => id))).toEqual(Array(10).fill([1]));
});

test('a box is extrapolated to a later frame, and a long gap ends all tracks', () => {
  const tracker = new LiveTracker(TEST_FRAME_SIZE);
  const blankImage = { width: 100, height: 60, data: new Uint8Array(6000) };
  const trackCar = (time: number, x: number) =>
    tracker.updateTracks(tracker.registerFrame(time, blankImage), TEST_TRACKING_MODEL, [createCarCandidate(x, 300)])
      .tracks;
  const results = Array.from({ length: 10 }, (_, index) => trackCar(index / 10, 100 + 8 * index));
  expect(extrapolateBox(results.at(-1)![0]!, 0.2).cx).toBeCloseTo(100 + 8 * 11, 0);
  expect(trackCar(60, 180)).toEqual([]);
});

test('a detector that takes 8 s for a frame still confirms a track', () => {
  const tracker = new LiveTracker(TEST_FRAME_SIZE);
  const blankImage = { width: 100, height: 60, data: new Uint8Array(6000) };
  const trackCounts = Array.from({ length: 17 }, (_, time) => {
    const frame = tracker.registerFrame(time, blankImage);
    if (time % 8 !== 0) return [];
    return tracker.updateTracks(frame, TEST_TRACKING_MODEL, [createCarCandidate(100, 300)]).tracks.length;
  });
  expect(trackCounts.flat()).toEqual([0, 0, 1]);
});
