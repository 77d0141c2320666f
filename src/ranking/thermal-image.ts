import {
  boxToRect,
  intersectRects,
  lerp,
  scaleSize,
  sizeToRect,
  type Box,
  type Rect,
  type Size,
} from '../core/geometry.ts';
import { NO_DATA_GRAY, type Pixels, type Raster } from '../core/raster.ts';
import { computeToneCurve } from '../detection/contrast.ts';
import { fitIntensity } from '../detection/thermal.ts';

/** `raw` values increase with temperature on an unknown scale. A `level` is a palette position of unknown polarity. */
export type ThermalUnit = 'celsius' | 'raw' | 'level';

/** The intensities of a thermal picture, in that picture's pixel coordinates. */
export interface ThermalImage extends Size {
  unit: ThermalUnit;
  /** Resolves to `window` resampled to `size`, in row-major order. NaN marks no data. */
  readValues(window: Rect, size: Size): Promise<Float32Array>;
}

/** Sensor values in row-major order. The grid may be coarser than the picture that it covers. */
export interface ThermalGrid extends Size {
  unit: Exclude<ThermalUnit, 'level'>;
  values: Float32Array;
}

export interface ThermalScale {
  unit: ThermalUnit;
  /** The result of `computeContrastStops`. */
  stops: number[];
}

/** The values that are shown as black and as white. `black` may be the higher one. */
export interface ContrastRange {
  black: number;
  white: number;
}

/** The stops that span the bulk of the values, and those on each side that reach the extreme. */
const STOP_COUNTS = { bulk: 80, tail: 10 };
export const MAX_CONTRAST_STOP = STOP_COUNTS.bulk + 2 * STOP_COUNTS.tail;
export const DEFAULT_CONTRAST_STOPS: ContrastRange = {
  black: STOP_COUNTS.tail,
  white: MAX_CONTRAST_STOP - STOP_COUNTS.tail,
};
const MAX_SAMPLED_PIXELS = 400_000;

/** Returns the source indices that each of `count` output cells averages, from `start` to before `end`. */
function getCellRanges(offset: number, length: number, count: number, limit: number): { start: number; end: number }[] {
  return Array.from({ length: count }, (_, index) => {
    const [from, to] = [offset + (index * length) / count, offset + ((index + 1) * length) / count];
    const start = Math.min(limit - 1, to - from > 1 ? Math.round(from) : Math.floor((from + to) / 2));
    return { start, end: Math.max(start + 1, to - from > 1 ? Math.min(limit, Math.round(to)) : 0) };
  });
}

/** `shown` is the part of the grid that a picture of the given size shows. */
export function createGridImage(grid: ThermalGrid, { width, height }: Size, shown = sizeToRect(grid)): ThermalImage {
  const [scaleX, scaleY] = [shown.width / width, shown.height / height];
  return {
    width,
    height,
    unit: grid.unit,
    async readValues(window, size) {
      const columns = getCellRanges(shown.x + window.x * scaleX, window.width * scaleX, size.width, grid.width);
      const values = new Float32Array(size.width * size.height);
      let index = 0;
      for (const row of getCellRanges(shown.y + window.y * scaleY, window.height * scaleY, size.height, grid.height)) {
        for (const column of columns) {
          let sum = 0;
          for (let y = row.start; y < row.end; y++)
            for (let x = column.start; x < column.end; x++) sum += grid.values[y * grid.width + x]!;
          values[index++] = sum / ((row.end - row.start) * (column.end - column.start));
        }
      }
      return values;
    },
  };
}

/** Returns undefined if `overview`, the whole of `raster`, is neither gray nor in a false-color palette. */
export function createLevelImage(raster: Raster, overview: Pixels): ThermalImage | undefined {
  const getIntensity = fitIntensity(overview)?.getIntensity;
  if (!getIntensity) return;
  return {
    width: raster.width,
    height: raster.height,
    unit: 'level',
    async readValues(window, size) {
      const values = new Float32Array(size.width * size.height).fill(NaN);
      const { data } = (await raster.readWindow(window, size)) ?? {};
      return data
        ? values.map((_, index) => getIntensity(data[4 * index]!, data[4 * index + 1]!, data[4 * index + 2]!))
        : values;
    },
  };
}

/** Resolves to the highest °C within each box, or NaN where it has no data. Undefined if `image` has no scale. */
export async function readPeakTemperatures(
  image: ThermalImage,
  boxes: readonly Box[],
): Promise<Float32Array | undefined> {
  if (image.unit !== 'celsius') return;
  const peaks = new Float32Array(boxes.length);
  for (const [index, box] of boxes.entries()) {
    const window = intersectRects(boxToRect(box), sizeToRect(image));
    const values = await image.readValues(window, scaleSize(window, 1));
    peaks[index] = values.reduce((peak, value) => (value > peak || Number.isNaN(peak) ? value : peak), NaN);
  }
  return peaks;
}

/**
 * Resolves to the value at each stop of a contrast slider, from 0 to MAX_CONTRAST_STOP. Most stops span the ground, so
 * that a fire does not take the slider's range.
 */
export async function computeContrastStops(image: ThermalImage): Promise<number[]> {
  const size = scaleSize(image, Math.min(1, Math.sqrt(MAX_SAMPLED_PIXELS / (image.width * image.height))));
  const values = Array.from(await image.readValues(sizeToRect(image), size)).filter(Number.isFinite);
  const curve = computeToneCurve({ values, differences: [] });
  // The segment with the most levels is the linear stretch of the bulk.
  const rises = curve.map(([, level], index) => level - (curve[index - 1]?.[1] ?? level));
  const bulkEnd = rises.indexOf(Math.max(...rises));
  const [low, high] = [curve[Math.max(0, bulkEnd - 1)]![0], curve[bulkEnd]![0]];
  const [min, max] = [values.reduce((a, b) => Math.min(a, b), low), values.reduce((a, b) => Math.max(a, b), high)];
  const { bulk, tail } = STOP_COUNTS;
  return Array.from({ length: MAX_CONTRAST_STOP + 1 }, (_, stop) => {
    if (stop < tail) return lerp(low, min, (1 - stop / tail) ** 2);
    if (stop > tail + bulk) return lerp(high, max, ((stop - tail - bulk) / tail) ** 2);
    return lerp(low, high, (stop - tail) / bulk);
  });
}

export function renderContrast(values: Float32Array, size: Size, { black, white }: ContrastRange): Pixels {
  const data = new Uint8ClampedArray(4 * values.length).fill(255);
  const gain = 255 / (white - black || Number.EPSILON);
  values.forEach((value, index) => {
    data[4 * index] =
      data[4 * index + 1] =
      data[4 * index + 2] =
        Number.isNaN(value) ? NO_DATA_GRAY : (value - black) * gain;
  });
  return { width: size.width, height: size.height, data };
}
