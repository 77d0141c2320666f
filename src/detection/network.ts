import type { Point, Size } from '../core/geometry.ts';
import type { Pixels } from '../core/raster.ts';
import type { Manifest } from './manifest.ts';
import type { Stopwatch } from './stopwatch.ts';

export interface AnchorOutput {
  /** [anchors, classes] */
  logits: Float32Array;
  /** [anchors, 4] */
  deltas: Float32Array;
  /** The input's size with padding, which determines the anchors. */
  paddedSize: Size;
}

export interface UltralyticsOutput {
  /** `anchors` is [4 + classes + angle, anchors]. `rows` is [detections, 6 + angle], which the graph has selected. */
  layout: 'anchors' | 'rows';
  values: Float32Array;
  dims: [number, number];
  /** The padding to the left of and above the image. */
  padding: Point;
}

/** The kind follows the manifest's `format`. */
export type NetworkOutput = AnchorOutput | UltralyticsOutput;

export interface Network {
  manifest: Manifest;
  /** How many calls of `run` must be pending to keep the network busy. The default is 1. */
  concurrency?: number;
  run(pixels: Pixels, stopwatch: Stopwatch): Promise<NetworkOutput>;
}
