import { MapPin } from 'lucide-react';
import { lazy, Suspense, type ReactNode } from 'react';
import { getMissingPositionReason } from '../../geo/position-problems.ts';
import type { GeoPosition } from '../../geolocation/positions.ts';
import type { Observation } from '../../survey/observations.ts';
import type { Photo } from '../../survey/survey.ts';
import { showOnMap } from '../state/map-target.ts';

/** Loaded lazily, since it imports proj4. */
const LazyPositionDetails = lazy(async () => ({
  default: (await import('./PositionDetails.tsx')).ObservationPositionDetails,
}));

export interface ObservationPositionProps {
  photo: Photo;
  observation: Observation;
  /** Overrides the position that is computed from `photo`. */
  position?: GeoPosition;
}

/** Shows an observation's coordinates, or the reason that it has none. */
export function ObservationPosition(props: ObservationPositionProps): ReactNode {
  const cause = !props.position && getMissingPositionReason(props.photo.run?.georeference);
  if (cause) return <small className="muted">No position. {cause}</small>;
  return (
    <Suspense fallback={<small className="muted">Working out its position…</small>}>
      <LazyPositionDetails {...props} />
    </Suspense>
  );
}

/** Renders nothing for an observation that is not on the map. */
export function ShowOnMapButton({ photo, observation }: ObservationPositionProps): ReactNode {
  if (getMissingPositionReason(photo.run?.georeference) || observation.reviewStatus === 'rejected') return null;
  return (
    <button onClick={() => showOnMap({ observationId: observation.id })}>
      <MapPin /> Show on map
    </button>
  );
}
