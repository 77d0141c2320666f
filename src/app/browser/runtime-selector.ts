import type { DetectorService } from '../../../workers/detector-service.ts';
import { backendErrors } from '../../detection/errors.ts';
import type { ModelSource } from '../../detection/manifest.ts';
import type { RuntimeName } from '../../inference/backend.ts';
import { loadRuntimeWinner, saveRuntimeWinner } from '../../inference/runtime-record.ts';
import type { WorkerClient } from '../worker-client.ts';

/** Includes the download of LiteRT.js. */
const TRIAL_TIMEOUT_MILLISECONDS = 600_000;

/** Selects the runtime for a page's detectors on WASM: ONNX Runtime, until LiteRT.js has won a trial. */
export class RuntimeSelector {
  readonly #startWorker: () => WorkerClient<DetectorService>;
  /** After LiteRT.js has failed, or could not be downloaded, it is not tried again until the page reloads. */
  #hasFailed = false;

  constructor(startWorker: () => WorkerClient<DetectorService>) {
    this.#startWorker = startWorker;
  }

  /** `override` replaces the trial's result, unless LiteRT.js cannot run `model`. */
  getRuntime(model: ModelSource, override?: RuntimeName): RuntimeName {
    return this.#canUseLiteRt(model) ? (override ?? loadRuntimeWinner() ?? 'onnx') : 'onnx';
  }

  /** Call it when LiteRT.js has failed. On the next visit, it must pass a trial again. */
  reportFailure(): void {
    this.#hasFailed = true;
    saveRuntimeWinner(undefined);
  }

  /** Runs the trial if it is due, in a worker of its own and in one tab at a time. Aborting `signal` postpones it. */
  async runTrialIfDue(model: ModelSource, signal: AbortSignal): Promise<void> {
    const isDue = (): boolean => this.#canUseLiteRt(model) && !loadRuntimeWinner() && !signal.aborted;
    if (!isDue()) return;
    await navigator.locks.request('speck-runtime-trial', async () => {
      if (!isDue()) return;
      const client = this.#startWorker();
      try {
        const stop = AbortSignal.any([signal, AbortSignal.timeout(TRIAL_TIMEOUT_MILLISECONDS)]);
        saveRuntimeWinner(await client.callService((service) => service.compareRuntimes(model), stop));
      } catch (error) {
        this.#hasFailed ||= !signal.aborted;
        // A failure to start may be a failed download, which says nothing about the device.
        if (backendErrors.isError(error) && !backendErrors.isError(error, 'start-failed')) saveRuntimeWinner('onnx');
      } finally {
        client.terminate(new Error('The runtime trial has ended.'));
      }
    });
  }

  #canUseLiteRt({ litertUrl }: ModelSource): boolean {
    return litertUrl !== undefined && crossOriginIsolated && !this.#hasFailed;
  }
}
