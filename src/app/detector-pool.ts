import { getErrorMessage } from '../core/errors.ts';
import { createStore, type Store } from '../core/store.ts';
import type { ModelSource } from '../detection/manifest.ts';
import type { Backend, BackendChoice } from '../inference/backend.ts';
import { DetectorPair } from './detector-pair.ts';
import type { Detector, PhotoDetector } from './detector.ts';
import { appErrors } from './errors.ts';
import type { ModelRegistry, ModelRole } from './model-registry.ts';
import type { ModelLoader } from './platform.ts';
import type { UserSettings } from './user-settings.ts';

/** Neither field is set while the model loads. */
export interface BackendStatus {
  backend?: Backend;
  error?: string;
}

interface PoolEntry {
  model: ModelSource;
  backendChoice: BackendChoice;
  detector: Detector;
}

/** A smaller batch finishes before a pair has amortized its startup. */
const MIN_PHOTO_COUNT_FOR_PAIR = 10;

/** Owns a session's detectors: one for each model that the settings select, and a pair during a large batch. */
export class DetectorPool implements Disposable {
  /** By model ID. */
  readonly store = createStore<Record<string, BackendStatus>>({});
  readonly #modelLoader: ModelLoader;
  readonly #models: ModelRegistry;
  readonly #settings: Store<UserSettings>;
  #entries: PoolEntry[] = [];
  #batch?: { replacedDetector: Detector; pair: DetectorPair };
  #isDisposed = false;

  constructor(modelLoader: ModelLoader, models: ModelRegistry, settings: Store<UserSettings>) {
    this.#modelLoader = modelLoader;
    this.#models = models;
    this.#settings = settings;
  }

  /** Returns the shared detector for the current settings. It remains usable after the settings change. */
  getDetector(role: ModelRole): Detector {
    if (this.#isDisposed) throw new Error('DetectorPool is disposed.');
    const { backend } = this.#settings.getState();
    const currentModels = [this.#models.getCurrentModel('photos'), this.#models.getCurrentModel('live')];
    const isCurrent = ({ model, backendChoice }: PoolEntry): boolean =>
      backendChoice === backend && currentModels.includes(model);
    for (const entry of this.#entries) if (!isCurrent(entry)) entry.detector.disposeWhenIdle();
    this.#entries = this.#entries.filter(isCurrent);
    const model = this.#models.getCurrentModel(role);
    return this.#entries.find((entry) => entry.model === model)?.detector ?? this.#startDetector(model, backend);
  }

  /** Returns a detector for the model `modelId`, which is usable until `signal` aborts. */
  getDetectorByModelId(modelId: string, signal: AbortSignal): Detector {
    if (modelId === this.#models.getCurrentModel('live').manifest.id) return this.getDetector('live');
    const model = this.#models.findModel(modelId);
    if (!model) throw appErrors.createError('model-removed');
    const detector = this.#modelLoader.createDetector({ model, backend: this.#settings.getState().backend });
    signal.addEventListener('abort', () => detector.dispose());
    return detector;
  }

  /** Returns the detector with the best throughput for `photoCount` photos. */
  getBatchDetector(photoCount: number): PhotoDetector {
    const detector = this.getDetector('photos');
    if (this.#batch?.replacedDetector !== detector) this.releaseBatchDetector();
    const backend = this.store.getState()[detector.manifest.id]?.backend;
    if (photoCount >= MIN_PHOTO_COUNT_FOR_PAIR && backend && this.#modelLoader.supportsDetectorPair(backend)) {
      const model = this.#models.getCurrentModel('photos');
      const threadCount = Math.ceil(backend.threadCount / 2);
      this.#batch ??= {
        replacedDetector: detector,
        pair: new DetectorPair(() => this.#modelLoader.createDetector({ model, backend: 'wasm', threadCount })),
      };
    }
    return this.#batch?.pair ?? detector;
  }

  releaseBatchDetector(): void {
    this.#batch?.pair.disposeWhenIdle();
    this.#batch = undefined;
  }

  [Symbol.dispose](): void {
    this.#isDisposed = true;
    this.#batch?.pair.dispose();
    for (const { detector } of this.#entries.splice(0)) detector.dispose();
  }

  #startDetector(model: ModelSource, backendChoice: BackendChoice): Detector {
    const setStatus = (status: BackendStatus): void => {
      if (this.#entries.some((entry) => entry.detector === detector))
        this.store.setState({ [model.manifest.id]: status });
    };
    const detector: Detector = this.#modelLoader.createDetector({
      model,
      backend: backendChoice,
      onBackendReady: (backend) => setStatus({ backend }),
    });
    this.#entries.push({ model, backendChoice, detector });
    setStatus({});
    detector.waitUntilReady().catch((error: unknown) => setStatus({ error: getErrorMessage(error) }));
    return detector;
  }
}
