import { boxToRect, intersectRects, scaleSize, sizeToRect, type Rect, type Size } from '../core/geometry.ts';
import type { Pixels, Raster } from '../core/raster.ts';
import { decodeCandidates } from './decode.ts';
import type { Candidate } from './detections.ts';
import { mergeRenderings } from './filters.ts';
import type { Manifest } from './manifest.ts';
import type { Network } from './network.ts';
import type { ScalePass } from './scale.ts';
import type { DetectionSettings } from './settings.ts';
import { Stopwatch } from './stopwatch.ts';
import { createThermalRenderings } from './thermal.ts';
import { computeTiles, type Tile } from './tiling.ts';

/** Bounds the network's memory. An image with no more pixels than such a tile is not split. */
const DEFAULT_TILE_SIZE = 1536;

export interface TileResult {
  candidates: Candidate[];
  /** The network's total input for the tile. */
  megapixels: number;
}

/** The finished tiles of one image, model and settings. It lets an interrupted run resume. */
export interface TileCache {
  get(key: string): TileResult | undefined;
  set(key: string, result: TileResult): void;
}

interface TileTask extends Tile {
  pass: ScalePass;
  /** Image pixels per input pixel. The two axes differ slightly, since the scaled size is rounded. */
  scaleX: number;
  scaleY: number;
}

function getMaxTileSize({ width, height }: Size, manifest: Manifest, requestedSide: number | undefined): Size {
  if (manifest.format === 'ultralytics' && !(manifest.graph.isDynamic && requestedSide))
    return manifest.graph.inputSize;
  const side = requestedSide ?? (width * height <= DEFAULT_TILE_SIZE ** 2 ? 2 * DEFAULT_TILE_SIZE : DEFAULT_TILE_SIZE);
  return { width: side, height: side };
}

function planTileTasks(size: Size, pass: ScalePass, manifest: Manifest, tileSide: number | undefined): TileTask[] {
  const { input, objectSizeRangePixels } = manifest;
  const scaledSize = scaleSize(size, pass.scale);
  const tiles = computeTiles(scaledSize, {
    maxTileSize: getMaxTileSize(scaledSize, manifest, tileSide),
    margin: Math.round(Math.min(pass.maxObjectSize * pass.scale, objectSizeRangePixels[1]) / 2),
    alignment: input.sizeMultiple,
  });
  return tiles.map((tile) => ({
    ...tile,
    pass,
    scaleX: size.width / scaledSize.width,
    scaleY: size.height / scaledSize.height,
  }));
}

function getSourceWindow({ window, scaleX, scaleY }: TileTask): Rect {
  return { x: window.x * scaleX, y: window.y * scaleY, width: window.width * scaleX, height: window.height * scaleY };
}

/** Returns the candidates that are centered in the tile's core and within its pass's size range, in image pixels. */
function selectTileCandidates(candidates: Candidate[], task: TileTask, tileIndex: number, size: Size): Candidate[] {
  const { window, core, pass, scaleX, scaleY } = task;
  const image = sizeToRect(size);
  const selected: Candidate[] = [];
  for (const { cx, cy, w, h, score, classIndex, corners } of candidates) {
    const box = { cx: (cx + window.x) * scaleX, cy: (cy + window.y) * scaleY, w: w * scaleX, h: h * scaleY };
    const { x, y, width, height } = intersectRects(boxToRect(box), image);
    const centerX = x + width / 2;
    const centerY = y + height / 2;
    const isInCore =
      centerX >= core.x * scaleX &&
      centerY >= core.y * scaleY &&
      centerX <= (core.x + core.width) * scaleX &&
      centerY <= (core.y + core.height) * scaleY;
    const length = Math.max(width, height);
    const isInImage = width * height > (box.w * box.h) / 4;
    if (!isInCore || !isInImage || length < pass.minObjectSize || length > pass.maxObjectSize) continue;
    if (corners) {
      const imageCorners = corners.map((corner) => ({
        x: (corner.x + window.x) * scaleX,
        y: (corner.y + window.y) * scaleY,
      }));
      selected.push({ ...box, score, classIndex, tileIndex, corners: imageCorners });
    } else selected.push({ cx: centerX, cy: centerY, w: width, h: height, score, classIndex, tileIndex });
  }
  return selected;
}

/** Runs the passes tile by tile. Yields each tile's candidates in order, and the progress from 0 to 1. */
export async function* runTiledInference(
  raster: Raster,
  network: Network,
  passes: readonly ScalePass[],
  settings: DetectionSettings,
  stopwatch: Stopwatch,
  tileCache?: TileCache,
): AsyncGenerator<{ candidates: Candidate[]; progress: number }> {
  const minScore = settings.minScore ?? network.manifest.thresholds.minScore;
  const tasks = passes.flatMap((pass) => planTileTasks(raster, pass, network.manifest, settings.tileSize));
  const getTileArea = ({ window }: TileTask): number => window.width * window.height;
  const totalArea = tasks.reduce((sum, task) => sum + getTileArea(task), 0);
  const prefetchTile = (task: TileTask | undefined): Promise<Pixels | undefined> | undefined => {
    if (!task || tileCache?.get(JSON.stringify(task))) return undefined;
    const { width, height } = task.window;
    const window = intersectRects(getSourceWindow(task), sizeToRect(raster));
    const pendingPixels = stopwatch.measureSync('preparation', () => raster.readWindow(window, { width, height }));
    // A rejection is handled where the tile is awaited, or ignored if the run ends first.
    pendingPixels.catch(() => undefined);
    return pendingPixels;
  };

  const runTile = async (task: TileTask, index: number, pixels: Pixels | undefined): Promise<Candidate[]> => {
    const tileStopwatch = new Stopwatch();
    let result = tileCache?.get(JSON.stringify(task));
    if (!result) {
      const renderings = pixels ? stopwatch.measureSync('preparation', () => createThermalRenderings(pixels)) : [];
      const outputs = await Promise.all(renderings.map((rendering) => network.run(rendering, tileStopwatch)));
      const candidatesByRendering = outputs.map((output, renderingIndex) => {
        const tileIndex = renderingIndex * tasks.length + index;
        return stopwatch.measureSync('boxDecoding', () =>
          selectTileCandidates(decodeCandidates(output, network.manifest, minScore), task, tileIndex, raster),
        );
      });
      const candidates = mergeRenderings(candidatesByRendering, network.manifest);
      result = { candidates, megapixels: tileStopwatch.timings.megapixels };
      tileCache?.set(JSON.stringify(task), result);
    }
    stopwatch.addTimings({ ...tileStopwatch.timings, megapixels: result.megapixels });
    return result.candidates;
  };

  let completedArea = 0;
  const pendingTiles: { task: TileTask; candidates: Promise<Candidate[]> }[] = [];
  let nextPixels = prefetchTile(tasks[0]);
  for (const [index, task] of tasks.entries()) {
    const candidates = runTile(task, index, await nextPixels);
    candidates.catch(() => undefined);
    pendingTiles.push({ task, candidates });
    // File reads and GPU inference are asynchronous, so the next tile is prefetched.
    nextPixels = prefetchTile(tasks[index + 1]);
    while (pendingTiles.length >= (index + 1 < tasks.length ? (network.concurrency ?? 1) : 1)) {
      const oldest = pendingTiles.shift()!;
      completedArea += getTileArea(oldest.task);
      yield { candidates: await oldest.candidates, progress: completedArea / totalArea };
    }
  }
}
