import { boxToRect, type Box, type Rect } from '../../core/geometry.ts';

/** Returns a square around a box, with context, for `Viewer`'s `focus`. */
export function computeFocusRect({ cx, cy, w, h }: Box): Rect {
  const side = Math.max(160, 5 * Math.max(w, h));
  return boxToRect({ cx, cy, w: side, h: side });
}
