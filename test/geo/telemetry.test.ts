import { expect, test } from 'vitest';
import { formatClockTime, parseClockTime } from '../../src/core/clock-time.ts';
import { findTelemetrySample, parseDjiSubtitles } from '../../src/geo/telemetry.ts';

const createCue = (text: string, timing = '00:00:00,000 --> 00:00:00,033') => `1\n${timing}\n${text}\n\n`;
const LOCATION = { latitude: 47.25, longitude: 8.5 };

test.for([
  [
    'brackets with decimal units',
    '<font size="28">FrameCnt: 1, DiffTime: 33ms\n2026-03-09 07:41:05.250\n[focal_len: 24.00] [latitude: 47.25] [longitude: 8.5] [rel_alt: 80.500 abs_alt: -12.5] [gb_yaw: -30.5 gb_pitch: -89.9 gb_roll: 0.1] [dzoom_ratio: 2.00]</font>',
    '2026-03-09T07:41:05',
    {
      location: LOCATION,
      heightMeters: 80.5,
      altitudeMeters: -12.5,
      attitude: { yaw: -30.5, pitch: -89.9, roll: 0.1 },
      focalLengthMillimeters: 24,
      digitalZoom: 2,
    },
  ],
  [
    'brackets with fixed-point units',
    "<font size='36'>SrtCnt : 1\n2022-11-30 23:59:58,120,456\n[focal_len : 224] [dzoom_ratio: 10000, delta:0] [latitude : 47.25] [longtitude : 8.5] [altitude: 510.0]</font>",
    '2022-11-30T23:59:58',
    { location: LOCATION, altitudeMeters: 510, focalLengthMillimeters: 22.4, digitalZoom: 1 },
  ],
  ['no satellite fix', '[latitude: 0.000000] [longitude: 0.000000] [rel_alt: 0.400]', undefined, { heightMeters: 0.4 }],
  [
    'a latitude-first tuple',
    'GPS(47.25,8.5,0.0M) BAROMETER:60.3M',
    undefined,
    { location: LOCATION, heightMeters: 60.3 },
  ],
  [
    'a longitude-first tuple',
    'HOME(8.4,47.2) 2017.8.5 14:11:51\nGPS(8.5,47.25,16) BAROMETER:41.9\nISO:100 Shutter:60',
    '2017-08-05T14:11:51',
    { location: LOCATION, heightMeters: 41.9 },
  ],
  [
    'one line with gimbal angles',
    'F/4, SS 320, ISO 100, GPS (8.5, 47.25, 19), HOME (8.4, 47.2, 400.0m), D 12.0m, H 95.20m, H.S 0.00m/s, F.PRY (1.0°, 2.0°, 3.0°), G.PRY (-60.0°, 0.0°, 45.5°)',
    undefined,
    { location: LOCATION, heightMeters: 95.2, attitude: { yaw: 45.5, pitch: -60, roll: 0 } },
  ],
] as const)('parses the dialect with %s', ([, text, clock, expected]) => {
  for (const variant of [createCue(text), `\uFEFF${createCue(text).replaceAll('\n', '\r\n')}`]) {
    const { startClockTime, samples } = parseDjiSubtitles(variant)!;
    expect(startClockTime && formatClockTime(startClockTime, 'iso')).toBe(clock);
    expect(samples).toEqual([{ time: 0, ...expected }]);
  }
});

test('keeps two samples per second, and subtracts the first cue time from the clock', () => {
  const cues = Array.from({ length: 50 }, (_, index) => {
    const seconds = (10 + index / 10).toFixed(3).replace('.', ',');
    return createCue(`2026-03-09 07:00:${seconds}\n[rel_alt: ${index}]`, `00:00:${seconds} --> 00:01:00,000`);
  });
  const telemetry = parseDjiSubtitles(cues.join(''))!;
  expect(telemetry.startClockTime).toBe(parseClockTime('2026-03-09 07:00'));
  expect(telemetry.samples).toHaveLength(11);
  expect(findTelemetrySample(telemetry, 12.1).heightMeters).toBe(20);
});

test.for(['', 'not subtitles', createCue('Hello, and welcome.'), createCue('2026-02-31 07:00:00')])(
  'returns undefined for %j',
  (text) => expect(parseDjiSubtitles(text)).toBeUndefined(),
);
