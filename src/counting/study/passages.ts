import { computeDistance } from '../../core/geometry.ts';
import { CrossingDetector, type PathCrossing } from '../crossings.ts';
import { PathBuffer } from '../path-buffer.ts';
import { loadPath, type Journey } from './journeys.ts';
import type { Crosswalk, Junction, Movement } from './junction.ts';
import type { StudyScale } from './scale.ts';

export interface ArmCrossing extends PathCrossing {
  armIndex: number;
  /** In meters per second. */
  spotSpeed?: number;
}

/** One vehicle's way through the junction. It has an entry, an exit or both. */
export interface Passage {
  journey: Journey;
  entry?: ArmCrossing;
  exit?: ArmCrossing;
  /** The clock time of the entry, or else of the exit. */
  time: number;
  /** Undefined if the passage is incomplete and unassigned, or if the user ended it. */
  movement?: Movement;
  /** Whether the user assigned its movement or ended it. */
  isReviewed: boolean;
  /** The mean speed from entry to exit without the time spent waiting, in meters per second. */
  runningSpeed?: number;
  /** The time below `MAX_WAITING_SPEED`, from the first observation to the exit. */
  waitingSeconds?: number;
}

/** One pedestrian's or cyclist's use of a crosswalk. */
export interface CrosswalkUse extends PathCrossing {
  journey: Journey;
  crosswalk: Crosswalk;
  isCyclist: boolean;
}

/** 5 km/h, in meters per second. */
const MAX_WAITING_SPEED = 5 / 3.6;
const SAMPLE_INTERVAL_SECONDS = 0.5;
const CYCLIST_LABELS = /^(bicycle|bike|cyclist)$/i;
/** A person who crosses within this time and distance of a cyclist, in bicycle lengths, is that bicycle's rider. */
const RIDER_LIMITS = { seconds: 0.5, lengths: 0.6 };

/** Returns the speed in meters per second, averaged over one second around `time`. */
export function computeSpotSpeed(path: PathBuffer, time: number, { projectToMeters }: StudyScale): number | undefined {
  const before = path.interpolatePoint(time - 0.5);
  const after = path.interpolatePoint(time + 0.5);
  const from = projectToMeters(before);
  const to = projectToMeters(after);
  return from && to && computeDistance(from, to) / (after.time - before.time);
}

function measureTravel(
  path: PathBuffer,
  startTime: number,
  entry: ArmCrossing,
  exit: ArmCrossing,
  { projectToMeters }: StudyScale,
): Pick<Passage, 'runningSpeed' | 'waitingSeconds'> {
  // The samples are aligned so that one is at the entry.
  const firstStep = -Math.floor((entry.time - startTime) / SAMPLE_INTERVAL_SECONDS);
  let previousTime = entry.time + firstStep * SAMPLE_INTERVAL_SECONDS;
  let previous = projectToMeters(path.interpolatePoint(previousTime));
  let [runningMeters, runningSeconds, waitingSeconds] = [0, 0, 0];
  for (let step = firstStep + 1; previousTime < exit.time; step++) {
    const time = Math.min(exit.time, entry.time + step * SAMPLE_INTERVAL_SECONDS);
    const position = projectToMeters(path.interpolatePoint(time));
    const meters = position && previous && computeDistance(position, previous);
    if (meters !== undefined && meters < MAX_WAITING_SPEED * (time - previousTime))
      waitingSeconds += time - previousTime;
    else if (meters !== undefined && step > 0) {
      runningMeters += meters;
      runningSeconds += time - previousTime;
    }
    previous = position;
    previousTime = time;
  }
  return { runningSpeed: runningSeconds > 0 ? runningMeters / runningSeconds : undefined, waitingSeconds };
}

/** Pairs sorted crossings: the first inbound one with the last outbound one before the vehicle enters again. */
function pairCrossings(crossings: readonly ArmCrossing[], { arms }: Junction): Pick<Passage, 'entry' | 'exit'>[] {
  const pairs: Pick<Passage, 'entry' | 'exit'>[] = [];
  for (const crossing of crossings) {
    const last = pairs.at(-1);
    if (crossing.direction === arms[crossing.armIndex]!.inboundDirection) {
      if (!last || last.exit) pairs.push({ entry: crossing });
    } else if (last) last.exit = crossing;
    else pairs.push({ exit: crossing });
  }
  return pairs;
}

