import { expect, test, vi } from 'vitest';
import { createStore } from '../../src/core/store.ts';

test('setState merges, replaceState replaces, and a listener gets both states until it unsubscribes', () => {
  const store = createStore<{ count: number; name?: string }>({ count: 0, name: 'a' });
  const listener = vi.fn();
  const unsubscribe = store.subscribe(listener);
  store.setState(({ count }) => ({ count: count + 1 }));
  unsubscribe();
  store.replaceState({ count: 5 });
  expect(listener.mock.calls).toEqual([
    [
      { count: 1, name: 'a' },
      { count: 0, name: 'a' },
    ],
  ]);
  expect(store.getState()).toEqual({ count: 5 });
});
