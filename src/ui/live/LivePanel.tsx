import { Aperture, ListChecks, Square } from 'lucide-react';
import { useMemo, type ReactNode } from 'react';
import { useStore } from 'zustand';
import type { LiveSession } from '../../app/live-session.ts';
import { countBy } from '../../core/collections.ts';
import { passesFilter } from '../../counting/counts.ts';
import type { CaptureSource } from '../../media/camera/capture-source.ts';
import { isFeedDead } from '../../media/camera/feed-monitor.ts';
import { formatCount } from '../common/format.ts';
import { showScreen } from '../common/navigation.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useModel } from '../state/session.ts';
import { useWorkflow } from '../state/use-survey.ts';
import { DetailPicker } from '../survey/DetailPicker.tsx';
import { MaskControls, type MaskEditor } from '../survey/OverlayMasks.tsx';
import { ClassFilter } from '../viewer/ClassFilter.tsx';
import { AlertPicker } from './AlertPicker.tsx';
import { useLiveState } from './live-state.ts';
import { LiveStats } from './LiveStats.tsx';
import { saveSnapshot } from './snapshot.ts';
import { SourcePicker } from './SourcePicker.tsx';

interface LivePanelProps {
  session: LiveSession;
  maskEditor: MaskEditor;
  onStart(source: CaptureSource): void;
  onStop(): void;
}

function SavedFindsButton(): ReactNode {
  const recorder = useLiveState((state) => state.recorder!);
  const savedTrackCount = useStore(recorder.store, (state) => state.savedTrackCount);
  return (
    <button disabled={savedTrackCount === 0} onClick={() => showScreen('review')}>
      <ListChecks /> {formatCount(savedTrackCount, 'find')} saved for Review
    </button>
  );
}

export function LivePanel({ session, maskEditor, onStart, onStop }: LivePanelProps): ReactNode {
  const result = useStore(session.store, (state) => state.result);
  const deviceId = useStore(session.store, (state) => state.deviceId);
  const isFeedAlive = useStore(session.store, (state) => !isFeedDead(state.feedStatus));
  const filter = useLiveState((state) => state.filter);
  const { manifest } = useModel('live');
  const workflow = useWorkflow();
  const model = result?.model ?? manifest;
  const counts = useMemo(() => {
    const confidentTracks = result?.tracks.filter(({ classIndex, confidence }) =>
      passesFilter({ ...filter, hiddenLabels: [] }, model, classIndex, confidence),
    );
    return confidentTracks && countBy(confidentTracks, ({ classIndex }) => model.classes[classIndex]!.label);
  }, [result, filter, model]);

  return (
    <aside className="panel" aria-label="Live controls">
      <div className="row live-actions">
        <button
          className="primary"
          disabled={!result}
          onClick={() => saveSnapshot(session.store.getState().result!, filter).catch(showErrorToast)}
        >
          <Aperture /> Snapshot
        </button>
        <button autoFocus onClick={onStop}>
          <Square /> Stop
        </button>
      </div>
      <SavedFindsButton />
      <LiveStats session={session} />
      <SourcePicker source={{ ...session.source, ...(deviceId && { deviceId }) }} onPick={onStart} />
      <DetailPicker />
      <AlertPicker model={model} />
      <MaskControls editor={maskEditor} />
      <h2>In view now</h2>
      <ClassFilter
        {...model}
        counts={isFeedAlive ? counts : undefined}
        omitsEmptyClasses={workflow !== undefined}
        minScore={model.thresholds.minScore}
        value={filter}
        onChange={(value) => useLiveState.setState({ filter: value })}
      />
      {result?.overlays.some(({ classIndex, score }) => passesFilter(filter, model, classIndex, score)) && (
        <p className="muted">
          Grey boxes stay fixed on the screen while the ground moves, as a crosshair or text does. They are not counted
          and sound no alert.
        </p>
      )}
    </aside>
  );
}
