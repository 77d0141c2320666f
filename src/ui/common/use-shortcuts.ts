import { useEffect, useEffectEvent } from 'react';
import { getShortcutKey } from './shortcut-key.ts';

/** By `getShortcutKey` in lower case, with "mod+" before it for Control or Command. */
export type Shortcuts = Record<string, ((event: KeyboardEvent) => void) | undefined | false>;

const TEXT_INPUT_SELECTOR =
  'textarea, input:not([type="checkbox"], [type="range"], [type="file"]), [role="dialog"], [role="menu"]';
const ARROW_KEY_SELECTOR = 'input, select, [role="tab"]';
const ENTER_KEY_SELECTOR = 'input, select, button';

/** Registers page-wide shortcuts, except in text inputs. With `first`, they run in the capture phase. */
export function useShortcuts(shortcuts: Shortcuts, { first = false } = {}): void {
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    const name = (event.ctrlKey || event.metaKey ? 'mod+' : '') + getShortcutKey(event).toLowerCase();
    const action = shortcuts[name];
    const isArrow = name.startsWith('arrow');
    if (!action || event.defaultPrevented || event.altKey) return;
    const isTargetWithin = (selector: string): boolean => (event.target as Element).closest(selector) !== null;
    if (
      isTargetWithin(TEXT_INPUT_SELECTOR) ||
      (isArrow && isTargetWithin(ARROW_KEY_SELECTOR)) ||
      (name === 'enter' && isTargetWithin(ENTER_KEY_SELECTOR))
    )
      return;
    event.preventDefault();
    // Key repeat must not review objects that the user has not seen.
    if (!event.repeat || isArrow) action(event);
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => onKeyDown(event);
    addEventListener('keydown', listener, first);
    return () => removeEventListener('keydown', listener, first);
  }, [first]);
}
