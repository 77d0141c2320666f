import type { Box } from '../../src/core/geometry.ts';

/** A drawn car or person, centered on (x, y). `length` is a car's length or a person's height, in pixels. */
export interface SceneObject {
  kind: 'car' | 'person';
  x: number;
  y: number;
  length: number;
  /** Degrees clockwise from facing right. People stay upright. */
  heading?: number;
  color: string;
}

/** Widths, for a length of 100. */
const RELATIVE_WIDTHS = { car: 43, person: 40 };

const drawCar = (color: string): string => `
  <rect x="-49" y="-19" width="102" height="45" rx="13" fill="#000" opacity=".42"/>
  <path d="M14-25h5v50h-5z" fill="${color}"/>
  <path d="M-39-21.5H30Q50-21 50-7V7Q50 21 30 21.5H-39Q-50 21-50 9V-9Q-50-21-39-21.5z" fill="${color}" stroke="#000" stroke-opacity=".4" stroke-width="1.5"/>
  <path d="M-33-16.5-20-19H10L21-18Q30 0 21 18L10 19H-20L-33 16.5Q-39 0-33-16.5z" fill="#161d25"/>
  <path d="M-23-14.5H7Q11 0 7 14.5H-23Q-26 0-23-14.5z" fill="${color}"/>
  <path d="M7-14 21-18.5M7 14 21 18.5M-23-14-34-17M-23 14-34 17M-8-14v-6M-8 14v6" stroke="${color}" stroke-width="2.4"/>
  <path d="M-21-11H5V0H-22zM29-13 44-9V0H30z" fill="#fff" opacity=".14"/>
  <path d="M41-18 47-12M41 18 47 12" stroke="#e8edf0" stroke-width="3.5"/>
  <path d="M-46-17-48-10M-46 17-48 10" stroke="#8d1414" stroke-width="3"/>`;

const drawPerson = (color: string): string => `
  <ellipse cx="10" cy="46" rx="22" ry="7" fill="#000" opacity=".3"/>
  <path d="M-6 2-9 45M6 2 8 40" stroke="#1b1f2a" stroke-width="12" stroke-linecap="round"/>
  <path d="M-15-22-17 6M15-22 17 4" stroke="#c79878" stroke-width="6" stroke-linecap="round"/>
  <path d="M-18-12-17-25Q0-36 17-25L18-12H13V7H-13V-12z" fill="${color}"/>
  <circle cy="-37" r="8.5" fill="#c79878"/>
  <ellipse cy="-42" rx="9" ry="8" fill="#16120f"/>`;

export function drawSceneObject({ kind, x, y, length, heading = 0, color }: SceneObject): string {
  const transform = `translate(${x} ${y}) rotate(${kind === 'car' ? heading : 0}) scale(${length / 100})`;
  return `<g transform="${transform}">${(kind === 'car' ? drawCar : drawPerson)(color)}</g>`;
}

export function getSceneObjectBox({ kind, x, y, length, heading = 0 }: SceneObject): Box {
  const width = (length * RELATIVE_WIDTHS[kind]) / 100;
  if (kind === 'person') return { cx: x, cy: y, w: width, h: length };
  const along = Math.abs(Math.cos((heading * Math.PI) / 180));
  const across = Math.abs(Math.sin((heading * Math.PI) / 180));
  return { cx: x, cy: y, w: length * along + width * across, h: length * across + width * along };
}
