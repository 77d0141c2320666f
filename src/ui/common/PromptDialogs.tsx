import { useState, type ReactNode } from 'react';
import { Dialog } from './Dialog.tsx';
import { showErrorToast } from './toasts.ts';

interface NameDialogProps {
  title: string;
  name?: string;
  onName: (name: string) => Promise<void>;
  onClose: () => void;
}

export function NameDialog({ title, name = '', onName, onClose }: NameDialogProps): ReactNode {
  const [text, setText] = useState(name);
  return (
    <Dialog title={title} open onOpenChange={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          onClose();
          onName(text.trim()).catch(showErrorToast);
        }}
      >
        <label className="stack">
          Name
          <input autoFocus maxLength={100} value={text} onChange={({ target }) => setText(target.value)} />
        </label>
        <button className="primary" disabled={text.trim() === ''}>
          Save
        </button>
      </form>
    </Dialog>
  );
}

interface ConfirmDialogProps {
  /** Also the label of the confirm button. */
  title: string;
  onConfirm: () => Promise<void>;
  onClose: () => void;
  children: ReactNode;
}

export function ConfirmDialog({ title, onConfirm, onClose, children }: ConfirmDialogProps): ReactNode {
  const handleConfirm = (): void => {
    onClose();
    onConfirm().catch(showErrorToast);
  };
  return (
    <Dialog title={title} open onOpenChange={onClose}>
      <p className="wrapping">{children}</p>
      <div className="row">
        <button onClick={onClose}>Keep it</button>
        <button className="danger" onClick={handleConfirm}>
          {title}
        </button>
      </div>
    </Dialog>
  );
}
