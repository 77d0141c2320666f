import { parseClockTime } from '../core/clock-time.ts';
import { getLongSide, type Size } from '../core/geometry.ts';

/** The state of the drone at one time of a video. A value that the subtitles lack, or that is invalid, is undefined. */
export interface TelemetrySample {
  /** In seconds from the first frame. */
  time: number;
  /** WGS 84, in degrees. */
  location?: { latitude: number; longitude: number };
  /** Above the take-off point. */
  heightMeters?: number;
  /** The absolute altitude, whose datum DJI does not state. */
  altitudeMeters?: number;
  /** Of the gimbal, in degrees. Yaw is clockwise from north, and a pitch of -90 is nadir. */
  attitude?: { yaw: number; pitch: number; roll: number };
  /** The 35 mm equivalent, as stated. */
  focalLengthMillimeters?: number;
  digitalZoom?: number;
}

export interface Telemetry {
  /** The clock time of the first frame. */
  startClockTime?: number;
  /** Sorted by time, and never empty. */
  samples: TelemetrySample[];
}

/** Subtitles have a cue for each frame, but a receiver updates only a few times a second. */
const MIN_SAMPLE_INTERVAL_SECONDS = 0.49;
/** The width of a 4:3 sensor with the diagonal of 35 mm film. A video uses the sensor's full width. */
const EQUIVALENT_SENSOR_WIDTH_MILLIMETERS = 34.6;
const NUMBER = String.raw`([+-]?\d+(?:\.\d+)?)`;
const CUE_TIMING = /^[ \t]*(\d{1,3}):(\d\d):(\d\d)[,.](\d{1,3})[ \t]*-->.*$/gm;
const CLOCK_TIME = /\b(\d{4}[-./]\d\d?[-./]\d\d?[ T]\d\d?:\d\d:\d\d)(?:[,.](\d{3}))?/;

/** Matches `key: 1`, `key=1` and `key(1)`. */
function createFieldPattern(key: string): RegExp {
  return new RegExp(String.raw`\b${key}\s*[:=(]\s*${NUMBER}`, 'i');
}

/** Matches `key (1, 2, 3)`, with any unit after each number. The third number is optional. */
function createTuplePattern(key: string): RegExp {
  return new RegExp(String.raw`\b${key}\s*\(\s*${NUMBER}[^,)]*,\s*${NUMBER}[^,)]*(?:,\s*${NUMBER})?`);
}

const PATTERNS = {
  latitude: createFieldPattern('latitude'),
  // Some firmware misspells the key.
  longitude: createFieldPattern('longt?itude'),
  relativeAltitude: createFieldPattern('rel_alt'),
  absoluteAltitude: createFieldPattern('(?:abs_alt|altitude)'),
  height: new RegExp(String.raw`(?:^|[\s,])H[\s=]+${NUMBER}m`),
  barometer: createFieldPattern('BAROMETER'),
  yaw: createFieldPattern('gb_yaw'),
  pitch: createFieldPattern('gb_pitch'),
  roll: createFieldPattern('gb_roll'),
  focalLength: new RegExp(String.raw`\bfocal_len\s*:\s*(\d+)(\.\d+)?`),
  zoom: new RegExp(String.raw`\b(?:dzoom_ratio\s*:|DZOOM)\s*${NUMBER}`),
  position: createTuplePattern('(?:GPS|RTK)'),
  gimbal: createTuplePattern(String.raw`G\.PRY`),
};

function matchNumbers(cue: string, pattern: RegExp): (number | undefined)[] {
  return (pattern.exec(cue)?.slice(1) ?? []).map((text) => (text === undefined ? undefined : Number(text)));
}

function parseLocation(cue: string): TelemetrySample['location'] {
  let [latitude] = matchNumbers(cue, PATTERNS.latitude);
  let [longitude] = matchNumbers(cue, PATTERNS.longitude);
  if (latitude === undefined) {
    const [first = NaN, second = NaN] = matchNumbers(cue, PATTERNS.position);
    // The tuple's order depends on the dialect. Those that also state the exposure start with the longitude.
    const isLongitudeFirst = Math.abs(first) > 90 || (Math.abs(second) <= 90 && /\bISO\b/.test(cue));
    [latitude, longitude] = isLongitudeFirst ? [second, first] : [first, second];
  }
  const isValid = Math.abs(latitude) <= 90 && Math.abs(longitude ?? NaN) <= 180;
  // (0, 0) is written while the receiver has no fix.
  return isValid && (latitude !== 0 || longitude !== 0) ? { latitude, longitude: longitude! } : undefined;
}

