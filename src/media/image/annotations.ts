import {
  boxToRect,
  clamp,
  intersectRects,
  sizeToRect,
  type Box,
  type Point,
  type Rect,
  type Size,
} from '../../core/geometry.ts';
import type { ViewTransform } from '../../core/viewport.ts';
import type { CanvasContext } from './canvas.ts';

/** A box with its style, for the viewer or an exported image. */
export interface BoxAnnotation {
  id: string;
  box: Box;
  /** The corners of an oriented box, which are drawn instead of `box`. */
  corners?: Point[];
  color: string;
  /** The label. Drawn if the box is at least MIN_LABELED_BOX_SIZE on screen, or highlighted. */
  text: string;
  /** `strong` for a confirmed object, `faint` for a rejected one. */
  emphasis?: 'strong' | 'faint';
}

/** Screen pixels between a box and its outline, so that the stroke does not cover the object. */
const BOX_PADDING = 1.5;
/** A box with a shorter long side, in screen pixels, is drawn as a ring. */
const MIN_BOX_SIZE = 7;
const RING_RADIUS = 7;
const MIN_LABELED_BOX_SIZE = 44;
const LABEL_HEIGHT = 16;
/** With more large boxes than this, only the highlighted ones are labeled. */
const MAX_LABEL_COUNT = 40;
/** With more visible boxes, shadows, rings and labels are omitted, for legibility and speed. */
const MAX_DETAILED_BOX_COUNT = 2500;
const SHADOW_COLOR = 'rgb(0 0 0 / 0.6)';

function isInViewport({ cx, cy, w, h }: Box, view: ViewTransform, size: Size): boolean {
  const x = view.x + cx * view.scale;
  const y = view.y + cy * view.scale;
  const radius = (Math.max(w, h) * view.scale) / 2 + RING_RADIUS;
  return x > -radius && y > -radius && x < size.width + radius && y < size.height + radius;
}

function strokeOutline(
  context: CanvasContext,
  { box: { cx, cy, w, h }, corners }: BoxAnnotation,
  { scale, x, y }: ViewTransform,
  usesRings: boolean,
): void {
  if (usesRings && Math.max(w, h) * scale < MIN_BOX_SIZE) {
    context.beginPath();
    context.arc(x + cx * scale, y + cy * scale, RING_RADIUS, 0, 2 * Math.PI);
    context.stroke();
  } else if (corners) {
    context.beginPath();
    for (const corner of corners) context.lineTo(x + corner.x * scale, y + corner.y * scale);
    context.closePath();
    context.stroke();
  } else {
    const left = x + (cx - w / 2) * scale - BOX_PADDING;
    context.strokeRect(
      left,
      y + (cy - h / 2) * scale - BOX_PADDING,
      w * scale + 2 * BOX_PADDING,
      h * scale + 2 * BOX_PADDING,
    );
  }
}

function getScreenRect({ cx, cy, w, h }: Box, { scale, x, y }: ViewTransform): Rect {
  return boxToRect({
    cx: x + cx * scale,
    cy: y + cy * scale,
    w: w * scale + 2 * BOX_PADDING,
    h: h * scale + 2 * BOX_PADDING,
  });
}

function doRectsOverlap(a: Rect, b: Rect): boolean {
  const { width, height } = intersectRects(a, b);
  return width * height > 0;
}

/** Returns the label rectangles above and below a box that fit in the viewport. */
function getLabelRects(context: CanvasContext, { box, text }: BoxAnnotation, view: ViewTransform, size: Size): Rect[] {
  const rect = getScreenRect(box, view);
  if (!doRectsOverlap(rect, sizeToRect(size))) return [];
  const width = context.measureText(text).width + 8;
  const x = clamp(rect.x, 0, size.width - width);
  const centerY = rect.y + rect.height / 2;
  const radius = Math.max(rect.height / 2, RING_RADIUS) + 1;
  return [centerY - radius - LABEL_HEIGHT, centerY + radius]
    .filter((y) => y >= 0 && y <= size.height - LABEL_HEIGHT)
    .map((y) => ({ x, y, width, height: LABEL_HEIGHT }));
}

function drawLabel(context: CanvasContext, { text, color }: BoxAnnotation, { x, y, width, height }: Rect): void {
  context.fillStyle = 'rgb(0 0 0 / 0.75)';
  context.fillRect(x, y, width, height);
  context.fillStyle = color;
  context.fillText(text, x + 4, y + 12);
}

/**
 * Draws labels that do not overlap one another: those of `highlighted`, then that of each large box if it also overlaps
 * no other box.
 */
function drawNonOverlappingLabels(
  context: CanvasContext,
  visible: readonly BoxAnnotation[],
  highlighted: readonly BoxAnnotation[],
  view: ViewTransform,
  size: Size,
): void {
  const occupiedRects: Rect[] = [];
  const drawIfFree = (annotation: BoxAnnotation): void => {
    const labelRect = getLabelRects(context, annotation, view, size).find(
      (each) => !occupiedRects.some((other) => doRectsOverlap(each, other)),
    );
    if (!labelRect) return;
    occupiedRects.push(labelRect);
    drawLabel(context, annotation, labelRect);
  };
  highlighted.forEach(drawIfFree);
  const largeAnnotations = visible.filter(({ box }) => Math.max(box.w, box.h) * view.scale >= MIN_LABELED_BOX_SIZE);
  if (largeAnnotations.length > MAX_LABEL_COUNT) return;
  occupiedRects.push(...visible.map(({ box }) => getScreenRect(box, view)));
  largeAnnotations.filter(({ id }) => !highlighted.some((each) => each.id === id)).forEach(drawIfFree);
}

/** Draws on a context of `size` screen pixels. `highlighted` annotations are white, and labeled first. */
export function drawBoxAnnotations(
  context: CanvasContext,
  annotations: readonly BoxAnnotation[],
  view: ViewTransform,
  size: Size,
  highlighted: readonly BoxAnnotation[] = [],
): void {
  const visible = annotations.filter(({ box }) => isInViewport(box, view, size));
  const isDetailed = visible.length <= MAX_DETAILED_BOX_COUNT;
  const strokeAnnotation = (annotation: BoxAnnotation, color: string, width: number): void => {
    if (isDetailed) {
      context.strokeStyle = SHADOW_COLOR;
      context.lineWidth = width + 1.5;
      strokeOutline(context, annotation, view, isDetailed);
    }
    context.strokeStyle = color;
    context.lineWidth = width;
    strokeOutline(context, annotation, view, isDetailed);
  };
  context.save();
  for (const annotation of visible) {
    context.globalAlpha = annotation.emphasis === 'faint' ? 0.35 : 1;
    strokeAnnotation(annotation, annotation.color, annotation.emphasis === 'strong' ? 2.5 : isDetailed ? 1.25 : 1);
  }
  context.globalAlpha = 1;
  context.font = '12px system-ui, sans-serif';
  const visibleHighlighted = highlighted.filter(({ box }) => isInViewport(box, view, size));
  for (const annotation of visibleHighlighted) strokeAnnotation(annotation, '#fff', 2);
  drawNonOverlappingLabels(context, isDetailed ? visible : [], visibleHighlighted, view, size);
  context.restore();
}
