import { useMemo } from 'react';
import { create } from 'zustand';
import { findObservation, type Observation } from '../../survey/observations.ts';
import type { Photo } from '../../survey/survey.ts';
import { showScreen } from '../common/navigation.ts';
import { useSurvey } from './use-survey.ts';

interface Selection {
  photoId?: string;
  observationId?: string;
  /** Increments to make the viewer zoom to the observation. */
  focusRequestCount: number;
  /** The survey's video that the Video screen shows. */
  videoId?: string;
  /** The time at which that video opens, in seconds. */
  videoTime?: number;
  /** The Video screen shows the traffic study while this is its video. */
  studyVideoId?: string;
}

export const useSelection = create<Selection>(() => ({ focusRequestCount: 0 }));

/** The selection that the Review screen restores when it mounts. */
export const useSavedReviewSelection = create<Pick<Selection, 'photoId' | 'observationId'>>(() => ({
  observationId: undefined,
}));

export function selectPhoto(photoId: string | undefined): void {
  useSelection.setState({ photoId, observationId: undefined });
}

export function focusObservation({ id, photoId }: Pick<Observation, 'id' | 'photoId'>): void {
  useSelection.setState(({ focusRequestCount }) => ({
    photoId,
    observationId: id,
    focusRequestCount: focusRequestCount + 1,
  }));
}

export function showObservation(observation: Pick<Observation, 'id' | 'photoId'>): void {
  focusObservation(observation);
  showScreen('photos');
}

export function showVideo(videoId: string, videoTime?: number): void {
  useSelection.setState({ videoId, videoTime });
  showScreen('video');
}

export function useSelectedObservation(): { photo?: Photo; observation?: Observation } {
  const { photoId, observationId } = useSelection();
  const photo = useSurvey(({ photos }) => photos.find(({ id }) => id === photoId));
  return useMemo(
    () => ({ photo, observation: photo && observationId ? findObservation(photo, observationId) : undefined }),
    [photo, observationId],
  );
}
