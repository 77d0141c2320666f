import { splitIntoBatches } from '../core/collections.ts';
import { boxToRect } from '../core/geometry.ts';
import { getObjectId, type Observation, type PhotoResult } from '../survey/observations.ts';
import { describeRunLimit } from '../survey/run-limits.ts';
import { getPhotoStatus, type DetectionRun } from '../survey/survey.ts';
import { formatCsvFile, formatCsvRows, roundToDecimals, type CsvCell } from './csv-text.ts';
import type { ExportFormat, ExportJob } from './format.ts';

const COLUMNS: Record<string, (observation: Observation, run: DetectionRun) => CsvCell> = {
  class: ({ label }) => label,
  score: ({ score }) => score && roundToDecimals(score, 3),
  left: (box) => roundToDecimals(boxToRect(box).x, 1),
  top: (box) => roundToDecimals(boxToRect(box).y, 1),
  width: ({ w }) => roundToDecimals(w, 1),
  height: ({ h }) => roundToDecimals(h, 1),
  review: ({ reviewStatus }) => reviewStatus,
  note: ({ note }) => note,
  found_by: ({ score }) => (score === undefined ? 'user' : 'model'),
  class_name: ({ name }) => name,
  group: ({ group }) => group,
  runner_up: ({ runnerUp }) => runnerUp?.label,
  runner_up_score: ({ runnerUp }) => runnerUp && roundToDecimals(runnerUp.score, 3),
  photo_width: (_, { size }) => size.width,
  photo_height: (_, { size }) => size.height,
  model: (_, { model }) => model.id,
  detail: (_, { settings }) => settings.detail,
};

async function* generateCsv(job: ExportJob): AsyncGenerator<string> {
  const positionColumns = await (await import('./geo/csv-columns.ts')).createPositionColumns(job);
  const header = [
    'photo',
    'status',
    ...Object.keys(COLUMNS),
    ...positionColumns.names,
    'find_id',
    'find_aliases',
    'rank',
  ];
  const ranks = job.getRanks?.();
  const cellGetters = Object.values(COLUMNS);
  yield formatCsvFile([...header, 'error']);

  function* generateLines({ photo, observations }: PhotoResult): Generator<string> {
    const prefix = [photo.path, getPhotoStatus(photo)];
    const { run } = photo;
    const error = run ? describeRunLimit(run) : photo.error?.message;
    if (!run || (error && observations.length === 0))
      return yield formatCsvRows([[...prefix, ...Array<CsvCell>(header.length - prefix.length), error]]);
    for (const batch of splitIntoBatches(observations)) {
      yield formatCsvRows(
        batch.map((observation) => [
          ...prefix,
          ...cellGetters.map((getCell) => getCell(observation, run)),
          ...positionColumns.getCells(photo, observation),
          getObjectId(observation),
          observation.link?.identities
            .slice(1)
            .map(({ name }) => name)
            .join('; '),
          ranks?.get(getObjectId(observation)),
          error,
        ]),
      );
    }
  }
  for (const result of job.photos) yield* generateLines(result);
}

export const csvFormat: ExportFormat = {
  label: 'CSV',
  createFiles: (job) => [{ path: `${job.fileStem}.csv`, chunks: generateCsv(job) }],
};
