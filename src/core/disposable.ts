// Safari lacks these symbols. The build lowers `using` to code that falls back to the registered ones.
(Symbol as { dispose?: symbol }).dispose ??= Symbol.for('Symbol.dispose');
(Symbol as { asyncDispose?: symbol }).asyncDispose ??= Symbol.for('Symbol.asyncDispose');

/** For `using _ = deferCleanup(...)`: runs `cleanup` when the block ends, however it ends. */
export function deferCleanup(cleanup: () => void): Disposable {
  return { [Symbol.dispose]: cleanup };
}

/** Returns `resource` as one that `using` closes. */
export function makeDisposable<Resource extends { close(): void }>(resource: Resource): Resource & Disposable {
  return Object.assign(
    resource,
    deferCleanup(() => resource.close()),
  );
}
