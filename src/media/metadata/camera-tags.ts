import * as z from 'zod';
import type { Size } from '../../core/geometry.ts';
import { RADIANS_PER_DEGREE, wrapDegrees } from '../../core/vector.ts';
import { isValidLocation } from '../../geo/ellipsoid.ts';
import type { Attitude, CameraGeoreference } from '../../geo/georeference.ts';
import { createWarning } from '../../geo/position-problems.ts';
import { parseImageGeometry } from './lens-tags.ts';
import { getStandardTag, parseNumber, parseNumberInRange, parseTagBlock, type ImageTags } from './tags.ts';

/** A gimbal lags the aircraft in a turn by less than this many degrees, unless it pans or its tag is wrong. */
const MAX_YAW_LAG = 30;
const RTK_FIXED = 50;
const RTK_ERROR_METERS = 0.5;

/** Returns undefined if the tags have neither a location nor an attitude. `size` is that of the upright image. */
export function parseCameraGeoreference(tags: ImageTags, size: Size): CameraGeoreference | undefined {
  const { location, warning } = parseLocation(tags);
  const { attitude, yawDiscrepancy } = parseOrientation(tags);
  if (!location && !warning && !attitude) return;
  const geometry = parseImageGeometry(tags, size, attitude);
  const reportedError = parseNumberInRange(getStandardTag(tags, 'GPSHPositioningError'), 3, 1e4);
  return {
    kind: 'camera',
    size: { width: size.width, height: size.height },
    capturedAt: parseTimestamp(getStandardTag(tags, 'DateTimeOriginal') ?? tags.exif.DateTimeDigitized),
    location,
    locationError: parseNumber(tags.xmp.RtkFlag) === RTK_FIXED ? RTK_ERROR_METERS : reportedError,
    height: parseHeight(tags, attitude),
    attitude,
    yawDiscrepancy,
    ...geometry,
    warning: warning ?? geometry.warning,
  };
}

/** Parses EXIF's rationals or XMP's "46,50.54748N". The sign is undefined if the hemisphere is missing. */
function parseCoordinate(tags: ImageTags, name: string): { degrees: number; sign?: number } | undefined {
  const value = getStandardTag(tags, name);
  if (value === undefined) return;
  const parts = Array.isArray(value)
    ? value.map(([numerator, denominator]) => numerator && numerator / denominator)
    : String(value).split(',').map(parseFloat);
  const hemisphere = /^[NSEW]/i.exec(String(getStandardTag(tags, `${name}Ref`) ?? '')) ?? /[NSEW]$/i.exec(`${value}`);
  return {
    degrees: parts.reduce((sum, part, index) => sum + part / 60 ** index, 0),
    sign: hemisphere ? (/[SW]/i.test(hemisphere[0]) ? -1 : 1) : undefined,
  };
}

function parseLocation(tags: ImageTags): Pick<CameraGeoreference, 'location' | 'warning'> {
  const { xmp } = tags;
  const names = ['GPSLatitude', 'GPSLongitude'];
  const standard = names.map((name) => parseCoordinate(tags, name));
  // DJI and Skydio also write signed degrees. "GpsLongtitude" is DJI's spelling.
  const signed = [xmp.GpsLatitude ?? xmp.Latitude, xmp.GpsLongitude ?? xmp.GpsLongtitude ?? xmp.Longitude];
  const [latitude, longitude] = standard.map((coordinate, index) =>
    coordinate?.sign ? coordinate.sign * coordinate.degrees : parseNumber(signed[index]),
  );
  if (latitude === undefined || longitude === undefined) {
    if (!standard.every(Boolean)) return {};
    if (!standard.some((coordinate) => coordinate!.degrees)) return { warning: createWarning('no-gps-fix') };
    const tagNames = names.filter((_, index) => !standard[index]!.sign).map((name) => `${name}Ref`);
    return { warning: createWarning('missing-hemisphere', { tagNames }) };
  }
  const location = { latitude, longitude };
  const hasFix = isValidLocation(location) && getStandardTag(tags, 'GPSStatus') !== 'V' && xmp.GpsStatus !== 'Invalid';
  return hasFix ? { location } : { warning: createWarning('no-gps-fix') };
}

