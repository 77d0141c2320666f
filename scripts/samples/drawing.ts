import sharp from 'sharp';
import type { Point, Size } from '../../src/core/geometry.ts';
import { drawSceneObject, type SceneObject } from './figures.ts';

/** Drawings are in decimeters, with y pointing south. */
export const UNITS_PER_METER = 10;

const CAR_COLORS = ['#e9ebec', '#a9231f', '#27508f', '#f1f1ee', '#b3b9bf', '#d2a31c', '#8d949b'];

/** Returns a seeded generator of numbers between its two arguments. */
export function createRandomRange(seed: number): (min: number, max: number) => number {
  let state = seed;
  return (min, max) => min + ((max - min) * (state = (Math.imul(state, 1664525) + 1013904223) >>> 0)) / 2 ** 32;
}

export function repeatSvg(count: number, draw: (index: number) => string): string {
  return Array.from({ length: count }, (_, index) => draw(index)).join('');
}

export function createCar({ x, y }: Point, heading: number, index: number): SceneObject {
  return { kind: 'car', x, y, heading, length: 44, color: CAR_COLORS[index % CAR_COLORS.length]! };
}

/** Covers `size` with `color`, at an opacity of `gain` times fractal noise plus `offset`. */
export function drawNoise(size: Size, color: string, frequency: number, gain: number, offset: number): string {
  const id = `noise${color.slice(1)}`;
  return `<filter id="${id}" x="0" y="0" width="1" height="1" color-interpolation-filters="sRGB">
      <feTurbulence type="fractalNoise" baseFrequency="${frequency}" numOctaves="3" seed="${parseInt(color.slice(1), 16) % 97}"/>
      <feComponentTransfer><feFuncA type="linear" slope="${gain}" intercept="${offset}"/></feComponentTransfer>
      <feComposite in="SourceGraphic" operator="in"/>
    </filter><rect width="${size.width}" height="${size.height}" fill="${color}" filter="url(#${id})"/>`;
}

export function drawGrass(size: Size): string {
  return `<rect width="${size.width}" height="${size.height}" fill="#6d8048"/>
    ${drawNoise(size, '#a39c62', 0.006, 2.6, -1.05)}${drawNoise(size, '#435c33', 0.014, 2.2, -0.9)}
    ${drawNoise(size, '#2f4226', 0.13, 1.1, -0.38)}`;
}

export function drawTree({ x, y }: Point, radius: number, seed: number): string {
  const random = createRandomRange(seed * 7919);
  const hue = random(88, 118);
  const leaves = repeatSvg(90, (index) => {
    const [distance, angle] = [radius * Math.sqrt(1 - index / 90) * random(0.75, 1), index * 2.4];
    const [dx, dy] = [distance * Math.cos(angle), distance * Math.sin(angle)];
    const lightness = 19 + index / 12 - (5 * (dx + dy)) / radius + random(-3, 3);
    return `<circle cx="${x + dx}" cy="${y + dy}" r="${radius * random(0.13, 0.24)}" fill="hsl(${Math.round(hue)},33%,${Math.round(lightness)}%)"/>`;
  });
  return `<circle cx="${x + radius / 3}" cy="${y + radius / 3}" r="${radius}" opacity=".3"/>
    <circle cx="${x}" cy="${y}" r="${0.9 * radius}" fill="#1c2c19"/>${leaves}`;
}

/** Draws `count` trees in a spiral around `center`. */
export function drawGrove(center: Point, count: number, seed: number): string {
  const random = createRandomRange(seed);
  return repeatSvg(count, (index) => {
    const [distance, angle] = [27 * Math.sqrt(index) + random(-6, 6), index * 2.4];
    const point = { x: center.x + distance * Math.cos(angle), y: center.y + distance * Math.sin(angle) };
    return drawTree(point, random(18, 30), seed + index);
  });
}

export function drawObjects(objects: readonly SceneObject[]): string {
  return objects.map(drawSceneObject).join('');
}

/** Rasterizes a drawing of `size` at `pixelsPerUnit`, on a transparent background. */
export function renderDrawing(size: Size, pixelsPerUnit: number, content: string): sharp.Sharp {
  const [width, height] = [size.width, size.height].map((length) => Math.round(length * pixelsPerUnit));
  return sharp(
    Buffer.from(
      `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${size.width} ${size.height}">${content}</svg>`,
    ),
  );
}
