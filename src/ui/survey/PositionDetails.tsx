import { Check, Copy, TriangleAlert } from 'lucide-react';
import { useEffect, useState, type ReactNode } from 'react';
import { formatDecimalDegrees, formatDegreesMinutes, formatGridReferences } from '../../geo/coordinate-formats.ts';
import { createBoxGeolocator, type GeoPosition } from '../../geolocation/positions.ts';
import { formatLength, formatRadius } from '../common/format.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useFlight } from '../state/use-flight.ts';
import type { ObservationPositionProps } from './ObjectPosition.tsx';
import './position.css';

const COPIED_MILLISECONDS = 1500;

function Coordinate({ name, text, suffix }: { name: string; text: string; suffix: string }): ReactNode {
  const [copied, setCopied] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setCopied(undefined), COPIED_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [copied]);
  const copyText = (): unknown =>
    navigator.clipboard.writeText(text + suffix).then(
      () => setCopied(text),
      () => showErrorToast(`The browser would not copy it. ${name}: ${text}${suffix}`),
    );
  return (
    <button className="plain coordinate" title="Copy" onClick={copyText}>
      <span className="visually-hidden">Copy </span>
      <span className="muted">{name}</span> <span className="coordinate-text">{text}</span>
      {copied === text ? <Check /> : <Copy />}
      <span className="visually-hidden" aria-live="polite">
        {copied === text && 'Copied'}
      </span>
    </button>
  );
}

export function PositionDetails({ position }: { position: GeoPosition }): ReactNode {
  const { source, errorRadius, size, note } = position;
  const grids = formatGridReferences(position);
  const coordinates = {
    'Lat, lon': formatDecimalDegrees(position),
    'Deg, min': formatDegreesMinutes(position),
    ...(grids && { UTM: grids.utm, MGRS: grids.mgrs }),
  };
  return (
    <div className="position" role="group" aria-label="Position">
      {source === 'drone' ? (
        <p className="position-warning">
          <TriangleAlert /> The drone's position, not the object's
        </p>
      ) : (
        <p className="field">
          <b>Position {formatRadius(errorRadius!)}</b>
          <span className="muted">
            Size {formatLength(size!.width)} × {formatLength(size!.height)}
          </span>
        </p>
      )}
      {Object.entries(coordinates).map(([name, text]) => (
        <Coordinate key={name} {...{ name, text }} suffix={source === 'drone' ? ' (drone position)' : ''} />
      ))}
      <small className="muted">{note}</small>
    </div>
  );
}

/** Shows `position`, or else the observation's position as computed from its own photo. */
export function ObservationPositionDetails({ photo, observation, position }: ObservationPositionProps): ReactNode {
  const flight = useFlight(photo.id);
  const displayedPosition =
    position ??
    (flight?.processedPhotoIds.has(photo.id) ? createBoxGeolocator(photo, flight)?.(observation) : undefined);
  return displayedPosition && <PositionDetails position={displayedPosition} />;
}
