import { rectToBox } from '../core/geometry.ts';
import type { ExportFormat } from './format.ts';
import { generateLabelLines } from './label-lines.ts';
import { createFilePerPhoto } from './per-photo.ts';

export const yoloFormat: ExportFormat = {
  label: 'YOLO text',
  *createFiles(job) {
    const names = job.classes.map(({ name }) => name);
    yield* createFilePerPhoto(job, {
      directory: 'labels',
      suffix: '.txt',
      createChunks: ({ observations }, { size }) =>
        generateLabelLines(observations, size, ({ name }, rect) => {
          const { cx, cy, w, h } = rectToBox(rect);
          const normalized = [cx / size.width, cy / size.height, w / size.width, h / size.height];
          return [names.indexOf(name), ...normalized.map((value) => value.toFixed(6))].join(' ');
        }),
    });
    if (job.photos.length > 1) yield { path: 'classes.txt', chunks: names.map((name) => `${name}\n`) };
  },
};
