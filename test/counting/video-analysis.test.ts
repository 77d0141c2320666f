import { expect, test } from 'vitest';
import { formatTimecode, parseTimecode } from '../../src/core/timecode.ts';
import {
  applyTrackingResult,
  EMPTY_VIDEO_ANALYSIS,
  restorePreviousResult,
  undoRestore,
} from '../../src/counting/video-analysis.ts';
import { chooseInputLongSide } from '../../src/tracking/input-size.ts';
import { createCarCandidate, createZoneFixture, simulateTracking } from '../support/tracking.ts';

const trackingResult = simulateTracking(2, (time) => [createCarCandidate(100 + 50 * time, 300)]);
const analysis = {
  ...EMPTY_VIDEO_ANALYSIS,
  zones: [{ ...createZoneFixture('Gate', 1, 2, 3, 4), referenceDirection: { x: 0, y: 1 } }],
  trackingResult,
};

test('applyTrackingResult retains a complete result until its replacement is complete', () => {
  const partial = { ...trackingResult, isComplete: false };
  const updatedAnalysis = { ...analysis, ...applyTrackingResult(analysis, partial) };
  expect(applyTrackingResult(updatedAnalysis, partial).previousResult).toBe(trackingResult);
  expect(applyTrackingResult(updatedAnalysis, trackingResult).previousResult).toBeUndefined();
});

test('going back to the previous result can be undone, and a repeat of either step changes nothing', () => {
  const before = { ...analysis, ...applyTrackingResult(analysis, { ...trackingResult, isComplete: false }) };
  const restored = { ...before, ...restorePreviousResult(before) };
  expect(restored).toEqual(analysis);
  expect(restorePreviousResult(restored)).toEqual({});
  expect({ ...restored, ...undoRestore(restored, before) }).toEqual(before);
  expect(undoRestore(before, before)).toEqual({});
});

test.each([
  ['90', 90],
  [' 1:30 ', 90],
  ['1:30,5', 90.5],
  ['１：３０', 90],
  ['1:00:05', 3605],
  ['1:75', undefined],
  ['-3', undefined],
  ['soon', undefined],
])('parseTimecode("%s") returns %s', (text, seconds) => expect(parseTimecode(text)).toBe(seconds));

test('formatTimecode carries rounding into minutes and hours', () => {
  expect([formatTimecode(59.96, 1), formatTimecode(3599.6), formatTimecode(5.25, 2)]).toEqual([
    '1:00.0',
    '1:00:00',
    '0:05.25',
  ]);
});

test('chooseInputLongSide limits downscaling by the size of the smaller objects', () => {
  const longSides = [[], [10], [40], [200]].map((lengths) =>
    chooseInputLongSide(
      { width: 3840, height: 2160 },
      lengths.map((w) => createCarCandidate(0, 0, { w })),
      'standard',
    ),
  );
  expect(longSides).toEqual([3840, 3840, 1920, 1280]);
});
