import { expect, test } from 'vitest';
import type { LiveResult } from '../../../src/app/live-session.ts';
import { describeLimits } from '../../../src/ui/live/describe-limits.ts';

function createResult(inputLongSide: number): LiveResult {
  const frame = { image: { width: 1920, height: 1080 } };
  return { frame, inputLongSide, model: { objectSizeRangePixels: [6, 200] } } as unknown as LiveResult;
}

test('a slow device says which people it cannot see, and a fast one says nothing', () => {
  expect(describeLimits(createResult(1920), 10)).toBe('');
  expect(describeLimits(createResult(1920), 1)).toMatch(/^At this rate.* less than 3 seconds/);
  expect(describeLimits(createResult(640), 10)).toMatch(/33% of its size. A person under 18 px in it cannot be seen/);
});
