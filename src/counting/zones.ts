import { computeDistance, type Point } from '../core/geometry.ts';
import { computePolygonArea } from '../core/polygon.ts';
import { subtractVectors } from '../core/vector.ts';
import { hasPositiveDepth, projectPoint, type Homography } from '../registration/homography.ts';
import { computeCameraMotion, hasPoseAt, type TrackingResult } from '../tracking/tracking-result.ts';

interface ZoneBase {
  id: string;
  name: string;
  /** `points` are in the pixels of the frame at this time. */
  frameTime: number;
  points: Point[];
  /** For a copy from another video: the vector between the original's endpoints, which determines direction names. */
  referenceDirection?: Point;
  /**
   * A line's use in a traffic study. Undefined for an arm of the junction. A `crossing` counts pedestrians and cyclists,
   * a `screenline` is not part of the study, and a `ruler` gives the scale and counts nothing.
   */
  role?: 'crossing' | 'screenline' | 'ruler';
  /** The ground length of a `ruler`. */
  lengthMeters?: number;
}

/** A line between two points on the ground: a gate, on screen. */
export interface LineZone extends ZoneBase {
  kind: 'gate';
}

/** A polygon on the ground: a zone, on screen. */
export interface PolygonZone extends ZoneBase {
  kind: 'zone';
}

export type Zone = LineZone | PolygonZone;

/** Line directions are relative to the zone's frame. `inside` marks a track that starts inside a polygon. */
export type CrossingDirection = 'left' | 'right' | 'up' | 'down' | 'in' | 'out' | 'inside';

interface PointColumns {
  xs: Float64Array;
  ys: Float64Array;
  pointCount: number;
}

/** The geometry of a zone's line or outline. */
export interface ZoneBoundary {
  /** Writes the distances of the first `pointCount` points. They are positive where `positiveDirection` leads. */
  computeSignedDistances(points: PointColumns, distances: Float64Array): void;
  /** Whether a point at distance 0 lies between the endpoints. Always true for a polygon. */
  containsPoint(point: Point): boolean;
  /** The upper bound of the hysteresis, so that an object can enter a narrow polygon. */
  maxHysteresis: number;
  positiveDirection: CrossingDirection;
  negativeDirection: CrossingDirection;
}

/** Returns the parameter of the projection of `point` onto the line from `a` (0) to `b` (1). */
function projectOntoLine(point: Point, a: Point, b: Point): number {
  return ((point.x - a.x) * (b.x - a.x) + (point.y - a.y) * (b.y - a.y)) / computeDistance(a, b) ** 2;
}

function getReferenceDirection({ referenceDirection, points }: Zone): Point {
  return referenceDirection ?? subtractVectors(points[1]!, points[0]!);
}

/** Returns the name of the direction that crosses a line to the left of its direction vector. */
function getLeftDirection({ x, y }: Point): CrossingDirection {
  if (Math.abs(y) >= Math.abs(x)) return y > 0 ? 'right' : 'left';
  return x > 0 ? 'up' : 'down';
}

/** Whether a copied line's direction names differ from those of its own frame. */
export function isRotatedCopy(zone: Zone): boolean {
  return (
    zone.kind === 'gate' &&
    getLeftDirection(getReferenceDirection(zone)) !==
      getLeftDirection(getReferenceDirection({ ...zone, referenceDirection: undefined }))
  );
}

function createLineBoundary([a, b]: [Point, Point], referenceDirection: Point): ZoneBoundary {
  const leftDirection = getLeftDirection(referenceDirection);
  const isVertical = leftDirection === 'left' || leftDirection === 'right';
  const scale = (leftDirection === 'right' || leftDirection === 'down' ? 1 : -1) / computeDistance(a, b);
  return {
    computeSignedDistances({ xs, ys, pointCount }, distances) {
      const { x: originX, y: originY } = a;
      const normalX = (b.y - a.y) * scale;
      const normalY = (a.x - b.x) * scale;
      for (let index = 0; index < pointCount; index++)
        distances[index] = (xs[index]! - originX) * normalX + (ys[index]! - originY) * normalY;
    },
    containsPoint: (point) => Math.abs(projectOntoLine(point, a, b) - 0.5) <= 0.5,
    maxHysteresis: Infinity,
    positiveDirection: isVertical ? 'right' : 'down',
    negativeDirection: isVertical ? 'left' : 'up',
  };
}

