import { createRotation, multiplyComplex } from '../core/vector.ts';
import { getElevationModel, type ElevationModel } from '../geo/elevation-model.ts';
import { offsetLocation } from '../geo/ellipsoid.ts';
import type { CameraGeoreference } from '../geo/georeference.ts';
import { createGroundProjector, getHeightAboveGround } from '../geo/ground-projection.ts';
import type { GeoCorrections, Terrain } from './map-settings.ts';
import type { Photo } from './survey.ts';

export interface CameraHeight {
  /** Meters above the ground at the image's center. It is 0 without a height tag. */
  height: number;
  /** Set if the camera's elevation is tied to the terrain. */
  terrain?: { model: ElevationModel; cameraElevation: number };
}

/** A longer pause between photos allows a landing. */
const MAX_PAUSE_MILLISECONDS = 3 * 60_000;
const UNIT_LENS = { focalLength: 1, center: { x: 0, y: 0 } };
/** A height that changes by less than this fraction leaves the scale of a run nearly the same. */
const MAX_HEIGHT_CHANGE = 0.15;

export function getLaunchElevation(terrain: Terrain, { fingerprint }: Pick<Photo, 'fingerprint'>): number | undefined {
  return terrain.launchElevationsByFingerprint?.[fingerprint] ?? terrain.launchElevation;
}

/**
 * Ties a height above take-off to the launch elevation, and a rangefinder's to the terrain at the image's center.
 * Where that has no data, the ground is flat.
 */
export function computeCameraHeight(
  photo: Pick<Photo, 'fingerprint'>,
  camera: CameraGeoreference,
  corrections: GeoCorrections,
  yaw = (camera.attitude?.yaw ?? 0) + corrections.heading,
): CameraHeight {
  const { location, attitude, height: tag } = camera;
  const flatHeight = getHeightAboveGround(camera, corrections.height) ?? 0;
  if (!corrections.terrain || !location || !attitude || !tag) return { height: flatHeight };
  const model = getElevationModel(corrections.terrain.grid);
  const center = createGroundProjector(UNIT_LENS, attitude)(UNIT_LENS.center) ?? { x: 0, y: 0 };
  const isMeasured = tag.reference === 'ground';
  const baseElevation = isMeasured
    ? model.getElevation(offsetLocation(location, multiplyComplex(createRotation(yaw, tag.meters), center)))
    : getLaunchElevation(corrections.terrain, photo);
  if (baseElevation === undefined) return { height: flatHeight };
  const cameraElevation = baseElevation + tag.meters;
  const slope = multiplyComplex(createRotation(yaw), center);
  const height = isMeasured ? flatHeight : (model.intersectRay(location, cameraElevation, slope) ?? flatHeight);
  return { height, terrain: { model, cameraElevation } };
}

/** Returns the `heightCorrection` for a run of `photo`: the meters by which its ground lies below take-off. */
export function computeHeightCorrection(
  photo: Pick<Photo, 'fingerprint'>,
  camera: CameraGeoreference,
  corrections: GeoCorrections,
): number {
  const { height, terrain } = computeCameraHeight(photo, camera, corrections);
  return terrain && camera.height!.reference === 'take-off'
    ? Number((height - camera.height!.meters).toFixed(1))
    : corrections.height;
}

/** Returns the photo's metadata if its height is relative to take-off. */
export function getTakeOffCamera({ run }: Photo): CameraGeoreference | undefined {
  return run?.georeference?.kind === 'camera' && run.georeference.height?.reference === 'take-off'
    ? run.georeference
    : undefined;
}

/** Whether the photo's run chose its scale for another height than `corrections` give. */
export function hasStaleHeight(photo: Photo, corrections: GeoCorrections): boolean {
  const camera = getTakeOffCamera(photo);
  if (!camera || photo.frame || photo.state !== 'done') return false;
  const correction = computeHeightCorrection(photo, camera, corrections);
  const tolerance = corrections.terrain ? MAX_HEIGHT_CHANGE * Math.abs(camera.height!.meters + correction) : 0;
  return Math.abs(correction - (photo.run!.settings.heightCorrection ?? 0)) > tolerance;
}

/** Splits the photos whose height is relative to take-off at each pause or change of directory, in survey order. */
export function groupPhotosByFlight(photos: readonly Photo[]): Photo[][] {
  const getTime = (photo: Photo): number => Date.parse(`${getTakeOffCamera(photo)!.capturedAt}Z`);
  const getDirectory = ({ path }: Photo): string => path.slice(0, path.lastIndexOf('/') + 1);
  const flights: Photo[][] = [];
  for (const photo of photos.filter(getTakeOffCamera)) {
    const previous = flights.at(-1)?.at(-1);
    const isContinued =
      previous &&
      getDirectory(previous) === getDirectory(photo) &&
      !(Math.abs(getTime(photo) - getTime(previous)) > MAX_PAUSE_MILLISECONDS);
    if (isContinued) flights.at(-1)!.push(photo);
    else flights.push([photo]);
  }
  return flights;
}

export function setLaunchElevation(terrain: Terrain, elevation: number, flight?: readonly Photo[]): Terrain {
  if (!flight) return { ...terrain, launchElevation: elevation };
  const entries = flight.map(({ fingerprint }) => [fingerprint, elevation]);
  return {
    ...terrain,
    launchElevationsByFingerprint: { ...terrain.launchElevationsByFingerprint, ...Object.fromEntries(entries) },
  };
}
