import { boxToRect, computeDistance, type Size } from '../core/geometry.ts';
import { createCenterIndex, createRectIndex, type CenterIndex } from '../core/spatial-index.ts';
import { computeGcdSimilarity, computeIntersectionArea } from '../detection/gcd.ts';
import { isPersonClass } from '../detection/manifest.ts';
import { IDENTITY_HOMOGRAPHY, type Homography } from '../registration/homography.ts';
import {
  computeGatingRadius,
  computeGcdCost,
  solveLinearAssignment,
  type AssignmentCandidate,
  type CostFunction,
} from './association.ts';
import { classifyTrack, recordNeighborVotes, type TrackClassification } from './classification.ts';
import { DEFAULT_TRACKER_PARAMETERS, type TrackerParameters } from './parameters.ts';
import {
  createTrack,
  getDefaultThreshold,
  getHighScoreThreshold,
  getTrackSpeed,
  passesDefaultThreshold,
  predictTrack,
  updateTrack,
  type FrameDetection,
  type LabelMap,
  type MergedDetection,
  type RequiredBox,
  type Track,
} from './track.ts';

export type TrackerOptions = Partial<TrackerParameters> & { costFunction?: CostFunction };

export interface TrackerState {
  /** The active tracks by ID, including tentative ones and those not detected in the latest frame. */
  tracks: Track[];
  nextId: number;
  /** The timestamp of the latest frame. */
  time?: number;
}

/** The maximum variance of a search region, in squared box sides. A wider one would reach the next lane. */
const MAX_SEARCH_VARIANCE = 0.4;
/** A track is stationary below this speed, in box lengths per second, once it has lasted this long. */
const STATIONARY = { maxSpeed: 0.25, minSeconds: 1 };
/** A detection that passes its threshold is no duplicate of a box this many times its area: a person on a truck. */
const MAX_DUPLICATE_AREA_RATIO = 3;

/** Moves each low-score candidate that overlaps a better one into that one's `alternatives`. */
function mergeDuplicates(
  candidates: readonly FrameDetection[],
  labelMap: LabelMap,
  minOverlap: number,
): MergedDetection[] {
  const detections = candidates.map((candidate): MergedDetection => ({ ...candidate, alternatives: [] }));
  const findIntersecting = createRectIndex(detections, boxToRect);
  const highScoreThreshold = getHighScoreThreshold(labelMap);
  const keptDetections = new Set<MergedDetection>();
  for (const detection of detections) {
    const area = detection.w * detection.h;
    const maxArea = passesDefaultThreshold(labelMap, detection) ? MAX_DUPLICATE_AREA_RATIO * area : Infinity;
    const isSameObject = (other: MergedDetection): boolean =>
      keptDetections.has(other) &&
      other.w * other.h < maxArea &&
      computeIntersectionArea(other, detection) > minOverlap * Math.min(area, other.w * other.h);
    const original = detection.score < highScoreThreshold && findIntersecting(boxToRect(detection)).find(isSameObject);
    if (original) original.alternatives.push(detection);
    else keptDetections.add(detection);
  }
  return [...keptDetections];
}

/** Tracking by detection, as in SORT: a Kalman filter for each object, and Hungarian matching with GCD as the cost. */
export class Tracker {
  /** Plain data. A tracker that is given a copy continues identically. */
  state: TrackerState = { tracks: [], nextId: 1 };
  readonly #labelMap: LabelMap;
  readonly #frameSize: Size;
  readonly #parameters: Required<TrackerOptions>;

  constructor(labelMap: LabelMap, frameSize: Size, options: TrackerOptions = {}) {
    this.#labelMap = labelMap;
    this.#frameSize = frameSize;
    this.#parameters = { ...DEFAULT_TRACKER_PARAMETERS, costFunction: computeGcdCost, ...options };
  }

  isConfirmed(track: Track): boolean {
    return track.hitCount >= this.#parameters.minHitCount;
  }

