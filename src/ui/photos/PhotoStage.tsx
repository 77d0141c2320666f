import { ChevronLeft, ChevronRight, RotateCw, Trash2 } from 'lucide-react';
import { useMemo, useState, type ReactNode } from 'react';
import { getReviewableObservations } from '../../results/survey-results.ts';
import { removeItem } from '../../storage/deletion.ts';
import { describeRunLimit } from '../../survey/run-limits.ts';
import type { Photo } from '../../survey/survey.ts';
import { FilePath } from '../common/FilePath.tsx';
import { ConfirmDialog } from '../common/PromptDialogs.tsx';
import { showErrorToast } from '../common/toasts.ts';
import { useShortcuts } from '../common/use-shortcuts.ts';
import { offerUndo } from '../state/deletion.ts';
import { focusObservation, selectPhoto, useSelection } from '../state/selection.ts';
import { useQueue, useSession } from '../state/session.ts';
import { useSurvey } from '../state/use-survey.ts';
import { CropGallery } from '../survey/CropGallery.tsx';
import { PhotoView } from '../survey/PhotoView.tsx';
import { UndoButton } from '../survey/ReviewPanel.tsx';

function Toolbar({ photo }: { photo: Photo }): ReactNode {
  const session = useSession();
  const photos = useSurvey((state) => state.photos);
  const [photoToRemove, setPhotoToRemove] = useState<Photo>();
  const [previous, next] = [-1, 1].map((offset) => {
    const neighbor = photos[photos.indexOf(photo) + offset];
    return neighbor && (() => selectPhoto(neighbor.id));
  });
  useShortcuts({ ',': previous, '.': next });
  const { run } = photo;
  return (
    <div className="toolbar">
      <h2>
        <FilePath path={photo.path} />
      </h2>
      <span className="muted photo-facts">
        {run && `${run.size.width} × ${run.size.height} · ${run.model.name}, ${run.settings.detail}`}
      </span>
      <UndoButton />
      <button className="plain" aria-label="Remove photo" title="Remove photo" onClick={() => setPhotoToRemove(photo)}>
        <Trash2 />
      </button>
      {photos.length > 1 && (
        <>
          <button
            className="plain"
            aria-label="Previous photo"
            title="Previous photo (,)"
            disabled={!previous}
            onClick={previous}
          >
            <ChevronLeft />
          </button>
          <button className="plain" aria-label="Next photo" title="Next photo (.)" disabled={!next} onClick={next}>
            <ChevronRight />
          </button>
        </>
      )}
      {photoToRemove && (
        <ConfirmDialog
          title="Remove photo"
          onConfirm={() =>
            offerUndo(session, `Removed ${photoToRemove.path}.`, removeItem(session.store, photoToRemove.id))
          }
          onClose={() => setPhotoToRemove(undefined)}
        >
          {photoToRemove.path} will leave the survey, with its results and decisions. The file itself is not touched.
        </ConfirmDialog>
      )}
    </div>
  );
}

/** Renders a photo's crops, or the reason that it has none. */
function ObservationStrip({ photo }: { photo: Photo }): ReactNode {
  const session = useSession();
  const filter = useSurvey((state) => state.survey!.filter);
  const selectedId = useSelection((state) => state.observationId);
  const isRunning = useQueue((state) => photo.id in state.runningJobs);
  const observations = useMemo(
    () => getReviewableObservations(photo, filter).toSorted((a, b) => (b.score ?? 1) - (a.score ?? 1)),
    [photo, filter],
  );
  if (observations.length > 0) {
    return (
      <CropGallery
        key={photo.id}
        isStrip
        label="Objects in this photo"
        {...{ observations, selectedId }}
        onSelect={focusObservation}
      />
    );
  }
  return (
    <div className="photo-outcome muted">
      {photo.run &&
        !describeRunLimit(photo.run) &&
        'No detections at these settings. The model can miss objects, so look over the photo too.'}
      {!photo.run && photo.state === 'waiting' && (isRunning ? 'Searching…' : 'Waiting. Not searched yet.')}
      {photo.state === 'cancelled' && (
        <>
          This photo has not been searched.
          <button onClick={() => session.photoQueue.enqueuePhotos([photo]).catch(showErrorToast)}>Search it</button>
        </>
      )}
    </div>
  );
}

export function PhotoStage({ photo }: { photo: Photo }): ReactNode {
  const session = useSession();
  const hasFailed = photo.state === 'failed';
  const limit = photo.run && describeRunLimit(photo.run);
  return (
    <div className="stage">
      <Toolbar photo={photo} />
      {hasFailed && (
        <div className={photo.run ? 'notice error field' : 'empty-state'} role="alert">
          <h3 className="failed">
            {photo.run
              ? 'The new run failed, so these are the earlier results'
              : 'This photo failed, and was not searched'}
          </h3>
          <p className="wrapping">{photo.error?.message}</p>
          <button onClick={() => session.photoQueue.enqueuePhotos([photo]).catch(showErrorToast)}>
            <RotateCw /> Retry
          </button>
        </div>
      )}
      {limit && (
        <p className="notice" role="status">
          This picture is {limit}.{photo.run!.imageDefect && ' Its ground has not been covered.'}
        </p>
      )}
      {(photo.run || !hasFailed) && (
        <>
          <PhotoView key={photo.id} photo={photo} />
          <ObservationStrip photo={photo} />
        </>
      )}
    </div>
  );
}
