const MAX_SAMPLE_COUNT = 12;
const MIN_ELAPSED_MILLISECONDS = 4000;

/** Estimates the time per photo from recent completion times. */
export class EtaEstimator {
  #completionTimes: number[];
  #startedAt = 0;
  #initialEstimate?: number;

  constructor(now: number) {
    this.#completionTimes = [now];
  }

  /** Provides an estimate before any photo has completed, as for a single mosaic. */
  recordProgress(fraction: number, now: number): void {
    if (fraction === 0) this.#startedAt = now;
    else if (now - this.#startedAt > MIN_ELAPSED_MILLISECONDS)
      this.#initialEstimate = (now - this.#startedAt) / fraction;
  }

  recordCompletion(now: number): void {
    this.#completionTimes = [...this.#completionTimes, now].slice(-MAX_SAMPLE_COUNT);
  }

  /** The median ignores a system sleep. It is over pairs of photos, since concurrent ones complete in bursts. */
  getMillisecondsPerPhoto(): number | undefined {
    const intervals = this.#completionTimes.slice(2).map((time, index) => (time - this.#completionTimes[index]!) / 2);
    return intervals.sort((a, b) => a - b)[Math.floor((intervals.length - 1) / 2)] ?? this.#initialEstimate;
  }
}
