import { useEffect, useState } from 'react';
import { useShallow } from 'zustand/react/shallow';
import { createYieldPoint } from '../../core/async.ts';
import { buildSurveyMap, type SurveyMap } from '../../geolocation/survey-map.ts';
import { getReviewFilter } from '../../results/learned-queue.ts';
import { countByReviewStatus } from '../../results/survey-objects.ts';
import { getCountedObservations } from '../../results/survey-results.ts';
import { getMapSettings } from '../../survey/map-settings.ts';
import type { PhotoResult } from '../../survey/observations.ts';
import type { Photo, Survey } from '../../survey/survey.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useSession } from '../state/session.ts';
import { useFlight } from '../state/use-flight.ts';
import { useObjectLinks } from '../survey/use-object-links.ts';

/** Builds the map incrementally, and returns the previous map until the new one is complete. */
export function useSurveyMap(survey: Survey, allPhotos: readonly Photo[]): SurveyMap | undefined {
  useObjectLinks();
  const { store } = useSession();
  const flight = useFlight();
  // The list keeps its identity while only photos that the flight lacks change.
  const photos = useShallow((all: readonly Photo[]) => all.filter(({ id }) => flight?.processedPhotoIds.has(id)))(
    allPhotos,
  );
  const { filter } = survey;
  const { areas } = getMapSettings(survey);
  const [map, setMap] = useState<SurveyMap>();
  useEffect(() => {
    if (!flight) return;
    const controller = new AbortController();
    const yieldPoint = createYieldPoint(controller.signal);
    const buildMap = async (): Promise<void> => {
      const results: PhotoResult[] = [];
      for (const photo of photos) {
        results.push({ photo, observations: getCountedObservations(photo, filter) });
        await yieldPoint();
      }
      const nextMap = await buildSurveyMap(results, flight, areas, yieldPoint);
      // Indexes the objects for the panel now, which would otherwise delay the first click.
      const { photos: storedPhotos } = store.state.getState();
      countByReviewStatus(storedPhotos, getReviewFilter(storedPhotos, filter));
      await yieldPoint();
      setMap(nextMap);
    };
    buildMap().catch((error: unknown) => controller.signal.aborted || showErrorToast(error));
    return () => controller.abort();
  }, [photos, filter, flight, areas, store]);
  return map;
}
