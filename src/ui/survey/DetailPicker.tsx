import type { ReactNode } from 'react';
import { DETAIL_LEVELS, type DetailLevel } from '../../detection/settings.ts';
import { useSession, useSettings } from '../state/session.ts';

const DETAIL_LABELS: Record<DetailLevel, string> = { quick: 'Quick', standard: 'Standard', thorough: 'Thorough' };

export function DetailPicker(): ReactNode {
  const session = useSession();
  const detail = useSettings((settings) => settings.detail);
  return (
    <label className="field" title="How closely to look. Closer finds smaller objects and takes longer.">
      Detail
      <select
        value={detail}
        onChange={({ target }) => session.settings.setState({ detail: target.value as DetailLevel })}
      >
        {DETAIL_LEVELS.map((each) => (
          <option key={each} value={each}>
            {DETAIL_LABELS[each]}
          </option>
        ))}
      </select>
    </label>
  );
}
