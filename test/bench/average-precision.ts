import { rectToBox, type Box } from '../../src/core/geometry.ts';
import { computeIou } from '../../src/detection/gcd.ts';
import type { DetectionRow } from '../support/harness/open.ts';

export interface LabeledBox {
  box: Box;
  classIndex: number;
}

export interface ScoredPhoto {
  truth: LabeledBox[];
  rows: DetectionRow[];
}

/** The GCD paper's size ranges, as the square root of a box's area in pixels. */
const SIZE_RANGES = { AP: [0, 1e5], APvt: [0, 8], APt: [8, 16], APs: [16, 32], APm: [32, 1e5] } as const;
const IOU_THRESHOLDS = Array.from({ length: 10 }, (_, step) => 0.5 + step * 0.05);
const MAX_DETECTIONS_PER_PHOTO = 500;
/** A lower score threshold does not increase AP. */
export const DEFAULT_MIN_SCORE = 0.02;

/** Parses VisDrone's `left,top,width,height,score,category,…` lines. Skips categories outside 1 to `classCount`. */
export function parseLabels(text: string, classCount: number): LabeledBox[] {
  const lines = text.split(/[\r\n]/).filter((line) => line.trim());
  return lines.flatMap((line) => {
    const fields = line
      .split(',')
      .slice(0, 6)
      .map((field) => (field.trim() ? Number(field) : NaN));
    if (fields.length < 6 || !fields.every(Number.isFinite)) {
      throw new Error(`A VisDrone label must have at least six numbers separated by commas, not "${line.trim()}".`);
    }
    const [x, y, width, height, , category] = fields as DetectionRow;
    if (category < 1 || category > classCount) return [];
    return [{ box: rectToBox({ x, y, width, height }), classIndex: category - 1 }];
  });
}

interface ClassEvaluation {
  truth: Box[];
  /** Sorted by descending score. `overlaps` lists the ground-truth boxes with an IoU of at least 0.5. */
  detections: { box: Box; score: number; overlaps: { index: number; iou: number }[] }[];
}

function createClassEvaluation({ truth, rows }: ScoredPhoto, classIndex: number): ClassEvaluation {
  const boxes = truth.filter((each) => each.classIndex === classIndex).map(({ box }) => box);
  const detections = rows
    .filter((row) => row[5] === classIndex)
    .map(([x, y, width, height, score]) => {
      const box = rectToBox({ x, y, width, height });
      const overlaps = boxes
        .map((other, index) => ({ index, iou: computeIou(box, other) }))
        .filter((each) => each.iou >= 0.5);
      return { box, score, overlaps: overlaps.sort((a, b) => b.iou - a.iou) };
    });
  return { truth: boxes, detections };
}

/** Returns COCO's AP over 101 recall points, or undefined if no ground-truth box is in the size range. */
function computeClassAp(
  evaluations: ClassEvaluation[],
  iouThreshold: number,
  [minSide, maxSide]: readonly [number, number],
): number | undefined {
  const isInSizeRange = ({ w, h }: Box) => w * h >= minSide ** 2 && w * h <= maxSide ** 2;
  const truthCount = evaluations.reduce((sum, { truth }) => sum + truth.filter(isInSizeRange).length, 0);
  if (truthCount === 0) return undefined;
  const outcomes: { score: number; isTruePositive: boolean }[] = [];
  for (const { truth, detections } of evaluations) {
    const matchedIndices = new Set<number>();
    for (const { box, score, overlaps } of detections) {
      const unmatched = overlaps.filter(({ index, iou }) => iou >= iouThreshold && !matchedIndices.has(index));
      const match = unmatched.find(({ index }) => isInSizeRange(truth[index]!)) ?? unmatched[0];
      if (match) matchedIndices.add(match.index);
      if (isInSizeRange(match ? truth[match.index]! : box)) outcomes.push({ score, isTruePositive: Boolean(match) });
    }
  }
  const precisions = new Array<number>(101).fill(0);
  let truePositiveCount = 0;
  outcomes
    .sort((a, b) => b.score - a.score)
    .forEach(({ isTruePositive }, rank) => {
      truePositiveCount += Number(isTruePositive);
      const step = Math.floor((100 * truePositiveCount) / truthCount);
      precisions[step] = Math.max(precisions[step]!, truePositiveCount / (rank + 1));
    });
  for (let step = 99; step >= 0; step--) precisions[step] = Math.max(precisions[step]!, precisions[step + 1]!);
  return precisions.reduce((sum, value) => sum + value) / precisions.length;
}

/** Returns AP in percent, as pycocotools computes it. A detection in an unlabeled region is a false positive. */
export function computeAveragePrecision(photos: ScoredPhoto[], classCount: number): Record<string, number | null> {
  const rankedPhotos = photos.map(({ truth, rows }) => ({
    truth,
    rows: rows.toSorted((a, b) => b[4] - a[4]).slice(0, MAX_DETECTIONS_PER_PHOTO),
  }));
  const evaluationsByClass = Array.from({ length: classCount }, (_, index) =>
    rankedPhotos.map((photo) => createClassEvaluation(photo, index)),
  );
  const computeMeanAp = (thresholds: number[], sizeRange: readonly [number, number]) => {
    const values = evaluationsByClass.flatMap((evaluations) =>
      thresholds.flatMap((iouThreshold) => computeClassAp(evaluations, iouThreshold, sizeRange) ?? []),
    );
    return values.length
      ? Number(((100 * values.reduce((sum, value) => sum + value)) / values.length).toFixed(2))
      : null;
  };
  const apBySize = Object.entries(SIZE_RANGES).map(([name, sizeRange]) => [
    name,
    computeMeanAp(IOU_THRESHOLDS, sizeRange),
  ]);
  return { ...Object.fromEntries(apBySize), AP50: computeMeanAp([0.5], SIZE_RANGES.AP) };
}
