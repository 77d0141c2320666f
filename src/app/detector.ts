import type { InputFrame } from '../../workers/detector-service.ts';
import type { ImageDetectionResult } from '../pipeline/photo-pipeline.ts';
import type { Size } from '../core/geometry.ts';
import type { Detections } from '../detection/detections.ts';
import type { Manifest, ModelSource } from '../detection/manifest.ts';
import type { DetectionSettings } from '../detection/settings.ts';
import type { Sidecars } from '../geo/georeference.ts';
import type { Backend, BackendRequest } from '../inference/backend.ts';

export interface DetectorOptions extends BackendRequest {
  model: ModelSource;
  /** Called when the model is loaded, and again after each restart. */
  onBackendReady?: (backend: Backend) => void;
  /** The timeout of one inference. */
  timeoutSeconds?: number;
}

export interface DetectionProgress {
  /** From 0 to 1. */
  fraction: number;
  size: Size;
  /** The partial result. */
  detections: Detections;
}

export interface DetectImageOptions {
  signal?: AbortSignal;
  /** Whether to create the crop sheets. */
  includesCrops?: boolean;
  sidecars?: Sidecars;
  /** See `PhotoJob`. */
  knownDetections?: Detections;
  onProgress?: (progress: DetectionProgress) => void;
}

/** A loaded model. Calls may be concurrent. */
export interface Detector {
  readonly manifest: Manifest;
  /** Loads the model, as any other call would. */
  waitUntilReady(): Promise<Backend>;
  detectImage(file: Blob, settings: DetectionSettings, options?: DetectImageOptions): Promise<ImageDetectionResult>;
  /** The caller still owns `frame`, and closes it once this settles. */
  detectFrame(frame: InputFrame, settings: DetectionSettings): Promise<Detections>;
  /** Frees the model whenever no call is pending. A later call reloads it. */
  disposeWhenIdle(): void;
  /** Frees the model now. Pending calls reject. */
  dispose(): void;
}

export type PhotoDetector = Omit<Detector, 'detectFrame'>;
