import { useLayoutEffect, useRef, type ReactNode } from 'react';
import type { Size } from '../../core/geometry.ts';

/** Draws in screen pixels. */
export type DrawCallback = (context: CanvasRenderingContext2D) => void;

/** A canvas that covers the viewport. It is redrawn when the identity of `draw` changes. */
export function CanvasLayer({
  viewportSize: { width, height },
  draw,
}: {
  viewportSize: Size;
  draw: DrawCallback;
}): ReactNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const pixelRatio = Math.min(2, devicePixelRatio);
  useLayoutEffect(() => {
    const context = canvas.current!.getContext('2d')!;
    context.setTransform(pixelRatio, 0, 0, pixelRatio, 0, 0);
    context.clearRect(0, 0, width + 1, height + 1);
    draw(context);
  }, [draw, width, height, pixelRatio]);
  return (
    <canvas
      ref={canvas}
      className="viewer-layer"
      width={Math.round(width * pixelRatio)}
      height={Math.round(height * pixelRatio)}
    />
  );
}
