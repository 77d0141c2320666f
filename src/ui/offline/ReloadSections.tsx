import { useState, type ReactNode } from 'react';
import { useStore } from 'zustand';
import { applyUpdate, checkForUpdate } from '../../offline/offline-store.ts';
import { useActivity } from '../common/activity.ts';
import { useSession } from '../state/session.ts';

const UPDATE_CHECK_MESSAGES = {
  idle: 'Speck looks for a new version whenever it opens.',
  looking: 'Looking for a new version…',
  found: '',
  none: 'This is the newest version.',
  failed: 'No new version could be fetched. This one is unaffected.',
};

/** A button that reloads the page. It is disabled while a job is running. */
function ReloadPrompt({ text, action, onClick }: { text: string; action: string; onClick: () => void }): ReactNode {
  const session = useSession();
  const hasTask = useActivity(({ jobCount }) => jobCount > 0);
  const hasJob = useStore(session.scheduler.store, ({ runningJobCount }) => runningJobCount > 0);
  const isBusy = hasTask || hasJob;
  return (
    <>
      <div className="field">
        <span>{text}</span>
        <button className="primary" disabled={isBusy} onClick={onClick}>
          {action}
        </button>
      </div>
      {isBusy && <p className="muted">A job is running. Pause it, or let it finish, before you reload.</p>}
    </>
  );
}

export function IsolationReloadSection(): ReactNode {
  return (
    <>
      <h3>Speed</h3>
      <ReloadPrompt
        text="On this first visit Speck can use only one processor core. After a reload it can use more."
        action="Reload"
        onClick={() => location.reload()}
      />
    </>
  );
}

export function UpdateSection({ update }: { update: ServiceWorker | null }): ReactNode {
  const [checkState, setCheckState] = useState<keyof typeof UPDATE_CHECK_MESSAGES>('idle');
  const [otherTabCount, setOtherTabCount] = useState(0);
  const runUpdateCheck = async (): Promise<void> => {
    setCheckState('looking');
    setCheckState(await checkForUpdate());
  };
  return (
    <>
      <h3>Updates</h3>
      {update ? (
        <ReloadPrompt
          text="A new version is saved. It starts when you next close and open Speck, or now. Your surveys are kept."
          action="Update and reload"
          onClick={() => void applyUpdate(update).then(setOtherTabCount)}
        />
      ) : (
        <div className="field">
          <span className="muted" role="status">
            {UPDATE_CHECK_MESSAGES[checkState]}
          </span>
          <button disabled={checkState === 'looking'} onClick={() => void runUpdateCheck()}>
            Check now
          </button>
        </div>
      )}
      {update && otherTabCount > 0 && (
        <p className="notice" role="alert">
          Speck is open in {otherTabCount === 1 ? 'another tab' : `${otherTabCount} other tabs`}, which the update would
          interrupt. Close {otherTabCount === 1 ? 'it' : 'them'} and try again.
        </p>
      )}
    </>
  );
}
