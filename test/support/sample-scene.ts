import type { Size } from '../../src/core/geometry.ts';
import { drawSceneObject, type SceneObject } from '../../scripts/samples/figures.ts';

export interface SyntheticScene {
  size: Size;
  /** The ground truth. */
  objects: SceneObject[];
  svg: string;
}

const SIZE = { width: 1600, height: 1000 };
const CAR_LENGTH = 62;
const PERSON_HEIGHT = 24;
const CAR_COLORS = ['#e9ebec', '#a9231f', '#23282e', '#b3b9bf', '#27508f', '#f1f1ee', '#8d949b', '#d2a31c'];
const PERSON_COLORS = ['#d9372c', '#f0f0f0', '#2456b8', '#22252b', '#e8862a'];

/** Returns a deterministic pseudorandom value in [0, 1). */
function computeNoise(index: number, salt: number): number {
  const value = Math.sin(index * 12.9898 + salt * 78.233) * 43758.5453;
  return value - Math.floor(value);
}

function concatenateSvg(count: number, draw: (index: number) => string): string {
  return Array.from({ length: count }, (_, index) => draw(index)).join('');
}

function drawTree(x: number, y: number, index: number): string {
  const leaves = concatenateSvg(14, (leaf) => {
    const angle = computeNoise(leaf, index) * 2 * Math.PI;
    const radius = 30 * Math.sqrt(1 - leaf / 14);
    const fill = `hsl(${Math.round(96 + 16 * computeNoise(leaf, index + 1))}, 32%, ${19 + leaf * 0.8}%)`;
    return `<circle cx="${x + radius * Math.cos(angle)}" cy="${y + radius * Math.sin(angle)}" r="16" fill="${fill}"/>`;
  });
  return `<circle cx="${x + 9}" cy="${y + 10}" r="40" opacity=".28"/>${leaves}`;
}

function drawGround(): string {
  const drawPatch = (index: number): string =>
    `<ellipse cx="${1600 * computeNoise(index, 1)}" cy="${1000 * computeNoise(index, 2)}" rx="${40 + 90 * computeNoise(index, 3)}"
      ry="${30 + 60 * computeNoise(index, 4)}" fill="${index % 2 ? '#8c9a5b' : '#4d6a3a'}" opacity=".1"/>`;
  const drawForest = (x: number, y: number): string =>
    concatenateSvg(34, (index) => {
      const radius = 44 * Math.sqrt(index);
      return drawTree(x + radius * Math.cos(index * 2.4), y + radius * Math.sin(index * 2.4), index);
    });
  const trees = [drawForest(60, 40), drawForest(1480, 60), drawForest(90, 950), drawForest(1540, 960)];
  return `<rect width="1600" height="1000" fill="#6a8049"/>${concatenateSvg(220, drawPatch)}
    <path d="M0 500H1600M980 0V1000" stroke="#a9a79f" stroke-width="220"/>
    <path d="M610 610V1000" stroke="#a9a79f" stroke-width="330"/>
    <path d="M0 500H1600M980 0V1000" stroke="#62666a" stroke-width="150"/>
    <rect x="400" y="50" width="420" height="290" rx="8" fill="#6b6e71"/>
    <path d="M810 195H906" stroke="#6b6e71" stroke-width="70"/>
    <g stroke="#dfdfd8" fill="none" stroke-width="2">
      <path d="M0 500H840M1120 500H1600M980 0V360M980 640V1000" stroke-dasharray="34 30"/>
      <path d="M878 432V570M1082 432V570M912 398H1050M912 602H1050" stroke-width="36" stroke-dasharray="7 8"/>
      ${concatenateSvg(10, (bay) => `<path d="M${420 + bay * 42} 62v78M${420 + bay * 42} 250v78"/>`)}
    </g>${trees.join('')}`;
}

function createSceneObjects(seconds: number): SceneObject[] {
  const createCar = (x: number, y: number, heading: number, index: number): SceneObject => {
    return { kind: 'car', x, y, heading, length: CAR_LENGTH, color: CAR_COLORS[index % CAR_COLORS.length]! };
  };
  const computePosition = (start: number, speed: number): number =>
    ((((start + speed * seconds) % 1700) + 1700) % 1700) - 50;
  const parked = [0, 1, 3, 4, 6, 8, 9, 11, 12, 15, 16].map((bay) =>
    createCar(441 + (bay % 9) * 42, bay < 9 ? 101 : 289, bay < 9 ? 270 : 90, bay),
  );
  const eastbound = [180, 470, 750, 1380].map((x, index) => createCar(computePosition(x, 110), 538, 0, index));
  const westbound = [310, 640, 1270, 1530].map((x, index) => createCar(computePosition(x, -95), 462, 180, index + 4));
  const waiting = [
    createCar(942, 320, 90, 1),
    createCar(942, 230, 90, 5),
    createCar(1018, 690, 270, 4),
    createCar(1018, 790, 270, 0),
  ];
  const people = Array.from({ length: 12 }, (_, index): SceneObject => {
    const x = 490 + (index % 4) * 70 + 30 * computeNoise(index, 7);
    const y = 690 + Math.floor(index / 4) * 100 + 50 * computeNoise(index, 8);
    return { kind: 'person', x, y, length: PERSON_HEIGHT, color: PERSON_COLORS[index % PERSON_COLORS.length]! };
  });
  return [...parked, ...eastbound, ...westbound, ...waiting, ...people];
}

/** Draws `objects` over the SVG fragment `background`. */
export function drawScene(size: Size, background: string, objects: SceneObject[]): SyntheticScene {
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${size.width}" height="${size.height}">
    ${background}${objects.map(drawSceneObject).join('')}</svg>`;
  return { size, objects, svg };
}

/** Returns an intersection with a parking lot and a square, with its moving cars at time `seconds`. */
export function createSampleScene(seconds = 0): SyntheticScene {
  return drawScene(SIZE, drawGround(), createSceneObjects(seconds));
}
