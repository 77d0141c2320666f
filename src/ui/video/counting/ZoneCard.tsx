import { Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import {
  computeOccupancy,
  filterCrossingsByDirection,
  getCountedCrossings,
  getTrackLabel,
  getTrackLabels,
  type ZoneCount,
} from '../../../counting/counts.ts';
import { getCrossingDirections, isRotatedCopy, type Zone } from '../../../counting/zones.ts';
import type { TrackingResult } from '../../../tracking/tracking-result.ts';
import { getLabelColor } from '../../common/colors.ts';
import { showErrorToast, showUndoToast } from '../../common/toasts.ts';
import { CommittedInput } from '../CommittedInput.tsx';
import { CountButton } from './CountButton.tsx';
import { DIRECTION_LABELS, ZONE_KIND_LABELS } from './labels.ts';
import { parsePositiveNumber } from './parse-number.ts';
import type { CountingProps } from './zone-editor.ts';

function CountTable({ trackingResult, count }: { trackingResult: TrackingResult; count: ZoneCount }): ReactNode {
  const { zone } = count;
  const directions = getCrossingDirections(zone);
  const labels = getTrackLabels(trackingResult, count.crossings);
  const rows = labels.map((label) => ({
    label,
    swatch: getLabelColor(label) as string | undefined,
    crossings: count.crossings.filter(({ trackIndex }) => getTrackLabel(trackingResult, trackIndex) === label),
  }));
  if (rows.length !== 1) rows.push({ label: 'All', swatch: undefined, crossings: count.crossings });
  const totalHeading = zone.kind === 'gate' ? 'Both' : 'Visits';
  return (
    <table className="count-table" aria-label={`Counts of ${zone.name}`}>
      <thead>
        <tr>
          <th scope="col">Class</th>
          {[...directions.map((direction) => DIRECTION_LABELS[direction]), totalHeading].map((name) => (
            <th key={name} scope="col">
              {name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>
            <th scope="row">
              {row.swatch && <span className="swatch" style={{ background: row.swatch }} />} {row.label}
            </th>
            {directions.map((direction) => (
              <td key={direction}>
                <CountButton
                  title={`${zone.name}, ${row.label}, ${direction}`}
                  crossings={filterCrossingsByDirection(row, direction)}
                />
              </td>
            ))}
            <td>
              <CountButton title={`${zone.name}, ${row.label}`} crossings={getCountedCrossings(row)} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function OccupancySummary({ trackingResult, count }: { trackingResult: TrackingResult; count: ZoneCount }): ReactNode {
  const { maxCount, meanDwellSeconds } = computeOccupancy(trackingResult, count);
  return (
    maxCount > 0 && (
      <p className="muted">
        At most {maxCount} at once. A visit lasts {meanDwellSeconds.toFixed(1)} s on average.
      </p>
    )
  );
}

/** A gate's or a zone's name and counts. */
export function ZoneCard({ zone, zones, trafficCounts, onZonesChange }: CountingProps & { zone: Zone }): ReactNode {
  const count = trafficCounts?.zoneCounts.find((each) => each.zone === zone);
  const updateZone = (changes: Partial<Pick<Zone, 'name' | 'role' | 'lengthMeters'>>): void =>
    onZonesChange((current) => current.map((each) => (each.id === zone.id ? { ...each, ...changes } : each)));
  const deleteZone = (): void => {
    const removeZone = (current: Zone[]): Zone[] => current.filter(({ id }) => id !== zone.id);
    onZonesChange(removeZone);
    showUndoToast(`Deleted ${zone.name}.`, async () =>
      onZonesChange((current) => removeZone(current).toSpliced(zones.indexOf(zone), 0, zone)),
    );
  };
  const renameZone = (name: string): void => {
    if (zones.some((other) => other.name === name))
      showErrorToast(`There is a “${name}” already. Exports tell gates apart by name, so choose another.`);
    else if (name) updateZone({ name });
  };
  const setLength = (text: string): void => {
    const lengthMeters = parsePositiveNumber(text.replace(/\s*m$/i, ''));
    if (text && !lengthMeters) showErrorToast(`“${text}” is not a length in metres, such as 24.5.`);
    else updateZone({ lengthMeters });
  };
  return (
    <div className="zone-card" role="group" aria-label={zone.name}>
      <div className="field">
        <CommittedInput
          aria-label={`${ZONE_KIND_LABELS[zone.kind]} name`}
          value={zone.name}
          maxLength={40}
          onCommit={renameZone}
        />
        {zone.kind === 'gate' && (
          <select
            aria-label={`Use of ${zone.name}`}
            title="Its use in the traffic study"
            value={zone.role ?? ''}
            onChange={({ target }) => updateZone({ role: (target.value || undefined) as Zone['role'] })}
          >
            <option value="">Arm</option>
            <option value="crossing">Crossing</option>
            <option value="ruler">Known length</option>
            <option value="screenline">Not in study</option>
          </select>
        )}
        <button className="plain" aria-label={`Delete ${zone.name}`} title="Delete" onClick={deleteZone}>
          <Trash2 />
        </button>
      </div>
      {zone.role === 'ruler' && (
        <label className="field ruler-length">
          Length in metres
          <CommittedInput inputMode="decimal" value={String(zone.lengthMeters ?? '')} onCommit={setLength} />
        </label>
      )}
      {count && <CountTable trackingResult={trafficCounts!.trackingResult} count={count} />}
      {count && zone.kind === 'zone' && (
        <OccupancySummary trackingResult={trafficCounts!.trackingResult} count={count} />
      )}
      {count && isRotatedCopy(zone) && (
        <p className="muted">This picture is turned. The directions are those of the video that the gate came from.</p>
      )}
      {!count && zone.role !== 'ruler' && (
        <p className="muted">
          {trafficCounts?.trackingResult.isComplete
            ? 'Not counted: it was drawn outside the tracked time. Go to a tracked frame and move it into place.'
            : 'Not counted until tracking reaches the frame that it was drawn on.'}
        </p>
      )}
      {count && count.outOfViewFraction > 0 && (
        <p className="notice">
          Part of it was out of the picture for {Math.ceil(count.outOfViewFraction * 100)}% of the time, so it may count
          too few.
        </p>
      )}
    </div>
  );
}
