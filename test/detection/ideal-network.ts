import { boxToRect, intersectRects, rectToBox, sizeToRect } from '../../src/core/geometry.ts';
import { createAnchorGrid } from '../../src/detection/anchors.ts';
import { detectObjects } from '../../src/detection/detect.ts';
import { getBox } from '../../src/detection/detections.ts';
import { DEFAULT_DETECTION_SETTINGS } from '../../src/detection/settings.ts';
import { Stopwatch } from '../../src/detection/stopwatch.ts';
import { TEST_MANIFEST } from '../support/manifest.ts';

/**
 * Detects every object of 6 to 200 px. Like a real network, it also reports objects that a tile truncates, and a
 * fragment of each that is too large. Its input is the list of visible boxes instead of pixels.
 */
function runIdealNetwork({ width, height, visible }) {
  const paddedSize = { width: Math.ceil(width / 32) * 32, height: Math.ceil(height / 32) * 32 };
  const anchors = createAnchorGrid(TEST_MANIFEST.anchors, paddedSize);
  const logits = new Float32Array(anchors.count * 2).fill(-9);
  const deltas = new Float32Array(anchors.count * 4);
  visible.forEach((box, row) => {
    const isTooLarge = Math.max(box.w, box.h) > 200;
    const { cx, cy, w, h } = isTooLarge ? { ...box, w: 30, h: 30 } : box;
    if (Math.max(w, h) < 6) return;
    const anchor = anchors.getAnchor(row);
    logits[row * 2 + box.classIndex] = isTooLarge ? 0 : 2;
    deltas.set([(cx - anchor.cx) / 4, (cy - anchor.cy) / 4, 2 * Math.log(w / 16), 2 * Math.log(h / 16)], row * 4);
  });
  return { logits, deltas, paddedSize };
}

/** Not gray, so that a tile has one rendering. */
const COLOR_PIXEL = Uint8ClampedArray.of(90, 120, 80, 255);

/** Runs `detectObjects` on a simulated image that contains `objects`. */
export async function detectWithIdealNetwork(size, objects, settings = {}, { manifest = TEST_MANIFEST, ...job } = {}) {
  const readWindow = async (window, target) => {
    const [scaleX, scaleY] = [target.width / window.width, target.height / window.height];
    const visible = objects.flatMap(({ cx, cy, w, h, classIndex }) => {
      const scaledBox = { cx: (cx - window.x) * scaleX, cy: (cy - window.y) * scaleY, w: w * scaleX, h: h * scaleY };
      const clipped = rectToBox(intersectRects(boxToRect(scaledBox), sizeToRect(target)));
      return clipped.w > 1 && clipped.h > 1 ? [{ ...clipped, classIndex }] : [];
    });
    return { ...target, data: COLOR_PIXEL, visible };
  };
  const inputSizes = [];
  const run = async (pixels) => {
    inputSizes.push(pixels);
    return runIdealNetwork(pixels);
  };
  const detections = await detectObjects({
    raster: { ...size, readWindow },
    network: { manifest, run },
    settings: { ...DEFAULT_DETECTION_SETTINGS, ...settings },
    stopwatch: new Stopwatch(),
    ...job,
  });
  const detected = Array.from(detections.classes, (classIndex, index) => ({
    ...getBox(detections, index),
    classIndex,
    plausibility: detections.plausibilities?.[index] ?? 1,
  }));
  const megapixels = inputSizes.reduce((sum, { width, height }) => sum + (width * height) / 1e6, 0);
  return { detections: detected.sort((a, b) => a.cx - b.cx), megapixels, inputSizes };
}
