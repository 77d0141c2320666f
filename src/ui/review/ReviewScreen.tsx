import { Bookmark, Image, Layers } from 'lucide-react';
import { useDeferredValue, useEffect, useMemo, useState, type ReactNode } from 'react';
import { buildLearnedQueue, getReviewFilter } from '../../results/learned-queue.ts';
import type { QueueView, ReviewQueue } from '../../results/review-queue.ts';
import { findObjectById, type SurveyObject } from '../../results/survey-objects.ts';
import { getObjectId } from '../../survey/observations.ts';
import type { Photo, ReviewStatus, Survey } from '../../survey/survey.ts';
import { formatCount } from '../common/format.ts';
import { showScreen } from '../common/navigation.ts';
import { useRepeatDetector } from '../common/repeat-guard.ts';
import { useShortcuts } from '../common/use-shortcuts.ts';
import { focusObservation, useSelectedObservation, useSelection } from '../state/selection.ts';
import { useSurvey } from '../state/use-survey.ts';
import { CropGallery } from '../survey/CropGallery.tsx';
import { ExportMenu } from '../survey/ExportMenu.tsx';
import { ObjectPanel } from '../survey/ObjectPanel.tsx';
import { ShowOnMapButton } from '../survey/ObjectPosition.tsx';
import { PhotoView } from '../survey/PhotoView.tsx';
import { QueueStatus } from '../survey/QueueStatus.tsx';
import { UndoButton } from '../survey/ReviewPanel.tsx';
import { SurveyFilter } from '../survey/SurveyFilter.tsx';
import { TwinButton, useIsTwinShown } from '../survey/TwinView.tsx';
import { useObjectLinks } from '../survey/use-object-links.ts';
import { BatchRejectBar } from './BatchRejectBar.tsx';
import './review.css';
import { VideoLimits } from './VideoLimits.tsx';
import { usePreparedQueue } from './use-prepared-queue.ts';
import { useQueueOrder } from './use-queue-order.ts';
import { useRestoredSelection } from './use-restored-selection.ts';

/** An optional view has a button only while it has objects. */
const VIEWS: Record<QueueView, { title: string; emptyText: string; isOptional?: boolean }> = {
  likely: { title: 'To review', emptyText: 'No detections to review at these settings' },
  unlikely: { title: 'Less likely', emptyText: 'No less likely finds are left', isOptional: true },
  disputed: { title: 'Disputed', emptyText: 'No verdicts disagree', isOptional: true },
  maybe: { title: 'Maybe', emptyText: 'Nothing waits for a second look', isOptional: true },
  confirmed: { title: 'Confirmed', emptyText: 'Nothing confirmed yet' },
  rejected: { title: 'Rejected', emptyText: 'Nothing rejected yet' },
  all: { title: 'All', emptyText: 'No detections to review at these settings' },
};

export function ReviewScreen(): ReactNode {
  useObjectLinks();
  const survey = useSurvey((state) => state.survey);
  const photos = useSurvey((state) => state.photos);
  const isSelectionRestored = useRestoredSelection();
  const isQueuePrepared = usePreparedQueue(survey?.id);
  if (!isSelectionRestored || (survey && !isQueuePrepared)) return null;
  if (survey && photos.length > 0) return <ReviewWorkspace key={survey.id} survey={survey} photos={photos} />;
  return (
    <div className="empty-state">
      <h2>Nothing to review yet</h2>
      <p className="muted">
        Every object in the survey's photos, and every person in its videos, comes here as an enlarged crop, best first.
      </p>
      <VideoLimits />
      <button onClick={() => showScreen('photos')}>Add photos</button>
    </div>
  );
}

interface ViewProps {
  view: QueueView;
  queue: ReviewQueue;
  onViewChange: (view: QueueView) => void;
}

function ViewButtons({ view, queue, onViewChange }: ViewProps): ReactNode {
  const views = (Object.keys(VIEWS) as QueueView[]).filter(
    (each) => each === view || !VIEWS[each].isOptional || queue[each].length > 0,
  );
  return (
    <div className="review-views" role="group" aria-label="Show">
      {views.map((each) => (
        <button
          key={each}
          className="plain"
          data-view={each}
          aria-pressed={each === view}
          onClick={() => onViewChange(each)}
        >
          {VIEWS[each].title} {each !== 'all' && <b>{queue[each].length.toLocaleString()}</b>}
        </button>
      ))}
    </div>
  );
}

