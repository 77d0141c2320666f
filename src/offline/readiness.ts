import { cacheFile, verifyCachedFile } from './cache.ts';
import { offlineErrors } from './errors.ts';
import type { CacheEntry } from './protocol.ts';
import { queryServiceWorker } from './registration.ts';
import { probeBackends, saveSupportedBackends, selectRequiredFiles } from './required-files.ts';

export type OfflineReadiness =
  | { state: 'checking' }
  | { state: 'saving'; cachedBytes: number; totalBytes: number }
  | { state: 'ready'; totalBytes: number }
  | { state: 'failed' | 'impossible'; reason: string };

/** The cache keys whose checksums this page has verified. Later checks only test that they exist. */
const verifiedKeys = new Set<string>();

async function findMissingFiles(cache: Cache, files: CacheEntry[]): Promise<CacheEntry[]> {
  const cachedKeys = new Set((await cache.keys()).map(({ url }) => url));
  const missing: CacheEntry[] = [];
  for (const file of files) {
    if (cachedKeys.has(file.key) && (verifiedKeys.has(file.key) || (await verifyCachedFile(cache, file))))
      verifiedKeys.add(file.key);
    else missing.push(file);
  }
  return missing;
}

function sumFileSizes(files: CacheEntry[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** Caches the missing files that `worker` needs on this device, and reports `ready` once all are verified. */
export async function cacheRequiredFiles(
  worker: ServiceWorker,
  onChange: (readiness: OfflineReadiness) => void,
): Promise<void> {
  const [{ cacheName, files }, backends] = await Promise.all([
    queryServiceWorker(worker, 'list-files'),
    probeBackends(),
  ]);
  const requiredFiles = selectRequiredFiles(files, backends);
  const bytes = sumFileSizes(requiredFiles);
  const cache = await caches.open(cacheName);

  for (const file of files)
    if (file.runtime === 'litert' && !requiredFiles.includes(file)) await cache.delete(file.key);
  const missing = await findMissingFiles(cache, requiredFiles);
  await saveSupportedBackends(backends).catch((error: unknown) => {
    // A full disk is an error only if files are missing.
    if (missing.length > 0) throw error;
  });
  let cachedBytes = bytes - sumFileSizes(missing);
  for (const file of missing) {
    onChange({ state: 'saving', cachedBytes, totalBytes: bytes });
    await cacheFile(cache, file, (receivedBytes) =>
      onChange({ state: 'saving', cachedBytes: cachedBytes + receivedBytes, totalBytes: bytes }),
    );
    cachedBytes += file.bytes;
  }
  if ((await findMissingFiles(cache, requiredFiles)).length > 0) throw offlineErrors.createError('quota-exceeded');
  onChange({ state: 'ready', totalBytes: bytes });
}

/** Returns the user's message for an error from `cacheRequiredFiles` or from registration. */
export function describeCachingFailure(error: unknown): string {
  if (offlineErrors.isError(error)) return error.message;
  const { name } = error as Error;
  const code =
    name === 'QuotaExceededError' ? 'quota-exceeded' : name === 'SecurityError' ? 'storage-denied' : 'download-failed';
  return offlineErrors.createError(code).message;
}
