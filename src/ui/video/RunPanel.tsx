import { Play, Square, Undo2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { useStore } from 'zustand';
import { formatTimecode } from '../../core/timecode.ts';
import { getProcessedRange, type TrackingResult } from '../../tracking/tracking-result.ts';
import { formatCount, formatDuration } from '../common/format.ts';
import { showErrorToast, showUndoToast } from '../common/toasts.ts';
import { createTrackingPlan, type TrackingRun } from '../../app/tracking-runs.ts';
import type { VideoAnalysisStore } from '../../app/video-analysis-store.ts';
import { restorePreviousResult, undoRestore } from '../../counting/video-analysis.ts';
import { useSession, useTrackingRuns } from '../state/session.ts';
import { RunForm } from './RunForm.tsx';
import type { OpenedVideo } from './use-open-video.ts';

const STAGE_LABELS: Record<TrackingRun['stage'], string> = {
  waiting: 'Waiting for another video',
  starting: 'Sizing up the objects',
  tracking: 'Tracking',
  stopping: 'Stopping',
};

function RunProgress({
  run: { stage, progress: done, remainingMilliseconds, cancel },
}: {
  run: TrackingRun;
}): ReactNode {
  return (
    <>
      <div className="field">
        <p role="status">{STAGE_LABELS[stage]}</p>
        {remainingMilliseconds !== undefined && (
          <span className="muted">About {formatDuration(remainingMilliseconds)} left</span>
        )}
      </div>
      <div className="field">
        <progress aria-label="Video tracked" value={done} />
        <button onClick={cancel}>
          <Square /> Stop
        </button>
      </div>
    </>
  );
}

function formatRunStatus(trackingResult: TrackingResult | undefined): string {
  if (!trackingResult) return 'Not tracked yet.';
  const { start, end } = getProcessedRange(trackingResult);
  const rangeText = `${formatTimecode(start, 1)} to ${formatTimecode(end, 1)}`;
  return trackingResult.isComplete ? `Tracked from ${rangeText}.` : `Unfinished: the counts cover only ${rangeText}.`;
}

async function restoreEarlierResult(analysisStore: VideoAnalysisStore): Promise<void> {
  const before = analysisStore.store.getState();
  if (!before.previousResult) return;
  await analysisStore.updateAnalysis(restorePreviousResult);
  showUndoToast('Went back to the earlier result.', () =>
    analysisStore.updateAnalysis((analysis) => undoRestore(analysis, before)),
  );
}

/** The tracking run's progress, its errors, and the controls to resume or rerun it. */
export function RunPanel({ analysisStore, player: { info }, file }: OpenedVideo): ReactNode {
  const session = useSession();
  const { trackingResult, previousResult, error, trackReviews } = useStore(analysisStore.store);
  const run = useTrackingRuns((runs) => runs[analysisStore.key]);
  const registrationFailureTimes = trackingResult?.registrationFailureTimes ?? [];
  const correctionCount = trackReviews.filter(({ label }) => label !== undefined).length;
  const form = file && (
    <RunForm
      info={info}
      plan={trackingResult?.plan}
      onStart={(detectionRange, frameRate) =>
        void session.trackingRuns.startRun(
          analysisStore,
          file,
          createTrackingPlan(analysisStore, detectionRange, frameRate),
        )
      }
    />
  );
  return (
    <section className="stack run-panel" aria-label="Tracking" aria-busy={run !== undefined}>
      {info.declaredDuration && (
        <p className="notice">
          The file is cut short: it holds {formatTimecode(info.duration, 1)} of{' '}
          {formatTimecode(info.declaredDuration, 1)}. Copy it from the card again.
        </p>
      )}
      {info.isTruncated && !info.declaredDuration && (
        <p className="notice">
          The recording is cut off: nothing after {formatTimecode(info.duration, 1)} can be read. If it should be
          longer, copy it from the card again.
        </p>
      )}
      {run ? (
        <RunProgress run={run} />
      ) : (
        <>
          <p role="status" className={trackingResult?.isComplete === false ? 'notice' : undefined}>
            {formatRunStatus(trackingResult)}{' '}
            {trackingResult && (
              <span className="muted">
                {Math.round(trackingResult.plan.frameRate)} frames a second, {trackingResult.plan.longSide} px, model “
                {trackingResult.model.name}”.
                {correctionCount > 0 && ` ${formatCount(correctionCount, 'track')} corrected by hand.`}
              </span>
            )}
          </p>
          {error && (
            <p className="notice error" role="alert">
              Tracking failed. {error.message}
            </p>
          )}
          {registrationFailureTimes.length > 0 && (
            <p className="notice">
              The ground was not recognised in {formatCount(registrationFailureTimes.length, 'frame')}, first at{' '}
              {formatTimecode(registrationFailureTimes[0]!, 1)}. Check that the gates are still in place after that.
            </p>
          )}
          {trackingResult?.isComplete === false && (
            <div className="row">
              {file && (
                <button
                  className="primary"
                  onClick={() => void session.trackingRuns.startRun(analysisStore, file, trackingResult)}
                >
                  <Play /> Continue
                </button>
              )}
              {previousResult && (
                <button onClick={() => restoreEarlierResult(analysisStore).catch(showErrorToast)}>
                  <Undo2 /> Back to the earlier result
                </button>
              )}
            </div>
          )}
          {trackingResult && file ? (
            <details>
              <summary>Track again</summary>
              {form}
            </details>
          ) : (
            form
          )}
        </>
      )}
    </section>
  );
}
