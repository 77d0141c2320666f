import { Settings } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ModelRole } from '../../app/model-registry.ts';
import type { NmsMetric } from '../../detection/settings.ts';
import type { BackendChoice } from '../../inference/backend.ts';
import { Dialog } from '../common/Dialog.tsx';
import { useModels, useSession, useSettings } from '../state/session.ts';
import { DetailPicker } from '../survey/DetailPicker.tsx';
import { BackendDetails } from './BackendDetails.tsx';
import { ModelManager } from './ModelManager.tsx';

function SettingsForm({ role }: { role: ModelRole }): ReactNode {
  const session = useSession();
  const { modelId, backend, nmsMetric } = useSettings((settings) => settings);
  const { models } = useModels();
  const selectedManifest = models.find(({ manifest }) => manifest.id === modelId)?.manifest;
  return (
    <>
      <label className="field">
        Model
        <select
          value={selectedManifest?.id ?? ''}
          onChange={({ target }) => session.settings.setState({ modelId: target.value || undefined })}
        >
          <option value="">Automatic</option>
          {models.map(({ manifest }) => (
            <option key={manifest.id} value={manifest.id}>
              {manifest.name}
            </option>
          ))}
        </select>
      </label>
      <p className="muted">
        {selectedManifest?.description ?? 'The most accurate model for photos, and the fastest for video.'}
      </p>
      <DetailPicker />
      <ModelManager />
      <details className="disclosure">
        <summary>Advanced</summary>
        <div className="stack">
          <BackendDetails role={role} />
          <label className="field">
            Back end
            <select
              value={backend}
              onChange={({ target }) => session.settings.setState({ backend: target.value as BackendChoice })}
            >
              <option value="auto">Automatic</option>
              <option value="webgpu">WebGPU, even in software</option>
              <option value="wasm">WASM</option>
            </select>
          </label>
          <label className="field">
            Merge overlapping boxes by
            <select
              value={nmsMetric}
              onChange={({ target }) => session.settings.setState({ nmsMetric: target.value as NmsMetric })}
            >
              <option value="gcd">GCD-NMS</option>
              <option value="iou">IoU NMS</option>
            </select>
          </label>
        </div>
      </details>
      <p className="muted">
        Changes apply to the next search. Finished results stay as they are until you search again.
      </p>
    </>
  );
}

/** `role` selects the model whose backend is described. */
export function SettingsDialog({ role }: { role: ModelRole }): ReactNode {
  const trigger = (
    <button className="plain" aria-label="Settings" title="Settings">
      <Settings />
    </button>
  );
  return (
    <Dialog title="Settings" trigger={trigger}>
      <SettingsForm role={role} />
    </Dialog>
  );
}
