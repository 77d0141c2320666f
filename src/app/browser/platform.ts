import type { Backend } from '../../inference/backend.ts';
import { bundledModels } from '../../inference/bundled-models.ts';
import { SurveyStore } from '../../storage/survey-store.ts';
import type { Platform } from '../platform.ts';
import { holdWakeLock } from '../wake-lock.ts';
import { BrowserImageDecoder } from './image-decoder.ts';
import { WorkerDetector } from './worker-detector.ts';

const MIN_GIGABYTES_FOR_PAIR = 4;

/** A browser that does not report `deviceMemory` may be on a phone, where a second worker would exhaust it. */
function supportsDetectorPair({ kind }: Backend): boolean {
  const { hardwareConcurrency, deviceMemory = 0 } = navigator as Navigator & { deviceMemory?: number };
  return kind === 'wasm' && hardwareConcurrency > 1 && deviceMemory >= MIN_GIGABYTES_FOR_PAIR;
}

async function getFreeBytes(): Promise<number> {
  const { quota = 0, usage = 0 } = await navigator.storage.estimate();
  return quota - usage;
}

/** The default namespace is part of the stored format. */
export function createBrowserPlatform(namespace = 'speck'): Platform {
  return {
    imageDecoder: new BrowserImageDecoder(),
    modelLoader: { bundledModels, createDetector: (options) => new WorkerDetector(options), supportsDetectorPair },
    surveyStore: new SurveyStore({ namespace, getFreeBytes }),
    lockManager: navigator.locks,
    holdWakeLock,
  };
}
