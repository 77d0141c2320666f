import { select } from 'd3-selection';
import { zoom, zoomIdentity, zoomTransform, type D3ZoomEvent } from 'd3-zoom';
import {
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
  type CSSProperties,
  type KeyboardEvent,
  type MouseEvent,
  type RefObject,
} from 'react';
import { sizeToRect, type Point, type Rect, type Size } from '../../core/geometry.ts';
import type { ViewTransform } from '../../core/viewport.ts';
import { useElementSize } from '../common/use-element-size.ts';

export interface ZoomControls {
  zoomBy(factor: number): void;
  /** Centers `rect`, in content coordinates, at the largest scale that fits. */
  zoomTo(rect: Rect): void;
  zoomToFit(): void;
  /** Arrows pan, + and - zoom, 0 fits. */
  onKeyDown(event: KeyboardEvent): void;
}

export interface ZoomState extends ZoomControls {
  view: ViewTransform;
  /** The element's size on screen. */
  viewportSize: Size;
}

export const ZOOM_STEP = 1.6;
const PAN_STEP = 80;

/** Returns the pointer's position relative to `currentTarget`. */
export function getPointerPosition({ clientX, clientY, currentTarget }: MouseEvent): Point {
  const { left, top } = currentTarget.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

/** Returns the style that positions an element over a rectangle in content coordinates. */
export function getPlacementStyle({ x, y, width, height }: Rect, { scale, ...origin }: ViewTransform): CSSProperties {
  const transform = `translate(${origin.x + x * scale}px, ${origin.y + y * scale}px) scale(${scale})`;
  return { position: 'absolute', top: 0, left: 0, width, height, transformOrigin: '0 0', transform };
}

/**
 * Pan and zoom of content in an element, by wheel, drag, pinch and keyboard. The content is refitted on resize until
 * the user zooms. A drag that starts in an element with `data-no-pan` is ignored.
 */
export function useZoom(ref: RefObject<HTMLElement | null>, { width, height }: Size, maxScale = 24): ZoomState {
  const viewportSize = useElementSize(ref);
  const [view, setView] = useState<ViewTransform>({ scale: 1, x: 0, y: 0 });
  const behavior = useMemo(() => zoom<HTMLElement, unknown>(), []);
  const isFitted = useRef(true);
  const lastViewportSize = useRef(viewportSize);

  const controls = useMemo((): ZoomControls => {
    const getSelection = (): ReturnType<typeof select<HTMLElement, unknown>> => select(ref.current!);
    const zoomTo = (rect: Rect): void => {
      const [minScale, scaleLimit] = behavior.scaleExtent();
      const scale = Math.max(
        minScale,
        Math.min(viewportSize.width / rect.width, viewportSize.height / rect.height, scaleLimit),
      );
      const centered = zoomIdentity
        .translate(viewportSize.width / 2, viewportSize.height / 2)
        .scale(scale)
        .translate(-rect.x - rect.width / 2, -rect.y - rect.height / 2);
      behavior.transform(getSelection(), centered);
      behavior.translateBy(getSelection(), 0, 0);
    };
    const zoomToFit = (): void => zoomTo(sizeToRect({ width, height }));
    const zoomBy = (factor: number): void => behavior.scaleBy(getSelection(), factor);
    const pan = (stepsX: number, stepsY: number): void => {
      const step = PAN_STEP / zoomTransform(ref.current!).k;
      behavior.translateBy(getSelection(), stepsX * step, stepsY * step);
    };
    const keyActions: Record<string, () => void> = {
      ArrowLeft: () => pan(1, 0),
      ArrowRight: () => pan(-1, 0),
      ArrowUp: () => pan(0, 1),
      ArrowDown: () => pan(0, -1),
      '+': () => zoomBy(ZOOM_STEP),
      '=': () => zoomBy(ZOOM_STEP),
      '-': () => zoomBy(1 / ZOOM_STEP),
      '0': zoomToFit,
    };
    const onKeyDown = (event: KeyboardEvent): void => {
      const action = keyActions[event.key];
      if (!action || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      event.stopPropagation();
      action();
    };
    return { zoomBy, zoomTo, zoomToFit, onKeyDown };
  }, [ref, behavior, viewportSize, width, height]);

  useLayoutEffect(() => {
    const element = select(ref.current!);
    behavior
      .filter(({ type, button, target }: globalThis.MouseEvent) =>
        type === 'wheel' ? true : !button && !(target as Element).closest('[data-no-pan]'),
      )
      .clickDistance(4)
      .duration(0)
      .on('zoom', ({ transform: { k, x, y } }: D3ZoomEvent<HTMLElement, unknown>) => {
        isFitted.current = k <= behavior.scaleExtent()[0] * 1.001;
        setView({ scale: k, x, y });
      });
    element.call(behavior);
    return () => void element.on('.zoom', null);
  }, [ref, behavior]);

  useLayoutEffect(() => {
    isFitted.current = true;
  }, [width, height]);

  useLayoutEffect(() => {
    if (viewportSize.width === 0 || viewportSize.height === 0) return;
    const minScale = Math.min(viewportSize.width / width, viewportSize.height / height);
    behavior.scaleExtent([minScale, Math.max(minScale, maxScale)]).translateExtent([
      [0, 0],
      [width, height],
    ]);
    // By default d3 measures the element, which may have been resized again since.
    behavior.extent([
      [0, 0],
      [viewportSize.width, viewportSize.height],
    ]);
    const previousSize = lastViewportSize.current;
    lastViewportSize.current = viewportSize;
    if (isFitted.current) return controls.zoomToFit();
    // Preserves the center point across a resize.
    const center = zoomTransform(ref.current!).invert([previousSize.width / 2, previousSize.height / 2]);
    controls.zoomBy(1);
    behavior.translateTo(select(ref.current!), ...center);
  }, [ref, behavior, controls, viewportSize, width, height, maxScale]);

  return { view, viewportSize, ...controls };
}
