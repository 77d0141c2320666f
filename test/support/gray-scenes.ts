import type { GrayImage } from '../../src/registration/grayscale.ts';

export const GRAY_SCENE_SIZE = { width: 480, height: 270 };

export function createGrayImage(getIntensity: (x: number, y: number) => number): GrayImage {
  const { width, height } = GRAY_SCENE_SIZE;
  const data = new Uint8Array(width * height);
  for (let index = 0; index < data.length; index++)
    data[index] = getIntensity(index % width, Math.floor(index / width));
  return { width, height, data };
}

/** A smooth, non-repeating texture with intensities from 60 to 160. */
export function getGroundIntensity(x: number, y: number): number {
  const waves = Math.sin(x / 5 + 2 * Math.sin(y / 13)) + Math.sin(y / 4 + 3 * Math.sin(x / 17));
  return 110 + 15 * waves + 20 * Math.sin(x / 31 + 2 * Math.sin(y / 23)) * Math.sin(y / 37 + x / 53);
}
