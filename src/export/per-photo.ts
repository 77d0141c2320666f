import { sanitizePath, splitExtension, UniquePathAllocator } from '../core/paths.ts';
import type { PhotoResult } from '../survey/observations.ts';
import { getPhotoStatus, type DetectionRun } from '../survey/survey.ts';
import { formatCsvFile } from './csv-text.ts';
import { exportErrors } from './errors.ts';
import type { ExportFile, ExportJob } from './format.ts';

export interface PerPhotoFileOptions {
  directory: string;
  /** Replaces the photo's extension. */
  suffix: string;
  createChunks(result: PhotoResult, run: DetectionRun): ExportFile['chunks'];
}

export function assertHasResults({ photos }: ExportJob): void {
  if (photos.some(({ photo }) => photo.run)) return;
  throw exportErrors.createError('no-results', { photoCount: photos.length });
}

/** Yields a file for each photo with a run, and a list of the others, since an empty file would mean no detections. */
export function* createFilePerPhoto(
  job: ExportJob,
  { directory, suffix, createChunks }: PerPhotoFileOptions,
): Generator<ExportFile> {
  assertHasResults(job);
  const paths = new UniquePathAllocator();
  for (const result of job.photos) {
    const { run, path } = result.photo;
    if (!run) continue;
    const stem = job.photos.length === 1 ? job.fileStem : `${directory}/${sanitizePath(splitExtension(path)[0])}`;
    yield { path: paths.allocatePath(stem + suffix), chunks: createChunks(result, run) };
  }
  const unsearched = job.photos.filter(({ photo }) => !photo.run);
  if (unsearched.length === 0) return;
  const rows = unsearched.map(({ photo }) => [photo.path, getPhotoStatus(photo), photo.error?.message]);
  yield { path: 'NOT-SEARCHED.csv', chunks: [formatCsvFile(['photo', 'status', 'error'], rows)] };
}