  classifyTrack(track: Track): TrackClassification {
    return classifyTrack(track, this.#labelMap, this.#parameters);
  }

  /**
   * Returns the predicted boxes at `time`, in the latest frame's pixels, of the tracks that need a new detection even
   * if their pixels have not changed: those that move, and confident ones that are new or were just missed.
   */
  listRequiredBoxes(time: number): RequiredBox[] {
    const seconds = time - (this.state.time ?? time);
    return this.state.tracks.flatMap((track) => {
      const { box, velocity } = track;
      const { classIndex, confidence } = this.classifyTrack(track);
      const isShown = confidence >= getDefaultThreshold(this.#labelMap, classIndex);
      const isPerson = isShown && isPersonClass(this.#labelMap.classes[classIndex]!);
      const isMoving = this.isConfirmed(track) && getTrackSpeed(track) >= STATIONARY.maxSpeed;
      const isUncertain = !this.isConfirmed(track) || track.lastHitTime !== this.state.time;
      const isRequired = isMoving || (isShown && isUncertain);
      if (!isRequired) return [];
      return { box: { ...box, cx: box.cx + velocity.x * seconds, cy: box.cy + velocity.y * seconds }, isPerson };
    });
  }

  clearTracks(): void {
    this.state.tracks = [];
  }

  /** `candidates` are sorted by descending score. `frameMotion` maps the previous frame to this one. */
  update(time: number, candidates: readonly FrameDetection[], frameMotion: Homography = IDENTITY_HOMOGRAPHY): void {
    const { state } = this;
    const { duplicateOverlap, duplicateSimilarity, turnSearchVariance, minNeighborCount } = this.#parameters;
    const previousTime = state.time ?? time;
    state.time = time;
    for (const track of state.tracks) predictTrack(track, time - previousTime, frameMotion);
    // Timeouts are measured at the previous frame, so that a track gets one match attempt at any frame rate.
    state.tracks = state.tracks.filter(
      (track) => previousTime - track.lastHitTime <= this.#getTimeoutSeconds(track) && this.#isInFrame(track),
    );

    const detections = mergeDuplicates(candidates, this.#labelMap, duplicateOverlap);
    const findNearby = createCenterIndex(detections);
    const matches = new Map<MergedDetection, Track>();
    const matchTracks = (tracks: Track[], getVariance: (track: Track) => number, minScore = 0): void => {
      const pairs = tracks
        .filter(({ lastHitTime }) => lastHitTime < time)
        .flatMap((track) => this.#findPairs(track, getVariance(track), detections, findNearby))
        .filter(({ column }) => !matches.has(column) && column.score >= minScore);
      for (const { row: track, column: detection } of solveLinearAssignment(pairs)) {
        updateTrack(track, detection, time, this.#labelMap);
        matches.set(detection, track);
      }
    };
    // A matching cascade: confirmed tracks that were detected in the previous frame, then all, then sharp turns.
    const currentTracks = state.tracks.filter((track) => this.isConfirmed(track) && track.lastHitTime === previousTime);
    const getSearchVariance = (track: Track): number =>
      Math.min(track.covariance.position, this.#getMaxSearchVariance(track, previousTime));
    matchTracks(currentTracks, getSearchVariance);
    matchTracks(state.tracks, getSearchVariance);
    const highScore = getHighScoreThreshold(this.#labelMap);
    const highScoreTracks = currentTracks.filter(({ lastDetection }) => lastDetection.score >= highScore);
    matchTracks(highScoreTracks, () => turnSearchVariance, highScore);
    state.tracks = state.tracks.filter((track) => !this.#isDuplicateTrack(track, matches.values()));
    const confirmedTracks = [...matches.values()].filter((track) => this.isConfirmed(track));
    recordNeighborVotes(confirmedTracks, this.#labelMap, minNeighborCount);

    for (const detection of detections.filter((each) => !matches.has(each))) {
      const isDuplicate = findNearby(detection, 1)
        .map((index) => detections[index]!)
        .some((other) => matches.has(other) && computeGcdSimilarity(detection, other) >= duplicateSimilarity);
      if (!isDuplicate && !detection.isCarried)
        state.tracks.push(createTrack(state.nextId++, detection, time, this.#labelMap));
    }
  }

  /** Whether a moving track has gone unseen on top of a detected one: its box was a part of that object. */
  #isDuplicateTrack(track: Track, detectedTracks: IteratorObject<Track>): boolean {
    const { box, velocity, lastHitTime } = track;
    if (this.state.time! - lastHitTime < this.#parameters.timeoutSeconds.duplicate) return false;
    const speed = Math.hypot(velocity.x, velocity.y);
    return (
      getTrackSpeed(track) >= STATIONARY.maxSpeed &&
      detectedTracks.some(
        (other) =>
          computeDistance(other.velocity, velocity) < speed / 2 &&
          other.box.w * other.box.h < MAX_DUPLICATE_AREA_RATIO * box.w * box.h &&
          computeIntersectionArea(other.box, box) > (box.w * box.h) / 2,
      )
    );
  }

  #findPairs(
    track: Track,
    variance: number,
    detections: readonly MergedDetection[],
    findNearby: CenterIndex,
  ): AssignmentCandidate<Track, MergedDetection>[] {
    const { costFunction, scoreChangeCost } = this.#parameters;
    return findNearby(track.box, computeGatingRadius(variance)).flatMap((index) => {
      const detection = detections[index]!;
      const scoreChange = Math.abs(Math.log(detection.score / track.lastDetection.score));
      const cost = Math.min(
        costFunction(track.box, 0, detection),
        costFunction(track.box, variance, detection) + scoreChangeCost * scoreChange,
      );
      return cost < 1 ? [{ row: track, column: detection, cost }] : [];
    });
  }

  /** A slow track gets a small region, so that intermittent detections in a crowd are not linked into one walker. */
  #getMaxSearchVariance(track: Track, previousTime: number): number {
    const { initialSearchVariance, searchGrowth } = this.#parameters;
    if (track.hitCount === 1) return track.lastHitTime === previousTime ? initialSearchVariance : 0;
    const distance = getTrackSpeed(track) * (this.state.time! - track.lastHitTime);
    return Math.min(MAX_SEARCH_VARIANCE, (searchGrowth * distance) ** 2);
  }

  #getTimeoutSeconds(track: Track): number {
    const { tentative, moving, stationary } = this.#parameters.timeoutSeconds;
    if (!this.isConfirmed(track)) return tentative;
    const age = track.lastHitTime - track.startTime;
    return getTrackSpeed(track) < STATIONARY.maxSpeed && age >= STATIONARY.minSeconds ? stationary : moving;
  }

  /** A track that has left the frame ends, so that it is not matched to the next object that enters. */
  #isInFrame({ box: { cx, cy, w, h } }: Track): boolean {
    return cx > -w / 2 && cy > -h / 2 && cx < this.#frameSize.width + w / 2 && cy < this.#frameSize.height + h / 2;
  }
}
