import type { Size } from '../../src/core/geometry.ts';
import { getSceneObjectBox, type SceneObject } from '../../scripts/samples/figures.ts';
import { drawScene, type SyntheticScene } from './sample-scene.ts';
import { TINY_MODEL_COLORS } from './tiny-model.ts';

const COLORS = { car: ['#e9ebec', '#a9231f', '#27508f'], person: ['#d9372c', '#22252b', '#2456b8'] };
const PAVING = '<rect width="100%" height="100%" fill="#a9a79f"/><rect width="100%" height="50%" fill="#62666a"/>';

/** Returns a paved yard with cars in the upper half and people in the lower, spread over many tiles. */
export function createYardScene(size: Size, lengths: { car?: number; person?: number }, count = 6): SyntheticScene {
  const figures = (['car', 'person'] as const).flatMap((kind, half) =>
    Array.from({ length: lengths[kind] ? count : 0 }, (_, index): SceneObject => ({
      kind,
      x: Math.round((size.width * (index + 0.5)) / count),
      y: Math.round((size.height * (half + 0.2 + 0.3 * (index % 3))) / 2),
      length: lengths[kind]!,
      heading: 90 * index,
      color: COLORS[kind][index % 3]!,
    })),
  );
  return drawScene(size, PAVING, figures);
}

/** Returns SVG of a figure's outline, filled with a color that the tiny model detects. `index` chooses the shade. */
export function drawSolidObject(figure: SceneObject, index: number): string {
  const { kind, x, y, heading = 0 } = figure;
  const { w, h } = getSceneObjectBox({ ...figure, heading: 0 });
  const colors = TINY_MODEL_COLORS[kind];
  const transform = `translate(${x} ${y}) rotate(${kind === 'car' ? heading : 0})`;
  return `<rect x="${-w / 2}" y="${-h / 2}" width="${w}" height="${h}" fill="${colors[index % colors.length]}" transform="${transform}"/>`;
}

/** The same yard for the tiny model, with solid figures. */
export function createSolidYardScene(...parameters: Parameters<typeof createYardScene>): SyntheticScene {
  const { size, objects } = createYardScene(...parameters);
  return { ...drawScene(size, PAVING + objects.map(drawSolidObject).join(''), []), objects };
}
