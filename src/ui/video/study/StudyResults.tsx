import { useMemo, type ReactNode } from 'react';
import type { TrafficChanges } from '../../../app/traffic-study.ts';
import type { StudySummary } from '../../../counting/study/summary.ts';
import { createStudyTables } from '../../../export/traffic/study-tables.ts';
import {
  createFileTable,
  describeScale,
  describeScaleWithAdvice,
  listHeadlineFigures,
  listMethodParagraphs,
  listStudyWarnings,
} from '../../../export/traffic/study-text.ts';
import { DIAGRAM_SIDE, renderTurningDiagram } from '../../../export/traffic/turning-diagram.ts';
import { STUDY_BIN_MINUTES, type TrafficSettings } from '../../../survey/traffic-settings.ts';
import { DataTable } from './DataTable.tsx';
import { VolumeChart } from './VolumeChart.tsx';

export interface SettingsProps {
  settings: TrafficSettings;
  onSettingsChange(changes: TrafficChanges): void;
}

export function createDiagramUrl(summary: StudySummary): string {
  return `data:image/svg+xml,${encodeURIComponent(renderTurningDiagram(summary))}`;
}

export function BinSelect({ settings, onSettingsChange }: SettingsProps): ReactNode {
  return (
    <select
      aria-label="Bins"
      value={settings.binMinutes}
      onChange={({ target }) => onSettingsChange({ binMinutes: STUDY_BIN_MINUTES[target.selectedIndex] })}
    >
      {STUDY_BIN_MINUTES.map((minutes) => (
        <option key={minutes} value={minutes}>
          {minutes}-minute bins
        </option>
      ))}
    </select>
  );
}

function DefinitionList({ entries, className }: { entries: [string, string][]; className: string }): ReactNode {
  return (
    <dl className={className}>
      {entries.map(([term, text]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd>{text}</dd>
        </div>
      ))}
    </dl>
  );
}

interface StudyResultsProps {
  summary: StudySummary;
  chartAction?: ReactNode;
  isReport?: boolean;
}

/** The body of both the results tab and the printed report. */
export function StudyResults({ summary, chartAction, isReport }: StudyResultsProps): ReactNode {
  const { study } = summary;
  const tables = useMemo(() => Object.values(createStudyTables(summary)).flat(), [summary]);
  const scaleText = isReport ? describeScale(study) : describeScaleWithAdvice(study);
  const warnings = [...listStudyWarnings(study), ...(study.scaleProblem ? [scaleText] : [])];
  return (
    <>
      {warnings.length > 0 && <p className="notice">{warnings.join('\n')}</p>}
      <div className="study-overview">
        <img
          src={createDiagramUrl(summary)}
          width={DIAGRAM_SIDE}
          height={DIAGRAM_SIDE}
          alt="Turning diagram of all filmed time. The tables below have its figures."
        />
        <DefinitionList className="study-figures" entries={listHeadlineFigures(summary)} />
      </div>
      <div className="study-chart stack">
        <div className="field">
          <h3>Vehicles over time</h3>
          {chartAction}
        </div>
        <VolumeChart summary={summary} />
      </div>
      {[...tables, createFileTable(study)].map((table, index) => (
        <DataTable key={index} table={table} />
      ))}
      <h3>Method</h3>
      <DefinitionList className="study-method" entries={listMethodParagraphs(summary)} />
    </>
  );
}
