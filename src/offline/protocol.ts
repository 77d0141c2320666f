import type { Precision } from '../detection/manifest.ts';
import type { Backend } from '../inference/backend.ts';

/** A file of the build, as listed in the service worker. Pages of other builds read it, so its keys are frozen. */
export interface BuildFile {
  url: string;
  /** SHA-256, in hex. */
  revision: string;
  bytes: number;
  model?: { id: string; precision: Precision };
  /** For an ONNX Runtime binary, the backend that uses it. `litert` for LiteRT.js and its models. */
  runtime?: Backend['kind'] | 'litert';
}

export interface CacheEntry extends BuildFile {
  /** Its URL in the cache. */
  key: string;
}

export interface CacheManifest {
  cacheName: string;
  files: CacheEntry[];
}

/**
 * The response to each request type. The page and the service worker can be of different builds, so keys are frozen.
 */
export interface ServiceWorkerResponses {
  'list-files': CacheManifest;
  'take-over': { otherTabs: number };
}
