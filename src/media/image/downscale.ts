import { scaleSize, type Size } from '../../core/geometry.ts';
import { createCanvasContext, MAX_CANVAS_PIXELS, type CanvasContext } from './canvas.ts';

/** Bilinear sampling skips no pixels down to this scale. */
export const MIN_BILINEAR_SCALE = 0.5;

let hasAreaAveraging: boolean | undefined;

/** Whether `drawImage` averages all source pixels, tested by downscaling a white corner to 1 × 1. */
function detectAreaAveraging(): boolean {
  const [large, small] = [createCanvasContext({ width: 8, height: 8 }), createCanvasContext({ width: 1, height: 1 })];
  large.fillRect(0, 0, 8, 8);
  large.fillStyle = '#fff';
  large.fillRect(0, 0, 3, 3);
  small.imageSmoothingQuality = 'medium';
  small.drawImage(large.canvas, 0, 0, 1, 1);
  return small.getImageData(0, 0, 1, 1).data[0]! > 16;
}

/**
 * Fills `size` of `context` with an image at `scale`. `draw` must fill the size that it receives.
 * Firefox downscales without averaging, which drops tiny objects, so there the image is halved recursively.
 */
export function drawDownscaled(
  context: CanvasContext,
  size: Size,
  scale: number,
  draw: (context: CanvasContext, size: Size) => void,
): void {
  const doubledSize = scaleSize(size, 2);
  const canDouble = doubledSize.width * doubledSize.height <= MAX_CANVAS_PIXELS;
  if (scale >= MIN_BILINEAR_SCALE || !canDouble || (hasAreaAveraging ??= detectAreaAveraging()))
    return draw(context, size);
  const doubledContext = createCanvasContext(doubledSize);
  drawDownscaled(doubledContext, doubledSize, 2 * scale, draw);
  context.drawImage(doubledContext.canvas, 0, 0, size.width, size.height);
  // Releases the backing store without waiting for garbage collection.
  doubledContext.canvas.width = 0;
}
