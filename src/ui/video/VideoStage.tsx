import { use, useEffect, useMemo, useRef, useState, type KeyboardEvent, type ReactNode } from 'react';
import { useStore } from 'zustand';
import { boxToRect, sizeToRect, type Rect } from '../../core/geometry.ts';
import type { BoxAnnotation } from '../../media/image/annotations.ts';
import { getTrackAnnotations } from '../../media/video/annotations.ts';
import type { VideoPlayer } from '../../media/video/video-player.ts';
import { getProcessedRange, interpolateBoxes, type TrackingResult } from '../../tracking/tracking-result.ts';
import { getLabelColor } from '../common/colors.ts';
import { getShortcutKey } from '../common/shortcut-key.ts';
import { MaskLayer, type MaskEditor } from '../survey/OverlayMasks.tsx';
import { MediaSurface } from '../viewer/MediaSurface.tsx';
import { Viewer } from '../viewer/Viewer.tsx';
import { DrawTools } from './counting/DrawTools.tsx';
import { TrackInspector } from './counting/TrackInspector.tsx';
import { useZoneDrawing } from './counting/use-zone-drawing.tsx';
import { useUpdateZoneEditor, useZoneEditor, ZoneEditorContext, type CountingProps } from './counting/zone-editor.ts';
import { ZoneHandles } from './counting/ZoneHandles.tsx';
import { ZoneLayer } from './counting/ZoneLayer.tsx';
import { PlaybackControls } from './PlaybackControls.tsx';

interface VideoStageProps extends CountingProps {
  player: VideoPlayer;
  path: string;
  maskEditor: MaskEditor;
  onLabelChange(trackIndex: number, label: string | null): void;
}

/** The side of the viewport around a browsed object, in object lengths. */
const FOCUS_SIDE_LENGTHS = 12;

/** Seeks to the browsed timestamp, and returns the rectangle to zoom to. */
function useBrowsingFocus(player: VideoPlayer, trackingResult: TrackingResult | undefined): Rect | undefined {
  const editor = use(ZoneEditorContext);
  const [focus, setFocus] = useState<Rect>();
  useEffect(
    () =>
      editor.subscribe(({ browseState }, previous) => {
        if (browseState === previous.browseState || !trackingResult) return;
        if (!browseState)
          return setFocus(
            editor.getState().selectedTrackIndex === undefined ? sizeToRect(trackingResult.size) : undefined,
          );
        const { time, trackIndex: selectedTrackIndex } = browseState.timestamps[browseState.index]!;
        player.seek(time + 0.5 / player.info.frameRate);
        editor.setState({ selectedTrackIndex, drawingKind: undefined });
        const box = interpolateBoxes(trackingResult, [selectedTrackIndex], time)[0]?.box;
        const side = box ? FOCUS_SIDE_LENGTHS * Math.max(box.w, box.h, 20) : 0;
        setFocus(box && boxToRect({ ...box, w: side, h: side }));
      }),
    [editor, player, trackingResult],
  );
  return focus;
}

export function VideoStage({ player, path, maskEditor, onLabelChange, ...counting }: VideoStageProps): ReactNode {
  const { zones, trafficCounts } = counting;
  const { size } = player.info;
  const trackingResult = trafficCounts?.trackingResult;
  const stageRef = useRef<HTMLDivElement>(null);
  const time = useStore(player.store, (state) => state.frameTime);
  const error = useStore(player.store, (state) => state.error);
  const updateEditor = useUpdateZoneEditor();
  const trackIndex = useZoneEditor((editor) => editor.selectedTrackIndex);
  const drawingKind = useZoneEditor((editor) => editor.drawingKind);
  const drawing = useZoneDrawing(counting, size, time);
  const focus = useBrowsingFocus(player, trackingResult);

  useEffect(() => void (drawingKind && player.pause()), [drawingKind, player]);
  // In the narrow layout the counts are below the viewer.
  useEffect(() => void (focus && stageRef.current!.scrollIntoView({ block: 'nearest' })), [focus]);
  // Track indices are not stable across runs.
  useEffect(
    () => updateEditor({ selectedTrackIndex: undefined, browseState: undefined }),
    [updateEditor, trackingResult?.isComplete],
  );

  const annotations = useMemo((): BoxAnnotation[] => {
    if (!trafficCounts) return [];
    const { trackingResult, trackIndices } = trafficCounts;
    const excludedTrackIndices = Object.entries(trackingResult.classOverrides ?? {}).flatMap(
      ([selectedTrackIndex, classIndex]) => (classIndex === null ? Number(selectedTrackIndex) : []),
    );
    const excludedAnnotations = getTrackAnnotations(
      { trackingResult, trackIndices: excludedTrackIndices },
      time,
      getLabelColor,
    );
    return [
      ...getTrackAnnotations({ trackingResult, trackIndices }, time, getLabelColor),
      ...excludedAnnotations.map((annotation): BoxAnnotation => ({ ...annotation, emphasis: 'faint' })),
    ];
  }, [trafficCounts, time]);
  const processedRange = trackingResult && getProcessedRange(trackingResult);
  const isFrameProcessed =
    processedRange && time >= processedRange.start - 1 / player.info.frameRate && time <= processedRange.end;

  const onKeyDown = (event: KeyboardEvent): void => {
    const isControlFocused = (event.target as Element).matches('button, select');
    const actions: Record<string, (() => void) | undefined> = {
      Escape: () => updateEditor({ drawingKind: undefined, browseState: undefined, selectedTrackIndex: undefined }),
      ' ': isControlFocused ? undefined : () => player.togglePlayback(),
      ',': () => player.stepFrames(-1),
      '.': () => player.stepFrames(1),
    };
    const action = actions[getShortcutKey(event)];
    if (action) event.preventDefault();
    action?.();
  };

  return (
    <div ref={stageRef} className="stage video-stage" onKeyDown={onKeyDown}>
      <div className="stage-top">
        <DrawTools />
        {drawing?.toolbar}
        {trackingResult && trackIndex !== undefined && trackIndex < trackingResult.tracks.classes.length && (
          <TrackInspector trackingResult={trackingResult} trackIndex={trackIndex} onLabelChange={onLabelChange} />
        )}
      </div>
      <Viewer
        size={size}
        label={`${path}, with ${annotations.length} objects. Space plays, comma and full stop step a frame`}
        annotations={annotations}
        selectedId={trackIndex?.toString()}
        onSelect={(id) =>
          updateEditor({ selectedTrackIndex: id === undefined ? undefined : Number(id), browseState: undefined })
        }
        focus={focus}
        backdrop={(view, viewportSize) => (
          <>
            <MediaSurface element={player.canvas} size={size} view={view} />
            <ZoneLayer
              zones={zones}
              trafficCounts={trafficCounts}
              time={time}
              view={view}
              viewportSize={viewportSize}
            />
            {(error ?? !isFrameProcessed) && <p className="stage-note">{error ?? 'This frame has not been tracked'}</p>}
          </>
        )}
        overlay={({ scale }) => (
          <>
            <MaskLayer editor={maskEditor} size={size} scale={scale} />
            {drawing?.renderOverlay(scale) ??
              zones.map((zone) => (
                <ZoneHandles
                  key={zone.id}
                  zone={zone}
                  {...counting}
                  time={time}
                  scale={scale}
                  onDragStart={() => player.pause()}
                />
              ))}
          </>
        )}
      />
      <PlaybackControls player={player} processedRange={processedRange} />
    </div>
  );
}
