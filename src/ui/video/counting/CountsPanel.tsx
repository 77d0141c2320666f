import { ClipboardList } from 'lucide-react';
import type { ReactNode } from 'react';
import { isArmZone } from '../../../counting/study/junction.ts';
import './counting.css';
import { TimeChart, type IntervalProps } from './TimeChart.tsx';
import { TurningMovementTable } from './TurningMovementTable.tsx';
import type { CountingProps } from './zone-editor.ts';
import { ZoneCard } from './ZoneCard.tsx';

interface CountsPanelProps extends CountingProps, IntervalProps {
  headerAction: ReactNode;
  zonesFooter: ReactNode;
  onOpenStudy(): void;
}

export function CountsPanel({
  intervalSeconds,
  onIntervalChange,
  headerAction,
  zonesFooter,
  onOpenStudy,
  ...counting
}: CountsPanelProps): ReactNode {
  const { zones, trafficCounts } = counting;
  const armCount = trafficCounts?.zoneCounts.filter(({ zone }) => isArmZone(zone)).length ?? 0;
  return (
    <section className="stack" aria-label="Counts">
      <div className="field">
        <h2>Counts</h2>
        {headerAction}
      </div>
      {zones.length === 0 && (
        <p className="muted">
          Draw a gate across a road to count what passes, or a zone to count what comes in. With a gate on each arm of a
          junction, you get a traffic study.
        </p>
      )}
      {armCount >= 2 && (
        <button onClick={onOpenStudy}>
          <ClipboardList /> Traffic study
        </button>
      )}
      {zones.map((zone) => (
        <ZoneCard key={zone.id} zone={zone} {...counting} />
      ))}
      {zones.length > 0 && zonesFooter}
      {trafficCounts && <TurningMovementTable trafficCounts={trafficCounts} />}
      {trafficCounts && trafficCounts.zoneCounts.length > 0 && (
        <TimeChart
          trafficCounts={trafficCounts}
          intervalSeconds={intervalSeconds}
          onIntervalChange={onIntervalChange}
        />
      )}
    </section>
  );
}
