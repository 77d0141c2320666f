import { useRef, type ReactNode, type SVGAttributes } from 'react';
import { computeDistance, type Point } from '../../../core/geometry.ts';
import { getZonePointsAt, moveZone, type Zone } from '../../../counting/zones.ts';
import { formatSvgPoints, getSvgPointerPosition } from './pointer.ts';
import { replaceZone, useUpdateZoneEditor, useZoneEditor, type CountingProps } from './zone-editor.ts';

interface ZoneHandlesProps extends CountingProps {
  zone: Zone;
  time: number;
  /** Screen pixels per frame pixel. */
  scale: number;
  onDragStart(): void;
}

const KEY_DIRECTIONS: Record<string, Point> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};
/** Screen pixels per arrow key press. */
const KEY_STEP_PIXELS = { normal: 2, withShift: 20 };

/** Moves `zone`, or one of its vertices, by pointer or arrow keys. */
export function ZoneHandles({
  zone,
  trafficCounts,
  onZonesChange,
  time,
  scale,
  onDragStart,
}: ZoneHandlesProps): ReactNode {
  const updateEditor = useUpdateZoneEditor();
  const draggedZone = useZoneEditor((editor) => (editor.draggedZone?.id === zone.id ? editor.draggedZone : undefined));
  const dragOrigin = useRef<Point>(undefined);
  const storedPoints = getZonePointsAt(zone, trafficCounts?.trackingResult, time);
  const points = draggedZone ? getZonePointsAt(draggedZone, trafficCounts?.trackingResult, time) : storedPoints;
  if (!storedPoints || !points) return null;

  const translateZone = (vertexIndex: number | undefined, deltaX: number, deltaY: number): Zone => {
    const translatedPoints = storedPoints.map(({ x, y }, index) =>
      (vertexIndex ?? index) === index ? { x: x + deltaX, y: y + deltaY } : { x, y },
    );
    // A zero-length line has no normal.
    return computeDistance(translatedPoints[0]!, translatedPoints[1]!) < 1
      ? zone
      : moveZone(zone, translatedPoints, trafficCounts?.trackingResult, time);
  };
  const endDrag = (): void => {
    dragOrigin.current = undefined;
    updateEditor({ draggedZone: undefined });
  };
  const getHandleProps = (vertexIndex?: number): SVGAttributes<SVGGraphicsElement> => ({
    role: 'button',
    tabIndex: 0,
    'aria-label': `${vertexIndex === undefined ? 'Move' : `Move point ${vertexIndex + 1} of`} ${zone.name} with the arrow keys`,
    onPointerDown(event) {
      event.currentTarget.setPointerCapture(event.pointerId);
      dragOrigin.current = getSvgPointerPosition(event);
      onDragStart();
    },
    onPointerMove(event) {
      const { x, y } = getSvgPointerPosition(event);
      if (dragOrigin.current)
        updateEditor({ draggedZone: translateZone(vertexIndex, x - dragOrigin.current.x, y - dragOrigin.current.y) });
    },
    onPointerUp: () => draggedZone && onZonesChange((zones) => replaceZone(zones, draggedZone)),
    onLostPointerCapture: endDrag,
    onKeyDown(event) {
      const direction = KEY_DIRECTIONS[event.key];
      if (!direction) return;
      event.preventDefault();
      const distance = (event.shiftKey ? KEY_STEP_PIXELS.withShift : KEY_STEP_PIXELS.normal) / scale;
      onZonesChange((zones) =>
        replaceZone(zones, translateZone(vertexIndex, direction.x * distance, direction.y * distance)),
      );
    },
  });

  return (
    <g className="zone-handles">
      <polygon data-no-pan points={formatSvgPoints(points)} {...getHandleProps()} />
      {points.map(({ x, y }, vertexIndex) => (
        <circle key={vertexIndex} data-no-pan cx={x} cy={y} r={5 / scale} {...getHandleProps(vertexIndex)} />
      ))}
    </g>
  );
}
