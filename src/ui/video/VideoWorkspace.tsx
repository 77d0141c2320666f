import { useMemo, useState, type ReactNode } from 'react';
import { useStore } from 'zustand';
import { countBy } from '../../core/collections.ts';
import { countCrossings, filterTracks, getDefaultBinDuration, getTrackLabel } from '../../counting/counts.ts';
import { applyTrackReviews, updateTrackReviews } from '../../counting/track-reviews.ts';
import { applyFilterEdit } from '../../survey/survey.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useModel, useTrackingRuns } from '../state/session.ts';
import { useSurvey, useWorkflow } from '../state/use-survey.ts';
import type { MaskEditor } from '../survey/OverlayMasks.tsx';
import { ClassFilter } from '../viewer/ClassFilter.tsx';
import { CopyZonesButton } from './CopyZonesButton.tsx';
import { BrowseTracksButtons } from './counting/BrowseTracksButtons.tsx';
import { CountsPanel } from './counting/CountsPanel.tsx';
import { createZoneEditorStore, ZoneEditorContext, type CountingProps } from './counting/zone-editor.ts';
import { FindsPanel } from './FindsPanel.tsx';
import { RunPanel } from './RunPanel.tsx';
import { TrafficExport } from './TrafficExport.tsx';
import type { OpenedVideo } from './use-open-video.ts';
import { VideoStage } from './VideoStage.tsx';

interface VideoWorkspaceProps extends OpenedVideo {
  path: string;
  /** Rendered at the top of the panel. */
  header: ReactNode;
  onOpenStudy(): void;
}

export function VideoWorkspace({ path, header, onOpenStudy, ...openedVideo }: VideoWorkspaceProps): ReactNode {
  const { analysisStore, player, file } = openedVideo;
  const { zones, filter, trackReviews, masks, trackingResult: storedResult } = useStore(analysisStore.store);
  const partialResult = useTrackingRuns((runs) => runs[analysisStore.key]?.partialResult);
  const latestResult = partialResult ?? storedResult;
  const trackingResult = useMemo(
    () => latestResult && applyTrackReviews(latestResult, trackReviews, masks),
    [latestResult, trackReviews, masks],
  );
  const { manifest } = useModel('live');
  const workflow = useWorkflow();
  const hasOtherVideos = useSurvey(({ videos }) => videos.length > 1);
  const [editor] = useState(createZoneEditorStore);
  const [selectedInterval, setSelectedInterval] = useState<number>();
  const intervalSeconds = selectedInterval ?? (trackingResult ? getDefaultBinDuration(trackingResult) : 60);
  const updateAnalysis = (changes: Parameters<typeof analysisStore.updateAnalysis>[0]): void =>
    void analysisStore.updateAnalysis(changes).catch(showErrorToast);
  const correctLabel = (trackIndex: number, label: string | null): void => {
    analysisStore
      .updateAnalysis((analysis) => ({
        trackReviews: updateTrackReviews(analysis.trackReviews, latestResult!, trackIndex, { label }),
      }))
      .catch(showErrorToast);
  };

  const [editedMaskId, setEditedMaskId] = useState<string>();
  const maskEditor: MaskEditor = {
    masks: masks ?? [],
    updateMasks: (update) => updateAnalysis((analysis) => ({ masks: update(analysis.masks ?? []) })),
    editedMaskId,
    setEditedMaskId,
  };

  const trafficCounts = useMemo(
    () => trackingResult && countCrossings(trackingResult, zones, filter),
    [trackingResult, zones, filter],
  );
  const trackCountsByLabel = useMemo(() => {
    if (!trackingResult) return undefined;
    return countBy(filterTracks(trackingResult, { ...filter, hiddenLabels: [] }), (trackIndex) =>
      getTrackLabel(trackingResult, trackIndex),
    );
  }, [trackingResult, filter]);
  const counting: CountingProps = {
    zones,
    trafficCounts,
    onZonesChange: (update) => updateAnalysis((analysis) => ({ zones: update(analysis.zones) })),
  };

  return (
    <ZoneEditorContext value={editor}>
      <div className="workspace">
        <VideoStage {...counting} player={player} path={path} maskEditor={maskEditor} onLabelChange={correctLabel} />
        <aside className="panel video-panel" aria-label="Tracking and counts">
          {header}
          <RunPanel {...openedVideo} />
          <FindsPanel {...openedVideo} maskEditor={maskEditor} />
          <CountsPanel
            {...counting}
            intervalSeconds={intervalSeconds}
            onIntervalChange={setSelectedInterval}
            onOpenStudy={onOpenStudy}
            headerAction={
              <TrafficExport
                video={{ path, zones, trafficCounts }}
                intervalSeconds={intervalSeconds}
                file={file}
                info={player.info}
              />
            }
            zonesFooter={hasOtherVideos && file && <CopyZonesButton analysisStore={analysisStore} file={file} />}
          />
          <section className="stack" aria-label="Tracks">
            <h2>Tracks in the whole picture</h2>
            <ClassFilter
              {...(trackingResult?.model ?? manifest)}
              counts={trackCountsByLabel}
              omitsEmptyClasses={workflow !== undefined}
              minScore={manifest.thresholds.minScore}
              value={filter}
              onChange={(edited) =>
                updateAnalysis((analysis) => ({ filter: applyFilterEdit(analysis.filter, filter, edited) }))
              }
            />
            {trafficCounts && <BrowseTracksButtons trafficCounts={trafficCounts} />}
          </section>
        </aside>
      </div>
    </ZoneEditorContext>
  );
}
