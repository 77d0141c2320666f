import { packDetections, type Detections } from '../detection/detections.ts';
import type { Manifest, Precision } from '../detection/manifest.ts';
import type { DetectionSettings } from '../detection/settings.ts';
import { chooseBackend, type Backend } from '../inference/backend.ts';
import {
  PhotoPipeline,
  type ImageDetectionResult,
  type PhotoJob,
  type ProgressCallback,
} from '../pipeline/photo-pipeline.ts';
import type { DetectImageOptions, Detector, DetectorOptions } from './detector.ts';

export interface InProcessDetectorOptions extends DetectorOptions {
  /** Replaces `PhotoPipeline.load`, whose inferences block the calling thread. */
  loadPipeline?: typeof PhotoPipeline.load;
}

/** Runs the photo pipeline on the calling thread. */
export class InProcessDetector implements Detector {
  readonly manifest: Manifest;
  readonly #options: InProcessDetectorOptions;
  readonly #disposal = new AbortController();
  #loaded?: Promise<{ pipeline: PhotoPipeline; backend: Backend }>;

  constructor(options: InProcessDetectorOptions) {
    this.#options = options;
    this.manifest = options.model.manifest;
  }

  async waitUntilReady(): Promise<Backend> {
    return (await this.#loadPipeline()).backend;
  }

  async detectImage(
    file: Blob,
    settings: DetectionSettings,
    { signal, includesCrops = true, onProgress, ...job }: DetectImageOptions & Pick<PhotoJob, 'tileCache'> = {},
  ): Promise<ImageDetectionResult> {
    const { pipeline } = await this.#loadPipeline();
    let detections = packDetections([]);
    const reportProgress: ProgressCallback = (fraction, size, latest) => {
      detections = latest ?? detections;
      onProgress?.({ fraction, size, detections });
    };
    const signals = signal ? [signal, this.#disposal.signal] : [this.#disposal.signal];
    return pipeline.processPhoto({ ...job, file, settings, includesCrops }, reportProgress, AbortSignal.any(signals));
  }

  detectFrame(): Promise<Detections> {
    return Promise.reject(new Error('InProcessDetector does not support video frames.'));
  }

  disposeWhenIdle(): void {
    void this.#loaded?.then(
      ({ pipeline }) => pipeline.release(),
      () => {},
    );
    this.#loaded = undefined;
  }

  dispose(): void {
    this.#disposal.abort(new Error('Detector is disposed.'));
    this.disposeWhenIdle();
  }

  async #loadPipeline(): Promise<{ pipeline: PhotoPipeline; backend: Backend }> {
    this.#disposal.signal.throwIfAborted();
    const { model, onBackendReady, backend: choice, threadCount, precision, runtime } = this.#options;
    const request = { backend: choice, threadCount, precision, runtime };
    return (this.#loaded ??= chooseBackend(request, Object.keys(model.files) as Precision[]).then(async (backend) => {
      const pipeline = await (this.#options.loadPipeline ?? PhotoPipeline.load)(model, backend);
      onBackendReady?.(backend);
      return { pipeline, backend };
    }));
  }
}
