import { Trash2 } from 'lucide-react';
import prettyBytes from 'pretty-bytes';
import { useState, type ReactNode } from 'react';
import { getErrorMessage } from '../../core/errors.ts';
import type { Manifest } from '../../detection/manifest.ts';
import { useModels, useSession } from '../state/session.ts';
import { AddModelDialog } from './AddModelDialog.tsx';
import './models.css';

function describeModel({ classes, files }: Manifest): string {
  const bytes = Object.values(files).reduce((sum, file) => sum + file.sizeBytes, 0);
  const count = classes.length === 1 ? '1 class' : `${classes.length} classes`;
  return `${count} · ${prettyBytes(bytes)}`;
}

interface Removal {
  name: string;
  undo: () => Promise<void>;
}

function ModelRow({ manifest, onRemove }: { manifest: Manifest; onRemove: (removal: Removal) => void }): ReactNode {
  const session = useSession();
  const [isConfirming, setIsConfirming] = useState(false);
  const removeModel = (): Promise<void> =>
    session.models
      .removeModel(manifest.id)
      .then((undo) => onRemove({ name: manifest.name, undo }))
      .catch((error: unknown) =>
        session.models.store.setState({ error: `The model could not be removed. ${getErrorMessage(error)}` }),
      );
  return (
    <li className="field">
      <span>
        {manifest.name}
        <br />
        <span className="muted">{isConfirming ? 'Remove it? Its results are kept.' : describeModel(manifest)}</span>
      </span>
      <span className="row">
        {isConfirming && <button onClick={() => void removeModel()}>Remove</button>}
        <button
          aria-label={`${isConfirming ? 'Keep' : 'Remove'} ${manifest.name}`}
          onClick={() => setIsConfirming(!isConfirming)}
        >
          {isConfirming ? 'Keep' : <Trash2 />}
        </button>
      </span>
    </li>
  );
}

export function ModelManager(): ReactNode {
  const { models } = useSession();
  const { addedModels, error } = useModels();
  // A toast's button would be inert behind the settings dialog.
  const [removal, setRemoval] = useState<Removal>();
  const undoRemoval = ({ undo }: Removal): void => {
    setRemoval(undefined);
    undo().catch((cause: unknown) => models.store.setState({ error: getErrorMessage(cause) }));
  };
  return (
    <>
      <div className="field">
        <h3>Your own models</h3>
        <AddModelDialog />
      </div>
      <ul className="model-list" aria-label="Your own models">
        {addedModels.map(({ manifest }) => (
          <ModelRow key={manifest.id} manifest={manifest} onRemove={setRemoval} />
        ))}
      </ul>
      {removal && (
        <p className="notice field" role="status">
          Removed {removal.name}. <button onClick={() => undoRemoval(removal)}>Undo</button>
        </p>
      )}
      {error && <p className="notice error">{error}</p>}
    </>
  );
}
