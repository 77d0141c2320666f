import { useEffect, useState, type ReactNode } from 'react';
import { useStore } from 'zustand';
import type { SurveyItem } from '../../survey/survey.ts';
import { DirectoryPicker, FilePicker } from '../common/FilePickers.tsx';
import { showErrorToast } from '../common/toasts.ts';
import { linkOriginalFiles } from '../state/import-files.ts';
import { useSession } from '../state/session.ts';

/** Prompts for access to an inaccessible original. Other originals in the same directory are linked with it. */
export function LinkOriginalsPrompt({ item, children }: { item: SurveyItem; children?: ReactNode }): ReactNode {
  const session = useSession();
  const { version } = useStore(session.store.originals.versionStore);
  const [requestAccess, setRequestAccess] = useState<() => Promise<void>>();
  useEffect(() => {
    session.store.originals
      .getPermissionPrompt(item)
      .then((request) => setRequestAccess(() => request), showErrorToast);
  }, [session, item, version]);
  return (
    <div className="notice stack">
      <p>{children ?? `Speck cannot reach the original of ${item.path}.`}</p>
      <div className="row">
        {requestAccess && (
          <button className="primary" onClick={() => requestAccess().catch(showErrorToast)}>
            Allow access
          </button>
        )}
        <DirectoryPicker onPick={(entries) => linkOriginalFiles(session, entries)}>Link folder</DirectoryPicker>
        <FilePicker onPick={(entries) => linkOriginalFiles(session, entries)}>Link files</FilePicker>
      </div>
    </div>
  );
}
