/** Observable state. React reads one with zustand's `useStore`, which only `ui` may import. */
export interface Store<State> {
  getState(): State;
  getInitialState(): State;
  /** Merges `change` into a copy of the state, and notifies the listeners. */
  setState(change: Partial<State> | ((state: State) => Partial<State>)): void;
  /** Sets the whole state, and notifies the listeners. */
  replaceState(state: State): void;
  /** Returns the function that unsubscribes. */
  subscribe(listener: (state: State, previous: State) => void): () => void;
}

export function createStore<State extends object>(initialState: State): Store<State> {
  let state = initialState;
  const listeners = new Set<(state: State, previous: State) => void>();
  const replaceState = (next: State): void => {
    const previous = state;
    state = next;
    for (const listener of listeners) listener(state, previous);
  };
  return {
    getState: () => state,
    getInitialState: () => initialState,
    setState: (change) => replaceState({ ...state, ...(typeof change === 'function' ? change(state) : change) }),
    replaceState,
    subscribe(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };
}

/** Resolves once the state of `store` satisfies `predicate`. */
export function waitForState<State>(store: Store<State>, predicate: (state: State) => boolean): Promise<void> {
  return new Promise((resolve) => {
    if (predicate(store.getState())) return resolve();
    const unsubscribe = store.subscribe((state) => {
      if (!predicate(state)) return;
      unsubscribe();
      resolve();
    });
  });
}
