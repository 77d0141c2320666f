import { workerData, type MessagePort } from 'node:worker_threads';
import type { Pixels } from '../../core/raster.ts';
import { expose } from '../../core/rpc.ts';
import type { ModelSource } from '../../detection/manifest.ts';
import type { NetworkOutput } from '../../detection/network.ts';
import { Stopwatch, type StageTimings } from '../../detection/stopwatch.ts';
import type { Backend, RuntimeName } from '../../inference/backend.ts';
import { compareRuntimes } from '../../inference/runtime-trial.ts';
import type { LoadedNetwork } from '../../inference/network.ts';
import { loadNetwork } from '../../inference/session.ts';
import { createVerifier, type LoadedVerifier } from '../../inference/verifier.ts';

/** The entry point of a worker thread that holds a model. worker-pipeline.ts is its client. */
export class ModelService {
  #network!: LoadedNetwork;
  #verifier?: LoadedVerifier;

  compareRuntimes(model: ModelSource): Promise<RuntimeName> {
    return compareRuntimes(model);
  }

  async loadModel(model: ModelSource, backend: Backend): Promise<void> {
    this.#verifier = model.verifier && createVerifier(model.verifier, backend);
    this.#network = await loadNetwork(model, backend);
  }

  async runNetwork(pixels: Pixels): Promise<{ output: NetworkOutput; timings: StageTimings }> {
    const stopwatch = new Stopwatch();
    return { output: await this.#network.run(pixels, stopwatch), timings: stopwatch.timings };
  }

  runVerifier(crop: Pixels): ReturnType<LoadedVerifier['run']> {
    return this.#verifier!.run(crop);
  }
}

expose(new ModelService(), workerData as MessagePort as unknown as globalThis.MessagePort);
