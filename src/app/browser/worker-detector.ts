import type { DetectorService, InputFrame } from '../../../workers/detector-service.ts';
import type { ImageDetectionResult, ProgressCallback } from '../../pipeline/photo-pipeline.ts';
import { getErrorMessage } from '../../core/errors.ts';
import { proxy, type Remote } from '../../core/rpc.ts';
import { packDetections, type Detections } from '../../detection/detections.ts';
import { backendErrors } from '../../detection/errors.ts';
import type { Manifest } from '../../detection/manifest.ts';
import type { DetectionSettings } from '../../detection/settings.ts';
import type { Backend, RuntimeName } from '../../inference/backend.ts';
import type { DetectImageOptions, Detector, DetectorOptions } from '../detector.ts';
import { Watchdog } from '../watchdog.ts';
import { WorkerClient } from '../worker-client.ts';
import { findGpuRestriction, GpuCrashMarker } from './gpu-crash-guard.ts';
import { RuntimeSelector } from './runtime-selector.ts';

const INFERENCE_TIMEOUT_SECONDS = { gpu: 30, cpu: 240 };
/** Includes the runtime's download, which may be slow. */
const STARTUP_TIMEOUT_SECONDS = 600;
/** A detector that has had no job for this long after loading starts the runtime trial. */
const TRIAL_IDLE_DELAY_MILLISECONDS = 2000;

interface DetectorWorker {
  client: WorkerClient<DetectorService>;
  watchdog: Watchdog;
  ready: Promise<Backend>;
  /** Set before `ready` resolves. */
  kind?: Backend['kind'];
  /** The runtime that it uses for int8 on WASM. */
  requestedRuntime: RuntimeName;
  pendingCallCount: number;
}

function startDetectorWorker(): WorkerClient<DetectorService> {
  return new WorkerClient(
    new Worker(new URL('../../../workers/detector.worker.ts', import.meta.url), { type: 'module' }),
  );
}

const runtimeSelector = new RuntimeSelector(startDetectorWorker);

/** A default abort reason would retain the job's caller, such as a stopped live session, in its stack trace. */
const JOB_STARTED = new DOMException('A job has started.', 'AbortError');

/**
 * Runs a model in a worker. If the backend fails or times out, pending calls are retried in a new worker, with ONNX
 * Runtime on WASM.
 */
export class WorkerDetector implements Detector {
  readonly manifest: Manifest;
  readonly #options: DetectorOptions;
  #worker?: DetectorWorker;
  /** Also holds the workers that another runtime has replaced, until their pending calls finish. */
  readonly #workers = new Set<DetectorWorker>();
  /** Aborted by the first job, which the runtime trial must not delay. */
  readonly #idleTrial = new AbortController();
  readonly #disposal = new AbortController();
  readonly #crashMarker = new GpuCrashMarker();
  #gpuFailure?: string;
  #pendingCallCount = 0;
  #nextJobId = 0;
  #hasStartedTrial = false;
  #disposesWhenIdle = false;

  constructor(options: DetectorOptions) {
    this.#options = options;
    this.manifest = options.model.manifest;
  }

  waitUntilReady(): Promise<Backend> {
    return this.#callWithRetry((_, backend) => Promise.resolve(backend));
  }

  detectImage(
    file: Blob,
    settings: DetectionSettings,
    options: DetectImageOptions = {},
  ): Promise<ImageDetectionResult> {
    const { signal, includesCrops = true, sidecars, knownDetections, onProgress } = options;
    const job = { id: this.#nextJobId++, file, settings, includesCrops, sidecars, knownDetections };
    return this.#runJob(async (service) => {
      signal?.throwIfAborted();
      let detections = packDetections([]);
      // Progress uses a separate message port, so it may arrive after the result.
      const settled = new AbortController();
      const reportProgress: ProgressCallback = (fraction, size, latest) => {
        detections = latest ?? detections;
        if (!settled.signal.aborted && !signal?.aborted) onProgress?.({ fraction, size, detections });
      };
      const cancelJob = (): void => {
        for (const { client } of this.#workers) client.callService((each) => each.cancelJob(job.id)).catch(() => {});
      };
      signal?.addEventListener('abort', cancelJob, { signal: settled.signal });
      return service.detectImage(job, proxy(reportProgress)).finally(() => settled.abort());
    }, signal);
  }

  detectFrame(frame: InputFrame, settings: DetectionSettings): Promise<Detections> {
    return this.#runJob((service) => service.detectFrame(frame, settings));
  }

