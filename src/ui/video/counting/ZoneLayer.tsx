import { useMemo, type ReactNode } from 'react';
import type { Size } from '../../../core/geometry.ts';
import { contentToScreen, type ViewTransform } from '../../../core/viewport.ts';
import { getTrackLabel } from '../../../counting/counts.ts';
import { drawZones } from '../../../media/video/annotations.ts';
import { hasPositiveDepth, invertHomography, projectPoint } from '../../../registration/homography.ts';
import { interpolatePose } from '../../../tracking/tracking-result.ts';
import { computeGroundTrajectory } from '../../../tracking/trajectory.ts';
import { getLabelColor } from '../../common/colors.ts';
import { CanvasLayer, type DrawCallback } from '../../viewer/CanvasLayer.tsx';
import { replaceZone, useZoneEditor, type CountingProps } from './zone-editor.ts';

interface ZoneLayerProps extends Pick<CountingProps, 'zones' | 'trafficCounts'> {
  time: number;
  view: ViewTransform;
  viewportSize: Size;
}

/** Above this count, a uniform sample of the trajectories is drawn. */
const MAX_TRAJECTORIES = 600;

/** Draws trajectories and zones, projected into the frame at `time`. */
export function ZoneLayer({ zones, trafficCounts, time, view, viewportSize }: ZoneLayerProps): ReactNode {
  const showsTrajectories = useZoneEditor((editor) => editor.showsTrajectories || editor.drawingKind !== undefined);
  const draggedZone = useZoneEditor((editor) => editor.draggedZone);
  const selectedTrackIndex = useZoneEditor((editor) => editor.selectedTrackIndex);
  const trajectories = useMemo(() => {
    if (!trafficCounts) return [];
    const { trackingResult, trackIndices } = trafficCounts;
    const stride = Math.ceil(trackIndices.length / MAX_TRAJECTORIES);
    const visibleTrackIndices = trackIndices.filter(
      (trackIndex, index) => trackIndex === selectedTrackIndex || (showsTrajectories && index % stride === 0),
    );
    return visibleTrackIndices.map((trackIndex) => ({
      track: trackIndex,
      points: computeGroundTrajectory(trackingResult, trackIndex),
      color: getLabelColor(getTrackLabel(trackingResult, trackIndex)),
    }));
  }, [trafficCounts, showsTrajectories, selectedTrackIndex]);

  const draw: DrawCallback = (context) => {
    const groundToFrame = trafficCounts && invertHomography(interpolatePose(trafficCounts.trackingResult, time));
    for (const { track: trackIndex, points, color } of trajectories) {
      context.beginPath();
      for (const point of points.filter((each) => hasPositiveDepth(groundToFrame!, each))) {
        const { x, y } = contentToScreen(projectPoint(groundToFrame!, point), view);
        context.lineTo(x, y);
      }
      Object.assign(context, {
        strokeStyle: 'rgb(0 0 0 / 0.35)',
        lineWidth: trackIndex === selectedTrackIndex ? 4 : 2.5,
      }).stroke();
      Object.assign(context, { strokeStyle: color, lineWidth: trackIndex === selectedTrackIndex ? 2 : 1 }).stroke();
    }
    drawZones(context, draggedZone ? replaceZone(zones, draggedZone) : zones, trafficCounts, time, view, viewportSize);
  };
  return <CanvasLayer viewportSize={viewportSize} draw={draw} />;
}
