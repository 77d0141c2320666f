import {
  boxToRect,
  clamp,
  computeDistance,
  getLongSide,
  getRectCorners,
  sizeToRect,
  type Box,
  type Rect,
  type Size,
} from '../core/geometry.ts';
import type { Pixels } from '../core/raster.ts';
import type { Candidate } from '../detection/detections.ts';
import { hasRectChanged } from '../registration/frame-difference.ts';
import {
  composeHomographies,
  invertHomography,
  projectBox,
  projectPoint,
  rescaleHomography,
  type Homography,
} from '../registration/homography.ts';
import { CELL_SIDE, PAGE_SIZE, planSearchPages, renderSearchPage, type SearchPage } from './search-pages.ts';
import type { FrameDetection, RequiredBox } from './track.ts';

/** Runs the model. The detections are in the pixels of `pixels`, which it must not modify. */
export type DetectFunction = (pixels: Pixels) => Promise<Candidate[]>;

export interface SearchFrame {
  time: number;
  pixels: Pixels;
  /** `pixels` at half of their size. */
  halfPixels: Pixels;
  /** From `pixels` to the ground. */
  pose: Homography;
}

/** Earlier results that guide a search, in the frame's pixels. */
export interface SearchHints {
  /** Whether the previous frames are no reference, as after a cut. */
  isDiscontinuous: boolean;
  /** These are searched even if nothing has changed. */
  requiredBoxes: readonly RequiredBox[];
  /** Whether a detection of the previous frame is searched whole when a part of it has changed. */
  isObject(detection: Candidate): boolean;
}

/** A search's state without pixel data. It is serializable as JSON. */
export interface ChangeSearchState {
  /** The frames since the last whole search, starting with that one. */
  references: Pick<SearchFrame, 'time' | 'pose'>[];
  /** For each cell, the index of the reference in which it was last searched. */
  referenceIndices: number[];
  /** Those of the last reference. */
  detections: FrameDetection[];
}

/** The whole frame is searched after this many frames or seconds, whichever is first. */
const WHOLE_SEARCH_INTERVAL = { frames: 15, seconds: 3.1 };
/** In long sides of the frame per second. Above it the drone is not hovering, and each frame is a new view. */
const MAX_HOVER_SPEED = 0.015;
/** Above this fraction of the frame's area, pages save too little. */
const MAX_PAGE_AREA_FRACTION = 0.75;
/** The context that is searched around a cell, in pixels. With less, specks on a roof score higher as people. */
const CONTEXT_PIXELS = { default: 16, person: 48 };
/** A run of changed cells is split at this length, so that its window fits beside others on a page. */
const MAX_RUN_CELL_COUNT = 8;

/** The frame's cells, by row. */
class CellGrid {
  readonly columnCount: number;
  readonly rowCount: number;

  constructor({ width, height }: Size) {
    this.columnCount = Math.ceil(width / CELL_SIDE);
    this.rowCount = Math.ceil(height / CELL_SIDE);
  }

  getIndex(x: number, y: number): number {
    const row = clamp(Math.floor(y / CELL_SIDE), 0, this.rowCount - 1);
    return row * this.columnCount + clamp(Math.floor(x / CELL_SIDE), 0, this.columnCount - 1);
  }

  /** Returns the bounds of the cells from `firstIndex` at the top left to `lastIndex` at the bottom right. */
  getRect(firstIndex: number, lastIndex = firstIndex): Rect {
    const { columnCount } = this;
    const [x, y] = [CELL_SIDE * (firstIndex % columnCount), CELL_SIDE * Math.floor(firstIndex / columnCount)];
    const width = CELL_SIDE * ((lastIndex % columnCount) + 1) - x;
    return { x, y, width, height: CELL_SIDE * (Math.floor(lastIndex / columnCount) + 1) - y };
  }

  /** Returns the bounds of the cells that `box` touches. */
  snapBox(box: Box): Rect {
    const { x, y, width, height } = boxToRect(box);
    return this.getRect(this.getIndex(x, y), this.getIndex(x + width, y + height));
  }

