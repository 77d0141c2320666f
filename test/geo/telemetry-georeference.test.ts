import { expect, test } from 'vitest';
import { createFrameGeoreference } from '../../src/geo/telemetry-georeference.ts';
import type { TelemetrySample } from '../../src/geo/telemetry.ts';

const SIZE = { width: 3460, height: 1946 };

function createSamples(getOverrides: (time: number) => Partial<TelemetrySample> = () => ({})): TelemetrySample[] {
  return Array.from({ length: 21 }, (_, index) => ({
    time: index / 2,
    location: { latitude: 46 + index * 1e-5, longitude: 8 },
    heightMeters: 50 + index,
    attitude: { yaw: index % 2 ? -179 : 179, pitch: -90, roll: 0 },
    focalLengthMillimeters: 24,
    ...getOverrides(index / 2),
  }));
}

const locateFrame = (samples: TelemetrySample[], time: number, duration = 10) =>
  createFrameGeoreference({ samples }, time, SIZE, duration);

test('a pose is interpolated between samples, also across a yaw of 180°', () => {
  const { location, height, attitude, lens } = locateFrame(createSamples(), 1.125);
  expect(location!.latitude).toBeCloseTo(46.0000225, 8);
  expect([height!.meters, attitude!.yaw]).toEqual([52.25, 179.5]);
  expect(lens!.focalLength).toBeCloseTo(2400);
});

test.for([
  ['no attitude', createSamples(() => ({ attitude: undefined })), 5, 10, 'subtitles-lack'],
  ['no focal length', createSamples(() => ({ focalLengthMillimeters: undefined })), 5, 10, 'subtitles-lack'],
  [
    'a fast turn',
    createSamples((time) => ({ attitude: { yaw: 60 * time, pitch: -90, roll: 0 } })),
    1.2,
    10,
    'camera-turning',
  ],
  ['a lost fix', createSamples((time) => (time > 2 ? { location: undefined } : {})), 8, 10, 'subtitle-gap'],
  ['a trimmed video', createSamples(), 1, 4, 'subtitles-longer'],
] as const)("with %s, a frame has only the drone's position", ([, samples, time, duration, code]) => {
  const { location, attitude, warning } = locateFrame(samples, time, duration);
  expect(location).toBeDefined();
  expect(attitude).toBeUndefined();
  expect(warning!.code).toBe(`georeference/${code}`);
});

test('a frame has no position without a fix, or long after the last one', () => {
  expect(
    locateFrame(
      createSamples(() => ({ location: undefined })),
      5,
    ).location,
  ).toBeUndefined();
  expect(locateFrame(createSamples(), 60, 90).location).toBeUndefined();
});
