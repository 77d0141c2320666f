import Flatbush from 'flatbush';
import type { Box, Rect } from './geometry.ts';

/** Returns a query for the items whose bounds intersect a rectangle, in their original order. */
export function createRectIndex<Item>(items: readonly Item[], getBounds: (item: Item) => Rect): (area: Rect) => Item[] {
  if (items.length === 0) return () => [];
  const index = new Flatbush(items.length);
  for (const { x, y, width, height } of items.map(getBounds)) index.add(x, y, x + width, y + height);
  index.finish();
  return ({ x, y, width, height }) =>
    index
      .search(x, y, x + width, y + height)
      .sort((a, b) => a - b)
      .map((itemIndex) => items[itemIndex]!);
}

/** Returns the indices, in any order, of the boxes centered within `radius` times `box`'s width and height of it. */
export type CenterIndex = (box: Box, radius: number) => number[];

export function createCenterIndex(boxes: readonly Box[]): CenterIndex {
  if (boxes.length === 0) return () => [];
  const index = new Flatbush(boxes.length, 8);
  for (const { cx, cy } of boxes) index.add(cx, cy);
  index.finish();
  return ({ cx, cy, w, h }, radius) => index.search(cx - radius * w, cy - radius * h, cx + radius * w, cy + radius * h);
}
