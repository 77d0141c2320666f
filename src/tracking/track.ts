import { computeDistance, getBoxCenter, lerp, type Box, type Point, type Size } from '../core/geometry.ts';
import type { Candidate, Detection } from '../detection/detections.ts';
import type { Manifest } from '../detection/manifest.ts';
import { projectBox, projectPoint, type Homography } from '../registration/homography.ts';

/** The part of a model's manifest that tracking needs. */
export type LabelMap = Pick<Manifest, 'classes' | 'groups'>;

export interface FrameDetection extends Candidate {
  /** It is from an earlier frame, whose pixels have not changed. It locates an object, but is no new evidence of it. */
  isCarried?: boolean;
}

export type MergedDetection = FrameDetection & Pick<Detection, 'alternatives'>;

/** Where a track needs a new detection. */
export interface RequiredBox {
  box: Box;
  isPerson: boolean;
}

/** One object over time, in the pixels of the latest frame. It is plain data, so that a checkpoint can hold it. */
export interface Track {
  readonly id: number;
  box: Box;
  /** Relative to the ground, in pixels per second. */
  velocity: Point;
  /** The Kalman covariance of one axis, in squared box sides. */
  covariance: { position: number; cross: number; velocity: number };
  /** The center of the first detection. */
  origin: Point;
  /** The largest distance from `origin` so far, in box lengths. */
  displacement: number;
  startTime: number;
  lastHitTime: number;
  /** In the pixels of the frame at `lastHitTime`. */
  lastDetection: Candidate;
  frameCount: number;
  frameCountAtLastHit: number;
  hitCount: number;
  scoreSum: number;
  /** The score sum for each class, including duplicates. Classes that share a label use the first one's index. */
  classScores: number[];
  /** The hits at vehicle speed, those in which neighbors implied another class, and that class. */
  neighborVotes: { fastHitCount: number; voteCount: number; classIndex: number };
}

/** Variances in box sides and seconds. Like GCD, they are relative to the box, so they hold at any altitude. */
const KALMAN_NOISE = { measurement: 0.12 ** 2, initialVelocity: 4 ** 2, acceleration: 1.2 ** 2 };
/** The weight of a detection in the exponential moving average of the box size. */
const SIZE_SMOOTHING = 0.35;

/** Returns the confidence from which the app shows a class by default. */
export function getDefaultThreshold({ classes, groups }: LabelMap, classIndex: number): number {
  return groups.find(({ name }) => name === classes[classIndex]!.group)!.confidenceThreshold;
}

/** Returns the score that passes the default threshold of every class. */
export function getHighScoreThreshold({ groups }: LabelMap): number {
  return Math.max(...groups.map(({ confidenceThreshold }) => confidenceThreshold));
}

export function passesDefaultThreshold(labelMap: LabelMap, { score, classIndex }: Candidate): boolean {
  return score >= getDefaultThreshold(labelMap, classIndex);
}

export function getBoxLength({ w, h }: Box): number {
  return Math.max(w, h);
}

/** Returns the detection's score, reduced if the frame's border cuts off the object or its surroundings. */
export function computeViewQuality({ cx, cy, w, h, score }: Candidate, { width, height }: Size): number {
  const borderDistance = Math.min(cx, cy, width - cx, height - cy);
  return borderDistance < Math.max(w, h) ? score / 2 : score;
}

/** In box lengths per second. */
export function getTrackSpeed({ velocity, box }: Track): number {
  return Math.hypot(velocity.x, velocity.y) / getBoxLength(box);
}

function recordHit(track: Track, detection: MergedDetection, time: number, { classes }: LabelMap): void {
  track.lastHitTime = time;
  track.lastDetection = detection;
  if (detection.isCarried) return void track.frameCount--;
  const countedIndices = new Set<number>();
  for (const { classIndex, score } of [detection, ...detection.alternatives]) {
    const index = classes.findIndex(({ label }) => label === classes[classIndex]!.label);
    if (!countedIndices.has(index)) track.classScores[index]! += score;
    countedIndices.add(index);
  }
  track.scoreSum += detection.score;
  track.frameCountAtLastHit = track.frameCount;
  track.hitCount++;
}

export function createTrack(id: number, detection: MergedDetection, time: number, labelMap: LabelMap): Track {
  const { cx, cy, w, h } = detection;
  const track: Track = {
    id,
    box: { cx, cy, w, h },
    velocity: { x: 0, y: 0 },
    covariance: { position: KALMAN_NOISE.measurement, cross: 0, velocity: KALMAN_NOISE.initialVelocity },
    origin: getBoxCenter(detection),
    displacement: 0,
    startTime: time,
    lastHitTime: time,
    lastDetection: detection,
    frameCount: 1,
    frameCountAtLastHit: 1,
    hitCount: 0,
    scoreSum: 0,
    classScores: labelMap.classes.map(() => 0),
    neighborVotes: { fastHitCount: 0, voteCount: 0, classIndex: 0 },
  };
  recordHit(track, detection, time, labelMap);
  return track;
}

/** The Kalman prediction: advances `track` by `seconds`, and projects it into the next frame by `frameMotion`. */
export function predictTrack(track: Track, seconds: number, frameMotion: Homography): void {
  const { x: vx, y: vy } = track.velocity;
  const advanced = { ...track.box, cx: track.box.cx + vx * seconds, cy: track.box.cy + vy * seconds };
  const velocityEnd = projectPoint(frameMotion, { x: advanced.cx + vx, y: advanced.cy + vy });
  track.box = projectBox(frameMotion, advanced);
  track.velocity = { x: velocityEnd.x - track.box.cx, y: velocityEnd.y - track.box.cy };
  track.origin = projectPoint(frameMotion, track.origin);
  const { position, cross, velocity } = track.covariance;
  const { acceleration } = KALMAN_NOISE;
  track.covariance = {
    position: position + 2 * cross * seconds + velocity * seconds ** 2 + (acceleration * seconds ** 3) / 3,
    cross: cross + velocity * seconds + (acceleration * seconds ** 2) / 2,
    velocity: velocity + acceleration * seconds,
  };
  track.frameCount++;
}

/** The Kalman update with a matched detection. */
export function updateTrack(track: Track, detection: MergedDetection, time: number, labelMap: LabelMap): void {
  const { box } = track;
  const { position, cross, velocity } = track.covariance;
  const positionGain = position / (position + KALMAN_NOISE.measurement);
  const velocityGain = cross / (position + KALMAN_NOISE.measurement);
  track.velocity = {
    x: track.velocity.x + velocityGain * (detection.cx - box.cx),
    y: track.velocity.y + velocityGain * (detection.cy - box.cy),
  };
  track.box = {
    cx: lerp(box.cx, detection.cx, positionGain),
    cy: lerp(box.cy, detection.cy, positionGain),
    w: lerp(box.w, detection.w, SIZE_SMOOTHING),
    h: lerp(box.h, detection.h, SIZE_SMOOTHING),
  };
  track.covariance = {
    position: position * (1 - positionGain),
    cross: cross * (1 - positionGain),
    velocity: velocity - velocityGain * cross,
  };
  const distance = computeDistance(track.origin, getBoxCenter(track.box));
  track.displacement = Math.max(track.displacement, distance / getBoxLength(track.box));
  recordHit(track, detection, time, labelMap);
}