  disposeWhenIdle(): void {
    this.#disposesWhenIdle = true;
    if (this.#pendingCallCount === 0) this.#terminateAllWorkers();
  }

  dispose(): void {
    this.#disposal.abort(new Error('Detector is disposed.'));
    this.#terminateAllWorkers();
  }

  async #runJob<T>(work: (service: Remote<DetectorService>) => Promise<T>, signal?: AbortSignal): Promise<T> {
    this.#idleTrial.abort(JOB_STARTED);
    const result = await this.#callWithRetry(work, signal);
    if (!this.#hasStartedTrial) this.#hasStartedTrial = this.#startRuntimeTrial(this.#disposal.signal);
    return result;
  }

  /** Returns whether the trial applies to this detector's backend. Switches to the winner once the trial has ended. */
  #startRuntimeTrial(signal: AbortSignal): boolean {
    const { model, runtime } = this.#options;
    if (runtime || this.#worker?.kind !== 'wasm') return false;
    runtimeSelector
      .runTrialIfDue(model, signal)
      .then(() => this.#worker && this.waitUntilReady())
      .catch(() => {});
    return true;
  }

  /** Returns the worker for a new call, after replacing one that has failed or is on another runtime. */
  #getWorker(): DetectorWorker {
    this.#disposal.signal.throwIfAborted();
    const worker = this.#worker;
    if (worker?.client.terminationReason) this.#discardWorker(worker, worker.client.terminationReason);
    const runtime = runtimeSelector.getRuntime(this.#options.model, this.#options.runtime);
    if (worker?.kind === 'wasm' && worker.requestedRuntime !== runtime) {
      this.#worker = undefined;
      this.#terminateIfReplaced(worker);
    }
    return (this.#worker ??= this.#startWorker(runtime));
  }

  async #callWithRetry<T>(
    work: (service: Remote<DetectorService>, backend: Backend) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    this.#pendingCallCount++;
    try {
      for (let isRetry = false; ; isRetry = true) {
        const worker = this.#getWorker();
        worker.pendingCallCount++;
        if (worker.kind === 'webgpu') this.#crashMarker.markBusy();
        try {
          return await worker.client.callService(async (service) => work(service, await worker.ready), signal);
        } catch (error) {
          const backendFailure = worker.client.terminationReason ?? (backendErrors.isError(error) && error);
          if (!backendFailure || signal?.aborted) throw error;
          this.#discardWorker(worker, backendFailure);
          if (isRetry && worker.requestedRuntime === 'onnx') throw error;
        } finally {
          worker.pendingCallCount--;
          this.#terminateIfReplaced(worker);
        }
      }
    } finally {
      if (--this.#pendingCallCount === 0) this.#crashMarker.markIdle();
      if (this.#disposesWhenIdle) this.disposeWhenIdle();
    }
  }

  #discardWorker(worker: DetectorWorker, reason: Error): void {
    if (!this.#workers.has(worker)) return;
    if (worker.kind === 'webgpu') this.#gpuFailure = `WebGPU stopped working. ${getErrorMessage(reason)}`;
    else if (worker.requestedRuntime === 'litert') runtimeSelector.reportFailure();
    this.#terminateWorker(worker, reason);
  }

  #terminateWorker(worker: DetectorWorker, reason: Error): void {
    worker.watchdog.stop();
    worker.client.terminate(reason);
    this.#workers.delete(worker);
    if (worker === this.#worker) this.#worker = undefined;
  }

  #terminateIfReplaced(worker: DetectorWorker): void {
    if (worker !== this.#worker && worker.pendingCallCount === 0)
      this.#terminateWorker(worker, new Error('The worker is replaced.'));
  }

  #terminateAllWorkers(): void {
    this.#idleTrial.abort();
    for (const worker of this.#workers) this.#terminateWorker(worker, new Error('Detector is disposed.'));
  }

  #startWorker(runtime: RuntimeName): DetectorWorker {
    const { model, onBackendReady, timeoutSeconds, threadCount, precision, backend: choice } = this.#options;
    const client = startDetectorWorker();
    const watchdog = new Watchdog(() => client.terminate(backendErrors.createError('timeout')));
    const loadModel = async (service: Remote<DetectorService>): Promise<Backend> => {
      watchdog.start(STARTUP_TIMEOUT_SECONDS);
      const restriction = choice === 'wasm' ? undefined : await findGpuRestriction();
      // On iOS, WASM is the normal choice and needs no notice.
      if (restriction?.kind === 'crash' || choice === 'webgpu') this.#gpuFailure ??= restriction?.reason;
      const request = {
        backend: this.#gpuFailure || restriction ? 'wasm' : choice,
        threadCount,
        precision,
        runtime,
      } as const;
      let inferenceTimeoutSeconds = timeoutSeconds ?? INFERENCE_TIMEOUT_SECONDS.cpu;
      const events = {
        onBusyChange: (busy: boolean) => (busy ? watchdog.start(inferenceTimeoutSeconds) : watchdog.stop()),
        onDeviceLost: (message: string) =>
          client.terminate(backendErrors.createError('device-lost', { reason: message })),
      };
      const backendPromise = service.chooseBackend(model, request).then((backend) => {
        worker.kind = backend.kind;
        if (backend.kind === 'webgpu' && this.#pendingCallCount > 0) this.#crashMarker.markBusy();
        if (backend.kind === 'webgpu' && !backend.isSoftwareAdapter)
          inferenceTimeoutSeconds = timeoutSeconds ?? INFERENCE_TIMEOUT_SECONDS.gpu;
        return backend;
      });
      const [backend] = await Promise.all([backendPromise, service.loadModel(model, proxy(events))]);
      watchdog.stop();
      backend.fallbackReason ??= this.#gpuFailure;
      onBackendReady?.(backend);
      setTimeout(() => this.#startRuntimeTrial(this.#idleTrial.signal), TRIAL_IDLE_DELAY_MILLISECONDS);
      return backend;
    };
    const worker: DetectorWorker = {
      client,
      watchdog,
      ready: client.callService(loadModel),
      requestedRuntime: runtime,
      pendingCallCount: 0,
    };
    this.#workers.add(worker);
    // ONNX Runtime caches a failed download, so a retry needs a new worker.
    worker.ready.catch((error: Error) => client.terminate(error));
    return worker;
  }
}
