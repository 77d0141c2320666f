import { useState, type PointerEvent, type ReactNode } from 'react';
import { computeDistance, sizeToRect, type Point, type Size } from '../../../core/geometry.ts';
import { generateId } from '../../../survey/survey.ts';
import { generateUniqueName } from '../../common/format.ts';
import { ZONE_KIND_LABELS } from './labels.ts';
import { formatSvgPoints, getSvgPointerPosition } from './pointer.ts';
import { useUpdateZoneEditor, useZoneEditor, type CountingProps } from './zone-editor.ts';

interface ZoneDrawing {
  /** Instructions, and the finish and cancel buttons. */
  toolbar: ReactNode;
  /** Returns the SVG that captures pointer events. */
  renderOverlay(scale: number): ReactNode;
}

/** A click within this screen distance of a vertex hits that vertex. */
const SNAP_RADIUS_PIXELS = 10;
/** Initial vertices for keyboard users, as fractions of the frame size. */
const DEFAULT_VERTICES = {
  gate: [
    [0.5, 0.25],
    [0.5, 0.75],
  ],
  zone: [
    [0.35, 0.3],
    [0.65, 0.3],
    [0.65, 0.7],
    [0.35, 0.7],
  ],
} as const;

/** Draws a new zone on the frame at `frameTime`. Returns undefined while no drawing tool is active. */
export function useZoneDrawing(
  { onZonesChange }: CountingProps,
  size: Size,
  frameTime: number,
): ZoneDrawing | undefined {
  const kind = useZoneEditor((editor) => editor.drawingKind);
  const updateEditor = useUpdateZoneEditor();
  const [draft, setDraft] = useState({ kind, points: [] as Point[] });
  const [pointer, setPointer] = useState<Point>();
  if (draft.kind !== kind) setDraft({ kind, points: [] });
  if (!kind) return undefined;
  const { points } = draft;

  const commitZone = (vertices: Point[]): void => {
    const id = generateId();
    onZonesChange((zones) => [
      ...zones,
      { id, kind, name: generateUniqueName(ZONE_KIND_LABELS[kind], zones), frameTime, points: vertices },
    ]);
    updateEditor({ drawingKind: undefined });
  };
  const addVertex = (event: PointerEvent<SVGRectElement>, scale: number): void => {
    if (event.button !== 0) return;
    const point = getSvgPointerPosition(event);
    const isExistingVertex = points.some((vertex) => computeDistance(vertex, point) * scale < SNAP_RADIUS_PIXELS);
    if (kind === 'gate' && points.length === 1 && !isExistingVertex) commitZone([...points, point]);
    else if (event.type === 'pointerup') return;
    else if (!isExistingVertex) setDraft({ kind, points: [...points, point] });
    else if (points.length >= 3) commitZone(points);
  };

  return {
    toolbar: (
      <div className="stage-bar">
        <p role="status">
          {kind === 'gate'
            ? 'Drag across the road, or click on each side of it.'
            : 'Click each corner, then the first again.'}
        </p>
        {points.length >= 3 ? (
          <button onClick={() => commitZone(points)}>Finish</button>
        ) : (
          <button
            onClick={() =>
              commitZone(DEFAULT_VERTICES[kind].map(([x, y]) => ({ x: x * size.width, y: y * size.height })))
            }
          >
            Place in the middle
          </button>
        )}
        <button onClick={() => updateEditor({ drawingKind: undefined })}>Cancel</button>
      </div>
    ),
    renderOverlay: (scale) => (
      <g className="zone-draft">
        <polygon points={formatSvgPoints(pointer ? [...points, pointer] : points)} />
        {points.map(({ x, y }, index) => (
          <circle key={index} cx={x} cy={y} r={5 / scale} />
        ))}
        <rect
          data-no-pan
          {...sizeToRect(size)}
          onPointerDown={(event) => {
            event.currentTarget.setPointerCapture(event.pointerId);
            setPointer(getSvgPointerPosition(event));
            addVertex(event, scale);
          }}
          onPointerMove={(event) => setPointer(getSvgPointerPosition(event))}
          onPointerUp={(event) => addVertex(event, scale)}
        />
      </g>
    ),
  };
}
