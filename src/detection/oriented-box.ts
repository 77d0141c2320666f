import { computeBounds, computeCentroid, computeDistance, rectToBox, type Box, type Point } from '../core/geometry.ts';

/** With `corners`, it is oriented, and its own fields are the upright bounds. */
export type OrientableBox = Box & { corners?: Point[] };

/** Returns `box` rotated about its center by `angle` radians, from the x axis toward the y axis. */
export function rotateBox({ cx, cy, w, h }: Box, angle: number): Required<OrientableBox> {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const corners = [
    [w, h],
    [w, -h],
    [-w, -h],
    [-w, h],
  ].map(([x, y]) => ({ x: cx + (x! * cos - y! * sin) / 2, y: cy + (x! * sin + y! * cos) / 2 }));
  return { ...rectToBox(computeBounds(corners)), corners };
}

/** The inverse of `rotateBox`. */
export function measureOrientedBox(corners: Point[]): Box & { angle: number } {
  const [first, second, third] = corners as [Point, Point, Point];
  const { x: cx, y: cy } = computeCentroid(corners);
  const angle = Math.atan2(second.y - third.y, second.x - third.x);
  return { cx, cy, w: computeDistance(second, third), h: computeDistance(first, second), angle };
}
