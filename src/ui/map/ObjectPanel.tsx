import { Image } from 'lucide-react';
import type { ReactNode } from 'react';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import type { UniqueObject } from '../../geolocation/unique-objects.ts';
import type { Observation } from '../../survey/observations.ts';
import type { Photo } from '../../survey/survey.ts';
import { showObservation } from '../state/selection.ts';
import { ObjectPanel as SharedObjectPanel } from '../survey/ObjectPanel.tsx';
import { ObjectSheet } from './ObjectSheet.tsx';

interface ObjectPanelProps {
  map: SurveyMap;
  /** Absent for an observation that is not on the map, such as a rejected one. */
  object?: UniqueObject;
  photo: Photo;
  observation: Observation;
}

/** The shared panel, with the object's merged position and the map's actions. */
export function ObjectPanel({ map, object, photo, observation }: ObjectPanelProps): ReactNode {
  return (
    <SharedObjectPanel hasUndo photo={photo} observation={observation} position={object?.position}>
      <button onClick={() => showObservation(observation)}>
        <Image /> Show in photo
      </button>
      {object?.observation.link && <ObjectSheet map={map} object={object} />}
    </SharedObjectPanel>
  );
}
