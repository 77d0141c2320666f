import { useEffect } from 'react';
import { useStore } from 'zustand';
import type { Flight } from '../../geolocation/flight.ts';
import { useSession } from './session.ts';
import { useSurvey } from './use-survey.ts';

/**
 * Returns undefined until the open survey's flight has been computed. A large survey's lags behind its queue, unless it
 * lacks `requiredPhotoId`.
 */
export function useFlight(requiredPhotoId?: string): Flight | undefined {
  const { flight: solver, reportError } = useSession();
  useEffect(() => solver.addSubscriber(), [solver]);
  const openSurveyId = useSurvey(({ survey }) => survey?.id);
  const current = useStore(solver.store, ({ surveyId, flight }) => (surveyId === openSurveyId ? flight : undefined));
  const isMissing = requiredPhotoId !== undefined && current?.processedPhotoIds.has(requiredPhotoId) === false;
  useEffect(() => {
    if (isMissing && solver.isBatching) solver.updateFlight().catch(reportError);
  }, [solver, reportError, isMissing, requiredPhotoId]);
  return current;
}
