import type { YieldPoint } from '../core/async.ts';
import { getLongSide } from '../core/geometry.ts';
import { computeNorm, wrapDegrees } from '../core/vector.ts';
import { computeOffsetMeters } from '../geo/ellipsoid.ts';
import type { CameraGeoreference } from '../geo/georeference.ts';
import type { Photo } from '../survey/survey.ts';

export type OrientedCamera = CameraGeoreference & Required<Pick<CameraGeoreference, 'location' | 'attitude' | 'lens'>>;

/** A photo with a location, an attitude and intrinsics. */
export interface OrientedPhoto {
  photo: Photo;
  camera: OrientedCamera;
}

export interface PhotoPair {
  key: string;
  first: OrientedPhoto;
  second: OrientedPhoto;
}

export interface PhotoNeighbors {
  pairs: PhotoPair[];
  /** For a multi-lens camera: all photos of the same shutter release, the widest field of view first. */
  exposures: Map<OrientedPhoto, OrientedPhoto[]>;
}

/** The longest baseline at which photos overlap, in camera heights. */
const MAX_BASELINE = 1.2;
/** The shortest baseline that gives a usable bearing, in camera heights. */
const WIDE_BASELINE = 0.25;
/** A lower height tag may be wrong, and must not prevent its own check. */
const MIN_ASSUMED_HEIGHT_METERS = 40;
/** This many preceding photos are assumed to be on the same flight line. */
const SAME_LINE_PHOTO_COUNT = 4;
const MIN_METERS_PER_DEGREE = 110_000;
/** Keypoint descriptors have one scale, so they do not match across a larger ratio. */
export const MAX_SCALE_RATIO = 1.6;
/** The differences allowed between the tags of one exposure. */
export const EXPOSURE_TOLERANCE = { meters: 1, milliseconds: 2000, degrees: 3 };

export function getOrientedPhotos(photos: readonly Photo[]): OrientedPhoto[] {
  return photos.flatMap((photo) => {
    const camera = photo.run?.georeference;
    const isOriented = camera?.kind === 'camera' && camera.location && camera.attitude && camera.lens;
    return isOriented ? [{ photo, camera: camera as OrientedCamera }] : [];
  });
}

/** Returns NaN for a photo with no capture time. */
export function getCaptureTimestamp({ capturedAt }: CameraGeoreference): number {
  return Date.parse(`${capturedAt}Z`);
}

/** Fingerprints are the same in a survey file, and 16 characters make a collision negligible. */
function createPairKey(first: OrientedPhoto, second: OrientedPhoto): string {
  return `${first.photo.fingerprint.slice(-16)} ${second.photo.fingerprint.slice(-16)}`;
}

function getMagnification({ camera }: OrientedPhoto): number {
  return camera.lens.focalLength / getLongSide(camera.size);
}

function hasSimilarFieldOfView(a: OrientedPhoto, b: OrientedPhoto, maxRatio: number): boolean {
  return Math.abs(Math.log(getMagnification(a) / getMagnification(b))) < Math.log(maxRatio);
}

/** The image size separates a thermal sensor from a visible one with the same field of view. */
function isSameLens(a: OrientedPhoto, b: OrientedPhoto): boolean {
  return getLongSide(a.camera.size) === getLongSide(b.camera.size) && hasSimilarFieldOfView(a, b, 1.1);
}

function isSameInstant({ camera: a }: OrientedPhoto, { camera: b }: OrientedPhoto): boolean {
  return (
    Math.abs(wrapDegrees(a.attitude.yaw - b.attitude.yaw)) < EXPOSURE_TOLERANCE.degrees &&
    Math.abs(a.attitude.pitch - b.attitude.pitch) < EXPOSURE_TOLERANCE.degrees &&
    !(Math.abs(getCaptureTimestamp(a) - getCaptureTimestamp(b)) > EXPOSURE_TOLERANCE.milliseconds)
  );
}

/**
 * Pairs each photo with the previous one, the nearest one, the nearest with a wide baseline, and two from other flight
 * lines, all from the same lens where possible. Only earlier photos are candidates, so adding photos changes no pair.
 * The photos of `skippedPhotoIds` are only candidates, which leaves `exposures` incomplete.
 */
export async function findPhotoNeighbors(
  photos: readonly OrientedPhoto[],
  yieldPoint: YieldPoint,
  skippedPhotoIds?: ReadonlySet<string>,
): Promise<PhotoNeighbors> {
  const pairs: PhotoPair[] = [];
  const exposures = new Map<OrientedPhoto, OrientedPhoto[]>();
  for (const [secondIndex, second] of photos.entries()) {
    if (skippedPhotoIds?.has(second.photo.id)) {
      exposures.set(second, [second]);
      continue;
    }
    await yieldPoint();
    const height = Math.max(second.camera.height?.meters ?? 0, MIN_ASSUMED_HEIGHT_METERS);
    const maxLatitudeDifference = (MAX_BASELINE * height) / MIN_METERS_PER_DEGREE;
    const nearby: { first: OrientedPhoto; baseline: number }[] = [];
    const recent = new Set<OrientedPhoto>();
    for (let index = secondIndex - 1; index >= 0; index--) {
      const first = photos[index]!;
      if (recent.size < SAME_LINE_PHOTO_COUNT && isSameLens(first, second)) recent.add(first);
      if (Math.abs(first.camera.location.latitude - second.camera.location.latitude) > maxLatitudeDifference) continue;
      const baseline = computeNorm(computeOffsetMeters(first.camera.location, second.camera.location)) / height;
      if (baseline < MAX_BASELINE) nearby.push({ first, baseline });
    }

    const sibling = nearby.find(
      ({ first, baseline }) =>
        baseline * height < EXPOSURE_TOLERANCE.meters &&
        !exposures.get(first)!.some((member) => isSameLens(member, second)) &&
        isSameInstant(first, second),
    );
    const exposure = sibling ? exposures.get(sibling.first)! : [];
    exposure.push(second);
    exposure.sort((a, b) => getMagnification(a) - getMagnification(b));
    exposures.set(second, exposure);

    const sameLens = nearby.filter(({ first }) => isSameLens(first, second));
    const candidates =
      sameLens.length > 0
        ? sameLens
        : nearby.filter(({ first }) => hasSimilarFieldOfView(first, second, MAX_SCALE_RATIO));
    const previous = candidates.slice(0, 1);
    candidates.reverse().sort((a, b) => a.baseline - b.baseline);
    const wide = candidates.filter(({ baseline }) => baseline >= WIDE_BASELINE).slice(0, 1);
    const otherLines = candidates.filter(({ first }) => !recent.has(first)).slice(0, 2);
    for (const { first } of new Set([...previous, ...wide, ...otherLines, ...candidates.slice(0, 1)]))
      pairs.push({ key: createPairKey(first, second), first, second });
  }
  return { pairs, exposures };
}
