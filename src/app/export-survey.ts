import { createYieldPoint, waitForAbort } from '../core/async.ts';
import { getFileName, sanitizeFileName, splitExtension } from '../core/paths.ts';
import { exportErrors } from '../export/errors.ts';
import type { ExportFormat, ExportImageSource, ExportJob } from '../export/format.ts';
import { packFiles, type TaskOptions } from '../export/pack.ts';
import type { SurveyMap } from '../geolocation/survey-map.ts';
import { buildLearnedQueue } from '../results/learned-queue.ts';
import { computeRanks } from '../results/review-queue.ts';
import { collectLabelMap, getSurveyResults, type ExportScope } from '../results/survey-results.ts';
import { getMapSettings } from '../survey/map-settings.ts';
import type { SurveyResults } from '../survey/observations.ts';
import type { SurveySession } from './survey-session.ts';

export interface ExportOptions extends TaskOptions {
  scope?: ExportScope;
  /** Required by the formats that contain annotated photos. */
  getAnnotatedPhoto?: ExportImageSource['getAnnotatedPhoto'];
}

/** Waits for the overlap checks first, so that no exported position is about to change. */
export async function buildExportMap(
  session: SurveySession,
  { survey, photos }: SurveyResults,
  signal = session.scheduler.signal,
): Promise<SurveyMap> {
  const { buildSurveyMap } = await import('../geolocation/survey-map.ts');
  await Promise.race([session.flight.updateFlight(), waitForAbort(signal)]);
  signal.throwIfAborted();
  const { surveyId, flight } = session.flight.store.getState();
  if (surveyId !== survey.id || !flight) throw exportErrors.createError('survey-changed');
  return buildSurveyMap(photos, flight, getMapSettings(survey).areas, createYieldPoint(signal));
}

/** Exports a snapshot of the open survey. Several files are returned as a ZIP. */
export async function exportSurvey(
  session: SurveySession,
  format: ExportFormat,
  { scope = {}, getAnnotatedPhoto, ...taskOptions }: ExportOptions = {},
): Promise<File> {
  const surveyId = session.store.getOpenSurveyId();
  const signal = taskOptions.signal ?? session.scheduler.signal;
  await Promise.race([session.objectLinker.updateLinks(), waitForAbort(signal)]);
  signal.throwIfAborted();
  const { survey, photos: allPhotos } = session.store.state.getState();
  if (survey?.id !== surveyId) throw exportErrors.createError('survey-changed');
  const photos = scope.photo ? allPhotos.filter(({ id }) => id === scope.photo!.id) : allPhotos;
  if (scope.photo && !photos[0]) throw exportErrors.createError('photo-removed');
  const photosById = new Map(photos.map((photo) => [photo.id, photo]));
  const name = photos.length === 1 ? splitExtension(getFileName(photos[0]!.path))[0] : survey.name;
  const job: ExportJob = {
    ...getSurveyResults(survey, allPhotos, { ...scope, photo: scope.photo && photos[0] }),
    getRanks: () => computeRanks(buildLearnedQueue(allPhotos, survey.filter, survey.workflow)),
    fileStem: sanitizeFileName(name),
    classes: collectLabelMap(allPhotos).classes,
    images: {
      async getCrop(observation) {
        const crop = await session.crops.loadCrop(photosById.get(observation.photoId)!, observation, surveyId);
        if (!crop) throw exportErrors.createError('photo-removed');
        return session.platform.imageDecoder.extractCrop(crop.sheet, crop.index);
      },
      getAnnotatedPhoto: getAnnotatedPhoto ?? (() => Promise.reject(new Error('getAnnotatedPhoto is not set.'))),
    },
    signal: taskOptions.signal,
    getSurveyMap: () => buildExportMap(session, job, taskOptions.signal),
  };
  return packFiles(format.createFiles(job), `${job.fileStem} ${format.label}.zip`, taskOptions);
}
