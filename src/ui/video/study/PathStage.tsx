import { useEffect, useMemo, type ReactNode } from 'react';
import { useStore } from 'zustand';
import { computeDistance, type Point } from '../../../core/geometry.ts';
import { contentToScreen } from '../../../core/viewport.ts';
import { PathBuffer } from '../../../counting/path-buffer.ts';
import { loadPath, type Journey } from '../../../counting/study/journeys.ts';
import type { Study } from '../../../counting/study/study.ts';
import type { TimelineFile } from '../../../counting/study/timeline.ts';
import { projectZone } from '../../../counting/zones.ts';
import { drawZones } from '../../../media/video/annotations.ts';
import type { VideoPlayer } from '../../../media/video/video-player.ts';
import {
  composeHomographies,
  hasPositiveDepth,
  invertHomography,
  projectPoint,
} from '../../../registration/homography.ts';
import type { Video } from '../../../survey/survey.ts';
import { getProcessedRange, interpolateBoxes, interpolatePose } from '../../../tracking/tracking-result.ts';
import { useShortcuts } from '../../common/use-shortcuts.ts';
import { useOriginalFile } from '../../state/use-survey.ts';
import { CanvasLayer } from '../../viewer/CanvasLayer.tsx';
import { MediaSurface } from '../../viewer/MediaSurface.tsx';
import { Viewer } from '../../viewer/Viewer.tsx';
import { PlaybackControls } from '../PlaybackControls.tsx';
import { useOpenVideo } from '../use-open-video.ts';

/** What the stage shows: a frame, and paths over it. */
export interface PathScene {
  file: TimelineFile;
  /** In seconds from the file's first frame. */
  time: number;
  /** A highlighted path is thick, and its object has a box. */
  paths: { journey: Journey; color: string; isHighlighted?: boolean }[];
}

/** The minimum distance between the vertices of a drawn path, in object lengths. */
const MIN_VERTEX_DISTANCE = 0.4;

function simplifyPath(path: PathBuffer): Point[] {
  const vertices = [path.getPoint(0)];
  for (let index = 1; index < path.pointCount; index++) {
    const point = path.getPoint(index);
    const isLast = index === path.pointCount - 1;
    if (isLast || computeDistance(point, vertices.at(-1)!) > MIN_VERTEX_DISTANCE * point.length) vertices.push(point);
  }
  return vertices;
}

function PathViewer({ study, scene, player }: { study: Study; scene: PathScene; player: VideoPlayer }): ReactNode {
  const { file, paths } = scene;
  const { trackingResult, groundToStudy } = file.source!;
  const { arms, crosswalks } = study.junction;
  const { frameTime: time, requestedTime, error } = useStore(player.store);
  const isSeeking = Math.abs(requestedTime - time) > 2 / player.info.frameRate;
  const note = player.video
    ? (error ?? (isSeeking && 'Finding the frame…'))
    : `${file.video.path} is out of reach, so there is no picture`;
  useEffect(() => player.seek(scene.time + 0.5 / player.info.frameRate), [player, scene.time]);
  useShortcuts({ k: () => player.togglePlayback(), ',': () => player.stepFrames(-1), '.': () => player.stepFrames(1) });
  const polylines = useMemo(() => {
    const buffer = new PathBuffer();
    return paths.map(({ journey, ...style }) => ({ ...style, points: simplifyPath(loadPath(buffer, journey.tracks)) }));
  }, [paths]);
  const annotations = paths
    .filter(({ isHighlighted }) => isHighlighted)
    .flatMap(({ journey, color }) => {
      const trackIndices = journey.tracks.filter((track) => track.file === file).map(({ trackIndex }) => trackIndex);
      const boxes = interpolateBoxes(trackingResult, trackIndices, time);
      return boxes.map(({ trackIndex, box }) => ({ id: String(trackIndex), box, color, text: journey.label }));
    });
  const studyToFrame = invertHomography(composeHomographies(interpolatePose(trackingResult, time), groundToStudy));
  const armZones = arms.flatMap(
    ({ zone }, index) => projectZone({ ...zone, name: `${index + 1} ${zone.name}` }, studyToFrame, time) ?? [],
  );

  return (
    <>
      <Viewer
        size={player.info.size}
        label={`${file.video.path}, with ${paths.length} paths`}
        annotations={annotations}
        backdrop={(view, viewportSize) => (
          <>
            <MediaSurface element={player.canvas} size={player.info.size} view={view} />
            <CanvasLayer
              viewportSize={viewportSize}
              draw={(context) => {
                const tracePolyline = (points: Point[]): void => {
                  context.beginPath();
                  for (const point of points.filter((each) => hasPositiveDepth(studyToFrame, each))) {
                    const { x, y } = contentToScreen(projectPoint(studyToFrame, point), view);
                    context.lineTo(x, y);
                  }
                };
                // Dims the frame under the overview, so that dark paths stand out from the road.
                if (!paths.some(({ isHighlighted }) => isHighlighted))
                  Object.assign(context, { fillStyle: 'rgb(0 0 0 / 0.45)' }).fillRect(
                    0,
                    0,
                    viewportSize.width,
                    viewportSize.height,
                  );
                for (const { points, color, isHighlighted } of polylines) {
                  tracePolyline(points);
                  if (isHighlighted) Object.assign(context, { strokeStyle: 'rgb(0 0 0 / 0.6)', lineWidth: 5 }).stroke();
                  Object.assign(context, { strokeStyle: color, lineWidth: isHighlighted ? 2.5 : 2 }).stroke();
                }
                context.setLineDash([4, 5]);
                for (const { zone } of crosswalks) {
                  tracePolyline(zone.points);
                  Object.assign(context, { strokeStyle: '#fff', lineWidth: 1 }).stroke();
                }
                context.setLineDash([]);
                drawZones(context, armZones, undefined, time, view, viewportSize);
              }}
            />
            {note && <p className="stage-note">{note}</p>}
          </>
        )}
      />
      <PlaybackControls player={player} processedRange={getProcessedRange(trackingResult)} />
    </>
  );
}

/** Shows `scene` over its file, which is `video`. Key it by the video's ID. */
export function PathStage(props: { study: Study; scene: PathScene; surveyId: string; video: Video }): ReactNode {
  const { study, scene, surveyId, video } = props;
  const player = useOpenVideo(surveyId, video.id, useOriginalFile(video))?.openedVideo?.player;
  return (
    <div className="stage video-stage">{player && <PathViewer study={study} scene={scene} player={player} />}</div>
  );
}
