import { useEffect, useState } from 'react';
import { createYieldPoint } from '../../core/async.ts';
import { prepareLearnedQueue } from '../../results/learned-queue.ts';
import { useSession } from '../state/session.ts';

/** Returns true once the queue of the survey can be built without blocking the page. */
export function usePreparedQueue(surveyId: string | undefined): boolean {
  const { store, reportError } = useSession();
  const [preparedId, setPreparedId] = useState<string>();
  useEffect(() => {
    const { survey, photos } = store.state.getState();
    if (!survey) return;
    const controller = new AbortController();
    prepareLearnedQueue(photos, survey.filter, createYieldPoint(controller.signal)).then(
      () => setPreparedId(survey.id),
      (error: unknown) => controller.signal.aborted || reportError(error),
    );
    return () => controller.abort();
  }, [store, reportError, surveyId]);
  return preparedId === surveyId;
}
