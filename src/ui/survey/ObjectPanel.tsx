import { ChevronsDown } from 'lucide-react';
import { useDeferredValue, type ReactNode } from 'react';
import type { GeoPosition } from '../../geolocation/positions.ts';
import { getReviewFilter } from '../../results/learned-queue.ts';
import { findSurveyObject } from '../../results/survey-objects.ts';
import type { Observation } from '../../survey/observations.ts';
import type { Photo, ReviewStatus } from '../../survey/survey.ts';
import { FilePath } from '../common/FilePath.tsx';
import { formatObservation, formatTemperature } from '../common/format.ts';
import { useShortcuts } from '../common/use-shortcuts.ts';
import { focusObservation } from '../state/selection.ts';
import { useSurvey } from '../state/use-survey.ts';
import { CropGallery } from './CropGallery.tsx';
import { ObjectName } from './ObjectName.tsx';
import './object-panel.css';
import { ObservationPosition } from './ObjectPosition.tsx';
import { ObservationCrop } from './ObservationCrop.tsx';
import { ReviewPanel, UndoButton } from './ReviewPanel.tsx';
import { ShowInVideoButton } from './ShowInVideoButton.tsx';

interface ObjectPanelProps {
  photo: Photo;
  observation: Observation;
  /** The object's position on the map. Defaults to the observation's, computed from `photo` alone. */
  position?: GeoPosition;
  /** Renders the crop at the panel's full width, for a screen that does not otherwise magnify the object. */
  hasLargeCrop?: boolean;
  /** Renders Undo, for a screen that has no toolbar. */
  hasUndo?: boolean;
  /** Called after the user has given the object a status other than `unreviewed`. */
  onReview?: (reviewStatus: ReviewStatus) => void;
  /** The screen's buttons for this object, such as links to the other screens. */
  children?: ReactNode;
}

/** The selected object on every screen: its crop, name, review, observations and position. */
export function ObjectPanel(props: ObjectPanelProps): ReactNode {
  const { photo, observation, position, hasLargeCrop, hasUndo, onReview, children } = props;
  const photos = useSurvey((state) => state.photos);
  // A new filter reindexes all objects, which must not delay its slider.
  const filter = useDeferredValue(useSurvey((state) => state.survey!.filter));
  const object = findSurveyObject(photos, getReviewFilter(photos, filter), observation);
  const { observations } = object;
  const nextIndex = (observations.findIndex(({ id }) => id === observation.id) + 1) % observations.length;
  const peakCelsius = photo.run?.thermal?.peakTemperatures?.[observation.detectionIndex ?? -1] ?? NaN;
  useShortcuts({ v: observations.length > 1 && (() => focusObservation(observations[nextIndex]!)) });
  return (
    <section className="object-panel" aria-label="Selected object">
      <div className="object-heading" data-large={hasLargeCrop}>
        <ObservationCrop observation={observation} />
        <div className="object-title" aria-live="polite">
          <h2>
            <ObjectName observation={observation} />
          </h2>
          <span className="visually-hidden">{formatObservation(observation)} in </span>
          <FilePath path={photo.path} />
          {!Number.isNaN(peakCelsius) && <p>Warmest point {formatTemperature(peakCelsius)}</p>}
        </div>
        {hasUndo && <UndoButton />}
        <button
          className="plain object-details-button"
          aria-label="Go to its position and note"
          onClick={({ currentTarget }) => currentTarget.parentElement!.scrollIntoView()}
        >
          <ChevronsDown />
        </button>
      </div>
      <ReviewPanel {...{ photo, observation, object, onReview }} />
      {observations.length > 1 && (
        <div title="Next sighting (V)">
          <CropGallery
            isStrip
            label="Its sightings"
            observations={observations}
            selectedId={observation.id}
            onSelect={focusObservation}
          />
        </div>
      )}
      <div className="object-actions">
        {children}
        <ShowInVideoButton photo={photo} />
      </div>
      <ObservationPosition {...{ photo, observation, position }} />
    </section>
  );
}
