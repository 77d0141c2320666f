import type { Box, Size } from '../core/geometry.ts';
import type { ModelSource } from '../detection/manifest.ts';
import type { Overlap } from '../geolocation/overlaps.ts';
import type { Backend } from '../inference/backend.ts';
import type { SurveyStore } from '../storage/survey-store.ts';
import type { OverlapInput } from '../pipeline/overlap-matcher.ts';
import type { Detector, DetectorOptions } from './detector.ts';

/** The pixel operations of a session, apart from detection. Browsers run them in workers. */
export interface ImageDecoder extends Disposable {
  /** Resolves to one single-crop sheet for each of `boxes`. */
  createStandaloneCrops(file: Blob, boxes: readonly Box[], signal?: AbortSignal): Promise<Blob[]>;
  /** Resolves to a single-crop sheet for `box`, which is in the coordinates of an image of `imageSize`. */
  cropPreview(preview: Blob, box: Box, imageSize: Size): Promise<Blob>;
  /** Resolves to the crop at `index` of a run as a JPEG. */
  extractCrop(sheet: Blob, index: number): Promise<Uint8Array>;
  /** Resolves to null if the previews do not overlap. */
  comparePhotos(first: OverlapInput, second: OverlapInput, signal: AbortSignal): Promise<Overlap | null>;
}

export interface ModelLoader {
  bundledModels: ModelSource[];
  createDetector(options: DetectorOptions): Detector;
  /** Whether two detectors with half of the threads each finish a batch sooner than one on `backend`. */
  supportsDetectorPair(backend: Backend): boolean;
}

/** The part of the Web Locks API that a session uses. Sessions that share a store must share their locks. */
export interface LockManager {
  request<Result>(
    name: string,
    options: LockOptions,
    callback: (lock: Lock | null) => Promise<Result>,
  ): Promise<Result>;
}

/** The adapters through which a `SurveySession` reaches its runtime. The session disposes of them. */
export interface Platform {
  imageDecoder: ImageDecoder;
  modelLoader: ModelLoader;
  surveyStore: SurveyStore;
  lockManager: LockManager;
  /** Prevents the device from sleeping until `signal` aborts. */
  holdWakeLock?(signal: AbortSignal): void;
}
