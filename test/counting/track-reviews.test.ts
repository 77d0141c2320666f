import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { getTrackLabel } from '../../src/counting/counts.ts';
import { applyTrackReviews, updateTrackReviews } from '../../src/counting/track-reviews.ts';
import { applyTrackingResult, EMPTY_VIDEO_ANALYSIS } from '../../src/counting/video-analysis.ts';
import { codecs } from '../../src/storage/codecs/index.ts';
import { interpolateBoxes } from '../../src/tracking/tracking-result.ts';
import { SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';
import { createCarCandidate, simulateTracking, VAN } from '../support/tracking.ts';
import { createSeededRandom } from '../support/traffic.ts';

/** Tracks two lanes of three cars, with box noise and a detection order that depend on `seed`. */
function trackPlatoon(seed: number) {
  const random = createSeededRandom(seed);
  return simulateTracking(6, (time) =>
    [0, 1, 2, 3, 4, 5]
      .map((index) =>
        createCarCandidate(100 + 30 * (index >> 1) + 40 * time + 3 * random(), 300 + 15 * (index % 2) + 2 * random()),
      )
      .sort(() => random() - 0.5),
  );
}

test('a correction applies to the same car, and to no neighbor, after a new run', async () => {
  await fc.assert(
    fc.property(fc.nat(), fc.nat(), fc.nat(5), (firstSeed, secondSeed, trackIndex) => {
      const [first, second] = [trackPlatoon(firstSeed), trackPlatoon(secondSeed)];
      const trackReviews = updateTrackReviews([], first, trackIndex, { label: 'Van' });
      const analysis = { ...EMPTY_VIDEO_ANALYSIS, trackingResult: first, trackReviews };
      const updated = { ...analysis, ...applyTrackingResult(analysis, second) };
      const overrides = Object.entries(applyTrackReviews(second, updated.trackReviews).classOverrides!);
      expect(overrides).toEqual([[expect.any(String), VAN]]);
      const expected = interpolateBoxes(first, [trackIndex], 3)[0]!.box;
      const actual = interpolateBoxes(second, [Number(overrides[0]![0])], 3)[0]!.box;
      expect(Math.hypot(actual.cx - expected.cx, actual.cy - expected.cy)).toBeLessThan(4);
    }),
    { ...SEEDED_RUN_PARAMETERS, numRuns: 30 },
  );
});

test('a correction applies to each fragment of a split track, and is retained by a run without the object', () => {
  const createScene = (time: number) => [createCarCandidate(100 + 30 * time, 300)];
  const whole = simulateTracking(20, createScene);
  const split = simulateTracking(20, (time) => (time > 6 && time < 14 ? [] : createScene(time)));
  const other = simulateTracking(20, (time) => [createCarCandidate(700 - 30 * time, 300)]);
  const reviews = updateTrackReviews([], whole, 0, { label: null });
  expect(applyTrackReviews(split, reviews).classOverrides).toEqual({ 0: null, 1: null });
  expect(applyTrackReviews(other, reviews).classOverrides).toEqual({});
  expect(applyTrackReviews(whole, updateTrackReviews(reviews, other, 0, { label: 'Van' })).classOverrides).toEqual({
    0: null,
  });
});

test('the exclusion of a duplicate track does not exclude the only track of a new run', () => {
  const single = simulateTracking(4, (time) => [createCarCandidate(100 + 30 * time, 300)]);
  const { pointOffsets, frameIndices, boxes } = single.tracks;
  const duplicated = {
    ...single,
    tracks: {
      pointOffsets: Uint32Array.of(0, pointOffsets[1]!, 2 * pointOffsets[1]!),
      classes: Uint8Array.of(1, 1),
      confidences: Float32Array.of(0.8, 0.8),
      frameIndices: Uint32Array.of(...frameIndices, ...frameIndices),
      boxes: Float32Array.of(...boxes, ...boxes.map((value) => value + 2)),
    },
  };
  const reviews = updateTrackReviews([], duplicated, 1, { label: null });
  expect(applyTrackReviews(duplicated, reviews).classOverrides).toEqual({ 1: null });
  expect(applyTrackReviews(single, reviews).classOverrides).toEqual({});
});

test.for(['recording', 'earlier'] as const)('version 1 corrections in `%s` decode to track reviews', (key) => {
  const trackingResult = trackPlatoon(1);
  const stored = codecs.videoAnalysisCodec.encode({ ...EMPTY_VIDEO_ANALYSIS, trackingResult });
  const corrected = { ...stored.recording, corrections: { 2: VAN, 4: null } };
  const analysis = codecs.videoAnalysisCodec.parse({ ...stored, trackReviews: undefined, [key]: corrected });
  const reloaded = codecs.videoAnalysisCodec.decode(codecs.videoAnalysisCodec.encode(analysis));
  expect(reloaded.trackReviews).toHaveLength(2);
  const reviewed = applyTrackReviews(reloaded.trackingResult!, reloaded.trackReviews);
  expect(reviewed.classOverrides).toEqual({ 2: VAN, 4: null });
  expect(getTrackLabel(reviewed, 2)).toBe('Van');
});
