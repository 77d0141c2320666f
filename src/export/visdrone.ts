import type { ObjectClass } from '../survey/survey.ts';
import type { ExportFormat } from './format.ts';
import { generateLabelLines } from './label-lines.ts';
import { createFilePerPhoto } from './per-photo.ts';

const OTHERS_CATEGORY = 11;
const CATEGORIES = new Map([
  ...'pedestrian people bicycle car van truck tricycle awning-tricycle bus motor'
    .split(' ')
    .map((name, index) => [name, index + 1] as const),
  // Class names of other models.
  ['person', 1],
  ['motorcycle', 10],
  ['motorbike', 10],
]);

function getCategory({ name, label }: ObjectClass): number {
  return CATEGORIES.get(name.toLowerCase()) ?? CATEGORIES.get(label.toLowerCase()) ?? OTHERS_CATEGORY;
}

export const visDroneFormat: ExportFormat = {
  label: 'VisDrone text',
  createFiles: (job) =>
    createFilePerPhoto(job, {
      directory: 'annotations',
      suffix: '.txt',
      createChunks: ({ observations }, { size }) =>
        generateLabelLines(observations, size, (observation, { x, y, width, height }) => {
          const [left, top] = [Math.round(x), Math.round(y)];
          const sides = [Math.round(x + width) - left, Math.round(y + height) - top].map((side) => Math.max(1, side));
          // Truncation and occlusion are -1 in VisDrone's format for results.
          return [left, top, ...sides, (observation.score ?? 1).toFixed(4), getCategory(observation), -1, -1].join(',');
        }),
    }),
};