  listIndices({ x, y, width, height }: Rect): number[] {
    const indices: number[] = [];
    for (let top = y; top < y + height; top += CELL_SIDE)
      for (let left = x; left < x + width; left += CELL_SIDE) indices.push(this.getIndex(left, top));
    return indices;
  }

  /** Returns the horizontal runs of the cells that are true in `mask`. */
  listRuns(mask: readonly boolean[]): Rect[] {
    const runs: Rect[] = [];
    for (let index = 0; index < mask.length; index++) {
      if (!mask[index]) continue;
      const start = index;
      while (mask[index + 1] && (index + 1) % this.columnCount > 0 && index + 1 - start < MAX_RUN_CELL_COUNT) index++;
      runs.push(this.getRect(start, index));
    }
    return runs;
  }
}

function getMaxPageCount({ width, height }: Size): number {
  return (MAX_PAGE_AREA_FRACTION * width * height) / (PAGE_SIZE.width * PAGE_SIZE.height);
}

function padRect({ x, y, width, height }: Rect, margin: number): Rect {
  return { x: x - margin, y: y - margin, width: width + 2 * margin, height: height + 2 * margin };
}

/** Returns the detections of a page that are centered in a cell that their window owns, in the frame's pixels. */
function locateDetections(
  detections: readonly Candidate[],
  windows: SearchPage,
  getOwnerIndex: (box: Box) => number,
): Candidate[] {
  return detections.flatMap((detection) => {
    const { cx, cy } = detection;
    const window = windows.find(
      ({ source, target: { x, y } }) => cx >= x && cy >= y && cx < x + source.width && cy < y + source.height,
    );
    if (!window) return [];
    const { source, target, rectIndices } = window;
    const located = { ...detection, cx: cx + source.x - target.x, cy: cy + source.y - target.y };
    return rectIndices.includes(getOwnerIndex(located)) ? located : [];
  });
}

/**
 * Searches a hover only where the image has changed since that part was last searched, and carries the other detections
 * over. The comparison is with that search and not with the previous frame, so a creeping queue is seen too. It does not
 * depend on any zone, so one that is drawn later counts the same.
 */
export class ChangeSearch {
  #state: ChangeSearchState = { references: [], referenceIndices: [], detections: [] };
  /** Parallel to the state's references. */
  #referencePixels: Pixels[] = [];

  getState(): ChangeSearchState {
    return this.#state;
  }

  /** `readHalfPixels` must return the `halfPixels` of the frame at `time`. */
  async restoreState(state: ChangeSearchState, readHalfPixels: (time: number) => Promise<Pixels>): Promise<void> {
    this.#referencePixels = await Array.fromAsync(state.references, ({ time }) => readHalfPixels(time));
    this.#state = state;
  }

