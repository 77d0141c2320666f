import { computeDistance, getBoxCenter, type Box, type Point } from '../core/geometry.ts';
import type { MotionEstimate } from '../registration/camera-motion.ts';
import { projectPoint } from '../registration/homography.ts';
import type { TrackClassification } from './classification.ts';
import { computeViewQuality, getBoxLength, getDefaultThreshold, type FrameDetection, type Track } from './track.ts';
import { Tracker, type TrackerOptions, type TrackerState } from './tracker.ts';
import type { TrackingResult, TrackTable } from './tracking-result.ts';

export type TrackingConfig = Pick<TrackingResult, 'size' | 'model' | 'plan'>;

/** One row of a `TrackTable`. */
interface TrackRecord extends TrackClassification {
  id: number;
  bestFrameIndex: number;
  frameIndices: Uint32Array;
  boxes: Float32Array;
}

/** The points of an active track. */
interface TrackHistory {
  frameIndices: number[];
  boxes: number[];
  /** Where the track started or last moved to, projected into the latest frame. */
  keyPoint?: Point & { moveTime?: number };
  /** The number of trailing points that are kept only if the track moves soon. */
  provisionalCount: number;
  bestView?: { frameIndex: number; quality: number };
}

/** What a recorder needs, besides its partial result, to continue identically. It is serializable as JSON. */
export interface RecorderState {
  tracker: TrackerState;
  histories: [trackId: number, history: TrackHistory][];
  /** The track ID of each row of the partial result's table. */
  rowIds: number[];
}

/**
 * A track moves when its displacement exceeds `lengths` of its box. Points within `marginSeconds` of a move are all kept,
 * so that braking and pulling away are not smeared. Otherwise one is kept every `seconds`, so a parked car needs few.
 */
const POINT_SPACING = { lengths: 0.12, marginSeconds: 0.8, seconds: 3 };
/** A track is not stored if its confidence is below this fraction of its default threshold. */
const MIN_STORED_CONFIDENCE_RATIO = 0.6;

function packTracks(records: TrackRecord[]): TrackTable {
  const pointOffsets = new Uint32Array(records.length + 1);
  records.forEach(({ frameIndices }, row) => (pointOffsets[row + 1] = pointOffsets[row]! + frameIndices.length));
  const frameIndices = new Uint32Array(pointOffsets.at(-1)!);
  const boxes = new Float32Array(4 * frameIndices.length);
  records.forEach((record, row) => {
    frameIndices.set(record.frameIndices, pointOffsets[row]);
    boxes.set(record.boxes, 4 * pointOffsets[row]!);
  });
  const classes = Uint8Array.from(records, ({ classIndex }) => classIndex);
  const confidences = Float32Array.from(records, ({ confidence }) => confidence);
  const bestFrameIndices = Uint32Array.from(records, ({ bestFrameIndex }) => bestFrameIndex);
  return { pointOffsets, classes, confidences, bestFrameIndices, frameIndices, boxes };
}

function unpackTrack(table: TrackTable, row: number, id: number): TrackRecord {
  const [start, end] = [table.pointOffsets[row]!, table.pointOffsets[row + 1]!];
  return {
    id,
    classIndex: table.classes[row]!,
    confidence: table.confidences[row]!,
    bestFrameIndex: table.bestFrameIndices?.[row] ?? table.frameIndices[start]!,
    frameIndices: table.frameIndices.subarray(start, end),
    boxes: table.boxes.subarray(4 * start, 4 * end),
  };
}

/** Appends the point of the last of `frameTimes`. */
function appendPoint(history: TrackHistory, box: Box, frameTimes: readonly number[]): void {
  const { keyPoint, frameIndices, boxes } = history;
  const time = frameTimes.at(-1)!;
  const center = getBoxCenter(box);
  frameIndices.push(frameTimes.length - 1);
  boxes.push(box.cx, box.cy, box.w, box.h);
  const hasMoved = !keyPoint || computeDistance(keyPoint, center) > POINT_SPACING.lengths * getBoxLength(box);
  if (hasMoved) history.keyPoint = { ...center, moveTime: keyPoint && time };
  const isNearMove = hasMoved || time - (keyPoint.moveTime ?? -Infinity) < POINT_SPACING.marginSeconds;
  history.provisionalCount = isNearMove ? 0 : history.provisionalCount + 1;
  while (history.provisionalCount > 1) {
    const index = frameIndices.length - history.provisionalCount;
    const getTime = (offset: number): number => frameTimes[frameIndices[index + offset]!]!;
    if (time - getTime(0) < POINT_SPACING.marginSeconds) break;
    history.provisionalCount--;
    if (getTime(1) - getTime(-1) > POINT_SPACING.seconds) continue;
    frameIndices.splice(index, 1);
    boxes.splice(4 * index, 4);
  }
}

