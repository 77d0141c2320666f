import { useState, type ReactNode } from 'react';
import { formatTimecode } from '../../../core/timecode.ts';
import {
  BIN_DURATIONS_SECONDS,
  binCrossings,
  getCountedCrossings,
  getTrackLabel,
  getTrackLabels,
  type TrafficCounts,
} from '../../../counting/counts.ts';
import { getLabelColor } from '../../common/colors.ts';
import { formatInterval } from '../../common/format.ts';
import { useUpdateZoneEditor } from './zone-editor.ts';

export interface IntervalProps {
  intervalSeconds: number;
  onIntervalChange(seconds: number): void;
}

/** Intervals that would produce more bins are not offered. */
const MAX_BIN_COUNT = 400;

/** Crossings in each interval, stacked by class. */
export function TimeChart({
  trafficCounts: { trackingResult, zoneCounts },
  intervalSeconds,
  onIntervalChange,
}: IntervalProps & { trafficCounts: TrafficCounts }): ReactNode {
  const updateEditor = useUpdateZoneEditor();
  const [zoneId, setZoneId] = useState('');
  const selectedCount = zoneCounts.find(({ zone }) => zone.id === zoneId);
  const gates = zoneCounts.filter(({ zone }) => zone.kind === 'gate');
  const chartedCounts = selectedCount ? [selectedCount] : gates.length > 1 ? gates : [gates[0] ?? zoneCounts[0]!];
  const name = chartedCounts.length > 1 ? 'All gates' : chartedCounts[0]!.zone.name;
  const chartedCrossings = chartedCounts.flatMap(getCountedCrossings).sort((a, b) => a.time - b.time);
  const bins = binCrossings(trackingResult, chartedCrossings, intervalSeconds);
  const maxCount = Math.max(1, ...bins.map(({ crossings }) => crossings.length));
  const labels = getTrackLabels(trackingResult, chartedCrossings);
  const { start, end } = trackingResult.plan.detectionRange;

  return (
    <section className="stack">
      <div className="field chart-choices">
        <h3>Over time</h3>
        <select
          aria-label="Chart of"
          value={chartedCounts.length > 1 ? '' : chartedCounts[0]!.zone.id}
          onChange={({ target }) => setZoneId(target.value)}
        >
          {gates.length > 1 && <option value="">All gates</option>}
          {zoneCounts.map(({ zone }) => (
            <option key={zone.id} value={zone.id}>
              {zone.name}
            </option>
          ))}
        </select>
        <select
          aria-label="Interval"
          value={intervalSeconds}
          onChange={({ target }) => onIntervalChange(Number(target.value))}
        >
          {BIN_DURATIONS_SECONDS.filter(
            (seconds) => seconds === intervalSeconds || (end - start) / seconds <= MAX_BIN_COUNT,
          ).map((seconds) => (
            <option key={seconds} value={seconds}>
              {formatInterval(seconds)}
            </option>
          ))}
        </select>
      </div>
      <div className="horizontal-scroll" role="group" aria-label={`${name} over time`} tabIndex={0}>
        <div className="chart">
          {bins.map(({ start, end, crossings }, index) => {
            const title = `${name}, ${formatTimecode(start)} to ${formatTimecode(end)}`;
            return (
              <button
                key={start}
                title={title}
                disabled={crossings.length === 0}
                onClick={() => updateEditor({ browseState: { title, timestamps: crossings, index: 0 } })}
              >
                <span className="visually-hidden">{title}: </span>
                <small className="muted" aria-hidden>
                  {index % 2 === 0 || bins.length <= 8 ? formatTimecode(start) : '\u00a0'}
                </small>
                {labels.map((label) => {
                  const { length } = crossings.filter(
                    ({ trackIndex }) => getTrackLabel(trackingResult, trackIndex) === label,
                  );
                  return (
                    <span key={label} style={{ height: (84 * length) / maxCount, background: getLabelColor(label) }} />
                  );
                })}
                {crossings.length}
              </button>
            );
          })}
        </div>
      </div>
    </section>
  );
}
