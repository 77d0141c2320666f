export function countBy<Item, Key>(items: Iterable<Item>, getKey: (item: Item) => Key): Map<Key, number> {
  return new Map(
    Map.groupBy(items, getKey)
      .entries()
      .map(([key, { length }]) => [key, length]),
  );
}

/** Yields slices of at most `size` rows. The default is few enough to format without blocking the main thread. */
export function* splitIntoBatches<Row>(rows: readonly Row[], size = 500): Generator<Row[]> {
  for (let start = 0; start < rows.length; start += size) yield rows.slice(start, start + size);
}
