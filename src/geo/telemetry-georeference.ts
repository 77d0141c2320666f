import { getRectCenter, lerp, sizeToRect, type Size } from '../core/geometry.ts';
import { computeNorm, scaleVector, wrapDegrees } from '../core/vector.ts';
import { computeOffsetMeters, offsetLocation } from './ellipsoid.ts';
import type { CameraGeoreference } from './georeference.ts';
import { createWarning } from './position-problems.ts';
import { computeFocalLength, findTelemetrySample, type Telemetry } from './telemetry.ts';

/** A frame is projected onto the ground only if a position is at most this far from it in time. */
const MAX_PROJECTED_GAP_SECONDS = 1;
/** Up to this gap it has the drone's position, with a warning. */
const MAX_GAP_SECONDS = 30;
/** Subtitles may outlast their video by this much without a trim. */
const MAX_EXCESS_SECONDS = 2;
/** The attitude is not interpolated across a larger change. */
const MAX_TURN_DEGREES = 15;
const RECEIVER_ERROR_METERS = 4;
/** Stabilization and some frame rates crop the sensor, which the stated focal length ignores. */
const FOCAL_LENGTH_ERROR = 0.15;

/**
 * Returns the camera of the frame at `time`, whose image has `size`. `videoDuration` reveals subtitles that belong to
 * a longer original. Pass Infinity for a video that was cut off, since its start is intact.
 */
export function createFrameGeoreference(
  telemetry: Telemetry | undefined,
  time: number,
  size: Size,
  videoDuration: number,
): CameraGeoreference {
  const base = { kind: 'camera', size } as const;
  if (!telemetry) return { ...base, warning: createWarning('no-subtitles') };
  const samples = telemetry.samples.filter(({ location }) => location);
  if (samples.length === 0) return { ...base, warning: createWarning('no-gps-fix') };
  const nearest = findTelemetrySample({ samples }, time);
  const gapSeconds = Math.abs(nearest.time - time);
  const excessSeconds = telemetry.samples.at(-1)!.time - videoDuration;
  if (excessSeconds > MAX_EXCESS_SECONDS || gapSeconds > MAX_PROJECTED_GAP_SECONDS) {
    const warning =
      excessSeconds > gapSeconds
        ? createWarning('subtitles-longer', { seconds: Math.round(excessSeconds) })
        : createWarning('subtitle-gap', { seconds: Math.floor(gapSeconds) });
    const isUsable = Math.max(gapSeconds, excessSeconds) <= MAX_GAP_SECONDS;
    return { ...base, ...(isUsable && { location: nearest.location }), warning };
  }

  const neighbor = samples[samples.indexOf(nearest) + (time < nearest.time ? -1 : 1)];
  const other =
    neighbor && Math.abs(neighbor.time - nearest.time) <= 2 * MAX_PROJECTED_GAP_SECONDS ? neighbor : nearest;
  const fraction = other === nearest ? 0 : (time - nearest.time) / (other.time - nearest.time);
  const step = computeOffsetMeters(nearest.location!, other.location!);
  const located = { ...base, location: offsetLocation(nearest.location!, scaleVector(step, fraction)) };
  const { attitude, heightMeters, digitalZoom = 1 } = nearest;
  const focalLength = computeFocalLength(nearest, size);
  if (!attitude || !focalLength || heightMeters === undefined) {
    const field = !attitude ? 'which way the camera pointed' : focalLength ? 'the height' : 'the focal length';
    return { ...located, warning: createWarning('subtitles-lack', { field }) };
  }
  const { yaw, pitch } = other.attitude ?? attitude;
  const [yawChange, pitchChange] = [wrapDegrees(yaw - attitude.yaw), pitch - attitude.pitch];
  if (Math.hypot(yawChange, pitchChange) > MAX_TURN_DEGREES)
    return { ...located, warning: createWarning('camera-turning') };
  return {
    ...located,
    // The receiver's position may lag the picture by one sample.
    locationError: Math.hypot(RECEIVER_ERROR_METERS, computeNorm(step)),
    height: { meters: lerp(heightMeters, other.heightMeters ?? heightMeters, fraction), reference: 'take-off' },
    attitude: { ...attitude, yaw: attitude.yaw + fraction * yawChange, pitch: attitude.pitch + fraction * pitchChange },
    lens: {
      focalLength,
      center: getRectCenter(sizeToRect(size)),
      // Whether the stated focal length includes the digital zoom is not documented.
      focalLengthError: Math.max(FOCAL_LENGTH_ERROR, digitalZoom - 1),
      centerError: 0,
    },
  };
}
