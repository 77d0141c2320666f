import { sizeToRect, type Rect, type Size } from '../core/geometry.ts';
import type { Pixels } from '../core/raster.ts';
import { computeLuma } from '../detection/false-color.ts';

// A radiometric JPEG's picture may be a zoomed and shifted part of its sensor's grid, and no tag says which part.

/** In fractions of the grid's size. `side` is 1 for the whole grid. */
interface View {
  cx: number;
  cy: number;
  side: number;
}

const SAMPLES_PER_SIDE = 48;
const LUMA_BIN_COUNT = 16;
/** The fractions of the values' variance that the colors must explain to skip the search, and to accept its result. */
const EXPLAINED_VARIANCE = { certain: 0.9, min: 0.7 };
const COARSE_SEARCH = { maxZoom: 8, zoomStep: 1.1, offsetStep: 0.025, offsetStepCount: 3 };
const MIN_REFINEMENT_STEP = 0.0005;
const WHOLE_GRID: View = { cx: 0.5, cy: 0.5, side: 1 };

/** Replaces each value by its quantile, so that a few hot pixels do not dominate the variance. */
function computeQuantiles(values: Float32Array): Float32Array {
  const step = Math.ceil(values.length / 4096);
  const sorted = values.filter((value, index) => index % step === 0 && !Number.isNaN(value)).sort();
  return values.map((value) => {
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (sorted[middle]! < value) low = middle + 1;
      else high = middle;
    }
    return Number.isNaN(value) ? NaN : low / sorted.length;
  });
}

/** Returns the correlation ratio of the values in a view and the picture's colors, which no palette affects. */
function createViewScorer(values: Float32Array, picture: Pixels): (view: View) => number {
  const { width, height, data } = picture;
  const quantiles = computeQuantiles(values);
  const samples = Array.from({ length: SAMPLES_PER_SIDE ** 2 }, (_, index) => {
    const [column, row] = [index % SAMPLES_PER_SIDE, Math.floor(index / SAMPLES_PER_SIDE)];
    const [x, y] = [
      Math.floor(((column + 0.5) * width) / SAMPLES_PER_SIDE),
      Math.floor(((row + 0.5) * height) / SAMPLES_PER_SIDE),
    ];
    const [red, green, blue] = data.subarray(4 * (y * width + x));
    return {
      x: (x + 0.5) / width - 0.5,
      y: (y + 0.5) / height - 0.5,
      luma: computeLuma(red!, green!, blue!),
      isReddish: red! > blue!,
    };
  });
  const lumaQuantiles = computeQuantiles(Float32Array.from(samples, ({ luma }) => luma));
  // A rainbow palette has each luma twice, once on its red side.
  const bins = samples.map(
    ({ isReddish }, index) => 2 * Math.floor(LUMA_BIN_COUNT * lumaQuantiles[index]!) + Number(isReddish),
  );
  return ({ cx, cy, side }) => {
    if (Math.max(Math.abs(cx - 0.5), Math.abs(cy - 0.5)) > (1 - side) / 2 + 1e-9) return 0;
    const [sums, counts] = [new Float64Array(2 * LUMA_BIN_COUNT), new Float64Array(2 * LUMA_BIN_COUNT)];
    let [sum, sumOfSquares, count] = [0, 0, 0];
    samples.forEach(({ x, y }, index) => {
      const value = quantiles[Math.floor((cy + y * side) * height) * width + Math.floor((cx + x * side) * width)]!;
      if (Number.isNaN(value)) return;
      sums[bins[index]!]! += value;
      counts[bins[index]!]!++;
      sum += value;
      sumOfSquares += value * value;
      count++;
    });
    const explained = sums.reduce((total, binSum, bin) => total + (binSum && binSum ** 2 / counts[bin]!), 0);
    return (explained - sum ** 2 / count) / (sumOfSquares - sum ** 2 / count) || 0;
  };
}

function searchViews(scoreView: (view: View) => number): { view: View; score: number } {
  let best = { view: WHOLE_GRID, score: scoreView(WHOLE_GRID) };
  if (best.score >= EXPLAINED_VARIANCE.certain) return best;
  const tryView = (view: View): void => {
    const score = scoreView(view);
    if (score > best.score) best = { view, score };
  };
  const { maxZoom, zoomStep, offsetStep, offsetStepCount } = COARSE_SEARCH;
  for (let side = 1; side >= 1 / maxZoom; side /= zoomStep) {
    for (let row = -offsetStepCount; row <= offsetStepCount; row++)
      for (let column = -offsetStepCount; column <= offsetStepCount; column++)
        tryView({ cx: 0.5 + column * offsetStep * side, cy: 0.5 + row * offsetStep * side, side });
  }
  for (let step = offsetStep; step >= MIN_REFINEMENT_STEP;) {
    const { view } = best;
    for (const dx of [-step, 0, step])
      for (const dy of [-step, 0, step])
        for (const growth of [-step, 0, step])
          tryView({ cx: view.cx + dx, cy: view.cy + dy, side: view.side + growth });
    if (best.view === view) step /= 2;
  }
  return best;
}

/**
 * Returns the part of a grid of `gridSize` that `picture` shows, or undefined if it shows none, as when the camera
 * stored a visible picture. `values` is the whole grid, resampled to the size of `picture`.
 */
export function findPictureWindow(values: Float32Array, gridSize: Size, picture: Pixels): Rect | undefined {
  const { view, score } = searchViews(createViewScorer(values, picture));
  if (score < EXPLAINED_VARIANCE.min) return;
  if (view === WHOLE_GRID) return sizeToRect(gridSize);
  const [width, height] = [view.side * gridSize.width, view.side * gridSize.height];
  return { x: view.cx * gridSize.width - width / 2, y: view.cy * gridSize.height - height / 2, width, height };
}
