import { RotateCw } from 'lucide-react';
import { useId, useMemo, useState, type ReactNode } from 'react';
import {
  CORRECTION_LIMITS,
  getMapSettings,
  parseCorrection,
  type CorrectionName,
  type GeoCorrections,
} from '../../survey/map-settings.ts';
import type { SurveySession } from '../../app/survey-session.ts';
import type { Photo, Survey } from '../../survey/survey.ts';
import { hasStaleHeight } from '../../survey/terrain.ts';
import { formatCount } from '../common/format.ts';
import { showErrorToast } from '../common/toasts.ts';
import { updateMapSettings } from '../state/map-settings.ts';
import { useSession } from '../state/session.ts';

const FIELDS: Record<CorrectionName, { label: string; unit: string; hint: string }> = {
  height: { label: 'Ground below take-off', unit: 'm', hint: 'Negative where the searched ground is higher.' },
  relief: { label: 'Ground varies by ±', unit: 'm', hint: 'Hills and slopes widen the radius.' },
  heading: { label: 'Turn headings by', unit: '°', hint: 'Clockwise, for a compass that was off.' },
  launchElevation: {
    label: 'Launch elevation',
    unit: 'm',
    hint: "The ground at take-off, in the terrain file's own heights.",
  },
};

export function CorrectionField({
  name,
  value,
  onChange,
}: {
  name: CorrectionName;
  value: number | undefined;
  onChange: (value: number) => void;
}): ReactNode {
  const id = useId();
  const [draft, setDraft] = useState<string>();
  const [isInvalid, setIsInvalid] = useState(false);
  const { label, unit, hint } = FIELDS[name];
  const commitDraft = (): void => {
    if (draft === undefined) return;
    const parsed = parseCorrection(name, draft);
    setIsInvalid(parsed === undefined);
    if (parsed === undefined) return;
    setDraft(undefined);
    onChange(parsed);
  };
  return (
    <div className="correction">
      <label htmlFor={id}>
        {label} <span className="visually-hidden">({unit})</span>
      </label>
      <input
        id={id}
        value={draft ?? value ?? ''}
        aria-invalid={isInvalid}
        aria-describedby={`${id}-hint`}
        onChange={({ target }) => setDraft(target.value)}
        onBlur={commitDraft}
        onKeyDown={({ key }) => key === 'Enter' && commitDraft()}
      />
      <span aria-hidden>{unit}</span>
      <small id={`${id}-hint`} className={isInvalid ? 'failed' : 'muted'} aria-live="polite">
        {isInvalid ? `Not used. Type a number from ${CORRECTION_LIMITS[name].join(' to ')}, such as 12.5.` : hint}
      </small>
    </div>
  );
}

export function updateCorrections(session: SurveySession, changes: Partial<GeoCorrections>): void {
  updateMapSettings(session, ({ corrections }) => ({ corrections: { ...corrections, ...changes } })).catch(
    showErrorToast,
  );
}

export function CorrectionsForm({ survey, photos }: { survey: Survey; photos: readonly Photo[] }): ReactNode {
  const session = useSession();
  const { corrections } = getMapSettings(survey);
  const stalePhotos = useMemo(
    () => photos.filter((photo) => hasStaleHeight(photo, corrections)),
    [photos, corrections],
  );
  return (
    <section className="stack panel-section" aria-label="Corrections">
      <h3>Corrections</h3>
      {(['height', 'relief', 'heading'] as const).map((name) => (
        <CorrectionField
          key={name}
          name={name}
          value={corrections[name]}
          onChange={(value) => updateCorrections(session, { [name]: value })}
        />
      ))}
      {stalePhotos.length > 0 && (
        <div className="notice stack">
          The height also sets the size of object to look for, and the search used another.
          <button onClick={() => session.photoQueue.enqueuePhotos(stalePhotos).catch(showErrorToast)}>
            <RotateCw /> Run {formatCount(stalePhotos.length, 'photo')} again
          </button>
        </div>
      )}
    </section>
  );
}
