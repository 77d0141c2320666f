import { createStore } from '../core/store.ts';
import type { Platform } from './platform.ts';

export interface JobOptions {
  /** Jobs with the same lock name run one at a time, in all tabs together. Without one, the job starts at once. */
  lockName?: string;
  /** Cancels the job, whether it is waiting or running. */
  signal?: AbortSignal;
  /** A background job neither keeps the device awake nor counts as activity that a reload would interrupt. */
  isBackground?: boolean;
  /** Called if another job holds the lock. */
  onBlocked?(): void;
}

/**
 * Runs a session's long jobs: photos and mosaics, video, and overlap checks. A job checkpoints to the store and reads
 * its remaining work once it holds the lock, so resuming after a crash and taking over from another tab are the same.
 */
export class JobScheduler implements AsyncDisposable {
  /** `runningJobCount` excludes background jobs. */
  readonly store = createStore({ runningJobCount: 0 });
  readonly #platform: Pick<Platform, 'lockManager' | 'holdWakeLock'>;
  readonly #pendingJobs = new Set<Promise<unknown>>();
  readonly #disposal = new AbortController();

  constructor(platform: Pick<Platform, 'lockManager' | 'holdWakeLock'>) {
    this.#platform = platform;
  }

  /** Aborts when the scheduler is disposed. */
  get signal(): AbortSignal {
    return this.#disposal.signal;
  }

  /** Resolves to the result of `work`. The signal that `work` receives aborts on cancellation, and when it settles. */
  runJob<Result>(options: JobOptions, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const completion = new AbortController();
    const signal = AbortSignal.any([this.signal, completion.signal, ...(options.signal ? [options.signal] : [])]);
    const job = this.#acquireLock(options, signal, () => this.#executeJob(options, signal, work)).finally(() => {
      completion.abort();
      this.#pendingJobs.delete(job);
    });
    this.#pendingJobs.add(job);
    return job;
  }

  /** Cancels all jobs, and resolves once they have saved their checkpoints. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#disposal.abort();
    await Promise.allSettled(this.#pendingJobs);
  }

  async #acquireLock<Result>(
    { lockName, onBlocked }: JobOptions,
    signal: AbortSignal,
    callback: () => Promise<Result>,
  ): Promise<Result> {
    if (!lockName) return callback();
    const { lockManager } = this.#platform;
    return lockManager.request(lockName, { ifAvailable: true }, (lock) => {
      if (lock) return callback();
      onBlocked?.();
      return lockManager.request(lockName, { signal }, callback);
    });
  }

  async #executeJob<Result>(
    { isBackground }: JobOptions,
    signal: AbortSignal,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    signal.throwIfAborted();
    if (isBackground) return work(signal);
    this.#platform.holdWakeLock?.(signal);
    this.store.setState(({ runningJobCount }) => ({ runningJobCount: runningJobCount + 1 }));
    try {
      return await work(signal);
    } finally {
      this.store.setState(({ runningJobCount }) => ({ runningJobCount: runningJobCount - 1 }));
    }
  }
}
