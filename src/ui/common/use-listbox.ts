import { defaultRangeExtractor, useVirtualizer, type Virtualizer } from '@tanstack/react-virtual';
import { useCallback, useEffect, useId, type HTMLAttributes, type RefObject } from 'react';
import { clamp } from '../../core/geometry.ts';

interface ListboxOptions {
  label: string;
  count: number;
  /** -1 for none. */
  selected: number;
  onSelect: (index: number) => void;
  /** The number of options in one line. */
  perLine?: number;
  linePixels: number;
  horizontal?: boolean;
}

interface Listbox {
  virtualizer: Virtualizer<HTMLElement, Element>;
  listProps: HTMLAttributes<HTMLElement>;
  optionProps(index: number): HTMLAttributes<HTMLElement>;
}

/** A virtualized listbox with one tab stop and arrow-key navigation. */
export function useListbox(ref: RefObject<HTMLElement | null>, options: ListboxOptions): Listbox {
  const { label, count, selected, onSelect, perLine = 1, linePixels, horizontal } = options;
  const id = useId();
  const line = Math.floor(selected / perLine);
  const virtualizer = useVirtualizer({
    count: Math.ceil(count / perLine),
    horizontal,
    getScrollElement: () => ref.current,
    estimateSize: () => linePixels,
    useFlushSync: false,
    // A screen reader needs the selected option to exist, even out of view.
    rangeExtractor: useCallback(
      (range: Parameters<typeof defaultRangeExtractor>[0]) => {
        const lines = defaultRangeExtractor(range);
        return line < 0 || lines.includes(line) ? lines : [...lines, line].sort((a, b) => a - b);
      },
      [line],
    ),
  });
  useEffect(() => virtualizer.measure(), [virtualizer, linePixels]);
  useEffect(() => {
    if (line >= 0) virtualizer.scrollToIndex(line);
  }, [virtualizer, line, linePixels]);

  const offsetsByKey: Record<string, number> = {
    ArrowLeft: -1,
    ArrowRight: 1,
    ArrowUp: -perLine,
    ArrowDown: perLine,
    PageUp: -5 * perLine,
    PageDown: 5 * perLine,
    Home: -count,
    End: count,
  };
  return {
    virtualizer,
    listProps: {
      role: 'listbox',
      tabIndex: 0,
      'aria-label': label,
      'aria-orientation': horizontal ? 'horizontal' : undefined,
      'aria-activedescendant': selected >= 0 && virtualizer.getVirtualItems().length > 0 ? id + selected : undefined,
      onKeyDown(event) {
        const offset = offsetsByKey[event.key];
        if (!offset || event.defaultPrevented || event.altKey || event.metaKey) return;
        event.preventDefault();
        onSelect(clamp(selected + offset, 0, count - 1));
      },
    },
    optionProps: (index) => ({
      id: id + index,
      role: 'option',
      'aria-selected': index === selected,
      'aria-posinset': index + 1,
      'aria-setsize': count,
      onClick: () => onSelect(index),
    }),
  };
}
