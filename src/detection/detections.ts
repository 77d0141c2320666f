import { boxToRect, getRectCorners, scaleBox, type Box, type Point } from '../core/geometry.ts';

/** A decoded anchor with one class, before NMS. */
export interface Candidate extends Box {
  score: number;
  classIndex: number;
  /** Identifies the network run that produced it: one rendering of one tile of one pass. */
  tileIndex?: number;
  /** The four corners of an oriented box, in order. The box's own fields are then their upright bounds. */
  corners?: Point[];
}

export interface Detection extends Candidate {
  /** Other classes of the same object, by descending score. The first is the runner-up. */
  alternatives: Candidate[];
  /** Below 1 if its size or position is unlikely for its class. Defaults to 1. */
  plausibility?: number;
  /** The verifier's description of its crop: a unit vector of EMBEDDING_SIZE, times 127. */
  embedding?: Int8Array;
}

export const EMBEDDING_SIZE = 32;

/** Detections as typed-array columns, by descending score, in upright image pixels. Cheap to post and to store. */
export interface Detections {
  /** cx, cy, w, h for each object. */
  boxes: Float32Array;
  scores: Float32Array;
  classes: Uint8Array;
  runnerUpClasses: Uint8Array;
  /** 0 where an object has no runner-up. */
  runnerUpScores: Float32Array;
  /** Factors in (0, 1] that lower an object's rank in review, and never hide it. Absent if all are 1. */
  plausibilities?: Float32Array;
  /** From a model of oriented boxes: x and y of four corners for each object. `boxes` holds their upright bounds. */
  corners?: Float32Array;
  /** EMBEDDING_SIZE values for each object, all 0 where it has none. Absent if the verifier did not run. */
  embeddings?: Int8Array;
}

/** Returns a candidate that is scaled about the origin. */
export function scaleCandidate<Row extends Candidate>(row: Row, scaleX: number, scaleY: number): Row {
  const { cx, cy, w, h } = row;
  const corners = row.corners?.map(({ x, y }) => ({ x: x * scaleX, y: y * scaleY }));
  return { ...row, cx: cx * scaleX, cy: cy * scaleY, w: w * scaleX, h: h * scaleY, corners };
}

function packEmbeddings(rows: readonly Detection[]): Int8Array {
  const embeddings = new Int8Array(rows.length * EMBEDDING_SIZE);
  rows.forEach(({ embedding }, index) => embedding && embeddings.set(embedding, index * EMBEDDING_SIZE));
  return embeddings;
}

export function packDetections(rows: readonly Detection[]): Detections {
  const boxes = new Float32Array(rows.length * 4);
  rows.forEach(({ cx, cy, w, h }, index) => boxes.set([cx, cy, w, h], index * 4));
  return {
    boxes,
    scores: Float32Array.from(rows, (row) => row.score),
    classes: Uint8Array.from(rows, (row) => row.classIndex),
    runnerUpClasses: Uint8Array.from(rows, (row) => row.alternatives[0]?.classIndex ?? 0),
    runnerUpScores: Float32Array.from(rows, (row) => row.alternatives[0]?.score ?? 0),
    ...(rows.some((row) => row.corners) && {
      corners: Float32Array.from(
        rows.flatMap((row) => (row.corners ?? getRectCorners(boxToRect(row))).flatMap(({ x, y }) => [x, y])),
      ),
    }),
    ...(rows.some((row) => row.embedding) && { embeddings: packEmbeddings(rows) }),
    ...(rows.some((row) => row.plausibility) && {
      plausibilities: Float32Array.from(rows, (row) => row.plausibility ?? 1),
    }),
  };
}

export function getBox({ boxes }: Pick<Detections, 'boxes'>, index: number): Box {
  return { cx: boxes[index * 4]!, cy: boxes[index * 4 + 1]!, w: boxes[index * 4 + 2]!, h: boxes[index * 4 + 3]! };
}

/** Returns the corners of an oriented box, or undefined if the model gives upright ones. */
export function getCorners({ corners }: Detections, index: number): Point[] | undefined {
  return (
    corners && [0, 2, 4, 6].map((offset) => ({ x: corners[index * 8 + offset]!, y: corners[index * 8 + offset + 1]! }))
  );
}

/** Returns the detections as objects, with their boxes multiplied by `scale`. */
export function unpackDetections(detections: Detections, scale: number): Candidate[] {
  return Array.from(detections.scores, (score, index) => ({
    ...scaleBox(getBox(detections, index), scale),
    score,
    classIndex: detections.classes[index]!,
  }));
}

/** The inverse of `packDetections` for a detector's output. A runner-up has its object's box. */
export function unpackRows(detections: Detections): Detection[] {
  return unpackDetections(detections, 1).map((row, index) => ({
    ...row,
    corners: getCorners(detections, index),
    plausibility: detections.plausibilities?.[index],
    alternatives: [
      { ...row, classIndex: detections.runnerUpClasses[index]!, score: detections.runnerUpScores[index]! },
    ],
  }));
}
