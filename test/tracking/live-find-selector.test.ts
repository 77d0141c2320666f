import { expect, test } from 'vitest';
import { LiveFindSelector } from '../../src/tracking/live-find-selector.ts';
import type { LiveTrack } from '../../src/tracking/live-tracker.ts';

function createTrack(id: number, viewQuality: number, startTime = 0): LiveTrack {
  const box = { cx: 50, cy: 50, w: 10, h: 10 };
  return { id, box, velocity: { x: 0, y: 0 }, startTime, viewQuality, classIndex: 0, confidence: 0.5 };
}

test('a track is saved once, and replaced only by a clearly better view in its first seconds', () => {
  const selector = new LiveFindSelector();
  expect(selector.selectFrames(0, [createTrack(1, 0)])).toEqual([]);
  const [first] = selector.selectFrames(1, [createTrack(1, 0.3)]);
  expect(selector.selectFrames(2, [createTrack(1, 0.35)])).toEqual([]);
  expect(selector.selectFrames(3, [createTrack(1, 0.5)])).toMatchObject([{ replaces: first }]);
  for (let time = 20; time < 300; time += 20) expect(selector.selectFrames(time, [createTrack(1, 0.9)])).toEqual([]);
});

test('a frame of two tracks is not replaced by one that lacks either', () => {
  const selector = new LiveFindSelector();
  expect(selector.selectFrames(0, [createTrack(1, 0.2), createTrack(2, 0.2)])).toHaveLength(1);
  expect(selector.selectFrames(1, [createTrack(1, 0.9)])).toEqual([]);
});

test('a reused track ID is a new find, and a frame that was not saved is selected again', () => {
  const selector = new LiveFindSelector();
  selector.selectFrames(0, [createTrack(1, 0.5)]);
  const [request] = selector.selectFrames(5, [createTrack(1, 0.5, 4)]);
  expect(request!.replaces).toBeUndefined();
  selector.retryFrame(request!);
  expect([6, 8].map((time) => selector.selectFrames(time, [createTrack(1, 0.5, 4)]).length)).toEqual([0, 1]);
});
