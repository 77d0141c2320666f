import { waitForAbort } from '../../core/async.ts';
import { isIos } from '../../inference/backend.ts';

/** Prefixes a `localStorage` key that exists, and a lock that is held, while a tab uses WebGPU. */
const MARKER_PREFIX = 'speck-gpu-running-';
/** Holds the user agent string at the time of a crash, so that an updated browser tries WebGPU again. */
const CRASH_KEY = 'speck-gpu-crashed';
/** Keeps the marker between consecutive video frames, instead of rewriting it for each. */
const MARKER_LINGER_MILLISECONDS = 1000;

const REASONS = {
  ios: 'WebGPU is not used on iPhones and iPads, where it ends the tab.',
  crash: 'The tab ended during a search on WebGPU, so WASM is used. To try again, change the back end in Settings.',
};

/** Resolves to why WebGPU must not be used, if it must not. A marker without its lock is that of a crashed tab. */
export async function findGpuRestriction(): Promise<{ kind: keyof typeof REASONS; reason: string } | undefined> {
  if (isIos()) return { kind: 'ios', reason: REASONS.ios };
  const markers = Object.keys(localStorage).filter((key) => key.startsWith(MARKER_PREFIX));
  const { held = [] } = markers.length > 0 ? await navigator.locks.query() : {};
  for (const marker of markers) {
    if (held.some(({ name }) => name === marker) || localStorage.getItem(marker) === null) continue;
    localStorage.removeItem(marker);
    localStorage.setItem(CRASH_KEY, navigator.userAgent);
  }
  if (localStorage.getItem(CRASH_KEY) === navigator.userAgent) return { kind: 'crash', reason: REASONS.crash };
}

export function forgetGpuCrash(): void {
  localStorage.removeItem(CRASH_KEY);
}

/** Records that a detector is using WebGPU, for `findGpuRestriction` to find if the tab crashes. */
export class GpuCrashMarker {
  readonly #name = MARKER_PREFIX + crypto.randomUUID();
  #controller?: AbortController;
  #timer?: ReturnType<typeof setTimeout>;

  markBusy(): void {
    clearTimeout(this.#timer);
    if (this.#controller) return;
    const { signal } = (this.#controller = new AbortController());
    // Closing or reloading the tab is not a crash.
    addEventListener('pagehide', () => this.#removeMarker(), { signal });
    void navigator.locks.request(this.#name, async () => {
      if (signal.aborted) return;
      localStorage.setItem(this.#name, '');
      await waitForAbort(signal);
    });
  }

  markIdle(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#removeMarker(), MARKER_LINGER_MILLISECONDS);
  }

  #removeMarker(): void {
    localStorage.removeItem(this.#name);
    this.#controller?.abort();
    this.#controller = undefined;
  }
}