function createPassages(
  journey: Journey,
  path: PathBuffer,
  crossings: ArmCrossing[],
  junction: Junction,
  scale: StudyScale,
): Passage[] {
  const findMovement = (from: number | undefined, to: number | undefined): Movement | undefined =>
    junction.movements.find(({ fromArmIndex, toArmIndex }) => fromArmIndex === from && toArmIndex === to);
  const passages = pairCrossings(crossings, junction).map(({ entry, exit }, index, pairs): Passage => {
    const startTime = pairs[index - 1]?.exit!.time ?? path.times[0]!;
    const { runningSpeed, waitingSeconds } = entry && exit ? measureTravel(path, startTime, entry, exit, scale) : {};
    const movement = findMovement(entry?.armIndex, exit?.armIndex);
    return {
      journey,
      entry,
      exit,
      time: (entry ?? exit)!.time,
      movement,
      isReviewed: false,
      runningSpeed,
      waitingSeconds,
    };
  });

  if (journey.tracks.every(({ reviews }) => reviews.length === 0)) return passages;
  const assigned = journey.tracks.flatMap(({ reviews }) => reviews).findLast(({ movement }) => movement !== undefined);
  const target = passages.findLast(({ movement }) => !movement) ?? passages[0];
  if (!assigned || !target) return passages;
  const findArmIndex = (id: string | undefined): number => junction.arms.findIndex(({ zone }) => zone.id === id);
  const movement = findMovement(findArmIndex(assigned.movement?.fromArmId), findArmIndex(assigned.movement?.toArmId));
  // An assignment to a deleted arm is void.
  if (movement || assigned.movement === null) Object.assign(target, { movement, isReviewed: true });
  return passages;
}

function removeRiders(uses: CrosswalkUse[]): CrosswalkUse[] {
  const riders = new Set<CrosswalkUse>();
  const pedestriansBySecond = Map.groupBy(
    uses.filter(({ isCyclist }) => !isCyclist),
    ({ time }) => Math.floor(time),
  );
  for (const cyclist of uses.filter(({ isCyclist }) => isCyclist)) {
    const rider = [-1, 0, 1]
      .flatMap((offset) => pedestriansBySecond.get(Math.floor(cyclist.time) + offset) ?? [])
      .find(
        (use) =>
          !riders.has(use) &&
          use.direction === cyclist.direction &&
          Math.abs(use.time - cyclist.time) <= RIDER_LIMITS.seconds &&
          computeDistance(use, cyclist) <= RIDER_LIMITS.lengths * cyclist.length,
      );
    if (rider) riders.add(rider);
  }
  return uses.filter((use) => !riders.has(use));
}

/** Returns the vehicles' passages and the crosswalk uses within the files' counted ranges, each sorted by time. */
export function findPassages(
  journeys: readonly Journey[],
  junction: Junction,
  scale: StudyScale,
): { passages: Passage[]; crosswalkUses: CrosswalkUse[] } {
  const armDetectors = junction.arms.map(({ zone }) => new CrossingDetector(zone));
  const crosswalkDetectors = junction.crosswalks.map(({ zone }) => new CrossingDetector(zone));
  const path = new PathBuffer();
  const passages: Passage[] = [];
  const crosswalkUses: CrosswalkUse[] = [];
  for (const journey of journeys) {
    loadPath(path, journey.tracks);
    const crossings: ArmCrossing[] = [];
    for (let armIndex = 0; armIndex < armDetectors.length && !journey.isPerson; armIndex++) {
      for (const { x, y, length, time, direction } of armDetectors[armIndex]!.detectCrossings(path))
        crossings.push({ x, y, length, time, direction, armIndex, spotSpeed: computeSpotSpeed(path, time, scale) });
    }
    crossings.sort((a, b) => a.time - b.time);
    const ownPassages = createPassages(journey, path, crossings, junction, scale);
    const isCyclist = CYCLIST_LABELS.test(journey.label);
    const isOnRoad = ownPassages.some(({ movement }) => movement && movement.turnType !== 'u-turn');
    const ownUses = (journey.isPerson || (isCyclist && !isOnRoad) ? crosswalkDetectors : []).flatMap(
      (detector, index) =>
        detector
          .detectCrossings(path)
          .map((crossing) => ({ ...crossing, journey, crosswalk: junction.crosswalks[index]!, isCyclist })),
    );
    if (ownUses.length > 0) crosswalkUses.push(...ownUses);
    else passages.push(...ownPassages);
  }
  const selectCounted = <Item extends { journey: Journey; time: number }>(items: Item[]): Item[] =>
    items
      .filter(({ journey, time }) =>
        journey.tracks.some(({ file }) => file.countedRanges.some(({ start, end }) => time >= start && time < end)),
      )
      .sort((a, b) => a.time - b.time);
  return { passages: selectCounted(passages), crosswalkUses: removeRiders(selectCounted(crosswalkUses)) };
}
