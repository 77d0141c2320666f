import { releaseProxy, wrap, type Remote } from '../core/rpc.ts';
import { appErrors } from './errors.ts';

/** A worker whose pending calls reject when it fails or is terminated. With Comlink alone they never settle. */
export class WorkerClient<Service> {
  readonly #worker: Worker;
  readonly #remote: Remote<Service>;
  readonly #termination = new AbortController();

  constructor(worker: Worker) {
    this.#worker = worker;
    this.#remote = wrap<Service>(worker);
    const onError = ({ message }: ErrorEvent): void =>
      this.terminate(message === undefined ? appErrors.createError('worker-not-loaded') : new Error(message));
    // Comlink retains a worker until its proxy is collected, so a permanent listener would leak this client.
    worker.addEventListener('error', onError, { signal: this.#termination.signal });
  }

  /** Undefined while the worker is running. */
  get terminationReason(): Error | undefined {
    return this.#termination.signal.reason;
  }

  /** Aborting `signal` rejects at once, but does not notify the worker. */
  callService<T>(work: (remote: Remote<Service>) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const signals = signal ? [signal, this.#termination.signal] : [this.#termination.signal];
    return new Promise<T>((resolve, reject) => {
      for (const each of signals) each.throwIfAborted();
      const onAbort = ({ target }: Event): void => reject((target as AbortSignal).reason);
      for (const each of signals) each.addEventListener('abort', onAbort);
      void work(this.#remote)
        .then(resolve, reject)
        .finally(() => signals.forEach((each) => each.removeEventListener('abort', onAbort)));
    });
  }

  terminate(reason: Error): void {
    if (this.terminationReason) return;
    // Otherwise Comlink retains each pending call and its closure.
    this.#remote[releaseProxy]();
    this.#worker.terminate();
    this.#termination.abort(reason);
  }
}