/** Tracks a video's detections frame by frame, and accumulates the `TrackingResult`. */
export class TrackRecorder {
  readonly tracker: Tracker;
  readonly #config: TrackingConfig;
  /** By track ID. */
  #histories = new Map<number, TrackHistory>();
  #endedRecords: TrackRecord[] = [];
  #frameTimes: number[] = [];
  #poses: number[] = [];
  #registrationFailureTimes: number[] = [];

  constructor({ size, model, plan }: TrackingConfig, options?: TrackerOptions) {
    this.#config = { size, model, plan };
    this.tracker = new Tracker(model, size, options);
  }

  get frameCount(): number {
    return this.#frameTimes.length;
  }

  /** `isAfterCut` ends all tracks first, because objects jump across an edit. */
  addFrame(time: number, detections: readonly FrameDetection[], motion: MotionEstimate, isAfterCut = false): void {
    const frameIndex = this.#frameTimes.push(time) - 1;
    this.#poses.push(...motion.pose);
    if (motion.isLost) this.#registrationFailureTimes.push(time);
    const previousTracks = new Set(this.tracker.state.tracks);
    if (isAfterCut) this.tracker.clearTracks();
    this.tracker.update(time, detections, motion.frameMotion);

    for (const track of this.tracker.state.tracks) {
      if (!previousTracks.delete(track))
        this.#histories.set(track.id, { frameIndices: [], boxes: [], provisionalCount: 0 });
      const history = this.#histories.get(track.id)!;
      history.keyPoint &&= { ...history.keyPoint, ...projectPoint(motion.frameMotion, history.keyPoint) };
      if (track.lastHitTime !== time) continue;
      appendPoint(history, track.box, this.#frameTimes);
      const quality = computeViewQuality(track.lastDetection, this.#config.size);
      if (quality > (history.bestView?.quality ?? 0)) history.bestView = { frameIndex, quality };
    }
    for (const endedTrack of previousTracks) {
      this.#endedRecords.push(...this.#createRecords(endedTrack));
      this.#histories.delete(endedTrack.id);
    }
  }

  /** Returns the result of all frames so far. */
  getResult(isComplete: boolean): TrackingResult {
    return {
      ...this.#config,
      isComplete,
      frameTimes: Float64Array.from(this.#frameTimes),
      poses: Float64Array.from(this.#poses),
      registrationFailureTimes: [...this.#registrationFailureTimes],
      tracks: packTracks(this.#getRecords()),
    };
  }

  /** The state is valid until the next frame is added. */
  getState(): RecorderState {
    const rowIds = this.#getRecords().map(({ id }) => id);
    return { tracker: this.tracker.state, histories: [...this.#histories], rowIds };
  }

  /** `partialResult` and `state` must have been taken after the same frame. */
  restoreState(partialResult: TrackingResult, { tracker, histories, rowIds }: RecorderState): void {
    this.tracker.state = tracker;
    this.#histories = new Map(histories);
    this.#endedRecords = rowIds.flatMap((id, row) =>
      this.#histories.has(id) ? [] : [unpackTrack(partialResult.tracks, row, id)],
    );
    this.#frameTimes = [...partialResult.frameTimes];
    this.#poses = [...partialResult.poses];
    this.#registrationFailureTimes = [...partialResult.registrationFailureTimes];
  }

  #getRecords(): TrackRecord[] {
    const activeRecords = this.tracker.state.tracks.flatMap((track) => this.#createRecords(track));
    return [...this.#endedRecords, ...activeRecords].sort((a, b) => a.id - b.id);
  }

  /** Returns the track's record, or none if it is not to be stored. */
  #createRecords(track: Track): TrackRecord[] {
    const { frameIndices, boxes, provisionalCount, bestView } = this.#histories.get(track.id)!;
    if (!this.tracker.isConfirmed(track) || frameIndices.length < 2) return [];
    const { classIndex, confidence } = this.tracker.classifyTrack(track);
    if (confidence < MIN_STORED_CONFIDENCE_RATIO * getDefaultThreshold(this.#config.model, classIndex)) return [];
    const droppedCount = Math.max(0, provisionalCount - 1);
    const points = {
      frameIndices: Uint32Array.from(frameIndices.toSpliced(-provisionalCount, droppedCount)),
      boxes: Float32Array.from(boxes.toSpliced(-4 * provisionalCount, 4 * droppedCount)),
    };
    return [
      { id: track.id, classIndex, confidence, bestFrameIndex: bestView?.frameIndex ?? frameIndices[0]!, ...points },
    ];
  }
}
