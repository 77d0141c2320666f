import { computeCentroid, computeDistance, type Point } from '../../core/geometry.ts';
import { addVectors, computeCrossProduct, scaleVector, subtractVectors } from '../../core/vector.ts';
import { getDirectionNormals, type CrossingDirection, type Zone } from '../zones.ts';

/** One road of a junction. */
export interface Arm {
  /** Its line, in the study's frame. */
  zone: Zone;
  midpoint: Point;
  /** The line's unit normal that points away from the junction. */
  outwardNormal: Point;
  inboundDirection: CrossingDirection;
}

export type TurnType = 'left' | 'through' | 'right' | 'u-turn';

export interface Movement {
  /** Indices into the junction's arms. */
  fromArmIndex: number;
  toArmIndex: number;
  turnType: TurnType;
}

/** A line that counts pedestrians and cyclists. */
export interface Crosswalk {
  zone: Zone;
  /** The names of its two directions. */
  directionNames: Partial<Record<CrossingDirection, string>>;
}

export interface Junction {
  center: Point;
  /** Clockwise, starting with the topmost sector. */
  arms: Arm[];
  /** By approach, then left to right, with the U-turn last. */
  movements: Movement[];
  crosswalks: Crosswalk[];
}

/** The maximum deflection of a through movement, as a cosine: 45°. */
const MIN_THROUGH_COSINE = Math.SQRT1_2;

const computeDotProduct = (a: Point, b: Point): number => a.x * b.x + a.y * b.y;

export function isArmZone({ kind, role }: Zone): boolean {
  return kind === 'gate' && role === undefined;
}

/** Returns the movements from one arm. With y down, the next arm clockwise is on the driver's left. */
function listMovements(arms: readonly Arm[], fromArmIndex: number): Movement[] {
  const heading = scaleVector(arms[fromArmIndex]!.outwardNormal, -1);
  const exitIndices = arms.map((_, offset) => (fromArmIndex + offset + 1) % arms.length);
  const exitNormals = exitIndices.slice(0, -1).map((index) => arms[index]!.outwardNormal);
  const cosines = exitNormals.map((normal) => computeDotProduct(heading, normal));
  const straightest = cosines.indexOf(Math.max(...cosines));
  const getTurnType = (offset: number): TurnType => {
    if (offset === arms.length - 1) return 'u-turn';
    // A skewed crossroads still has one turn of each type.
    const throughOffset = arms.length === 4 ? 1 : cosines[straightest]! >= MIN_THROUGH_COSINE ? straightest : undefined;
    if (throughOffset === undefined) return computeCrossProduct(heading, exitNormals[offset]!) < 0 ? 'left' : 'right';
    return offset === throughOffset ? 'through' : offset < throughOffset ? 'left' : 'right';
  };
  return exitIndices.map((toArmIndex, offset) => ({ fromArmIndex, toArmIndex, turnType: getTurnType(offset) }));
}

/**
 * Returns a crosswalk along the arm's center line, which anyone who crosses its road passes. It extends from the
 * carriageway of the side roads to half the arm's width beyond its line.
 */
function createArmCrosswalk(arm: Arm, sideArms: readonly Arm[], center: Point): Crosswalk {
  const { zone, midpoint, outwardNormal } = arm;
  const limits = sideArms.flatMap((side) => side.zone.points.map((point) => computeCentroid([point, side.midpoint])));
  const innerOffset = Math.max(
    ...[center, ...limits].map((point) => computeDotProduct(subtractVectors(point, midpoint), outwardNormal)),
  );
  const outerOffset = computeDistance(zone.points[0]!, zone.points[1]!) / 2;
  const points = [Math.min(0, innerOffset), outerOffset].map((offset) =>
    addVectors(midpoint, scaleVector(outwardNormal, offset)),
  );
  const line: Zone = { ...zone, points, referenceDirection: undefined };
  const directionNames = getDirectionNormals(line, points).map(({ direction, normal }) => [
    direction,
    computeCrossProduct(outwardNormal, normal) > 0 ? 'clockwise' : 'anticlockwise',
  ]);
  return {
    zone: line,
    directionNames: Object.fromEntries(
      directionNames[0]![1] === 'clockwise' ? directionNames : directionNames.toReversed(),
    ),
  };
}

/** `zones` are in one frame, and include at least two arms. Drawn crossings replace the arms' own crosswalks. */
export function createJunction(zones: readonly Zone[]): Junction {
  const armZones = zones.filter(isArmZone);
  const center = computeCentroid(armZones.flatMap(({ points }) => points));
  // Clockwise from the top left, so that the upper arm is first.
  const getBearing = ({ midpoint: { x, y } }: Arm): number =>
    (Math.atan2(x - center.x, center.y - y) + 2.25 * Math.PI) % (2 * Math.PI);
  const arms = armZones
    .map((zone): Arm => {
      const midpoint = computeCentroid(zone.points);
      const [inbound, outbound] = getDirectionNormals(zone, zone.points).sort((a, b) =>
        computeDotProduct(subtractVectors(a.normal, b.normal), subtractVectors(midpoint, center)),
      );
      return { zone, midpoint, outwardNormal: outbound!.normal, inboundDirection: inbound!.direction };
    })
    .sort((a, b) => getBearing(a) - getBearing(b));
  const movementsByArm = arms.map((_, index) => listMovements(arms, index));
  const drawnCrosswalks = zones
    .filter(({ role }) => role === 'crossing')
    .map((zone): Crosswalk => {
      const directions = getDirectionNormals(zone, zone.points).map(({ direction }) => [direction, direction]);
      return { zone, directionNames: Object.fromEntries(directions) };
    });
  const armCrosswalks = arms.map((arm, index) => {
    const turns = movementsByArm[index]!.filter(({ turnType }) => turnType === 'left' || turnType === 'right');
    return createArmCrosswalk(
      arm,
      turns.map(({ toArmIndex }) => arms[toArmIndex]!),
      center,
    );
  });
  return {
    center,
    arms,
    movements: movementsByArm.flat(),
    crosswalks: drawnCrosswalks.length > 0 ? drawnCrosswalks : armCrosswalks,
  };
}

/** Returns the offset of `point` along the arm's line. It is positive on the right of an inbound driver. */
export function computeLateralOffset({ midpoint, outwardNormal }: Arm, point: Point): number {
  return computeCrossProduct(subtractVectors(point, midpoint), outwardNormal);
}
