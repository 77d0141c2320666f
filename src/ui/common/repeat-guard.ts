import { useEffect, useRef, useState } from 'react';

/** Longer than a double tap's interval, and shorter than the time that it takes to judge a crop. */
export const REPEAT_INTERVAL_MILLISECONDS = 350;

const CONTROL_SELECTOR = 'button, [role^="menuitem"]';

/**
 * Protects every control of the page from two unintended activations: the auto-repeat of a held Enter key, and the
 * second click of a double click when the first has put another control under the pointer.
 */
export function installRepeatGuard(): void {
  const findControl = ({ target }: Event): Element | null =>
    target instanceof Element ? target.closest(CONTROL_SELECTOR) : null;
  const cancelEvent = (event: Event): void => {
    event.preventDefault();
    event.stopPropagation();
  };
  let firstControl: Element | null = null;
  const onClick = (event: MouseEvent): void => {
    const control = findControl(event);
    if (event.detail === 1) firstControl = control;
    else if (event.detail === 2 && control && control !== firstControl) cancelEvent(event);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.repeat && event.key === 'Enter' && findControl(event)) cancelEvent(event);
  };
  addEventListener('click', onClick, true);
  addEventListener('keydown', onKeyDown, true);
}

/** Returns true once `key` has been defined and unchanged for `milliseconds`. */
export function useIsStable(key: string | undefined, milliseconds = REPEAT_INTERVAL_MILLISECONDS): boolean {
  const [state, setState] = useState({ key, isStable: false });
  if (state.key !== key) setState({ key, isStable: false });
  useEffect(() => {
    if (key === undefined) return;
    const timer = setTimeout(() => setState({ key, isStable: true }), milliseconds);
    return () => clearTimeout(timer);
  }, [key, milliseconds]);
  return state.key === key && state.isStable;
}

/** Returns a predicate that is true if it was last called with the same `key`, within the repeat interval. */
export function useRepeatDetector(): (key: string) => boolean {
  const lastCall = useRef({ key: '', time: -Infinity });
  return (key) => {
    const previous = lastCall.current;
    lastCall.current = { key, time: performance.now() };
    return previous.key === key && lastCall.current.time - previous.time < REPEAT_INTERVAL_MILLISECONDS;
  };
}
