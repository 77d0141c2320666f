import type { Point } from './geometry.ts';

/** Maps image or map coordinates to screen pixels: multiply by `scale`, then add `x` and `y`. */
export interface ViewTransform {
  scale: number;
  x: number;
  y: number;
}

export function contentToScreen({ x, y }: Point, view: ViewTransform): Point {
  return { x: view.x + x * view.scale, y: view.y + y * view.scale };
}

export function screenToContent({ x, y }: Point, view: ViewTransform): Point {
  return { x: (x - view.x) / view.scale, y: (y - view.y) / view.scale };
}
