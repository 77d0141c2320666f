import type { VideoService } from '../../workers/video-service.ts';
import { deferCleanup } from '../core/disposable.ts';
import type { TimeRange } from '../tracking/tracking-result.ts';
import { WorkerClient } from './worker-client.ts';

/** Returns sample times across a range, whose start may show only the take-off. */
export function getProbeTimes({ start, end }: TimeRange): number[] {
  return [0, 0.4, 0.8].map((fraction) => start + fraction * (end - start));
}

/** Opens `file` in a dedicated worker, and terminates the worker when `callback` settles. */
export async function withVideoWorker<T>(
  file: Blob,
  callback: (client: WorkerClient<VideoService>) => Promise<T>,
): Promise<T> {
  const client = new WorkerClient<VideoService>(
    new Worker(new URL('../../workers/video.worker.ts', import.meta.url), { type: 'module' }),
  );
  using _ = deferCleanup(() => client.terminate(new Error('The video worker is terminated.')));
  await client.callService((service) => service.openVideo(file));
  return await callback(client);
}
