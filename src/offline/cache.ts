import { computeSha256 } from '../core/hash.ts';
import { offlineErrors } from './errors.ts';
import type { CacheEntry } from './protocol.ts';

/** On a weak connection, a download often stalls without failing. */
const STALL_TIMEOUT_MILLISECONDS = 30_000;

async function matchesChecksum(file: CacheEntry, content: Blob): Promise<boolean> {
  return content.size === file.bytes && (await computeSha256(await content.arrayBuffer())) === file.revision;
}

/** Resolves to whether the cached file matches its checksum. A corrupt one is deleted, so that it is not served. */
export async function verifyCachedFile(cache: Cache, file: CacheEntry): Promise<boolean> {
  const response = await cache.match(file.key);
  if (!response) return false;
  const isValid = await response.blob().then(
    (content) => matchesChecksum(file, content),
    () => false,
  );
  if (!isValid) await cache.delete(file.key);
  return isValid;
}

async function downloadFile(url: string, cache: RequestCache, onProgress: (bytes: number) => void): Promise<Blob> {
  const controller = new AbortController();
  const startTimeout = (): ReturnType<typeof setTimeout> =>
    setTimeout(() => controller.abort(new Error('The download stalled.')), STALL_TIMEOUT_MILLISECONDS);
  let timer = startTimeout();
  try {
    const response = await fetch(url, { cache, signal: controller.signal });
    const chunks: BlobPart[] = [];
    const reader = response.body!.getReader();
    for (let chunk = await reader.read(), bytes = 0; !chunk.done; chunk = await reader.read()) {
      clearTimeout(timer);
      timer = startTimeout();
      chunks.push(chunk.value);
      onProgress((bytes += chunk.value.length));
    }
    return new Blob(chunks, { type: response.headers.get('Content-Type') ?? '' });
  } finally {
    clearTimeout(timer);
  }
}

/** Downloads a file, and caches it only if it matches its checksum. */
export async function cacheFile(
  cache: Cache,
  file: CacheEntry,
  onProgress: (bytes: number) => void = () => {},
): Promise<void> {
  // The HTTP cache comes first, even if stale, since the checksum validates its content.
  for (const mode of ['force-cache', 'reload'] as const) {
    const content = await downloadFile(file.url, mode, onProgress);
    if (await matchesChecksum(file, content)) return cache.put(file.key, new Response(content));
  }
  throw offlineErrors.createError('checksum-mismatch', { fileName: file.url.split('/').at(-1)! });
}

export async function cacheMissingFiles(cache: Cache, files: CacheEntry[]): Promise<void> {
  for (const file of files) if (!(await verifyCachedFile(cache, file))) await cacheFile(cache, file);
}
