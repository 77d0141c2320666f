import { computeDistance, lerp, type Point, type Size } from '../core/geometry.ts';
import {
  composeHomographies,
  hasPositiveDepth,
  invertHomography,
  projectPoint,
  type Homography,
} from '../registration/homography.ts';
import {
  getFramePose,
  getProcessedRange,
  interpolatePose,
  type TrackingResult,
  type TrackTimestamp,
} from '../tracking/tracking-result.ts';
import { PathBuffer, type PathPoint } from './path-buffer.ts';
import { getZoneBoundary, type CrossingDirection, type Zone, type ZoneBoundary } from './zones.ts';

/** The time at which a track's center was on a zone's boundary. */
export interface Crossing extends TrackTimestamp {
  zone: Zone;
  direction: CrossingDirection;
}

/** The point at which a path crossed a boundary. */
export interface PathCrossing extends PathPoint {
  direction: CrossingDirection;
}

/** The hysteresis of a crossing, in object lengths. A smaller distance from the boundary may be box jitter. */
const HYSTERESIS_LENGTHS = 0.3;
/** An object is stationary if its speed, averaged over `seconds`, is below `lengthsPerSecond`. */
const STATIONARY = { lengthsPerSecond: 0.6, seconds: 0.5 };
/** A track continues a stationary one if it starts within this distance and time: that of a long red signal. */
export const MAX_STATIONARY_GAP = { lengths: 0.4, seconds: 180 };
/** The margin around the frame within which a point is still in view, as a fraction of the frame's side. */
const VIEW_MARGIN = 0.02;

/** Whether the object is stationary at the start (`index` 0) or the end (`index` -1) of `path`. */
export function isStationaryAt(path: PathBuffer, index: 0 | -1): boolean {
  const endpoint = path.getPoint(index);
  const inner = path.interpolatePoint(endpoint.time + (index === 0 ? 1 : -1) * STATIONARY.seconds);
  const maxDistance = STATIONARY.lengthsPerSecond * endpoint.length * Math.abs(inner.time - endpoint.time);
  return computeDistance(endpoint, inner) <= maxDistance;
}

/**
 * Finds the crossings of one boundary by paths that are passed in order of start time. A vehicle that waits on a line
 * counts once: jitter stays within the hysteresis, and if its track breaks, the next track inherits its side.
 */
export class CrossingDetector {
  readonly #boundary: ZoneBoundary;
  readonly #isPolygon: boolean;
  #distances = new Float64Array(0);
  /** The stationary ends of paths near the boundary, each with the side on which it was last counted. */
  #stationaryEnds: (PathPoint & { side: number })[] = [];

  constructor(zone: Zone) {
    this.#boundary = getZoneBoundary(zone);
    this.#isPolygon = zone.kind === 'zone';
  }

