import pLimit from 'p-limit';
import type { Pixels } from '../core/raster.ts';
import { backendErrors } from '../detection/errors.ts';
import type { Manifest } from '../detection/manifest.ts';
import type { Network, NetworkOutput } from '../detection/network.ts';
import type { InputTensor } from './input.ts';

export interface SessionEvents {
  /** Called before and after each inference. A hang can be detected only from another thread. */
  onBusyChange(busy: boolean): void;
  onDeviceLost(message: string): void;
}

export interface LoadedNetwork extends Network {
  /** Frees the model's memory, which the garbage collector does not. */
  release(): Promise<void>;
}

/** The parts of a run that depend on the runtime. */
interface InferenceSteps<Results> {
  prepareInput(pixels: Pixels): InputTensor;
  runInference(input: InputTensor): Promise<Results>;
  readOutputs(results: Results, input: InputTensor): NetworkOutput;
}

export const IGNORED_EVENTS: SessionEvents = { onBusyChange() {}, onDeviceLost() {} };

/** Shared by all of a worker's models, since concurrent runs freeze it on WebGPU. */
export const runExclusive = pLimit(1);

/** Serializes and times the runs of a model. */
export function createNetwork<Results>(
  manifest: Manifest,
  events: SessionEvents,
  steps: InferenceSteps<Results>,
): Network {
  return {
    manifest,
    run: (pixels, stopwatch) =>
      runExclusive(async () => {
        const input = stopwatch.measureSync('preparation', () => steps.prepareInput(pixels));
        stopwatch.timings.megapixels += (input.paddedSize.width * input.paddedSize.height) / 1e6;
        events.onBusyChange(true);
        const results = await stopwatch
          .measureAsync('network', () => steps.runInference(input))
          .catch((error: unknown) => {
            throw backendErrors.createError('run-failed', { cause: error });
          })
          .finally(() => events.onBusyChange(false));
        return steps.readOutputs(results, input);
      }),
  };
}
