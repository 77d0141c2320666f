import { Pause, Play, RotateCw } from 'lucide-react';
import { useMemo, type ReactNode } from 'react';
import type { QueueState } from '../../app/photo-queue.ts';
import { formatCount, formatDuration } from '../common/format.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useBackendState, useQueue, useSession } from '../state/session.ts';
import { useSurvey } from '../state/use-survey.ts';
import { LinkOriginalsPrompt } from './LinkOriginals.tsx';

function formatActivity(
  { isActive, isRunningInOtherTab, error, millisecondsPerPhoto }: QueueState,
  isPaused: boolean,
  remainingCount: number,
  isModelLoading: boolean,
): string {
  if (error) return 'Stopped';
  if (isPaused) return isActive ? 'Pausing' : 'Paused';
  if (isRunningInOtherTab) return 'Running in another tab';
  if (!isActive) return 'Waiting';
  if (millisecondsPerPhoto) return `About ${formatDuration(millisecondsPerPhoto * remainingCount)} left`;
  return isModelLoading ? 'Loading the model' : 'Searching';
}

/** Renders the photo queue's progress and controls. */
export function QueueStatus(): ReactNode {
  const session = useSession();
  const photos = useSurvey((state) => state.photos).filter(({ frame }) => !frame);
  const isPaused = useSurvey((state) => state.survey?.isPaused ?? false);
  const queue = useQueue((state) => state);
  const { backend } = useBackendState('photos');
  const photosByState = useMemo(() => Object.groupBy(photos, ({ state }) => state), [photos]);
  const { waiting = [], done = [], failed = [], cancelled = [] } = photosByState;
  const missing = waiting.filter(({ id }) => queue.missingPhotoIds.has(id));
  const runningProgress = waiting.reduce((sum, { id }) => sum + (queue.runningJobs[id]?.progress?.fraction ?? 0), 0);
  const remainingCount = waiting.length - missing.length - runningProgress;
  const isStopped = isPaused || queue.error !== undefined;
  if (photos.length === 0) return null;

  return (
    <section className="stack queue-status" aria-label="Progress" aria-busy={waiting.length > 0}>
      <div className="field">
        <p role="status">
          {done.length.toLocaleString()} of {formatCount(photos.length, 'photo')} done
          {failed.length > 0 && <span className="failed">, {failed.length.toLocaleString()} failed</span>}
          {cancelled.length > 0 && `, ${cancelled.length.toLocaleString()} not run`}
        </p>
        {waiting.length > 0 && (
          <span className="muted">{formatActivity(queue, isPaused, remainingCount, !backend)}</span>
        )}
      </div>
      {waiting.length > 0 && (
        <div className="row">
          <progress
            aria-label="Photos searched"
            max={photos.length}
            value={photos.length - waiting.length + runningProgress}
          />
          {(photos.length > 1 || isStopped) && (
            <button
              onClick={() =>
                (isStopped ? session.photoQueue.resume() : session.photoQueue.pause()).catch(showErrorToast)
              }
            >
              {isStopped ? <Play /> : <Pause />} {isStopped ? 'Resume' : 'Pause'}
            </button>
          )}
          <button onClick={() => session.photoQueue.cancelWaitingPhotos().catch(showErrorToast)}>Cancel</button>
        </div>
      )}
      {queue.error && waiting.length > 0 && (
        <p className="notice error" role="alert">
          {queue.error}
        </p>
      )}
      {missing[0] && !queue.isRunningInOtherTab && (
        <LinkOriginalsPrompt item={missing[0]}>
          To go on, Speck needs {formatCount(missing.length, 'original')} again, starting with {missing[0].path}. You
          can also drop them here.
        </LinkOriginalsPrompt>
      )}
      {photos.length > 1 && failed.length + cancelled.length > 0 && (
        <div className="row">
          {failed.length > 0 && (
            <button onClick={() => session.photoQueue.enqueuePhotos(failed).catch(showErrorToast)}>
              <RotateCw /> Retry failed
            </button>
          )}
          {cancelled.length > 0 && (
            <button onClick={() => session.photoQueue.enqueuePhotos(cancelled).catch(showErrorToast)}>
              <Play /> Run the rest
            </button>
          )}
        </div>
      )}
    </section>
  );
}
