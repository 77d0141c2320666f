import { expect, test } from 'vitest';
import { QualityController, type QualityLevel } from '../../src/app/quality-controller.ts';
import type { DetailLevel } from '../../src/detection/settings.ts';

/** Returns the level of each frame over ten minutes, on a device that takes `milliseconds` for a 640-px frame. */
function simulateLevels(
  milliseconds: number,
  { longSide = 1920, hasLargerModel = true, largerModelCost = 2, detail = 'standard' as DetailLevel } = {},
): QualityLevel[] {
  const controller = new QualityController(longSide, detail, hasLargerModel);
  const levels = [];
  for (let now = 0; now < 600_000;) {
    const level = controller.qualityLevel;
    const frameTime = milliseconds * (level.longSide / 640) ** 2 * (level.usesLargerModel ? largerModelCost : 1);
    controller.recordFrameTime(frameTime, (now += Math.max(frameTime, 33)));
    levels.push(level);
  }
  return levels;
}

test.each([
  [2000, { longSide: 480, usesLargerModel: false }],
  [400, { longSide: 960, usesLargerModel: false }],
  [150, { longSide: 1600, usesLargerModel: false }],
  [2, { longSide: 1920, usesLargerModel: true }],
])('a device that takes %i ms converges to %o', (milliseconds, level) =>
  expect(simulateLevels(milliseconds).at(-1)).toEqual(level),
);

test('the resolution is never reduced while a frame takes under a second, except at quick detail', () => {
  expect(new Set(simulateLevels(100).map(({ longSide }) => longSide))).toEqual(new Set([1920]));
  expect(simulateLevels(100, { detail: 'quick' }).at(-1)!.longSide).toBe(640);
});

test('a very slow device reaches its level after three frames', () => {
  expect(simulateLevels(900)[3]!.longSide).toBe(640);
});

test('a frame is never upscaled, and a model that the user selected is kept', () => {
  expect(simulateLevels(2, { longSide: 320, hasLargerModel: false }).at(-1)).toEqual({
    longSide: 320,
    usesLargerModel: false,
  });
});

test('a level that is too slow is retried with exponential backoff', () => {
  const levels = simulateLevels(2, { largerModelCost: 10 });
  expect(levels.filter(({ usesLargerModel }) => usesLargerModel).length / levels.length).toBeLessThan(0.01);
});
