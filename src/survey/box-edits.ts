import { clamp, rectToBox, type Box, type Point, type Size } from '../core/geometry.ts';

const MIN_SIDE = 2;

/** Returns the box translated, and scaled down if necessary, to fit in the image. */
export function clampBoxToImage({ cx, cy, w, h }: Box, { width, height }: Size): Box {
  const boxWidth = clamp(w, MIN_SIDE, width);
  const boxHeight = clamp(h, MIN_SIDE, height);
  return {
    cx: clamp(cx, boxWidth / 2, width - boxWidth / 2),
    cy: clamp(cy, boxHeight / 2, height - boxHeight / 2),
    w: boxWidth,
    h: boxHeight,
  };
}

/** `handle` is a corner, as ±1 on each axis, or (0, 0) to translate the box. The opposite corner is fixed. */
export function applyBoxDrag(box: Box, handle: Point, offset: Point, imageSize: Size): Box {
  if (handle.x === 0) return clampBoxToImage({ ...box, cx: box.cx + offset.x, cy: box.cy + offset.y }, imageSize);
  const resizeAxis = (center: number, side: number, sign: number, shift: number, limit: number): [number, number] => {
    const fixed = center - (sign * side) / 2;
    const moved = clamp(center + (sign * side) / 2 + shift, 0, limit);
    return [Math.min(fixed, moved), Math.abs(moved - fixed)];
  };
  const [x, width] = resizeAxis(box.cx, box.w, handle.x, offset.x, imageSize.width);
  const [y, height] = resizeAxis(box.cy, box.h, handle.y, offset.y, imageSize.height);
  return clampBoxToImage(rectToBox({ x, y, width, height }), imageSize);
}