function EmptyQueue({ view, queue, onViewChange, photos }: ViewProps & { photos: Photo[] }): ReactNode {
  const unprocessedCount = photos.filter(({ run }) => !run).length;
  const unlikelyCount = view === 'likely' ? queue.unlikely.length : 0;
  return (
    <div className="empty-state">
      <h2>{unlikelyCount > 0 ? 'No likely finds are left' : VIEWS[view].emptyText}</h2>
      {unlikelyCount > 0 && (
        <button className="primary" onClick={() => onViewChange('unlikely')}>
          Review {formatCount(unlikelyCount, 'less likely find')}
        </button>
      )}
      {view !== 'likely' && queue.likely.length > 0 && (
        <button className="primary" onClick={() => onViewChange('likely')}>
          Review {formatCount(queue.likely.length, 'find')}
        </button>
      )}
      {view !== 'confirmed' && queue.likely.length === 0 && queue.confirmed.length > 0 && (
        <button onClick={() => onViewChange('confirmed')}>
          Show {formatCount(queue.confirmed.length, 'confirmed find')}
        </button>
      )}
      {unprocessedCount > 0 && <p>{formatCount(unprocessedCount, 'photo has', 'photos have')} not been searched.</p>}
      <VideoLimits />
      {(view === 'likely' || view === 'unlikely' || view === 'all') && (
        <p className="muted">
          The model misses objects, above all those partly hidden. Lower the confidence to see fainter hits, and look
          over the photos yourself.
        </p>
      )}
    </div>
  );
}

