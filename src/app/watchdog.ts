/** Calls `onTimeout` after a timeout. It counts timer ticks, so time spent in system sleep is excluded. */
export class Watchdog {
  #timer?: ReturnType<typeof setInterval>;
  readonly #onTimeout: () => void;

  constructor(onTimeout: () => void) {
    this.#onTimeout = onTimeout;
  }

  start(seconds: number): void {
    this.stop();
    let remainingSeconds = seconds;
    this.#timer = setInterval(() => {
      if (--remainingSeconds > 0) return;
      this.stop();
      this.#onTimeout();
    }, 1000);
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
