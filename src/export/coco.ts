import { splitIntoBatches } from '../core/collections.ts';
import { boxToRect } from '../core/geometry.ts';
import { getPhotoStatus } from '../survey/survey.ts';
import { roundToDecimals } from './csv-text.ts';
import type { ExportFormat, ExportJob } from './format.ts';
import { assertHasResults } from './per-photo.ts';

/** Escapes non-ASCII characters, because pycocotools reads with the locale's encoding. */
function toAsciiJson(value: unknown): string {
  const escapeCodeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/[\u0080-\uffff]/g, escapeCodeUnit);
}

function* generateCocoJson({ survey, photos, classes }: ExportJob): Generator<string> {
  const processed = photos.filter(({ photo }) => photo.run);
  const head = {
    info: { description: survey.name },
    licenses: [],
    categories: classes.map(({ name, group }, index) => ({ id: index + 1, name, supercategory: group })),
    images: processed.map(({ photo: { path, run } }, index) => {
      return { id: index + 1, file_name: path, ...run!.size, model: run!.model.id, detail: run!.settings.detail };
    }),
    // In `images`, these would be indistinguishable from photos with no detections.
    not_searched: photos
      .filter(({ photo }) => !photo.run)
      .map(({ photo }) => ({ file_name: photo.path, status: getPhotoStatus(photo), error: photo.error?.message })),
  };
  yield `${toAsciiJson(head).slice(0, -1)},"annotations":[`;

  const categoryIds = new Map(head.categories.map(({ name, id }) => [name, id]));
  let annotationCount = 0;
  for (const [imageIndex, { observations }] of processed.entries()) {
    for (const batch of splitIntoBatches(observations)) {
      const annotations = batch.map((observation, index) => {
        const { x, y, width, height } = boxToRect(observation);
        return {
          id: annotationCount + index + 1,
          image_id: imageIndex + 1,
          category_id: categoryIds.get(observation.name),
          bbox: [x, y, width, height].map((value) => roundToDecimals(value, 2)),
          area: roundToDecimals(width * height, 2),
          iscrowd: 0,
          score: roundToDecimals(observation.score ?? 1, 4),
          attributes: { review: observation.reviewStatus, note: observation.note },
        };
      });
      yield (annotationCount > 0 ? ',' : '') + toAsciiJson(annotations).slice(1, -1);
      annotationCount += batch.length;
    }
  }
  yield ']}\n';
}

export const cocoFormat: ExportFormat = {
  label: 'COCO JSON',
  createFiles(job) {
    assertHasResults(job);
    return [{ path: `${job.fileStem}.json`, chunks: generateCocoJson(job) }];
  },
};
