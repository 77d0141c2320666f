/// <reference lib="webworker" />
import { cacheNames, clientsClaim } from 'workbox-core';
import { PrecacheController, PrecacheRoute } from 'workbox-precaching';
import { registerRoute } from 'workbox-routing';
import { cacheMissingFiles } from '../src/offline/cache.ts';
import { getAppHeaders } from '../src/offline/headers.ts';
import type { BuildFile, ServiceWorkerResponses } from '../src/offline/protocol.ts';
import { isAppShellFile, loadSupportedBackends, selectRequiredFiles } from '../src/offline/required-files.ts';

declare const self: ServiceWorkerGlobalScope;

const buildFiles = self.__WB_MANIFEST as BuildFile[];

const precache = new PrecacheController({
  plugins: [
    {
      async handlerWillRespond({ request, response }) {
        // Only pages and worker scripts need the headers. Other responses are not wrapped, so they survive this worker.
        if (!request.destination || response.type === 'opaqueredirect') return response;
        const headers = new Headers(response.headers);
        for (const [name, value] of Object.entries(getAppHeaders(request.url))) headers.set(name, value);
        return new Response(response.body, { status: response.status, headers });
      },
    },
  ],
});
precache.addToCacheList(buildFiles);
registerRoute(new PrecacheRoute(precache, { ignoreURLParametersMatching: [/./] }));

const cacheName = cacheNames.precache;
const files = buildFiles.map((file) => ({ ...file, key: precache.getCacheKeyForURL(file.url)! }));

/**
 * Browsers abort an install that takes minutes, so the first one caches only the app shell, and the page the rest. An
 * update caches everything: it activates when the last tab closes, and must then work offline.
 */
async function precacheFiles(): Promise<void> {
  const backends = self.registration.active ? await loadSupportedBackends() : undefined;
  await cacheMissingFiles(
    await caches.open(cacheName),
    backends ? selectRequiredFiles(files, backends) : files.filter(isAppShellFile),
  );
}

/** Other tabs run the old build, whose cached files are deleted when this one activates. */
async function activateIfOnlyTab(): Promise<ServiceWorkerResponses['take-over']> {
  const windows = await self.clients.matchAll({ type: 'window', includeUncontrolled: true });
  const { scope } = self.registration;
  const tabs = windows.filter(({ url }) => new URL('./', url).href === scope);
  if (tabs.length <= 1) void self.skipWaiting();
  return { otherTabs: Math.max(0, tabs.length - 1) };
}

self.addEventListener('install', (event) => event.waitUntil(precacheFiles()));

self.addEventListener('activate', (event) => {
  // The cleanup would also delete the files that an even newer build is caching.
  if (!self.registration.installing) void precache.activate(event);
});

self.addEventListener('message', (event) => {
  const respond = (value: ServiceWorkerResponses[keyof ServiceWorkerResponses]): void =>
    event.ports[0]?.postMessage(value);
  const requestType: keyof ServiceWorkerResponses = event.data?.type;
  if (requestType === 'list-files') respond({ cacheName, files });
  if (requestType === 'take-over') event.waitUntil(activateIfOnlyTab().then(respond));
});

clientsClaim();
