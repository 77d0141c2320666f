import { messageSW } from 'workbox-window';
import { offlineErrors } from './errors.ts';
import type { ServiceWorkerResponses } from './protocol.ts';

/** Service workers need HTTPS or loopback, and the development server does not build one. */
export const isOfflineSupported = import.meta.env.PROD && 'serviceWorker' in navigator;

/** Resolves to true when `worker` reaches `state`, or to false if it becomes redundant first. */
export function waitForWorkerState(worker: ServiceWorker, state: 'installed' | 'activated'): Promise<boolean> {
  return new Promise((resolve) => {
    const checkState = (): void => {
      if ([state, 'activated', 'redundant'].includes(worker.state)) resolve(worker.state !== 'redundant');
    };
    worker.addEventListener('statechange', checkState);
    checkState();
  });
}

/** Registers the service worker and waits until it is active. Only the first registration needs a connection. */
export async function registerServiceWorker(): Promise<ServiceWorkerRegistration> {
  const registration = await navigator.serviceWorker.register('service-worker.js');
  const worker = registration.active ?? registration.waiting ?? registration.installing;
  if (!worker || !(await waitForWorkerState(worker, 'activated'))) throw offlineErrors.createError('download-failed');
  return registration;
}

export function queryServiceWorker<Question extends keyof ServiceWorkerResponses>(
  worker: ServiceWorker,
  type: Question,
): Promise<ServiceWorkerResponses[Question]> {
  return messageSW(worker, { type });
}