function parseOrientation(tags: ImageTags): Pick<CameraGeoreference, 'attitude' | 'yawDiscrepancy'> {
  const { xmp } = tags;
  const gimbal = parseAttitude(xmp.GimbalYawDegree, xmp.GimbalPitchDegree, xmp.GimbalRollDegree);
  const aircraftYaw = parseNumberInRange(xmp.FlightYawDegree, -360, 360);
  if (gimbal && aircraftYaw !== undefined) {
    const discrepancy = Math.abs(wrapDegrees(gimbal.yaw - aircraftYaw));
    return {
      // A gimbal that cannot pan may leave its own yaw at zero.
      attitude: parseNumber(xmp.GimbalYawDegree) === 0 && gimbal.yaw === 0 ? { ...gimbal, yaw: aircraftYaw } : gimbal,
      yawDiscrepancy: discrepancy > MAX_YAW_LAG ? discrepancy : undefined,
    };
  }
  const skydio = parseTagBlock(xmp.CameraOrientationNED);
  // Pix4D's tags measure pitch from nadir. Parrot's fixed-wing aircraft fill them with the airframe's angles instead.
  const autel = /autel/i.test(String(getStandardTag(tags, 'Make'))) ? xmp : {};
  const attitude =
    gimbal ??
    parseAttitude(skydio.Yaw, skydio.Pitch, skydio.Roll) ??
    parseAttitude(xmp.CameraYawDegree, xmp.CameraPitchDegree, xmp.CameraRollDegree) ??
    parseAttitude(autel.Yaw, (parseNumber(autel.Pitch) ?? NaN) - 90, autel.Roll);
  return { attitude };
}

function parseAttitude(yawTag: unknown, pitchTag: unknown, rollTag: unknown = 0): Attitude | undefined {
  const yaw = parseNumberInRange(yawTag, -360, 360);
  const pitch = parseNumberInRange(pitchTag, -180, 90);
  const roll = parseNumberInRange(rollTag, -360, 360);
  if (yaw === undefined || pitch === undefined || roll === undefined) return;
  // Some cameras write zeros as placeholders.
  if (yaw === 0 && pitch === 0 && roll === 0) return;
  // A gimbal pitched past nadir reports the equivalent Euler angles, with yaw and roll both offset by 180°.
  return Math.abs(wrapDegrees(roll)) > 135
    ? { yaw: wrapDegrees(yaw + 180), pitch: -180 - pitch, roll: wrapDegrees(roll + 180) }
    : { yaw: wrapDegrees(yaw), pitch, roll: wrapDegrees(roll) };
}

function parseHeight(tags: ImageTags, attitude?: Attitude): CameraGeoreference['height'] {
  const { xmp } = tags;
  const range = xmp.LRFStatus === 'Normal' ? parseNumberInRange(xmp.LRFTargetDistance, 3, 3000) : undefined;
  if (range && attitude && Math.abs(attitude.pitch + 90) < 75) {
    return { meters: range * Math.sin(-attitude.pitch * RADIANS_PER_DEGREE), reference: 'ground' };
  }
  const aboveGround = parseNumber(xmp.AboveGroundAltitude);
  // Some cameras copy the altitude above sea level into AboveGroundAltitude.
  const isCopy = Math.abs((aboveGround ?? NaN) - (parseNumber(getStandardTag(tags, 'GPSAltitude')) ?? NaN)) < 0.1;
  const tag = xmp.RelativeAltitude ?? parseTagBlock(xmp.CameraPositionFLU).Z ?? (isCopy ? undefined : aboveGround);
  const meters = parseNumberInRange(tag, -3000, 6000);
  return meters === undefined ? undefined : { meters, reference: 'take-off' };
}

function parseTimestamp(tag: unknown): string | undefined {
  const text = String(tag).replace(/^(\d{4}):(\d\d):(\d\d) /, '$1-$2-$3T');
  return z.iso.datetime({ local: true }).safeParse(text.slice(0, 19)).data;
}
