import type { Point, Rect, Size } from './geometry.ts';

/** Opaque RGBA bytes in row-major order. Compatible with ImageData. */
export interface Pixels extends Size {
  data: Uint8ClampedArray<ArrayBuffer>;
}

/** The gray level that replaces transparent and no-data pixels. */
export const NO_DATA_GRAY = 114;

/** The zero-based indices of the bands that are shown as red, green and blue. */
export type ColorBands = [red: number, green: number, blue: number];

/** An upright image of any size, read one window at a time. */
export interface Raster extends Size {
  /**
   * Resolves to `window` resampled to `size`, or to undefined if the whole window has no data. `window` lies within the
   * image and may be fractional. `size` is at most 16 million pixels.
   */
  readWindow(window: Rect, size: Size): Promise<Pixels | undefined>;
  close(): void;
}

/** Returns the meters per pixel at an image point, or undefined where that is unknown, as in the sky. */
export type GroundResolution = (point: Point) => number | undefined;
