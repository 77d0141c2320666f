import type { PointerEvent } from 'react';
import type { Point } from '../../../core/geometry.ts';

/** Returns the pointer position in the coordinates of the SVG element that handles the event. */
export function getSvgPointerPosition({ clientX, clientY, currentTarget }: PointerEvent<SVGGraphicsElement>): Point {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(currentTarget.getScreenCTM()!.inverse());
  return { x, y };
}

export function formatSvgPoints(points: readonly Point[]): string {
  return points.map(({ x, y }) => `${x},${y}`).join(' ');
}
