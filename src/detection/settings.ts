import type { ColorBands } from '../core/raster.ts';

export const DETAIL_LEVELS = ['quick', 'standard', 'thorough'] as const;
export type DetailLevel = (typeof DETAIL_LEVELS)[number];

export type NmsMetric = 'gcd' | 'iou';

export interface ColorSearch {
  /** Each is `#rrggbb`. */
  colors: string[];
  /** Also finds saturated colors that are rare in their image. */
  includesUnusual: boolean;
}

export interface HotSpotSearch {
  /** Which end of a palette is warm. It does not apply to a file with sensor values. */
  polarity: 'either' | 'light' | 'dark';
}

export interface DetectionSettings {
  detail: DetailLevel;
  nmsMetric: NmsMetric;
  /** Overrides the manifest's `minScore`. Lower scores are discarded, so a confidence slider cannot go below it. */
  minScore?: number;
  /** Runs a single pass with the image scaled to this longer side, instead of choosing the scales. */
  longSide?: number;
  /** The maximum side of a tile, in input pixels. */
  tileSize?: number;
  /** Overrides the manifest's threshold for `nmsMetric`. */
  nmsThreshold?: number;
  /** Meters by which the ground lies below the take-off point, to which height tags are relative. */
  heightCorrection?: number;
  /** Emits a row for each class of an object instead of one per object, as published AP figures are computed. */
  emitsAllClasses?: boolean;
  /** Overrides the bands of a TIFF that are searched. */
  bands?: ColorBands;
  colorSearch?: ColorSearch;
  hotSpotSearch?: HotSpotSearch;
}

export const DEFAULT_DETECTION_SETTINGS: DetectionSettings = { detail: 'standard', nmsMetric: 'gcd' };
