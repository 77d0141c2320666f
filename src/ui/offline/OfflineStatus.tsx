import { CircleCheck, CloudDownload, RefreshCw, TriangleAlert, type LucideIcon } from 'lucide-react';
import prettyBytes from 'pretty-bytes';
import { useEffect, type ReactNode } from 'react';
import { useStore } from 'zustand';
import { installPromptStore } from '../../offline/install-prompt.ts';
import { checkReadiness, offlineStore } from '../../offline/offline-store.ts';
import type { OfflineReadiness } from '../../offline/readiness.ts';
import { isOfflineSupported } from '../../offline/registration.ts';
import { Dialog } from '../common/Dialog.tsx';
import { useSession } from '../state/session.ts';
import './offline.css';
import { IsolationReloadSection, UpdateSection } from './ReloadSections.tsx';
import { startOfflineCaching } from './start-offline.ts';
import { StorageSection } from './StorageSection.tsx';

const BADGES_BY_STATE: Record<OfflineReadiness['state'], { label: string; Icon: LucideIcon }> = {
  checking: { label: 'Checking…', Icon: CloudDownload },
  saving: { label: 'Saving…', Icon: CloudDownload },
  ready: { label: 'Ready offline', Icon: CircleCheck },
  failed: { label: 'Online only', Icon: TriangleAlert },
  impossible: { label: 'Online only', Icon: TriangleAlert },
};

function ReadinessSection({ readiness }: { readiness: OfflineReadiness }): ReactNode {
  switch (readiness.state) {
    case 'checking':
      return <p>Checking which of Speck’s files are on this device.</p>;
    case 'saving':
      return (
        <>
          <p>
            Saving Speck on this device: {prettyBytes(readiness.cachedBytes)} of {prettyBytes(readiness.totalBytes)}.
            Stay connected until it is ready.
          </p>
          <progress
            className="offline-progress"
            aria-label="Saved so far"
            value={readiness.cachedBytes}
            max={readiness.totalBytes}
          />
        </>
      );
    case 'ready':
      return (
        <p>
          The app and its models ({prettyBytes(readiness.totalBytes)}) are on this device, and every file has been
          checked. Open this same address with no signal, and it will work.
        </p>
      );
    case 'failed':
      return (
        <>
          <p className="notice">Speck is not ready for use without a connection. {readiness.reason}</p>
          <div className="field">
            <span className="muted">It keeps trying, and keeps what it has.</span>
            <button onClick={checkReadiness}>Try now</button>
          </div>
        </>
      );
    case 'impossible':
      return <p className="notice">{readiness.reason}</p>;
  }
}

export function OfflineStatus(): ReactNode {
  const session = useSession();
  useEffect(() => void startOfflineCaching(session), [session]);
  const { readiness, update, isIsolatedAfterReload } = useStore(offlineStore);
  const { install } = useStore(installPromptStore);
  const { label, Icon } = BADGES_BY_STATE[readiness.state];
  const actionLabel = update ? 'Update' : isIsolatedAfterReload && 'Speed up';
  const needsAttention = readiness.state !== 'ready' && readiness.state !== 'checking';
  const trigger = (
    <button className="plain offline-status" data-state={readiness.state} title="Offline use and storage">
      <Icon />
      <span className={needsAttention ? undefined : 'visually-hidden'} data-testid="offline" aria-live="polite">
        {label}
      </span>
      {actionLabel && (
        <span className="offline-offer">
          <RefreshCw />
          <span>{actionLabel}</span>
        </span>
      )}
    </button>
  );
  return (
    <Dialog title="Offline use" trigger={trigger} onOpenChange={(open) => open && checkReadiness()}>
      <ReadinessSection readiness={readiness} />
      {install && (
        <div className="field">
          <span>Give Speck its own icon and window.</span>
          <button onClick={install}>Install</button>
        </div>
      )}
      <StorageSection key={readiness.state} />
      {isIsolatedAfterReload && <IsolationReloadSection />}
      {isOfflineSupported && <UpdateSection update={update} />}
    </Dialog>
  );
}
