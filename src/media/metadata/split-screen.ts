import type { Raster } from '../../core/raster.ts';

const STRIP_WIDTH = 40;
const ROW_COUNT = 128;
/** Each step is measured over this many pixels to either side, which spans a divider line and resampling blur. */
const STEP_RADIUS = 2;
/** Column offsets of the reference steps. They are multiples of 8, so JPEG block edges affect all steps alike. */
const REFERENCE_OFFSETS = [-16, -8, 8, 16];
const MIN_STEP_LEVELS = 6;
const MIN_STEP_RATIO = 2;
const MIN_SEAM_ROW_FRACTION = 0.35;

/** Resolves to whether a discontinuity runs down the center column, as between the two views of a split screen. */
export async function hasCenterSeam(raster: Omit<Raster, 'close'>): Promise<boolean> {
  if (raster.width < 4 * STRIP_WIDTH || raster.width <= raster.height) return false;
  const window = { x: Math.floor((raster.width - STRIP_WIDTH) / 2), y: 0, width: STRIP_WIDTH, height: raster.height };
  const strip = await raster.readWindow(window, { width: STRIP_WIDTH, height: ROW_COUNT });
  if (!strip) return false;
  const computeStep = (row: number, offset: number): number => {
    const left = 4 * (row * STRIP_WIDTH + STRIP_WIDTH / 2 + offset - STEP_RADIUS);
    const right = left + 4 * (2 * STEP_RADIUS - 1);
    return Math.max(
      ...[0, 1, 2].map((channel) => Math.abs(strip.data[left + channel]! - strip.data[right + channel]!)),
    );
  };
  let [seamRowCount, contentRowCount] = [0, 0];
  for (let row = 0; row < ROW_COUNT; row++) {
    const step = computeStep(row, 0);
    const reference = Math.max(...REFERENCE_OFFSETS.map((offset) => computeStep(row, offset)));
    // Rows of a letterbox are uniform.
    if (step + reference > 0) contentRowCount++;
    if (step >= Math.max(MIN_STEP_LEVELS, MIN_STEP_RATIO * reference)) seamRowCount++;
  }
  return seamRowCount > MIN_SEAM_ROW_FRACTION * Math.max(contentRowCount, ROW_COUNT / 3);
}
