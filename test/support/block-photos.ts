import sharp from 'sharp';
import { TINY_MODEL_COLORS } from './tiny-model.ts';

/** Returns a PNG in which the tiny model finds `carCount` cars and one person. It loads no file of `src/ui`. */
export function createBlockPhoto(carCount: number): Promise<Buffer<ArrayBuffer>> {
  const cars = Array.from(
    { length: carCount },
    (_, index) => `<rect x="${32 + 96 * index}" y="48" width="56" height="24" fill="${TINY_MODEL_COLORS.car[0]}"/>`,
  );
  const person = `<rect x="200" y="180" width="12" height="24" fill="${TINY_MODEL_COLORS.person[0]}"/>`;
  const ground = '<rect width="100%" height="100%" fill="#a9a79f"/><rect width="100%" height="50%" fill="#62666a"/>';
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="416" height="256">${ground}${cars.join('')}${person}</svg>`;
  return sharp(Buffer.from(svg)).removeAlpha().png().toBuffer();
}
