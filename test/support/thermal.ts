import type { Pixels } from '../../src/core/raster.ts';

export type Palette = (level: number) => number[];

function createPalette(...stops: number[][]): Palette {
  return (level) => {
    const position = (level / 255) * (stops.length - 1);
    const [start, end] = [stops[Math.floor(position)]!, stops[Math.ceil(position)]!];
    return start.map((value, channel) => value + (end[channel]! - value) * (position % 1));
  };
}

/** Palettes of the kinds that thermal cameras offer, from cold to hot. */
export const THERMAL_PALETTES = {
  'white-hot': createPalette([0, 0, 0], [255, 255, 255]),
  'black-hot': createPalette([255, 255, 255], [0, 0, 0]),
  iron: createPalette([0, 0, 20], [110, 0, 155], [215, 50, 90], [250, 130, 0], [255, 210, 20], [255, 255, 240]),
  rainbow: createPalette([0, 0, 130], [0, 0, 255], [0, 255, 255], [0, 255, 0], [255, 255, 0], [255, 0, 0], [130, 0, 0]),
  arctic: createPalette([0, 0, 200], [0, 130, 255], [60, 230, 240], [90, 90, 90], [230, 90, 0], [255, 230, 60]),
  sepia: createPalette([0, 0, 0], [255, 235, 175]),
  'low-contrast': createPalette([30, 30, 30], [80, 80, 80]),
};

export function renderPixels(width: number, height: number, getColor: (x: number, y: number) => number[]): Pixels {
  const data = new Uint8ClampedArray(4 * width * height).fill(255);
  for (let index = 0; index < width * height; index++)
    data.set(getColor(index % width, Math.floor(index / width)), 4 * index);
  return { width, height, data };
}