  /** Returns the frame's detections by descending score. If `detect` rejects, the state is unchanged. */
  async searchFrame(frame: SearchFrame, hints: SearchHints, detect: DetectFunction): Promise<FrameDetection[]> {
    const { time, pixels, halfPixels, pose } = frame;
    const { references } = this.#state;
    const grid = new CellGrid(pixels);
    const hasReference = !hints.isDiscontinuous && this.#hasReference(frame);
    const result = hasReference ? await this.#searchChanges(frame, hints, detect) : undefined;
    const detections = result?.detections ?? (await detect(pixels));
    this.#state = {
      references: [...(result ? references : []), { time, pose }],
      referenceIndices: result?.referenceIndices ?? Array<number>(grid.columnCount * grid.rowCount).fill(0),
      detections,
    };
    this.#referencePixels = [...(result ? this.#referencePixels : []), halfPixels];
    return detections;
  }

  #hasReference({ time, pixels, pose }: SearchFrame): boolean {
    const { references } = this.#state;
    const [first] = references;
    if (getMaxPageCount(pixels) < 1) return false;
    if (!first || references.length >= WHOLE_SEARCH_INTERVAL.frames) return false;
    if (time - first.time >= WHOLE_SEARCH_INTERVAL.seconds) return false;
    const motion = composeHomographies(pose, invertHomography(first.pose));
    const maxDistance = MAX_HOVER_SPEED * getLongSide(pixels) * (time - first.time);
    return getRectCorners(sizeToRect(pixels)).every(
      (corner) => computeDistance(corner, projectPoint(motion, corner)) <= maxDistance,
    );
  }

  /** Resolves to undefined if the whole frame is as cheap to search. */
  async #searchChanges(
    { pixels, halfPixels, pose }: SearchFrame,
    { requiredBoxes, isObject }: SearchHints,
    detect: DetectFunction,
  ): Promise<Omit<ChangeSearchState, 'references'> | undefined> {
    const { references, referenceIndices, detections } = this.#state;
    const grid = new CellGrid(pixels);
    const motions = references.map((reference) => composeHomographies(pose, invertHomography(reference.pose)));
    const halfMotions = motions.map((motion) => rescaleHomography(motion, 0.5));
    const getHalfRect = (cellIndex: number): Rect => {
      const { x, y } = grid.getRect(cellIndex);
      return { x: x / 2, y: y / 2, width: CELL_SIDE / 2, height: CELL_SIDE / 2 };
    };
    const isChanged = referenceIndices.map((index, cellIndex) =>
      hasRectChanged(halfPixels, getHalfRect(cellIndex), this.#referencePixels[index]!, halfMotions[index]!),
    );
    // A tiny object that leaves shows only in the reverse comparison, since the ground was within its neighborhood.
    const inverseMotions = halfMotions.map(invertHomography);
    const hasObjectLeft = (cellIndex: number): boolean => {
      const index = referenceIndices[cellIndex]!;
      const rect = getHalfRect(cellIndex);
      const { x, y } = projectPoint(halfMotions[index]!, rect);
      const referenceRect = { ...rect, x: Math.round(x), y: Math.round(y) };
      return hasRectChanged(this.#referencePixels[index]!, referenceRect, halfPixels, inverseMotions[index]!);
    };
    const frameMotion = invertHomography(motions.at(-1)!);
    const carried = detections.map((detection) => ({
      ...detection,
      ...projectBox(frameMotion, detection),
      isCarried: true,
    }));
    const changedObjectRects = carried
      .filter(isObject)
      .map((box) => grid.snapBox(box))
      .filter((rect) => grid.listIndices(rect).some((index) => isChanged[index] || hasObjectLeft(index)));
    const regions = [
      ...[...grid.listRuns(isChanged), ...changedObjectRects].map((rect) => ({ rect, isPerson: false })),
      ...requiredBoxes.map(({ box, isPerson }) => ({ rect: grid.snapBox(box), isPerson })),
    ];
    const rects = regions.map(({ rect }) => rect);
    const pages = planSearchPages(
      regions.map(({ rect, isPerson }) => padRect(rect, CONTEXT_PIXELS[isPerson ? 'person' : 'default'])),
      pixels,
    );
    if (!pages || pages.length > getMaxPageCount(pixels)) return undefined;

    // The last rectangle on a cell owns it, so an object is reported by a window that shows all of it.
    const ownerIndices = new Int32Array(isChanged.length).fill(-1);
    rects.forEach((rect, rectIndex) => grid.listIndices(rect).forEach((index) => (ownerIndices[index] = rectIndex)));
    const getOwnerIndex = ({ cx, cy }: Box): number => ownerIndices[grid.getIndex(cx, cy)]!;
    const detectionsByPage = await Promise.all(
      pages.map(async (page) => locateDetections(await detect(renderSearchPage(page, pixels)), page, getOwnerIndex)),
    );
    return {
      referenceIndices: referenceIndices.map((index, cell) => (ownerIndices[cell]! < 0 ? index : references.length)),
      detections: [...detectionsByPage.flat(), ...carried.filter((box) => getOwnerIndex(box) < 0)].sort(
        (a, b) => b.score - a.score,
      ),
    };
  }
}
