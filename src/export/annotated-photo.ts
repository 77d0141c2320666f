import type { ExportFormat } from './format.ts';
import { createFilePerPhoto } from './per-photo.ts';

export const annotatedPhotoFormat: ExportFormat = {
  label: 'Annotated photo',
  createFiles: (job) =>
    createFilePerPhoto(job, {
      directory: 'annotated',
      suffix: '-annotated.jpg',
      async *createChunks({ photo, observations }) {
        yield await job.images.getAnnotatedPhoto(photo, observations);
      },
    }),
};
