import { ListChecks, MapIcon, RotateCw } from 'lucide-react';
import { useDeferredValue, useMemo, useState, type ReactNode } from 'react';
import { countByReviewStatus } from '../../results/survey-objects.ts';
import type { Photo } from '../../survey/survey.ts';
import { showScreen } from '../common/navigation.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useSelectedObservation } from '../state/selection.ts';
import { useSession } from '../state/session.ts';
import { useSurvey, useWorkflow } from '../state/use-survey.ts';
import { AddFilesButtons } from '../survey/AddFilesButtons.tsx';
import { DetailPicker } from '../survey/DetailPicker.tsx';
import { ExportMenu } from '../survey/ExportMenu.tsx';
import { ObjectPanel } from '../survey/ObjectPanel.tsx';
import { ShowOnMapButton } from '../survey/ObjectPosition.tsx';
import { QueueStatus } from '../survey/QueueStatus.tsx';
import { SurveyFilter } from '../survey/SurveyFilter.tsx';
import { usePartialResults } from '../survey/use-partial-results.ts';
import { ColorSearchDialog } from './ColorSearchDialog.tsx';
import { BandPicker } from './BandPicker.tsx';
import { HotSpotDialog } from './HotSpotDialog.tsx';
import { ItemList } from './ItemList.tsx';
import './photos.css';
import { PhotoStage } from './PhotoStage.tsx';
import { ResolutionNotice } from './ResolutionNotice.tsx';

function CountsSection({ photo, photos }: { photo: Photo; photos: Photo[] }): ReactNode {
  const [isSurveyScope, setIsSurveyScope] = useState(false);
  const partialPhoto = usePartialResults(photo);
  const countedPhotos = useMemo(() => (isSurveyScope ? photos : [partialPhoto]), [isSurveyScope, photos, partialPhoto]);
  return (
    <section className="stack panel-section" aria-label="Counts">
      {photos.length > 1 && (
        <div className="count-scope" role="group" aria-label="Count in">
          {[false, true].map((isSurveyOption) => (
            <button
              key={String(isSurveyOption)}
              aria-pressed={isSurveyOption === isSurveyScope}
              onClick={() => setIsSurveyScope(isSurveyOption)}
            >
              {isSurveyOption ? 'Whole survey' : 'This photo'}
            </button>
          ))}
        </div>
      )}
      <SurveyFilter countedPhotos={countedPhotos} />
      {isSurveyScope && <small className="muted">An object in two overlapping photos counts twice here.</small>}
    </section>
  );
}

function ReviewButton({ photos }: { photos: Photo[] }): ReactNode {
  const filter = useSurvey((state) => state.survey!.filter);
  const workflow = useWorkflow();
  // Deferred, since the first count of a large survey would delay the photo's render.
  const isReady = useDeferredValue(true, false);
  if (!isReady) return null;
  const { unreviewed } = countByReviewStatus(photos, filter);
  return (
    <button
      className={workflow === 'search' ? 'primary' : undefined}
      disabled={unreviewed === 0}
      onClick={() => showScreen('review')}
    >
      <ListChecks /> {unreviewed.toLocaleString()} to review
    </button>
  );
}

function RerunSection({ photo, photos }: { photo: Photo; photos: Photo[] }): ReactNode {
  const session = useSession();
  const offersColorSearch = useSurvey(
    ({ survey }) => (survey?.workflow ?? 'search') === 'search' || !!survey?.colorSearch,
  );
  return (
    <section className="stack panel-section" aria-label="Search">
      <DetailPicker />
      <div className="row">
        <button
          disabled={photo.state === 'waiting'}
          onClick={() => session.photoQueue.enqueuePhotos([photo]).catch(showErrorToast)}
        >
          <RotateCw /> Run again
        </button>
        {photos.length > 1 && (
          <button onClick={() => session.photoQueue.enqueuePhotos(photos).catch(showErrorToast)}>Run all again</button>
        )}
      </div>
      <HotSpotDialog photos={photos} />
      {offersColorSearch && <ColorSearchDialog />}
    </section>
  );
}

function NoPhotos(): ReactNode {
  return (
    <div className="stage">
      <div className="empty-state">
        <h2>No photos yet</h2>
        <p className="muted">Drop or paste photos, a whole card or an orthomosaic.</p>
        <div className="row">
          <AddFilesButtons className="primary" />
        </div>
      </div>
    </div>
  );
}

export function PhotosScreen(): ReactNode {
  const isLoaded = useSurvey((state) => state.isLoaded);
  const photos = useSurvey((state) => state.photos);
  const hasVideos = useSurvey((state) => state.videos.length > 0);
  const workflow = useWorkflow();
  const { photo = photos[0], observation } = useSelectedObservation();
  if (!isLoaded) return null;
  return (
    <div className="workspace photos">
      {(photos.length > 1 || hasVideos) && <ItemList selectedId={photo?.id} />}
      {photo ? <PhotoStage photo={photo} /> : <NoPhotos />}
      {photo && (
        <div className="panel">
          <div className="photo-actions">
            <AddFilesButtons />
            <ExportMenu photo={photo} isSecondary={workflow === 'search' || workflow === 'mapping'} />
          </div>
          <QueueStatus />
          {workflow === 'mapping' && (
            <button className="primary" disabled={!photos.some(({ run }) => run)} onClick={() => showScreen('map')}>
              <MapIcon /> Count by area
            </button>
          )}
          <ReviewButton photos={photos} />
          <ResolutionNotice photo={photo} />
          {observation && (
            <ObjectPanel {...{ photo, observation }}>
              <ShowOnMapButton {...{ photo, observation }} />
            </ObjectPanel>
          )}
          <CountsSection photo={photo} photos={photos} />
          <BandPicker key={photo.id} photo={photo} />
          {!photo.frame && <RerunSection photo={photo} photos={photos} />}
        </div>
      )}
    </div>
  );
}
