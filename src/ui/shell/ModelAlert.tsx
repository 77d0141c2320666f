import { TriangleAlert } from 'lucide-react';
import { useEffect, type ReactNode } from 'react';
import type { ModelRole } from '../../app/model-registry.ts';
import { Dialog } from '../common/Dialog.tsx';
import { BackendDetails } from '../settings/BackendDetails.tsx';
import { useBackendState, useModel, useSession, useSettings } from '../state/session.ts';

/** Preloads the model for `role`. Renders a warning only if it failed to load or fell back to a slower backend. */
export function ModelAlert({ role }: { role: ModelRole }): ReactNode {
  const session = useSession();
  const model = useModel(role);
  const choice = useSettings((settings) => settings.backend);
  useEffect(() => void session.detectors.getDetector(role), [session, role, model, choice]);
  const { backend, error } = useBackendState(role);
  if (!error && !backend?.fallbackReason) return null;
  const title = error ? 'Model failed' : 'Slower than usual';
  const trigger = (
    <button className="plain header-alert" title={title}>
      <TriangleAlert /> <span>{title}</span>
    </button>
  );
  return (
    <Dialog title={title} trigger={trigger}>
      <BackendDetails role={role} />
      <p>
        {error
          ? 'Check the connection and reload. If it fails again, choose another model in Settings. Saved results are not affected.'
          : 'Searches carry on without the graphics card, and nothing is lost.'}
      </p>
    </Dialog>
  );
}