function createPolygonBoundary(vertices: Point[]): ZoneBoundary {
  const edges = vertices.map((a, index) => [a, vertices[(index + 1) % vertices.length]!] as const);
  const getSignedDistance = (x: number, y: number): number => {
    const point = { x, y };
    let [minDistance, isInside] = [Infinity, false];
    for (const [a, b] of edges) {
      const fraction = Math.min(1, Math.max(0, projectOntoLine(point, a, b) || 0));
      minDistance = Math.min(
        minDistance,
        computeDistance(point, { x: a.x + (b.x - a.x) * fraction, y: a.y + (b.y - a.y) * fraction }),
      );
      const spansY = a.y > point.y !== b.y > point.y;
      if (spansY && point.x < a.x + ((point.y - a.y) * (b.x - a.x)) / (b.y - a.y)) isInside = !isInside;
    }
    return isInside ? minDistance : -minDistance;
  };
  const maxHysteresis =
    computePolygonArea([[vertices]]) / edges.reduce((sum, [a, b]) => sum + computeDistance(a, b), 0) / 2;
  return {
    computeSignedDistances({ xs, ys, pointCount }, distances) {
      for (let index = 0; index < pointCount; index++) distances[index] = getSignedDistance(xs[index]!, ys[index]!);
    },
    containsPoint: () => true,
    maxHysteresis,
    positiveDirection: 'in',
    negativeDirection: 'out',
  };
}

export function getZoneBoundary(zone: Zone): ZoneBoundary {
  const { kind, points } = zone;
  return kind === 'gate'
    ? createLineBoundary(points as [Point, Point], getReferenceDirection(zone))
    : createPolygonBoundary(points);
}

export function getCrossingDirections(zone: Zone): CrossingDirection[] {
  const { positiveDirection, negativeDirection } = getZoneBoundary(zone);
  return zone.kind === 'gate'
    ? [negativeDirection, positiveDirection]
    : [positiveDirection, negativeDirection, 'inside'];
}

function projectVertices({ points }: Zone, motion: Homography): Point[] | undefined {
  if (points.every((point) => hasPositiveDepth(motion, point)))
    return points.map((point) => projectPoint(motion, point));
}

/** Returns the zone's vertices in the frame at `time`, or undefined if one is behind the camera. */
export function getZonePointsAt(
  zone: Zone,
  trackingResult: TrackingResult | undefined,
  time: number,
): Point[] | undefined {
  if (!trackingResult || !hasPoseAt(trackingResult, zone.frameTime)) return zone.points;
  return projectVertices(zone, computeCameraMotion(trackingResult, zone.frameTime, time));
}

/** Returns a copy for the frame at `frameTime` of another video. It keeps the direction names, so counts can be summed. */
export function projectZone(zone: Zone, motion: Homography, frameTime: number): Zone | undefined {
  const points = projectVertices(zone, motion);
  return points && { ...zone, frameTime, points, referenceDirection: getReferenceDirection(zone) };
}

/** Moves a zone to `points` in the frame at `frameTime`. It keeps its own frame if both camera poses are known. */
export function moveZone(
  zone: Zone,
  points: Point[],
  trackingResult: TrackingResult | undefined,
  frameTime: number,
): Zone {
  if (!trackingResult || !hasPoseAt(trackingResult, zone.frameTime) || !hasPoseAt(trackingResult, frameTime))
    return { ...zone, frameTime, points };
  const motion = computeCameraMotion(trackingResult, frameTime, zone.frameTime);
  return { ...zone, points: points.map((point) => projectPoint(motion, point)) };
}

/** Returns the unit normal for each direction of `gate`, when its endpoints are projected to `a` and `b`. */
export function getDirectionNormals(gate: Zone, [a, b]: Point[]): { direction: CrossingDirection; normal: Point }[] {
  const boundary = getZoneBoundary(gate);
  const side = getLeftDirection(getReferenceDirection(gate)) === boundary.positiveDirection ? 1 : -1;
  const [x, y] = [b!.y - a!.y, a!.x - b!.x].map((length) => (side * length) / computeDistance(a!, b!)) as [
    number,
    number,
  ];
  return [
    { direction: boundary.negativeDirection, normal: { x: -x, y: -y } },
    { direction: boundary.positiveDirection, normal: { x, y } },
  ];
}
