import { openImage } from '../../app/image-handle.ts';
import type { SurveySession } from '../../app/survey-session.ts';
import { makeDisposable } from '../../core/disposable.ts';
import { scaleBox } from '../../core/geometry.ts';
import { scaleVector } from '../../core/vector.ts';
import { exportErrors } from '../../export/errors.ts';
import type { ExportFormat, ExportImageSource } from '../../export/format.ts';
import type { ExportScope } from '../../results/survey-results.ts';
import { downloadBlob } from '../common/download.ts';
import { runTask, showToast } from '../common/toasts.ts';
import { getObservationAnnotation } from './annotations.ts';

function createPhotoAnnotator(
  { store, crops }: SurveySession,
  signal: AbortSignal,
): ExportImageSource['getAnnotatedPhoto'] {
  const surveyId = store.getOpenSurveyId();
  return async (photo, observations) => {
    const original = await store.originals.findFile(photo, surveyId);
    if (!original) showToast('Where an original is out of reach, the annotated photo is made from its small preview.');
    const source = original ?? (await crops.loadPreview(photo, surveyId));
    if (!source) throw exportErrors.createError('photo-removed');
    using image = makeDisposable(await openImage(source, signal, photo.run!.settings.bands));
    const scale = image.size.width / photo.run!.size.width;
    return await image.renderAnnotated(
      observations.map(getObservationAnnotation).map(({ box, corners, ...annotation }) => ({
        ...annotation,
        box: scaleBox(box, scale),
        corners: corners?.map((corner) => scaleVector(corner, scale)),
      })),
    );
  };
}

/** Exports the open survey and downloads the file. */
export function exportSurvey(session: SurveySession, format: ExportFormat, scope: ExportScope = {}): Promise<void> {
  return runTask(`Exporting ${format.label}`, async (options) => {
    const getAnnotatedPhoto = createPhotoAnnotator(session, options.signal);
    const file = await session.exportSurvey(format, { ...options, scope, getAnnotatedPhoto });
    downloadBlob(file, file.name);
  });
}