function parseAttitude(cue: string): TelemetrySample['attitude'] {
  const [pitch, roll = 0, yaw] = PATTERNS.gimbal.test(cue)
    ? matchNumbers(cue, PATTERNS.gimbal)
    : [PATTERNS.pitch, PATTERNS.roll, PATTERNS.yaw].map((pattern) => matchNumbers(cue, pattern)[0]);
  return pitch === undefined || yaw === undefined ? undefined : { yaw, pitch, roll };
}

function parseCue(cue: string, time: number): TelemetrySample {
  const [height] = [PATTERNS.relativeAltitude, PATTERNS.height, PATTERNS.barometer].flatMap((pattern) =>
    matchNumbers(cue, pattern),
  );
  const [focalLength, focalLengthDecimals] = matchNumbers(cue, PATTERNS.focalLength);
  const [zoom] = matchNumbers(cue, PATTERNS.zoom);
  return {
    time,
    location: parseLocation(cue),
    heightMeters: height,
    altitudeMeters: matchNumbers(cue, PATTERNS.absoluteAltitude)[0],
    attitude: parseAttitude(cue),
    // Integers are fixed-point: tenths of a millimeter, and ten-thousandths of the zoom.
    focalLengthMillimeters: focalLength
      ? focalLengthDecimals === undefined
        ? focalLength / 10
        : focalLength + focalLengthDecimals
      : undefined,
    digitalZoom: zoom && zoom > 0 ? (zoom >= 1000 ? zoom / 10_000 : zoom) : undefined,
  };
}

/** Returns about two cues a second, in ascending order of time, and the last one. */
export function thinCues<Cue extends { time: number }>(cues: readonly Cue[]): Cue[] {
  let previousTime = -Infinity;
  return cues.filter(({ time }, index) => {
    const interval = time - previousTime;
    const isKept = interval >= MIN_SAMPLE_INTERVAL_SECONDS || (interval > 0 && index === cues.length - 1);
    if (isKept) previousTime = time;
    return isKept;
  });
}

/** Parses the cues of a DJI drone. Returns undefined if none has a clock time, a location or a height. */
export function parseDjiCues(cues: readonly { time: number; text: string }[]): Telemetry | undefined {
  let startClockTime: number | undefined;
  const samples = cues.map(({ time, text }) => {
    const [, clockText = '', milliseconds = 0] = CLOCK_TIME.exec(text) ?? [];
    const clockTime = parseClockTime(clockText);
    if (clockTime !== undefined && clockTime > time) startClockTime ??= clockTime + Number(milliseconds) / 1000 - time;
    return parseCue(text, time);
  });
  const hasData = samples.some(({ location, heightMeters }) => location ?? heightMeters !== undefined);
  return hasData || startClockTime !== undefined ? { startClockTime, samples } : undefined;
}

/** Parses a SubRip file with `parseDjiCues`. */
export function parseDjiSubtitles(text: string): Telemetry | undefined {
  const timings = text.matchAll(CUE_TIMING).toArray();
  const cues = timings.map(({ 1: hours, 2: minutes, 3: seconds, 4: fraction, index: offset }, cueIndex) => ({
    time: 3600 * Number(hours) + 60 * Number(minutes) + Number(`${seconds}.${fraction}`),
    text: text.slice(offset, timings[cueIndex + 1]?.index),
  }));
  return parseDjiCues(thinCues(cues));
}

/** Returns the focal length in the pixels of a frame of `size`, or undefined if `sample` states none. */
export function computeFocalLength(
  { focalLengthMillimeters, digitalZoom = 1 }: TelemetrySample,
  size: Size,
): number | undefined {
  return (
    focalLengthMillimeters &&
    (getLongSide(size) * focalLengthMillimeters * digitalZoom) / EQUIVALENT_SENSOR_WIDTH_MILLIMETERS
  );
}

/** Returns the sample nearest to `time`. */
export function findTelemetrySample({ samples }: Telemetry, time: number): TelemetrySample {
  return samples.reduce((a, b) => (Math.abs(b.time - time) < Math.abs(a.time - time) ? b : a));
}
