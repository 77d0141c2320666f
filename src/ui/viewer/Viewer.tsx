import { useCallback, useLayoutEffect, useMemo, useRef, useState, type MouseEvent, type ReactNode } from 'react';
import type { Point, Rect, Size } from '../../core/geometry.ts';
import { screenToContent, type ViewTransform } from '../../core/viewport.ts';
import { drawBoxAnnotations, type BoxAnnotation } from '../../media/image/annotations.ts';
import { CanvasLayer, type DrawCallback } from './CanvasLayer.tsx';
import { getPointerPosition, useZoom } from './use-zoom.ts';
import { ZoomButtons } from './ZoomButtons.tsx';

interface ViewerProps {
  size: Size;
  /** The accessible name. */
  label: string;
  annotations: readonly BoxAnnotation[];
  selectedId?: string;
  /** Called with the id of the clicked annotation, or undefined for the background. */
  onSelect?: (id: string | undefined) => void;
  /** If set, it is called instead of `onSelect`, with the click position in image pixels. */
  onPoint?: (point: Point) => void;
  /** Called with the pointer's position in image pixels, and with undefined when a mouse leaves. */
  onHover?: (point: Point | undefined) => void;
  /** The view zooms to this rectangle when its identity changes. See `computeFocusRect`. */
  focus?: Rect;
  /** Renders the image, positioned with `getPlacementStyle`. */
  backdrop: (view: ViewTransform, viewportSize: Size) => ReactNode;
  /** Renders SVG in image pixels. Only elements with `data-no-pan` receive pointer events. */
  overlay?: (view: ViewTransform) => ReactNode;
}

/** The hit-test margin around a box, in screen pixels. */
const CLICK_TOLERANCE = 10;

function findAnnotationAt(
  annotations: readonly BoxAnnotation[],
  { x, y }: Point,
  tolerance: number,
): BoxAnnotation | undefined {
  let nearest: BoxAnnotation | undefined;
  let minDistance = Infinity;
  for (const annotation of annotations) {
    const distanceX = Math.abs(annotation.box.cx - x);
    const distanceY = Math.abs(annotation.box.cy - y);
    if (
      distanceX > annotation.box.w / 2 + tolerance ||
      distanceY > annotation.box.h / 2 + tolerance ||
      distanceX + distanceY >= minDistance
    )
      continue;
    nearest = annotation;
    minDistance = distanceX + distanceY;
  }
  return nearest;
}

/** An annotated image that fills its parent, with pan and zoom by mouse, touch and keyboard. */
export function Viewer(props: ViewerProps): ReactNode {
  const { size, label, annotations, selectedId, onSelect, onPoint, onHover, focus, backdrop, overlay } = props;
  const surface = useRef<HTMLDivElement>(null);
  const zoom = useZoom(surface, size);
  const { view, viewportSize, zoomTo } = zoom;
  const [hoveredId, setHoveredId] = useState<string>();
  const highlighted = useMemo(
    () => annotations.filter(({ id }) => id === selectedId || id === hoveredId),
    [annotations, selectedId, hoveredId],
  );

  const appliedFocus = useRef<Rect>(undefined);
  useLayoutEffect(() => {
    if (!focus || focus === appliedFocus.current || viewportSize.width === 0) return;
    appliedFocus.current = focus;
    zoomTo(focus);
  }, [focus, viewportSize, zoomTo]);

  const draw = useCallback<DrawCallback>(
    (context) => drawBoxAnnotations(context, annotations, view, viewportSize, highlighted),
    [annotations, view, viewportSize, highlighted],
  );

  const getImagePoint = (event: MouseEvent): Point => screenToContent(getPointerPosition(event), view);
  const findAnnotationId = (event: MouseEvent): string | undefined =>
    findAnnotationAt(annotations, getImagePoint(event), CLICK_TOLERANCE / view.scale)?.id;
  const onClick = (event: MouseEvent): void => {
    if ((event.target as Element).closest('[data-no-pan]')) return;
    onHover?.(getImagePoint(event));
    if (onPoint) onPoint(getImagePoint(event));
    else onSelect?.(findAnnotationId(event));
  };

  return (
    <div className="viewer">
      <div
        ref={surface}
        className="viewer-surface"
        role="application"
        aria-label={`${label}. Arrow keys move, plus and minus zoom, 0 shows all.`}
        tabIndex={0}
        style={{ cursor: onPoint ? 'crosshair' : hoveredId === undefined ? 'grab' : 'pointer' }}
        onKeyDown={zoom.onKeyDown}
        onClick={onClick}
        onPointerMove={(event) => {
          if (event.buttons !== 0) return;
          setHoveredId(findAnnotationId(event));
          onHover?.(getImagePoint(event));
        }}
        onPointerLeave={({ pointerType }) => {
          setHoveredId(undefined);
          if (pointerType === 'mouse') onHover?.(undefined);
        }}
      >
        {backdrop(view, viewportSize)}
        <CanvasLayer viewportSize={viewportSize} draw={draw} />
        {overlay && (
          <svg className="viewer-layer">
            <g transform={`translate(${view.x} ${view.y}) scale(${view.scale})`}>{overlay(view)}</g>
          </svg>
        )}
      </div>
      <ZoomButtons zoom={zoom} />
    </div>
  );
}
