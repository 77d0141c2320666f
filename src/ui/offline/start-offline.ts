import type { SurveySession } from '../../app/survey-session.ts';
import { waitForState } from '../../core/store.ts';
import { offlineStore, watchReadiness } from '../../offline/offline-store.ts';

/** Long enough for a photo that is dropped at once to start its run, and then to finish it. */
const DELAY_MILLISECONDS = { beforeFirstJob: 1000, duringFirstJob: 5000 };

function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Caches the app for offline use after the first result, when the runtime and a model are in the HTTP cache. */
export async function startOfflineCaching({ detectors, scheduler }: SurveySession): Promise<void> {
  await Promise.allSettled([detectors.getDetector('photos').waitUntilReady()]);
  await sleep(DELAY_MILLISECONDS.beforeFirstJob);
  await Promise.race([
    waitForState(scheduler.store, ({ runningJobCount }) => runningJobCount === 0),
    sleep(DELAY_MILLISECONDS.duringFirstJob),
  ]);
  watchReadiness();
  await waitForState(offlineStore, ({ readiness }) => readiness.state === 'ready');
  // WebKitGTK has no StorageManager.
  await navigator.storage?.persist();
}
