import { computeCentroid, type Point, type Size } from '../../core/geometry.ts';
import { contentToScreen, type ViewTransform } from '../../core/viewport.ts';
import {
  filterCrossingsByDirection,
  getCountedCrossings,
  getTrackLabel,
  type TrafficCounts,
  type ZoneCount,
} from '../../counting/counts.ts';
import { getDirectionNormals, getZonePointsAt, type Zone } from '../../counting/zones.ts';
import { interpolateBoxes } from '../../tracking/tracking-result.ts';
import type { BoxAnnotation } from '../image/annotations.ts';
import type { CanvasContext } from '../image/canvas.ts';

/** A zone's name or count. `center` is in screen pixels. */
interface TextLabel {
  center: Point;
  text: string;
}

const LINE_COLOR = '#ffffff';
const OUTLINE_COLOR = 'rgb(0 0 0 / 0.75)';
const LABEL_HEIGHT = 18;
/** Clockwise from the right. */
const ARROWS = '→↘↓↙←↖↑↗';

export function getTrackAnnotations(
  { trackingResult, trackIndices }: Pick<TrafficCounts, 'trackingResult' | 'trackIndices'>,
  time: number,
  getColor: (label: string) => string,
): BoxAnnotation[] {
  return interpolateBoxes(trackingResult, trackIndices, time).map(({ trackIndex, box }) => {
    const label = getTrackLabel(trackingResult, trackIndex);
    return { id: String(trackIndex), box, color: getColor(label), text: `${label} ${trackIndex + 1}` };
  });
}

/** Positions a line zone's name above its upper end, and each direction's count on its destination side. */
function getZoneLabels(zone: Zone, points: Point[], count?: Pick<ZoneCount, 'crossings'>): TextLabel[] {
  const centroid = computeCentroid(points);
  const top = points.reduce((a, b) => (b.y < a.y ? b : a));
  if (zone.kind === 'zone') {
    return [
      {
        center: { x: centroid.x, y: top.y - LABEL_HEIGHT },
        text: count ? `${zone.name}: ${getCountedCrossings(count).length}` : zone.name,
      },
    ];
  }
  const arrows = count ? getDirectionNormals(zone, points) : [];
  const countLabels = arrows.map(({ direction, normal: { x, y } }) => ({
    center: { x: centroid.x + 26 * x, y: centroid.y + 16 * y },
    text: `${ARROWS.at(Math.round((4 * Math.atan2(y, x)) / Math.PI))} ${filterCrossingsByDirection(count!, direction).length}`,
  }));
  const minY = Math.min(top.y, ...countLabels.map(({ center }) => center.y - 2));
  return [
    ...countLabels,
    { center: { x: centroid.y - top.y > LABEL_HEIGHT ? top.x : centroid.x, y: minY - LABEL_HEIGHT }, text: zone.name },
  ];
}

/** Draws the zones at `time`, with their counts. `context` is in screen pixels. */
export function drawZones(
  context: CanvasContext,
  zones: readonly Zone[],
  trafficCounts: Pick<TrafficCounts, 'trackingResult' | 'zoneCounts'> | undefined,
  time: number,
  view: ViewTransform,
  size: Size,
): void {
  context.save();
  Object.assign(context, { font: '600 12px system-ui, sans-serif', textAlign: 'center', lineJoin: 'round' });
  const labels = zones.flatMap((zone) => {
    const framePoints = getZonePointsAt(zone, trafficCounts?.trackingResult, time);
    if (!framePoints) return [];
    const points = framePoints.map((point) => contentToScreen(point, view));
    context.beginPath();
    for (const { x, y } of points) context.lineTo(x, y);
    context.closePath();
    context.fillStyle = 'rgb(255 255 255 / 0.12)';
    context.fill();
    for (const [strokeStyle, lineWidth] of [
      [OUTLINE_COLOR, 5],
      [LINE_COLOR, 2],
    ] as const) {
      Object.assign(context, { strokeStyle, lineWidth }).stroke();
    }
    const isVisible = points.some(({ x, y }) => x > 0 && y > 0 && x < size.width && y < size.height);
    return isVisible
      ? getZoneLabels(
          zone,
          points,
          trafficCounts?.zoneCounts.find((count) => count.zone.id === zone.id),
        )
      : [];
  });
  for (const { center, text } of labels) {
    const width = context.measureText(text).width + 10;
    const x = Math.max(width / 2, Math.min(center.x, size.width - width / 2));
    const y = Math.max(LABEL_HEIGHT / 2, center.y);
    context.fillStyle = OUTLINE_COLOR;
    context.beginPath();
    context.roundRect(x - width / 2, y - LABEL_HEIGHT / 2, width, LABEL_HEIGHT, 4);
    context.fill();
    context.fillStyle = LINE_COLOR;
    context.fillText(text, x, y + 4);
  }
  context.restore();
}
