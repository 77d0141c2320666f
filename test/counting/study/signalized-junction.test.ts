import { describe, expect, test } from 'vitest';
import { isTruncated, listUnfinishedPassages } from '../../../src/counting/study/checks.ts';
import { computeMean, computeQuantile } from '../../../src/counting/study/statistics.ts';
import { computeStudy, findStudyFrame } from '../../../src/counting/study/study.ts';
import { summarizeStudy } from '../../../src/counting/study/summary.ts';
import { DEFAULT_TRAFFIC_SETTINGS } from '../../../src/survey/traffic-settings.ts';
import {
  ARM_NAMES,
  filmThreeFiles,
  SIMULATION_CLOCK_TIME,
  simulateJunction,
} from '../../support/junction-simulation.ts';

const FILE_RANGES: [number, number][] = [
  [60, 360.5],
  [360.5, 660],
  [780, 1080],
];
const FLIGHT_RANGES = [
  [60, 660],
  [780, 1080],
] as const;

/** Two frames. */
const BOUNDARY_SECONDS = 0.2;

function isFilmed(start: number | undefined, end = start): boolean {
  return FLIGHT_RANGES.some(([from, to]) => start! >= from && end! < to);
}

function expectSpeedsWithin3Percent(actual: (number | undefined)[], expected: number[], message: string): void {
  const measured = actual.filter((speed) => speed !== undefined);
  expect(Math.abs(computeMean(measured)! / computeMean(expected)! - 1), message).toBeLessThan(0.03);
  expect(Math.abs(computeQuantile(measured, 0.85)! / computeQuantile(expected, 0.85)! - 1), message).toBeLessThan(0.03);
}

describe.for([
  { seed: 11, drivingSide: 'right' },
  { seed: 12, drivingSide: 'left' },
] as const)('a signalized junction in three files, driving on the $drivingSide', ({ seed, drivingSide }) => {
  const simulation = simulateJunction(1100, seed, drivingSide);
  const videos = filmThreeFiles(simulation, FILE_RANGES);
  const study = computeStudy(videos.toReversed(), findStudyFrame(videos[0]!)!);

  test('every movement is within 2%, and its running speeds within 3%', () => {
    expect(study.junction.arms.map(({ zone }) => zone.name)).toEqual(ARM_NAMES);
    expect(study.inferredDrivingSide).toBe(drivingSide);
    expect(study.scaleProblem).toBeUndefined();
    expect(study.junction.movements).toHaveLength(16);
    for (const movement of study.junction.movements) {
      const { fromArmIndex, toArmIndex, turnType } = movement;
      const message = `${ARM_NAMES[fromArmIndex]} ${turnType}`;
      const passages = study.passages.filter((passage) => passage.movement === movement);
      const trips = simulation.trips.filter(({ entry, exit, clearanceTime, ...trip }) => {
        if (trip.fromArmIndex !== fromArmIndex || trip.toArmIndex !== toArmIndex || !exit) return false;
        if (isFilmed(entry!.time - BOUNDARY_SECONDS, exit.time + BOUNDARY_SECONDS)) return true;
        // A vehicle that is on a line in a flight's first or last frame may be counted or not.
        const isCounted = passages.some((each) => Math.abs(each.exit!.time - SIMULATION_CLOCK_TIME - exit.time) < 0.5);
        return isFilmed(clearanceTime, exit.time) && isCounted;
      });
      expect(turnType).toBe(['u-turn', 'left', 'through', 'right'][(toArmIndex - fromArmIndex + 4) % 4]);
      expect(Math.abs(passages.length - trips.length), message).toBeLessThanOrEqual(0.02 * trips.length);
      expect(passages.map(({ journey }) => journey.label).sort(), message).toEqual(
        trips.map(({ label }) => label).sort(),
      );
      if (trips.length === 0) continue;
      expectSpeedsWithin3Percent(
        passages.map(({ runningSpeed }) => runningSpeed),
        trips.map(({ runningSpeeds }) => computeMean(runningSpeeds)!),
        message,
      );
    }
  });

  test('the spot speeds at each arm are within 3%', () => {
    for (const [armIndex, name] of ARM_NAMES.entries()) {
      expectSpeedsWithin3Percent(
        study.passages.map(({ entry }) => (entry?.armIndex === armIndex ? entry.spotSpeed : undefined)),
        simulation.trips
          .filter((trip) => trip.fromArmIndex === armIndex && isFilmed(trip.clearanceTime))
          .map(({ entry }) => entry!.speed),
        `entering ${name}`,
      );
      expectSpeedsWithin3Percent(
        study.passages.map(({ exit }) => (exit?.armIndex === armIndex ? exit.spotSpeed : undefined)),
        simulation.trips
          .filter((trip) => trip.toArmIndex === armIndex && isFilmed(trip.exit?.time))
          .map(({ exit }) => exit!.speed),
        `leaving ${name}`,
      );
    }
  });

  test('tracks are linked across the cut, and only the ends of a flight leave unfinished ones', () => {
    const spanningJourneys = study.journeys.filter(({ tracks }) => tracks[0]!.file !== tracks.at(-1)!.file);
    expect(spanningJourneys.length).toBeGreaterThan(5);
    expect(spanningJourneys.every(({ tracks }) => tracks.at(-1)!.file.video.id === 'part 2')).toBe(true);
    expect(listUnfinishedPassages(study).filter((passage) => !isTruncated(study, passage)).length).toBe(0);
  });

  test('bins are aligned to the clock, and state their filmed fraction', () => {
    const { bins, peakHour } = summarizeStudy(study, { ...DEFAULT_TRAFFIC_SETTINGS, binMinutes: 5 });
    expect(bins.map(({ start, filmedFraction }) => [start - SIMULATION_CLOCK_TIME, filmedFraction])).toEqual([
      [-120, 0.4],
      [180, 1],
      [480, 0.6],
      [780, 1],
    ]);
    expect(bins[2]!.estimatedCount).toBeCloseTo(bins[2]!.passages.length / 0.6);
    expect(peakHour).toBeUndefined();
  });

  test('pedestrians are counted by arm and direction, within one', () => {
    for (const [armIndex, crosswalk] of study.junction.crosswalks.entries()) {
      for (const name of ['clockwise', 'anticlockwise']) {
        const uses = study.crosswalkUses.filter(
          (use) => use.crosswalk === crosswalk && crosswalk.directionNames[use.direction] === name,
        );
        const walks = simulation.walks.filter(
          (walk) => walk.armIndex === armIndex && walk.isClockwise === (name === 'clockwise') && isFilmed(walk.time),
        );
        expect(walks.length).toBeGreaterThan(1);
        expect(Math.abs(uses.length - walks.length), `${crosswalk.zone.name} ${name}`).toBeLessThanOrEqual(1);
      }
    }
  });
});
