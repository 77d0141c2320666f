import { useEffect, useRef, type RefObject } from 'react';

/** Returns a ref for a menu's trigger, which regains focus when a dialog opened from the menu closes. */
export function useRestoreFocus(isOpen: boolean): RefObject<HTMLButtonElement | null> {
  const ref = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    const button = ref.current;
    if (isOpen) return () => button?.focus();
  }, [isOpen]);
  return ref;
}
