/** Await it often in long work: it yields to the event loop once per time slice, and rejects after an abort. */
export type YieldPoint = () => Promise<void>;

const TIME_SLICE_MILLISECONDS = 20;

/** Uses a MessageChannel, since browsers throttle timers in a hidden tab. */
async function yieldToEventLoop(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  await new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(undefined);
  });
  port1.close();
}

export function createYieldPoint(signal?: AbortSignal): YieldPoint {
  let sliceStart = performance.now();
  return async () => {
    if (performance.now() - sliceStart >= TIME_SLICE_MILLISECONDS) {
      await yieldToEventLoop();
      sliceStart = performance.now();
    }
    signal?.throwIfAborted();
  };
}

/** Resolves when `signal` aborts. Race it with a promise that takes no signal. */
export function waitForAbort(signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve) => (signal.aborted ? resolve(undefined) : signal.addEventListener('abort', resolve)));
}
