import { computeDistance } from '../../core/geometry.ts';
import type { DetectionFilter } from '../../survey/survey.ts';
import { computeCameraMotion, hasPoseAt, type TimeRange } from '../../tracking/tracking-result.ts';
import { projectZone, type Zone } from '../zones.ts';
import { createJourneys, type Journey } from './journeys.ts';
import { computeLateralOffset, createJunction, isArmZone, type Junction } from './junction.ts';
import { findPassages, type ArmCrossing, type CrosswalkUse, type Passage } from './passages.ts';
import { createScale, findScaleProblem, type ScaleProblem, type StudyScale } from './scale.ts';
import { computeMean, computeQuantile } from './statistics.ts';
import { createTimeline, type StudyFrame, type StudyVideo, type TimelineFile } from './timeline.ts';

/** The traffic at one junction over all files of a survey. It is derived, and independent of `TrafficSettings`. */
export interface Study {
  frame: StudyFrame;
  /** The filter of the frame's video, which applies to all files. */
  filter: DetectionFilter;
  junction: Junction;
  /** The names of the arms that are omitted because their frame has no camera pose. */
  omittedArmNames: string[];
  files: TimelineFile[];
  /** The files' counted ranges, merged and sorted. */
  filmedRanges: TimeRange[];
  scale: StudyScale;
  scaleProblem?: ScaleProblem;
  inferredDrivingSide: 'left' | 'right';
  journeys: Journey[];
  passages: Passage[];
  crosswalkUses: CrosswalkUse[];
}

/** Returns the frame of the video's first arm, or undefined unless it has two arms on tracked frames. */
export function findStudyFrame(video: StudyVideo): StudyFrame | undefined {
  const { zones, trackingResult } = video.analysis;
  const arms = zones.filter((zone) => isArmZone(zone) && trackingResult && hasPoseAt(trackingResult, zone.frameTime));
  return arms.length >= 2 ? { video, time: arms[0]!.frameTime } : undefined;
}

function mergeRanges(ranges: TimeRange[]): TimeRange[] {
  const merged: TimeRange[] = [];
  for (const range of ranges.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last && range.start - last.end < 1e-3) last.end = range.end;
    else merged.push({ ...range });
  }
  return merged;
}

/** Compares the mean lateral offsets of each arm's entries and exits. Without both, returns `right`. */
function inferDrivingSide({ arms }: Junction, passages: readonly Passage[]): Study['inferredDrivingSide'] {
  const offsetsByArm = arms.map(() => ({ entries: [] as number[], exits: [] as number[] }));
  for (const { entry, exit } of passages) {
    if (entry) offsetsByArm[entry.armIndex]!.entries.push(computeLateralOffset(arms[entry.armIndex]!, entry));
    if (exit) offsetsByArm[exit.armIndex]!.exits.push(computeLateralOffset(arms[exit.armIndex]!, exit));
  }
  const differences = offsetsByArm.map(({ entries, exits }) => {
    const weight = Math.min(entries.length, exits.length);
    return weight && weight * (computeMean(entries)! - computeMean(exits)!);
  });
  return computeMean(differences)! < 0 ? 'left' : 'right';
}

function listCarLengths(passages: readonly Passage[], { arms }: Junction, { projectToMeters }: StudyScale): number[][] {
  const lengthsByArm = arms.map((): number[] => []);
  const addLength = ({ x, y, length, armIndex }: ArmCrossing): void => {
    const [a, b] = [projectToMeters({ x, y }), projectToMeters({ x: x + length, y })];
    if (a && b) lengthsByArm[armIndex]!.push(computeDistance(a, b));
  };
  for (const { journey, entry, exit } of passages) {
    if (journey.label !== 'Car') continue;
    if (entry) addLength(entry);
    if (exit) addLength(exit);
  }
  return lengthsByArm;
}

/** Counts the junction that is drawn on `frame` in all of `videos`, which include the frame's video. */
export function computeStudy(videos: readonly StudyVideo[], frame: StudyFrame): Study {
  const { zones: drawnZones, filter, trackingResult } = frame.video.analysis;
  const zones = drawnZones.flatMap((zone): Zone | [] => {
    if (!hasPoseAt(trackingResult!, zone.frameTime)) return [];
    return projectZone(zone, computeCameraMotion(trackingResult!, zone.frameTime, frame.time), frame.time) ?? [];
  });
  const junction = createJunction(zones);
  const files = createTimeline(videos, frame, junction.arms);
  const journeys = createJourneys(files, filter);
  const vehicleLengths = journeys.filter(({ isPerson }) => !isPerson).map(({ tracks }) => tracks[0]!.end.length);
  const scale = createScale(frame, zones, junction, computeQuantile(vehicleLengths, 0.5) ?? 1);
  const { passages, crosswalkUses } = findPassages(journeys, junction, scale);
  return {
    frame,
    filter,
    junction,
    omittedArmNames: drawnZones
      .filter((zone) => isArmZone(zone) && !zones.some(({ id }) => id === zone.id))
      .map(({ name }) => name),
    files,
    filmedRanges: mergeRanges(files.flatMap(({ countedRanges }) => countedRanges)),
    scale,
    scaleProblem: findScaleProblem(scale, listCarLengths(passages, junction, scale)),
    inferredDrivingSide: inferDrivingSide(junction, passages),
    journeys,
    passages,
    crosswalkUses,
  };
}
