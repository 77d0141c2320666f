import { defineErrors, toErrorRecord, type ErrorRecord } from '../core/errors.ts';
import type { CameraGeoreference, Georeference } from './georeference.ts';

const PIXELS_ONLY = 'so results are in pixels only.';

const georeferenceErrors = defineErrors('georeference', {
  'unreadable-tags': "The picture's position tags cannot be read.",
  'no-gps-fix': 'The camera had no GPS fix.',
  'missing-hemisphere': ({ tagNames }: { tagNames: string[] }) =>
    `The GPS position lacks its hemisphere (${tagNames.join(' and ')}), so it is ambiguous.`,
  'live-frame': 'A live picture carries no position.',
  'no-subtitles': 'The video has no flight data. If the drone wrote an .SRT file beside it, add that.',
  'subtitle-gap': ({ seconds }: { seconds: number }) =>
    `The subtitles have no position within ${seconds} s of this frame.`,
  'subtitles-longer': ({ seconds }: { seconds: number }) =>
    `The subtitles are ${seconds} s longer than the video, which may have been trimmed, so they may be that far out of step.`,
  'subtitles-lack': ({ field }: { field: string }) => `The subtitles do not give ${field}.`,
  'camera-turning': 'The camera was turning fast.',
  mirrored: 'The photo was mirrored after it was taken.',
  cropped: 'The photo was cropped after it was taken.',
  panorama: 'The photo is a panorama.',
  'split-screen': 'The photo shows two views side by side.',
  'implausible-lens': 'The lens is a fisheye, or its tags are wrong.',
  'irregular-grid': `The mosaic has control points or a broken transform in place of a regular grid, ${PIXELS_ONLY}`,
  'invalid-world-file': `The mosaic's world file does not hold the six numbers of a grid, ${PIXELS_ONLY}`,
  'missing-crs': `The mosaic names no coordinate system, ${PIXELS_ONLY} If it has a .prj file, add that with it.`,
  'unsupported-crs': ({ crsName }: { crsName: string }) =>
    `The mosaic's coordinate system (${crsName}) is unknown or does not fit its coordinates, ${PIXELS_ONLY}`,
});

/** Returns a `Georeference.warning`. It takes a name and its parameters, as `createError` does. */
export const createWarning = ((...args: Parameters<typeof georeferenceErrors.createError>) =>
  toErrorRecord(georeferenceErrors.createError(...args))) as <Name extends WarningName>(
  ...args: Parameters<typeof georeferenceErrors.createError<Name>>
) => ErrorRecord;

type WarningName = Parameters<typeof georeferenceErrors.createError>[0];

/** Returns why an image has no position, or undefined if it has one. */
export function getMissingPositionReason(georeference: Georeference | undefined): string | undefined {
  const hasPosition = georeference?.kind === 'mosaic' ? georeference.crs : georeference?.location;
  return hasPosition ? undefined : (georeference?.warning?.message ?? 'The photo has no GPS tags.');
}

/** Returns why a photo with a GPS location cannot be projected onto the ground. */
export function getUnprojectedReason({ warning, attitude, lens, height }: CameraGeoreference): string {
  if (warning) return warning.message;
  if (!attitude) return 'The tags do not say which way the camera pointed.';
  if (!lens) return 'The tags do not describe the lens.';
  if (!height) return 'The tags give no height above the ground.';
  return `The height tag is ${Math.round(height.meters)} m, too low to go by; correct the height on the map.`;
}
