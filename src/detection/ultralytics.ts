import type { Candidate } from './detections.ts';
import { backendErrors } from './errors.ts';
import type { UltralyticsManifest } from './manifest.ts';
import type { UltralyticsOutput } from './network.ts';
import { rotateBox } from './oriented-box.ts';

/** The values of one prediction: cx, cy, w, h, score, class index and, for an oriented box, its angle. */
type Prediction = [number, number, number, number, number, number, number?];

/** Reads [4 + classes + angle, anchors]. Each anchor gives its best class. */
function readAnchors({ values, dims }: UltralyticsOutput, classCount: number, minScore: number): Prediction[] {
  const anchorCount = dims[1];
  const scores = new Float32Array(anchorCount);
  const classIndices = new Uint8Array(anchorCount);
  for (let classIndex = 0, offset = 4 * anchorCount; classIndex < classCount; classIndex++) {
    for (let anchor = 0; anchor < anchorCount; anchor++, offset++) {
      // NaN fails this comparison, so it is kept and reported.
      if (values[offset]! <= scores[anchor]!) continue;
      scores[anchor] = Math.max(scores[anchor]!, values[offset]!);
      classIndices[anchor] = classIndex;
    }
  }
  const predictions: Prediction[] = [];
  for (let anchor = 0; anchor < anchorCount; anchor++) {
    if (scores[anchor]! <= minScore) continue;
    const read = (channel: number): number => values[channel * anchorCount + anchor]!;
    predictions.push([
      read(0),
      read(1),
      read(2),
      read(3),
      scores[anchor]!,
      classIndices[anchor]!,
      read(4 + classCount),
    ]);
  }
  return predictions;
}

/** Reads [detections, 6 or 7]. An upright box is two corners, and an oriented one is its center and size. */
function readRows({ values, dims }: UltralyticsOutput, isOriented: boolean, minScore: number): Prediction[] {
  const predictions: Prediction[] = [];
  for (let offset = 0; offset < values.length; offset += dims[1]) {
    const row = [...values.subarray(offset, offset + dims[1])] as Prediction;
    const [left, top, right, bottom, score, classIndex] = row;
    if (score <= minScore) continue;
    predictions.push(
      isOriented ? row : [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top, score, classIndex],
    );
  }
  return predictions;
}

/** Returns a candidate, in pixels of the unpadded input, for each prediction that scores above `minScore`. */
export function decodeUltralyticsCandidates(
  output: UltralyticsOutput,
  { classes, graph: { isOriented } }: UltralyticsManifest,
  minScore: number,
): Candidate[] {
  const predictions =
    output.layout === 'rows' ? readRows(output, isOriented, minScore) : readAnchors(output, classes.length, minScore);
  return predictions.flatMap(([x, y, w, h, score, classIndex, angle = 0]): Candidate[] => {
    if (!Number.isFinite(x + y + w + h + score + angle) || !classes[classIndex])
      throw backendErrors.createError('non-finite-output');
    if (w <= 0 || h <= 0) return [];
    const box = { cx: x - output.padding.x, cy: y - output.padding.y, w, h };
    return [{ ...(isOriented ? rotateBox(box, angle) : box), score, classIndex }];
  });
}
