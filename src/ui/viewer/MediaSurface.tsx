import { useCallback, type ReactNode } from 'react';
import { sizeToRect, type Size } from '../../core/geometry.ts';
import type { ViewTransform } from '../../core/viewport.ts';
import { getPlacementStyle } from './use-zoom.ts';

/** Mounts an externally owned canvas or video element as the viewer's backdrop. */
export function MediaSurface({
  element,
  size,
  view,
}: {
  element: HTMLElement;
  size: Size;
  view: ViewTransform;
}): ReactNode {
  const attachElement = useCallback((parent: HTMLElement | null) => parent?.replaceChildren(element), [element]);
  return <div ref={attachElement} className="surface" style={getPlacementStyle(sizeToRect(size), view)} />;
}
