import pLimit from 'p-limit';
import { createStore } from '../core/store.ts';
import { offlineErrors } from './errors.ts';
import { cacheRequiredFiles, describeCachingFailure, type OfflineReadiness } from './readiness.ts';
import { isOfflineSupported, queryServiceWorker, registerServiceWorker, waitForWorkerState } from './registration.ts';

const RETRY_DELAY_MILLISECONDS = { initial: 2000, max: 60_000 };
const UPDATE_INTERVAL_MILLISECONDS = 60 * 60 * 1000;

interface OfflineState {
  readiness: OfflineReadiness;
  /** The service worker of a newer build, fully cached and waiting to activate. */
  update: ServiceWorker | null;
  /** The host sent no isolation headers, and the service worker will add them from the next load. */
  isIsolatedAfterReload: boolean;
}

export const offlineStore = createStore<OfflineState>({
  readiness: isOfflineSupported
    ? { state: 'checking' }
    : { state: 'impossible', reason: offlineErrors.createError('unsupported').message },
  update: null,
  isIsolatedAfterReload: false,
});

const wasUncontrolledAtLoad = isOfflineSupported && !navigator.serviceWorker.controller;
const runExclusive = pLimit(1);
let retry: { timer?: ReturnType<typeof setTimeout>; delay: number } = { delay: RETRY_DELAY_MILLISECONDS.initial };
let lastUpdateCheck = Date.now();

async function trackPendingUpdate(registration: ServiceWorkerRegistration): Promise<void> {
  if (registration.installing) await waitForWorkerState(registration.installing, 'installed');
  const { waiting } = registration;
  offlineStore.setState({ update: waiting });
  // The worker activates immediately if the old build controls no tab.
  if (waiting) waiting.onstatechange = () => offlineStore.setState({ update: registration.waiting });
}

async function runReadinessCheck(): Promise<void> {
  clearTimeout(retry.timer);
  try {
    const registration = await registerServiceWorker();
    registration.onupdatefound = () => void trackPendingUpdate(registration);
    void trackPendingUpdate(registration);
    offlineStore.setState({ isIsolatedAfterReload: wasUncontrolledAtLoad && !crossOriginIsolated && window === top });
    // Browsers look for an update on each load, but an installed app stays open for days.
    if (Date.now() - lastUpdateCheck > UPDATE_INTERVAL_MILLISECONDS) void checkForUpdate();
    await cacheRequiredFiles(registration.active!, (readiness) => offlineStore.setState({ readiness }));
    retry = { delay: RETRY_DELAY_MILLISECONDS.initial };
  } catch (error) {
    offlineStore.setState({ readiness: { state: 'failed', reason: describeCachingFailure(error) } });
    retry = {
      timer: setTimeout(checkReadiness, retry.delay),
      delay: Math.min(2 * retry.delay, RETRY_DELAY_MILLISECONDS.max),
    };
  }
}

/** Verifies the cached files and downloads missing ones. After a failure, retries with exponential backoff. */
export function checkReadiness(): void {
  if (isOfflineSupported && runExclusive.pendingCount === 0) void runExclusive(runReadinessCheck);
}

/** Checks now, and again when the connection returns, the tab becomes visible, or another build takes control. */
export function watchReadiness(): void {
  if (!isOfflineSupported) return;
  addEventListener('online', checkReadiness);
  document.addEventListener('visibilitychange', () => document.hidden || checkReadiness());
  navigator.serviceWorker.addEventListener('controllerchange', checkReadiness);
  checkReadiness();
}

/** Checks the server for a newer build, and downloads it. */
export async function checkForUpdate(): Promise<'found' | 'none' | 'failed'> {
  lastUpdateCheck = Date.now();
  try {
    const registration = await registerServiceWorker();
    await registration.update();
    if (registration.installing && !(await waitForWorkerState(registration.installing, 'installed'))) return 'failed';
    return registration.waiting ? 'found' : 'none';
  } catch {
    return 'failed';
  }
}

/** Activates a waiting build and reloads, unless other tabs are open. Resolves to the number of other tabs. */
export async function applyUpdate(update: ServiceWorker): Promise<number> {
  const { otherTabs } = await queryServiceWorker(update, 'take-over');
  if (otherTabs === 0 && (await waitForWorkerState(update, 'activated'))) location.reload();
  return otherTabs;
}
