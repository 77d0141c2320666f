import { FilePlus, Plus, X } from 'lucide-react';
import prettyBytes from 'pretty-bytes';
import { useState, type ReactNode } from 'react';
import { addModel } from '../../app/add-model.ts';
import { getErrorMessage } from '../../core/errors.ts';
import { beginActivity } from '../common/activity.ts';
import { Dialog } from '../common/Dialog.tsx';
import { useSession } from '../state/session.ts';

function AddModelForm({ onAdded }: { onAdded: () => void }): ReactNode {
  const session = useSession();
  const [files, setFiles] = useState<File[]>([]);
  const [checking, setChecking] = useState(false);
  const [error, setError] = useState<string>();

  // Choices add up, as a phone's picker may take one file at a time. A corrected file replaces its namesake.
  const addFiles = (selectedFiles: File[]): void => {
    setFiles([...files.filter((file) => !selectedFiles.some(({ name }) => name === file.name)), ...selectedFiles]);
    setError(undefined);
  };
  const add = async (): Promise<void> => {
    const release = beginActivity();
    setChecking(true);
    setError(undefined);
    try {
      session.settings.setState({ modelId: (await addModel(session.models, files)).id });
      onAdded();
    } catch (failure) {
      setError(getErrorMessage(failure));
    } finally {
      setChecking(false);
      release();
    }
  };

  return (
    <>
      <p>
        Choose an Ultralytics YOLO file (.onnx), or a RetinaNet’s manifest (.json) with its ONNX files. Speck tries the
        model, then keeps it on this device for offline use.
      </p>
      <ul className="model-list">
        {files.map((file) => (
          <li key={file.name} className="field">
            <span>
              {file.name} <span className="muted">{prettyBytes(file.size)}</span>
            </span>
            <button
              className="plain"
              aria-label={`Leave out ${file.name}`}
              onClick={() => setFiles(files.filter((each) => each !== file))}
            >
              <X />
            </button>
          </li>
        ))}
      </ul>
      {error && (
        <p className="notice error" role="alert">
          {error}
        </p>
      )}
      <div className="field">
        <label className="button">
          <FilePlus />
          Choose model files
          <input
            className="visually-hidden"
            type="file"
            multiple
            onChange={({ target }) => {
              addFiles([...target.files!]);
              target.value = '';
            }}
          />
        </label>
        <button className="primary" disabled={checking || files.length === 0} onClick={() => void add()}>
          {checking ? 'Trying it…' : 'Check and add'}
        </button>
      </div>
    </>
  );
}

export function AddModelDialog(): ReactNode {
  const [open, setOpen] = useState(false);
  const trigger = (
    <button>
      <Plus />
      Add model
    </button>
  );
  return (
    <Dialog title="Add model" trigger={trigger} open={open} onOpenChange={setOpen}>
      <AddModelForm onAdded={() => setOpen(false)} />
    </Dialog>
  );
}
