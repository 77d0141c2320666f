import { computeDistance, type Point } from '../core/geometry.ts';
import { RADIANS_PER_DEGREE } from '../core/vector.ts';
import type { Attitude, CameraGeoreference, CameraIntrinsics } from './georeference.ts';

/** A ray with a smaller depression angle intersects flat ground at too uncertain a range. */
export const MIN_DIP_DEGREES = 10;
const MIN_DIP_SLOPE = Math.tan(MIN_DIP_DEGREES * RADIANS_PER_DEGREE);

/** A lower height is a placeholder, or means that the drone is at or below its take-off elevation. */
export const MIN_HEIGHT_METERS = 3;

/**
 * Intersects a pixel's ray with flat ground. The result is in camera heights, right of and forward of the nadir, so it
 * is independent of heading and height, the tags that are most often wrong. Returns undefined near the horizon.
 */
export type GroundProjector = (pixel: Point) => Point | undefined;

export function createGroundProjector(
  lens: Pick<CameraIntrinsics, 'focalLength' | 'center' | 'distortion'>,
  { pitch, roll }: Attitude,
): GroundProjector {
  const [sinPitch, cosPitch] = [Math.sin(pitch * RADIANS_PER_DEGREE), Math.cos(pitch * RADIANS_PER_DEGREE)];
  const [sinRoll, cosRoll] = [Math.sin(roll * RADIANS_PER_DEGREE), Math.cos(roll * RADIANS_PER_DEGREE)];
  return (pixel) => {
    const x = (pixel.x - lens.center.x) / lens.focalLength;
    const y = (pixel.y - lens.center.y) / lens.focalLength;
    const scale = lens.distortion ? computeUndistortionScale(x * x + y * y, lens.distortion) : 1;
    const right = scale * (x * cosRoll - y * sinRoll);
    const below = scale * (x * sinRoll + y * cosRoll);
    const forward = cosPitch + below * sinPitch;
    const down = below * cosPitch - sinPitch;
    return down > MIN_DIP_SLOPE * Math.sqrt(right * right + forward * forward)
      ? { x: right / down, y: forward / down }
      : undefined;
  };
}

/**
 * Takes meters right of, forward of and below the camera, and returns the pixel with its distance along the optical
 * axis. It is the inverse of `GroundProjector`, and so returns undefined near the horizon.
 */
export type ImageProjector = (right: number, forward: number, down: number) => (Point & { depth: number }) | undefined;

export function createImageProjector(
  { focalLength, center, distortion }: CameraIntrinsics,
  { pitch, roll }: Attitude,
): ImageProjector {
  const [sinPitch, cosPitch] = [Math.sin(pitch * RADIANS_PER_DEGREE), Math.cos(pitch * RADIANS_PER_DEGREE)];
  const [sinRoll, cosRoll] = [Math.sin(roll * RADIANS_PER_DEGREE), Math.cos(roll * RADIANS_PER_DEGREE)];
  return (right, forward, down) => {
    const depth = forward * cosPitch - down * sinPitch;
    if (!(depth > 0 && down > MIN_DIP_SLOPE * Math.sqrt(right * right + forward * forward))) return;
    const below = forward * sinPitch + down * cosPitch;
    const x = (right * cosRoll + below * sinRoll) / depth;
    const y = (below * cosRoll - right * sinRoll) / depth;
    const scale = focalLength * (distortion ? computeDistortionScale(x * x + y * y, distortion) : 1);
    return { x: center.x + scale * x, y: center.y + scale * y, depth };
  };
}

/**
 * Returns the ground sample distance at `pixel`, in camera heights. It is measured across the line of sight, since
 * along it a box spans an object's height as well as its length.
 */
export function computeGroundResolution(projectToGround: GroundProjector, { x, y }: Point): number | undefined {
  const [point, right, below] = [
    projectToGround({ x, y }),
    projectToGround({ x: x + 1, y }),
    projectToGround({ x, y: y + 1 }),
  ];
  if (point && right && below) return Math.min(computeDistance(point, right), computeDistance(point, below));
}

type Distortion = NonNullable<CameraIntrinsics['distortion']>;

/** Brown's radial distortion. The polynomial is not monotonic outside the image, so its value is clamped. */
function computeDistortionScale(radiusSquared: number, [k1, k2, k3]: Distortion): number {
  return Math.max(0.7, 1 + radiusSquared * (k1 + radiusSquared * (k2 + radiusSquared * k3)));
}

/** Inverts `computeDistortionScale` by fixed-point iteration. */
function computeUndistortionScale(radiusSquared: number, distortion: Distortion): number {
  let scale = 1;
  for (let iteration = 0; iteration < 12; iteration++)
    scale = 1 / computeDistortionScale(radiusSquared * scale * scale, distortion);
  return scale;
}

/** Returns meters above ground. `correction` is the take-off elevation minus the ground elevation. */
export function getHeightAboveGround({ height }: CameraGeoreference, correction: number): number | undefined {
  return height && height.meters + (height.reference === 'take-off' ? correction : 0);
}
