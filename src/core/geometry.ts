export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

/** `x` and `y` are the top left corner. */
export type Rect = Point & Size;

/** A bounding box, as center, width and height. */
export interface Box {
  cx: number;
  cy: number;
  w: number;
  h: number;
}

export function boxToRect({ cx, cy, w, h }: Box): Rect {
  return { x: cx - w / 2, y: cy - h / 2, width: w, height: h };
}

export function rectToBox({ x, y, width, height }: Rect): Box {
  return { cx: x + width / 2, cy: y + height / 2, w: width, h: height };
}

export function getBoxCenter({ cx, cy }: Box): Point {
  return { x: cx, y: cy };
}

export function computeDistance(a: Point, b: Point): number {
  return Math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2);
}

export function computeCentroid(points: readonly Point[]): Point {
  const sum = points.reduce((total, { x, y }) => ({ x: total.x + x, y: total.y + y }));
  return { x: sum.x / points.length, y: sum.y / points.length };
}

export function sizeToRect({ width, height }: Size): Rect {
  return { x: 0, y: 0, width, height };
}

export function getRectCenter({ x, y, width, height }: Rect): Point {
  return { x: x + width / 2, y: y + height / 2 };
}

/** Returns the corners clockwise from the top left. */
export function getRectCorners({ x, y, width, height }: Rect): Point[] {
  return [
    { x, y },
    { x: x + width, y },
    { x: x + width, y: y + height },
    { x, y: y + height },
  ];
}

export function computeBounds(points: Iterable<Point>): Rect {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { x, y } of points) {
    left = Math.min(left, x);
    top = Math.min(top, y);
    right = Math.max(right, x);
    bottom = Math.max(bottom, y);
  }
  return { x: left, y: top, width: right - left, height: bottom - top };
}

export function getLongSide({ width, height }: Size): number {
  return Math.max(width, height);
}

/** Returns the scaled size in whole pixels, at least 1 × 1. */
export function scaleSize({ width, height }: Size, scale: number): Size {
  return { width: Math.max(1, Math.round(width * scale)), height: Math.max(1, Math.round(height * scale)) };
}

/** Returns the intersection, whose width or height is 0 if the rectangles are disjoint. */
export function intersectRects(a: Rect, b: Rect): Rect {
  const x = Math.max(a.x, b.x);
  const y = Math.max(a.y, b.y);
  const width = Math.max(0, Math.min(a.x + a.width, b.x + b.width) - x);
  return { x, y, width, height: Math.max(0, Math.min(a.y + a.height, b.y + b.height) - y) };
}

export function clamp(value: number, min: number, max: number): number {
  return Math.min(Math.max(value, min), max);
}

export function scaleBox({ cx, cy, w, h }: Box, scale: number): Box {
  return { cx: cx * scale, cy: cy * scale, w: w * scale, h: h * scale };
}

export function lerp(from: number, to: number, fraction: number): number {
  return from + (to - from) * fraction;
}
