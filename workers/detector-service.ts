import { makeDisposable } from '../src/core/disposable.ts';
import { releaseProxy, type Remote } from '../src/core/rpc.ts';
import type { Detections } from '../src/detection/detections.ts';
import type { ModelSource, Precision } from '../src/detection/manifest.ts';
import type { DetectionSettings } from '../src/detection/settings.ts';
import { chooseBackend, type Backend, type BackendRequest, type RuntimeName } from '../src/inference/backend.ts';
import type { SessionEvents } from '../src/inference/network.ts';
import { compareRuntimes } from '../src/inference/runtime-trial.ts';
import { createBitmapRaster } from '../src/media/image/bitmap-raster.ts';
import { assertCanvasReadable } from '../src/media/image/canvas.ts';
import {
  PhotoPipeline,
  type ImageDetectionResult,
  type PhotoJob,
  type ProgressCallback,
} from '../src/pipeline/photo-pipeline.ts';

export type InputFrame = ImageBitmap | VideoFrame;

export interface ImageDetectionJob extends PhotoJob {
  /** The argument of `cancelJob`. */
  id: number;
}

/** The worker side of `Detector`. */
export class DetectorService {
  #backend!: Promise<Backend>;
  #pipeline!: Promise<PhotoPipeline>;
  readonly #jobs = new Map<number, AbortController>();

  chooseBackend(model: ModelSource, request: BackendRequest): Promise<Backend> {
    // NMS leaves no output for a test image, so a GPU's results could not be verified.
    const hasNms = model.manifest.format === 'ultralytics' && model.manifest.graph.hasNms;
    return (this.#backend = chooseBackend(
      hasNms ? { ...request, backend: 'wasm' } : request,
      Object.keys(model.files) as Precision[],
    ));
  }

  /** Call it right after `chooseBackend`, without awaiting that: the main thread is busy with the first render. */
  async loadModel(model: ModelSource, events: SessionEvents): Promise<void> {
    this.#pipeline = this.#backend.then((backend) => PhotoPipeline.load(model, backend, events));
    await this.#pipeline;
  }

  /** Call it in a worker that does nothing else, since it fixes the runtimes' thread counts. */
  compareRuntimes(model: ModelSource): Promise<RuntimeName> {
    return compareRuntimes(model);
  }

  /** Aborts a job before its next tile. */
  cancelJob(id: number): void {
    this.#jobs.get(id)?.abort(new Error('The detection job was canceled.'));
  }

  async detectImage(job: ImageDetectionJob, reportProgress: ProgressCallback): Promise<ImageDetectionResult> {
    const controller = new AbortController();
    this.#jobs.set(job.id, controller);
    try {
      assertCanvasReadable();
      return await (await this.#pipeline).processPhoto(job, reportProgress, controller.signal);
    } finally {
      this.#jobs.delete(job.id);
      (reportProgress as unknown as Remote<ProgressCallback>)[releaseProxy]();
    }
  }

  async detectFrame(frame: InputFrame, settings: DetectionSettings): Promise<Detections> {
    using raster = makeDisposable(createBitmapRaster(frame));
    return await (await this.#pipeline).detectRaster(raster, settings);
  }
}
