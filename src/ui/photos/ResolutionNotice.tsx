import type { ReactNode } from 'react';
import { createGroundResolution } from '../../geo/ground-resolution.ts';
import { getMissingPositionReason, getUnprojectedReason } from '../../geo/position-problems.ts';
import { getMapSettings } from '../../survey/map-settings.ts';
import type { Photo } from '../../survey/survey.ts';
import { computeHeightCorrection } from '../../survey/terrain.ts';
import { formatLength } from '../common/format.ts';
import { useSurvey } from '../state/use-survey.ts';

/** Above `maxMetersPerPixel`, each of `objects` spans fewer than the four pixels that a model needs. */
const RESOLUTION_LIMITS = [
  { maxMetersPerPixel: 1.2, objects: 'people or cars' },
  { maxMetersPerPixel: 0.2, objects: 'people' },
];

/** Renders a photo's ground resolution, with a warning if it is too coarse or the photo has no ground projection. */
export function ResolutionNotice({ photo }: { photo: Photo }): ReactNode {
  const { run } = photo;
  const corrections = useSurvey(({ survey }) => getMapSettings(survey).corrections);
  const georeference = run?.georeference;
  if (!georeference) return null;
  const missingPositionReason = getMissingPositionReason(georeference);
  if (missingPositionReason) return <p className="notice">No positions. {missingPositionReason}</p>;

  const heightCorrection =
    georeference.kind === 'camera' ? computeHeightCorrection(photo, georeference, corrections) : 0;
  const getMetersPerPixel = createGroundResolution(georeference, heightCorrection);
  if (!getMetersPerPixel) {
    return (
      georeference.kind === 'camera' && (
        <p className="notice">Only the drone's position is known. {getUnprojectedReason(georeference)}</p>
      )
    );
  }
  // The bottom edge of the image is nearest to the camera, so its resolution is the finest.
  const finestMetersPerPixel = getMetersPerPixel({ x: run.size.width / 2, y: run.size.height });
  if (!finestMetersPerPixel)
    return <p className="notice">Only the drone's position is known. The camera looks at the horizon.</p>;
  const unresolvedObjects = RESOLUTION_LIMITS.find(
    ({ maxMetersPerPixel }) => finestMetersPerPixel > maxMetersPerPixel,
  )?.objects;
  const source =
    georeference.kind === 'mosaic'
      ? `Mosaic in ${georeference.crs!.name}`
      : `Camera ${Math.round(-georeference.attitude!.pitch)}° down`;
  return (
    <p className={unresolvedObjects ? 'notice' : 'muted'}>
      {source}, {formatLength(finestMetersPerPixel)} a pixel{georeference.kind === 'camera' && ' at best'}.
      {unresolvedObjects && ` That is too coarse to show ${unresolvedObjects}.`}
    </p>
  );
}
