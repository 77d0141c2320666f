import { useId, type ReactNode } from 'react';
import type { Manifest } from '../../detection/manifest.ts';
import { getLabelColor } from '../common/colors.ts';
import './viewer.css';

export interface ClassFilterValue {
  /** By group name. A group that is absent has its model's default. */
  confidenceThresholds: Record<string, number>;
  hiddenLabels: string[];
}

interface ClassFilterProps {
  /** `defaultThresholds` has each model's threshold, if the results come from several models. */
  groups: (Manifest['groups'][number] & { defaultThresholds?: number[] })[];
  classes: readonly { label: string; group: string }[];
  /** Object counts above the threshold by label, including hidden labels. Undefined before the first run. */
  counts?: ReadonlyMap<string, number>;
  /** The labels that could not be searched for. They show that instead of a count of 0. */
  unresolvedLabels?: readonly string[];
  /** Omits the toggle of each class that has no objects, unless it is hidden or could not be searched for. */
  omitsEmptyClasses?: boolean;
  /** The minimum stored score, which is the sliders' lower bound. */
  minScore: number;
  value: ClassFilterValue;
  onChange: (value: ClassFilterValue) => void;
}

/** Renders a visibility toggle and a count for each group and class, and a threshold slider for each group. */
export function ClassFilter({
  groups,
  classes,
  counts,
  unresolvedLabels = [],
  omitsEmptyClasses,
  minScore,
  value,
  onChange,
}: ClassFilterProps): ReactNode {
  const id = useId();
  const isShown = (label: string): boolean => !value.hiddenLabels.includes(label);
  const formatCount = (labels: string[]): ReactNode => {
    const count = labels.reduce((sum, label) => sum + (counts?.get(label) ?? 0), 0);
    if (count === 0 && labels.every((label) => unresolvedLabels.includes(label))) return <small>too coarse</small>;
    return counts ? count.toLocaleString() : '–';
  };
  const setLabelsShown = (labels: string[], shown: boolean): void => {
    const others = value.hiddenLabels.filter((label) => !labels.includes(label));
    onChange({ ...value, hiddenLabels: shown ? others : [...others, ...labels] });
  };

  return groups.map((group, index) => {
    const labels = [...new Set(classes.filter((each) => each.group === group.name).map(({ label }) => label))];
    const confidence = value.confidenceThresholds[group.name] ?? group.confidenceThreshold;
    const activeThresholds =
      group.name in value.confidenceThresholds ? [confidence] : (group.defaultThresholds ?? [confidence]);
    const percent = `${activeThresholds.map((each) => Math.round(each * 100)).join(' or ')}%`;
    const shown = labels.filter(isShown);
    const chipLabels = labels.filter(
      (label) => !omitsEmptyClasses || counts?.get(label) || !isShown(label) || unresolvedLabels.includes(label),
    );
    return (
      <div key={group.name} className="class-group" role="group" aria-label={group.label}>
        <label className="class-group-title">
          <input
            type="checkbox"
            checked={shown.length > 0}
            onChange={({ target }) => setLabelsShown(labels, target.checked)}
          />
          {group.label}
          {labels.length === 1 && <span className="swatch" style={{ background: getLabelColor(labels[0]!) }} />}
          <span className="class-count" data-testid={`count-${group.name}`}>
            {formatCount(shown.length > 0 ? shown : labels)}
          </span>
        </label>
        <div className="confidence">
          <label htmlFor={`${id}-${index}`} className="muted">
            Confidence<span className="visually-hidden"> for {group.label}</span>
          </label>
          <input
            id={`${id}-${index}`}
            type="range"
            min={Math.min(minScore, group.confidenceThreshold)}
            max={0.95}
            step={0.01}
            value={confidence}
            aria-valuetext={percent}
            onChange={({ target }) =>
              onChange({
                ...value,
                confidenceThresholds: { ...value.confidenceThresholds, [group.name]: target.valueAsNumber },
              })
            }
          />
          <span aria-hidden>{percent}</span>
        </div>
        {labels.length > 1 && chipLabels.length > 0 && (
          <div className="class-chips">
            {chipLabels.map((label) => (
              <button
                key={label}
                aria-pressed={isShown(label)}
                onClick={() => setLabelsShown([label], !isShown(label))}
              >
                <span className="swatch" style={{ background: getLabelColor(label) }} />
                {label} <span className={counts?.get(label) ? 'class-count' : 'muted'}>{formatCount([label])}</span>
              </button>
            ))}
          </div>
        )}
      </div>
    );
  });
}