  /** `path` is in the pixels of the zone's frame, and has at least two points. */
  detectCrossings(path: PathBuffer): PathCrossing[] {
    const { lengths, times } = path;
    if (this.#distances.length < path.pointCount) this.#distances = new Float64Array(2 * path.pointCount);
    const distances = this.#distances;
    this.#boundary.computeSignedDistances(path, distances);
    const { containsPoint, maxHysteresis, positiveDirection, negativeDirection } = this.#boundary;
    const lastIndex = path.pointCount - 1;
    let countedSide = this.#getInitialSide(path, distances[0]!);
    let intersection: PathPoint | undefined;
    const crossings: PathCrossing[] =
      this.#isPolygon && countedSide > 0 ? [{ ...path.getPoint(0), direction: 'inside' }] : [];

    for (let index = 1; index <= lastIndex; index++) {
      const previousDistance = distances[index - 1]!;
      const distance = distances[index]!;
      if (distance > 0 !== previousDistance > 0) {
        const fraction = previousDistance / (previousDistance - distance);
        intersection = path.interpolatePoint(lerp(times[index - 1]!, times[index]!, fraction));
      }
      const side = distance > 0 ? 1 : -1;
      if (side === countedSide) continue;
      if (countedSide === 0 && Math.abs(distance) < lengths[index]!) continue;
      const isWithinHysteresis = Math.abs(distance) <= Math.min(HYSTERESIS_LENGTHS * lengths[index]!, maxHysteresis);
      if (isWithinHysteresis && (index < lastIndex || isStationaryAt(path, -1))) continue;
      countedSide = side;
      intersection ??= path.getPoint(0);
      const { x, y, length, time } = intersection;
      if (containsPoint(intersection))
        crossings.push({ x, y, length, time, direction: side > 0 ? positiveDirection : negativeDirection });
    }
    if (!this.#isPolygon && Math.abs(distances[lastIndex]!) < lengths[lastIndex]! && isStationaryAt(path, -1))
      this.#stationaryEnds.push({ ...path.getPoint(-1), side: countedSide });
    return crossings;
  }

  /** Returns 1 or -1, or 0 for an object that is first seen stationary on a line: it counts when it leaves. */
  #getInitialSide(path: PathBuffer, distance: number): number {
    const side = distance > 0 ? 1 : -1;
    if (this.#isPolygon || Math.abs(distance) > 2 * path.lengths[0]! || !isStationaryAt(path, 0)) return side;
    const start = path.getPoint(0);
    this.#stationaryEnds = this.#stationaryEnds.filter(({ time }) => start.time - time <= MAX_STATIONARY_GAP.seconds);
    const endIndex = this.#stationaryEnds.findLastIndex(
      (end) => end.time < start.time && computeDistance(end, start) < MAX_STATIONARY_GAP.lengths * start.length,
    );
    if (endIndex >= 0) return this.#stationaryEnds.splice(endIndex, 1)[0]!.side;
    return Math.abs(distance) > HYSTERESIS_LENGTHS * start.length ? side : 0;
  }
}

/** Returns all tracks' crossings of `zone`, sorted by time. */
export function findCrossings(trackingResult: TrackingResult, zone: Zone): Crossing[] {
  const groundToZone = invertHomography(interpolatePose(trackingResult, zone.frameTime));
  const detector = new CrossingDetector(zone);
  const path = new PathBuffer();
  const crossings: Crossing[] = [];
  for (const trackIndex of trackingResult.tracks.classes.keys()) {
    if (path.clear().appendTrack(trackingResult, trackIndex, groundToZone).pointCount < 2) continue;
    const isInFirstFrame = trackingResult.tracks.frameIndices[trackingResult.tracks.pointOffsets[trackIndex]!] === 0;
    for (const crossing of detector.detectCrossings(path)) {
      const { time, direction, length } = crossing;
      // An object that is on the line when the video starts was not seen on the other side of it.
      const isMovingAtStart = isInFirstFrame && zone.kind === 'gate' && !isStationaryAt(path, 0);
      if (isMovingAtStart && computeDistance(path.getPoint(0), crossing) < HYSTERESIS_LENGTHS * length) continue;
      crossings.push({ zone, trackIndex, time, direction });
    }
  }
  return crossings.sort((a, b) => a.time - b.time);
}

/** Whether `homography` projects all `points` into a frame of `size`. */
export function arePointsInView(points: readonly Point[], homography: Homography, { width, height }: Size): boolean {
  return points.every((point) => {
    const { x, y } = projectPoint(homography, point);
    const centerOffset = Math.max(Math.abs(x / width - 0.5), Math.abs(y / height - 0.5));
    return hasPositiveDepth(homography, point) && centerOffset <= 0.5 + VIEW_MARGIN;
  });
}

/** Returns the fraction of the processed frames in which a vertex of `zone` is outside the frame. */
export function computeOutOfViewFraction(trackingResult: TrackingResult, zone: Zone): number {
  const { frameTimes, size } = trackingResult;
  const { start, end } = getProcessedRange(trackingResult);
  const zoneToGround = interpolatePose(trackingResult, zone.frameTime);
  let [frameCount, outOfViewCount] = [0, 0];
  frameTimes.forEach((time, frameIndex) => {
    if (time < start || time > end) return;
    const zoneToFrame = composeHomographies(zoneToGround, invertHomography(getFramePose(trackingResult, frameIndex)));
    frameCount++;
    if (!arePointsInView(zone.points, zoneToFrame, size)) outOfViewCount++;
  });
  return outOfViewCount / (frameCount || 1);
}
