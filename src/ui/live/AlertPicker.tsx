import type { ReactNode } from 'react';
import type { Manifest } from '../../detection/manifest.ts';
import { useSession, useSettings } from '../state/session.ts';
import { playAlertSound } from './alert-sound.ts';
import { useLiveState } from './live-state.ts';

/** Selects the class or group for which an alert sounds. */
export function AlertPicker({ model }: { model: Manifest }): ReactNode {
  const { settings } = useSession();
  const alertLabel = useSettings(({ liveAlertLabel }) => liveAlertLabel);
  const lastAlertText = useLiveState((state) => state.lastAlertText);
  const options = model.groups.flatMap(({ name, label }) => {
    const labels = new Set(model.classes.filter(({ group }) => group === name).map((each) => each.label));
    return labels.size > 1 ? [label, ...labels] : [...labels];
  });
  return (
    <>
      <label className="field">
        Sound an alert for
        <select
          value={alertLabel ?? ''}
          onChange={({ target }) => {
            settings.setState({ liveAlertLabel: target.value || undefined });
            if (target.value) playAlertSound();
          }}
        >
          <option value="">Nothing</option>
          {options.map((label) => (
            <option key={label}>{label}</option>
          ))}
        </select>
      </label>
      {alertLabel && <p role="status">{lastAlertText}</p>}
    </>
  );
}
