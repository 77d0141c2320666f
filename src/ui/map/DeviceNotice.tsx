import type { ReactNode } from 'react';
import { formatDecimalDegrees } from '../../geo/coordinate-formats.ts';
import { computeCourse } from '../../geo/ellipsoid.ts';
import type { UniqueObject } from '../../geolocation/unique-objects.ts';
import { formatRadius } from '../common/format.ts';
import { useDevicePosition } from './device-position.ts';

const COMPASS_POINTS = ['N', 'NE', 'E', 'SE', 'S', 'SW', 'W', 'NW'];

function formatCourse({ meters, bearing }: ReturnType<typeof computeCourse>): string {
  const distance =
    meters < 1000
      ? `${Math.round(meters).toLocaleString()} m`
      : `${(meters / 1000).toLocaleString(undefined, { maximumSignificantDigits: 3 })} km`;
  const degrees = String(Math.round(bearing) % 360).padStart(3, '0');
  return `${distance}, ${degrees}° true (${COMPASS_POINTS[Math.round(bearing / 45) % 8]})`;
}

/** Shows the device's position, or the course from it to `target`. */
export function DeviceNotice({ target }: { target?: UniqueObject }): ReactNode {
  const { position, error } = useDevicePosition();
  if (!position) return <p className="notice">{error ?? 'Finding your position…'}</p>;
  const targetName = target?.position.source === 'drone' ? "the drone's position" : target?.name;
  return (
    // Not announced, since it changes at each step.
    <p className="notice" aria-live="off">
      {target ? (
        <>
          To {targetName}: <b>{formatCourse(computeCourse(position, target.position))}</b>, you
        </>
      ) : (
        `You: ${formatDecimalDegrees(position)}`
      )}{' '}
      {formatRadius(position.accuracy)}
    </p>
  );
}
