import type { Rect } from '../../src/core/geometry.ts';
import { createPixelRaster } from '../../src/media/image/pyramid-raster.ts';

export const GRASS = [70, 110, 60];

/** Returns a raster of uniform grass with filled rectangles. */
export function drawRaster(width: number, height: number, patches: (Rect & { color: number[] })[] = []) {
  const words = new Uint32Array(width * height);
  for (const patch of [{ x: 0, y: 0, width, height, color: GRASS }, ...patches]) {
    const [word] = new Uint32Array(Uint8Array.of(...patch.color, 255).buffer);
    for (let y = patch.y; y < patch.y + patch.height; y++)
      words.fill(word, y * width + patch.x, y * width + patch.x + patch.width);
  }
  return createPixelRaster({ width, height, data: new Uint8ClampedArray(words.buffer) });
}
