import type { ImageService } from '../../../workers/image-service.ts';
import type { OverlapInput, OverlapMatcher } from '../../pipeline/overlap-matcher.ts';
import { makeDisposable } from '../../core/disposable.ts';
import type { Box, Size } from '../../core/geometry.ts';
import type { Overlap } from '../../geolocation/overlaps.ts';
import { cropPreview } from '../../media/image/crops.ts';
import { appErrors } from '../errors.ts';
import { openImage, startImageWorker } from '../image-handle.ts';
import type { ImageDecoder } from '../platform.ts';
import { WorkerClient } from '../worker-client.ts';

/** Long enough to keep a worker and its cache from one photo of a batch to the next. */
const IDLE_TIMEOUT_MILLISECONDS = 30_000;

/** Starts a worker on demand, and terminates it once no call has started for the idle timeout. */
class OnDemandWorker<Service> {
  readonly #startWorker: () => WorkerClient<Service>;
  #client?: WorkerClient<Service>;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(startWorker: () => WorkerClient<Service>) {
    this.#startWorker = startWorker;
  }

  getClient(): WorkerClient<Service> {
    if (!this.#client || this.#client.terminationReason) this.#client = this.#startWorker();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.terminate(appErrors.createError('worker-timeout')), IDLE_TIMEOUT_MILLISECONDS);
    return this.#client;
  }

  terminate(reason: Error): void {
    clearTimeout(this.#timer);
    this.#client?.terminate(reason);
  }
}

function startOverlapWorker(): WorkerClient<OverlapMatcher> {
  return new WorkerClient(
    new Worker(new URL('../../../workers/overlap.worker.ts', import.meta.url), { type: 'module' }),
  );
}

export class BrowserImageDecoder implements ImageDecoder {
  /** The main thread would encode crops only while idle, at a third of the speed. */
  readonly #cropWorker = new OnDemandWorker<ImageService>(startImageWorker);
  readonly #overlapWorker = new OnDemandWorker(startOverlapWorker);

  async createStandaloneCrops(file: Blob, boxes: readonly Box[], signal?: AbortSignal): Promise<Blob[]> {
    using image = makeDisposable(await openImage(file, signal));
    const sheets: Blob[] = [];
    for (const box of boxes) sheets.push(...(await image.createCropSheets([box])));
    return sheets;
  }

  cropPreview(preview: Blob, box: Box, imageSize: Size): Promise<Blob> {
    return cropPreview(preview, box, imageSize);
  }

  extractCrop(sheet: Blob, index: number): Promise<Uint8Array> {
    return this.#cropWorker.getClient().callService((service) => service.extractCrop(sheet, index));
  }

  comparePhotos(first: OverlapInput, second: OverlapInput, signal: AbortSignal): Promise<Overlap | null> {
    return this.#overlapWorker.getClient().callService((service) => service.comparePhotos(first, second), signal);
  }

  [Symbol.dispose](): void {
    const reason = new Error('BrowserImageDecoder is disposed.');
    this.#cropWorker.terminate(reason);
    this.#overlapWorker.terminate(reason);
  }
}
