import prettyBytes from 'pretty-bytes';
import { useEffect, useState, type ReactNode } from 'react';

interface StorageStatus extends StorageEstimate {
  persistent: boolean;
}

async function readStorageStatus(): Promise<StorageStatus> {
  return { ...(await navigator.storage.estimate()), persistent: await navigator.storage.persisted() };
}

export function StorageSection(): ReactNode {
  const [status, setStatus] = useState<StorageStatus>();
  const [isDenied, setIsDenied] = useState(false);
  useEffect(() => void readStorageStatus().then(setStatus, () => setStatus(undefined)), []);
  if (!status) return null;

  const requestPersistence = async (): Promise<void> => {
    setIsDenied(!(await navigator.storage.persist()));
    setStatus(await readStorageStatus());
  };
  const { usage = 0, quota = 0, persistent } = status;
  return (
    <>
      <h3>Storage</h3>
      <p>
        The app, its models and your surveys use {prettyBytes(usage)} of the {prettyBytes(quota)} that the browser
        allows.
      </p>
      {persistent ? (
        <p className="muted">The browser has agreed to keep them until you clear them yourself.</p>
      ) : (
        <div className="field">
          <span className="muted" role="status">
            {isDenied
              ? 'The browser said no. Most agree once Speck is installed or bookmarked. Until then, save surveys to files.'
              : 'The browser may clear them if the device runs short of space, or after long disuse.'}
          </span>
          <button onClick={() => void requestPersistence()}>Ask to keep</button>
        </div>
      )}
    </>
  );
}
