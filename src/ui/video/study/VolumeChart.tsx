import type { ReactNode } from 'react';
import { formatClockTime } from '../../../core/clock-time.ts';
import { countBy } from '../../../core/collections.ts';
import type { StudySummary } from '../../../counting/study/summary.ts';
import { formatClockRange, toFilmedPercent } from '../../../export/traffic/study-tables.ts';

const CLASS_COLORS = ['#3b86d1', '#e0762a', '#2f9e6e', '#a468c9', '#d1a514', '#d4577f', '#4aa8b5', '#8a8f98'];
const MAX_BAR_PIXELS = 140;

function getClassColor(classIndex: number): string {
  return CLASS_COLORS[classIndex % CLASS_COLORS.length]!;
}

/** Vehicles per bin, stacked by class. A partial bin is hatched up to its estimate, or to the top if it has none. */
export function VolumeChart({ summary }: { summary: StudySummary }): ReactNode {
  const { study, bins, classes, getClass } = summary;
  const maxCount = Math.max(1, ...bins.map(({ estimatedCount, passages }) => estimatedCount ?? 1.5 * passages.length));
  const toPixels = (count: number): number => (MAX_BAR_PIXELS * count) / maxCount;
  return (
    <>
      <div className="horizontal-scroll" role="group" aria-label="Chart of vehicles over time" tabIndex={0}>
        <ol className="volume-chart">
          {bins.map((bin) => {
            const { start, passages, estimatedCount, filmedFraction } = bin;
            const counts = countBy(passages, getClass);
            const isPartial = filmedFraction < 1;
            const estimateText =
              estimatedCount === undefined
                ? filmedFraction > 0
                  ? `≥${passages.length}`
                  : '–'
                : `≈${Math.round(estimatedCount)}`;
            const filmedText = `${toFilmedPercent(filmedFraction)}%`;
            return (
              <li
                key={start}
                title={`${formatClockRange(study, bin)}: ${passages.length} counted, ${filmedText} filmed`}
              >
                <small className="muted">
                  {formatClockTime(start, 'minutes')}
                  <br />
                  {isPartial ? filmedText : '\u00a0'}
                  {isPartial && <span className="visually-hidden"> filmed</span>}
                </small>
                {classes.map((studyClass, index) => (
                  <div
                    key={index}
                    style={{ height: toPixels(counts.get(studyClass) ?? 0), background: getClassColor(index) }}
                  />
                ))}
                {isPartial && (
                  <div
                    className="unfilmed"
                    style={{ height: toPixels((estimatedCount ?? maxCount) - passages.length) }}
                  />
                )}
                {isPartial ? estimateText : passages.length}
              </li>
            );
          })}
        </ol>
      </div>
      <p className="row chart-legend">
        {classes.map(({ name }, index) => (
          <span key={index}>
            <span className="swatch" style={{ background: getClassColor(index) }} /> {name}
          </span>
        ))}
        {bins.some(({ filmedFraction }) => filmedFraction < 1) && (
          <span>
            <span className="swatch unfilmed" /> Not filmed; the filmed share is below the time
          </span>
        )}
      </p>
    </>
  );
}
