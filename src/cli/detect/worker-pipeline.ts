import { Worker, type Transferable } from 'node:worker_threads';
import { wrap, type Remote } from '../../core/rpc.ts';
import type { ModelSource } from '../../detection/manifest.ts';
import type { Backend, RuntimeName } from '../../inference/backend.ts';
import type { LoadedNetwork } from '../../inference/network.ts';
import { PhotoPipeline } from '../../pipeline/photo-pipeline.ts';
import type { ModelService } from './model-worker.ts';

/** Two sessions with half of the threads each are faster than one. Each further one would take a model's memory. */
const MAX_WORKER_COUNT = 2;
/** One call runs while the next is queued, so that a worker does not wait for the main thread. */
const CALLS_PER_WORKER = 2;

class ModelWorker {
  readonly #worker: Worker;
  readonly #service: Remote<ModelService>;
  readonly #pendingCalls = new Set<PromiseWithResolvers<never>>();
  #failure?: Error;

  constructor() {
    const { port1, port2 } = new MessageChannel();
    // The build puts every chunk in one directory.
    const path = `${import.meta.dirname}/model-worker.js`;
    this.#worker = new Worker(path, { workerData: port2, transferList: [port2 as unknown as Transferable] });
    this.#service = wrap(port1);
    this.#worker.on('error', (error: Error) => {
      this.#failure = error;
      for (const { reject } of this.#pendingCalls) reject(error);
    });
  }

  get pendingCount(): number {
    return this.#pendingCalls.size;
  }

  /** Rejects if the thread crashes. */
  callService<Result>(call: (service: Remote<ModelService>) => Promise<Result>): Promise<Result> {
    if (this.#failure) return Promise.reject(this.#failure);
    const crash = Promise.withResolvers<never>();
    this.#pendingCalls.add(crash);
    return Promise.race([call(this.#service), crash.promise]).finally(() => this.#pendingCalls.delete(crash));
  }

  async terminate(): Promise<void> {
    await this.#worker.terminate();
  }
}

/** A file-backed Blob cannot be sent to another thread. */
async function readFilesIntoMemory(model: ModelSource): Promise<ModelSource> {
  const files = { ...model.files };
  for (const [precision, file] of Object.entries(files))
    if (file instanceof Blob) Object.assign(files, { [precision]: new Blob([await file.bytes()]) });
  return { ...model, files };
}

/** Resolves to the faster runtime for a bundled model, by the app's own trial. */
export async function runRuntimeTrial(model: ModelSource): Promise<RuntimeName> {
  const worker = new ModelWorker();
  return worker
    .callService((service) => service.compareRuntimes(model))
    .catch((): RuntimeName => 'onnx')
    .finally(() => worker.terminate());
}

/** Resolves to a pipeline that decodes on the calling thread, while worker threads run the models. */
export async function loadWorkerPipeline(source: ModelSource, backend: Backend): Promise<PhotoPipeline> {
  const model = await readFilesIntoMemory(source);
  const workers = Array.from({ length: Math.min(backend.threadCount, MAX_WORKER_COUNT) }, () => new ModelWorker());
  const release = async (): Promise<void> => void (await Promise.all(workers.map((worker) => worker.terminate())));
  const findIdlestWorker = (): ModelWorker =>
    workers.reduce((best, each) => (each.pendingCount < best.pendingCount ? each : best));
  const loads = workers.map((worker, index) => {
    const threadCount = Math.floor((backend.threadCount + index) / workers.length);
    return worker.callService((service) => service.loadModel(model, { ...backend, threadCount }));
  });
  await Promise.all(loads).catch((error: unknown) => release().then(() => Promise.reject(error)));

  const network: LoadedNetwork = {
    manifest: model.manifest,
    concurrency: CALLS_PER_WORKER * workers.length,
    async run(pixels, stopwatch) {
      const { output, timings } = await findIdlestWorker().callService((service) => service.runNetwork(pixels));
      stopwatch.addTimings(timings);
      return output;
    },
    release,
  };
  return new PhotoPipeline(
    network,
    model.verifier && {
      ...model.verifier,
      run: (crop) => findIdlestWorker().callService((service) => service.runVerifier(crop)),
      release: async () => {},
    },
  );
}
