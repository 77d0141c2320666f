import { intersectRects, sizeToRect, type Point, type Rect, type Size } from '../core/geometry.ts';
import { NO_DATA_GRAY, type Pixels } from '../core/raster.ts';

/** A region of a frame that is searched. */
export interface SearchWindow {
  /** In the frame's pixels. */
  source: Rect;
  /** The position of `source` on its page. */
  target: Point;
  /** The indices of the requested rectangles that it contains. */
  rectIndices: number[];
}

/** Windows that are packed into one model input. */
export type SearchPage = SearchWindow[];

/** Windows and pages are made of square cells of this side, in pixels. */
export const CELL_SIDE = 16;
/** All pages have one size, since a runtime may compile the model again for each. */
export const PAGE_SIZE: Size = { width: 640, height: 320 };
/** Windows are merged only up to this size, since larger ones would leave gaps on a page. */
const MAX_MERGED_SIZE: Size = { width: 320, height: 192 };

function getArea({ width, height }: Size): number {
  return width * height;
}

function uniteRects(a: Rect, b: Rect): Rect {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  return {
    x,
    y,
    width: Math.max(a.x + a.width, b.x + b.width) - x,
    height: Math.max(a.y + a.height, b.y + b.height) - y,
  };
}

/** Starts with a window for each of `rects`, and merges two wherever that saves area. */
function createWindows(rects: readonly Rect[], frameSize: Size): Omit<SearchWindow, 'target'>[] {
  const windows: Omit<SearchWindow, 'target'>[] = [];
  for (const [rectIndex, rect] of rects.entries()) {
    let source = intersectRects(rect, sizeToRect(frameSize));
    const rectIndices = [rectIndex];
    for (;;) {
      let [bestIndex, bestSaving] = [-1, -1];
      for (let index = 0; index < windows.length; index++) {
        const other = windows[index]!.source;
        const union = uniteRects(source, other);
        const saving = getArea(source) + getArea(other) - getArea(union);
        if (saving <= bestSaving) continue;
        if (union.width > Math.max(MAX_MERGED_SIZE.width, source.width, other.width)) continue;
        if (union.height > Math.max(MAX_MERGED_SIZE.height, source.height, other.height)) continue;
        [bestIndex, bestSaving] = [index, saving];
      }
      if (bestIndex < 0) break;
      const [merged] = windows.splice(bestIndex, 1);
      source = uniteRects(source, merged!.source);
      rectIndices.push(...merged!.rectIndices);
    }
    windows.push({ source, rectIndices });
  }
  return windows;
}

/** Returns the topmost position for `size` below `skyline`, which has a page's used height for each column of cells. */
function findPosition(skyline: readonly number[], { width, height }: Size): Point | undefined {
  const columnCount = Math.ceil(width / CELL_SIDE);
  let best: Point | undefined;
  for (let column = 0; column + columnCount <= skyline.length; column++) {
    const y = Math.max(...skyline.slice(column, column + columnCount));
    if (y + height <= PAGE_SIZE.height && y < (best?.y ?? Infinity)) best = { x: column * CELL_SIDE, y };
  }
  return best;
}

/** Returns pages on which each of `rects` lies whole, or undefined if one is larger than a page. */
export function planSearchPages(rects: readonly Rect[], frameSize: Size): SearchPage[] | undefined {
  const pages: { skyline: number[]; windows: SearchWindow[] }[] = [];
  const windows = createWindows(rects, frameSize).sort(
    ({ source: a }, { source: b }) => b.height - a.height || b.width - a.width,
  );
  for (const window of windows) {
    const { width, height } = window.source;
    if (width > PAGE_SIZE.width || height > PAGE_SIZE.height) return undefined;
    const page =
      pages.find(({ skyline }) => findPosition(skyline, window.source)) ??
      pages[pages.push({ skyline: Array<number>(PAGE_SIZE.width / CELL_SIDE).fill(0), windows: [] }) - 1]!;
    const target = findPosition(page.skyline, window.source)!;
    const bottom = target.y + CELL_SIDE * Math.ceil(height / CELL_SIDE);
    page.skyline.fill(bottom, target.x / CELL_SIDE, Math.ceil((target.x + width) / CELL_SIDE));
    page.windows.push({ ...window, target });
  }
  return pages.map((page) => page.windows);
}

export function renderSearchPage(windows: SearchPage, frame: Pixels): Pixels {
  const { width, height } = PAGE_SIZE;
  const data = new Uint8ClampedArray(
    new Uint32Array(width * height).fill(0xff000000 | (NO_DATA_GRAY * 0x10101)).buffer,
  );
  for (const { source, target } of windows) {
    for (let row = 0; row < source.height; row++) {
      const start = 4 * ((source.y + row) * frame.width + source.x);
      data.set(frame.data.subarray(start, start + 4 * source.width), 4 * ((target.y + row) * width + target.x));
    }
  }
  return { data, width, height };
}