function ReviewWorkspace({ survey, photos }: { survey: Survey; photos: Photo[] }): ReactNode {
  const [view, setView] = useState<QueueView>('likely');
  const [showsPhoto, setShowsPhoto] = useState(false);
  const isTwinShown = useIsTwinShown();
  const [markedIds, setMarkedIds] = useState<ReadonlySet<string>>(new Set());
  const [visibleIds, setVisibleIds] = useState<ReadonlySet<string>>(new Set());
  /** The observation whose status was just set. In the photo, only that makes the selection advance. */
  const [reviewedId, setReviewedId] = useState<string>();
  // Deferred, so that the filter's controls respond before the queue is rebuilt.
  const filter = useDeferredValue(survey.filter);
  const reviewFilter = getReviewFilter(photos, filter);
  const { workflow } = survey;
  const queue = useMemo(() => buildLearnedQueue(photos, filter, workflow), [photos, filter, workflow]);

  const selection = useSelectedObservation();
  const selectedId = selection.observation && getObjectId(selection.observation);
  // While the user is marking crops, none of the visible ones may move.
  const frozenIds = markedIds.size > 0 ? visibleIds : undefined;
  const { objects, successorIndex } = useQueueOrder(
    queue[view],
    selectedId,
    frozenIds,
    JSON.stringify([view, filter, workflow]),
    (id) => findObjectById(photos, reviewFilter, id),
  );
  const visibleObjects = useMemo(() => {
    const isVisible = ({ observation }: SurveyObject): boolean => visibleIds.has(observation.id);
    const start = visibleIds.size > 0 ? objects.findIndex(isVisible) : 0;
    return objects.slice(start, start + visibleIds.size).filter(isVisible);
  }, [objects, visibleIds]);
  const selectedObject = selectedId === undefined ? undefined : findObjectById(photos, reviewFilter, selectedId);
  const selectedIndex = selectedObject ? objects.indexOf(selectedObject) : -1;

  // In the photo the user may select any object. In the grid the selection is always in the queue.
  const wasJustReviewed = reviewedId !== undefined && reviewedId === selection.observation?.id;
  const needsSuccessor = selectedIndex < 0 && (!showsPhoto || !selection.photo || wasJustReviewed);
  const index = needsSuccessor ? successorIndex : selectedIndex;
  const observation = needsSuccessor ? objects[index]?.observation : selection.observation;
  const photo = needsSuccessor ? photos.find(({ id }) => id === observation?.photoId) : selection.photo;
  if (reviewedId !== undefined && !wasJustReviewed) setReviewedId(undefined);
  if (showsPhoto && !photo) setShowsPhoto(false);
  useEffect(() => {
    if (needsSuccessor && observation) focusObservation(observation);
  }, [needsSuccessor, observation]);

  const selectIndex = (newIndex: number): void => objects[newIndex] && focusObservation(objects[newIndex].observation);
  const onReview = (status: ReviewStatus): void => {
    if (view === 'all' || view === status) selectIndex(index + 1);
    else setReviewedId(observation!.id);
  };
  const changeView = (newView: QueueView): void => {
    setView(newView);
    setShowsPhoto(false);
    useSelection.setState({ observationId: undefined });
  };
  const togglePhoto = (): void => {
    useIsTwinShown.setState(false, true);
    setShowsPhoto(!showsPhoto && observation !== undefined);
    if (observation) focusObservation(observation);
  };
  const isRepeat = useRepeatDetector();
  const toggleMark = (id: string | undefined): void => {
    if (id !== undefined && !isRepeat(id)) setMarkedIds(new Set(markedIds).symmetricDifference(new Set([id])));
  };
  const allowsBatchReject =
    (view === 'likely' || view === 'unlikely') && !showsPhoto && !isTwinShown && objects.length > 0;
  useShortcuts({
    p: togglePhoto,
    k: allowsBatchReject && (() => toggleMark(objects[index]?.id)),
    arrowright: () => selectIndex(index + 1),
    arrowleft: () => selectIndex(index - 1),
  });

  const renderOverlay = (cellIndex: number): ReactNode => {
    const { id, observations } = objects[cellIndex]!;
    return (
      <>
        {observations.length > 1 && (
          <span className="gallery-count">
            <Layers /> {observations.length} <span className="visually-hidden">sightings</span>
          </span>
        )}
        {allowsBatchReject && (
          <span
            className="gallery-mark"
            data-marked={markedIds.has(id)}
            title="Mark to keep (K)"
            onClick={() => toggleMark(id)}
          >
            <Bookmark />
            {markedIds.has(id) && <span className="visually-hidden">marked</span>}
          </span>
        )}
      </>
    );
  };

  const photoToggle = (
    <button aria-pressed={showsPhoto} aria-keyshortcuts="P" onClick={togglePhoto}>
      <Image /> Show in photo <kbd aria-hidden>P</kbd>
    </button>
  );

  return (
    <div className="workspace review">
      <div className="stage">
        <div className="toolbar">
          <ViewButtons view={view} queue={queue} onViewChange={changeView} />
          <UndoButton />
          <ExportMenu />
        </div>
        {(showsPhoto || isTwinShown) && photo ? (
          <PhotoView key={photo.id} photo={photo} hasTwinButton={!observation} />
        ) : objects.length > 0 ? (
          <CropGallery
            label="Review queue"
            observations={objects}
            selectedId={objects[index]?.observation.id}
            onSelect={focusObservation}
            renderOverlay={renderOverlay}
            onVisibleChange={setVisibleIds}
          />
        ) : (
          <EmptyQueue view={view} queue={queue} onViewChange={changeView} photos={photos} />
        )}
        {allowsBatchReject && (
          <BatchRejectBar
            visibleObjects={visibleObjects}
            markedIds={markedIds}
            onReview={() => setMarkedIds(new Set(markedIds).difference(new Set(visibleObjects.map(({ id }) => id))))}
          />
        )}
      </div>
      <div className="panel">
        {observation && photo ? (
          <ObjectPanel hasLargeCrop {...{ photo, observation, onReview }}>
            {photoToggle}
            <TwinButton {...{ photo, observation }} />
            <ShowOnMapButton {...{ photo, observation }} />
          </ObjectPanel>
        ) : (
          showsPhoto && photoToggle
        )}
        <QueueStatus />
        <SurveyFilter countedPhotos={photos} />
      </div>
    </div>
  );
}
