/** Keeps the screen, and so the device, awake until `signal` aborts. */
export function holdWakeLock(signal: AbortSignal): void {
  const requestLock = async (): Promise<void> => {
    try {
      const lock = await navigator.wakeLock.request('screen');
      if (signal.aborted) await lock.release();
      else signal.addEventListener('abort', () => void lock.release());
    } catch {
      // Denied for a hidden page and on a low battery. The job continues without it.
    }
  };
  // The browser releases the lock whenever the page is hidden.
  document.addEventListener('visibilitychange', () => void requestLock(), { signal });
  void requestLock();
}
