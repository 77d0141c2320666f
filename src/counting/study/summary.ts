import { computeDistance } from '../../core/geometry.ts';
import type { StudyClass, TrafficSettings } from '../../survey/traffic-settings.ts';
import type { TimeRange } from '../../tracking/tracking-result.ts';
import type { CrosswalkUse, Passage } from './passages.ts';
import type { Study } from './study.ts';
import { clipRanges, sumDurations } from './timeline.ts';

/** An interval on the clock. */
export interface StudyBin extends TimeRange {
  /** From 0 to 1, and exactly 1 for a complete bin. */
  filmedFraction: number;
  /** Only those with a movement. */
  passages: Passage[];
  crosswalkUses: CrosswalkUse[];
  /** The vehicle count scaled to the whole bin. Undefined below `MIN_ESTIMATE_FRACTION`. */
  estimatedCount?: number;
}

export interface PeakHour extends TimeRange {
  passages: Passage[];
  /** The sum of its quarters' estimated counts. */
  volume: number;
  /** The volume over four times that of its busiest quarter. */
  factor: number;
  filmedFraction: number;
}

/** A study under the user's settings. */
export interface StudySummary {
  study: Study;
  settings: TrafficSettings;
  drivingSide: 'left' | 'right';
  /** The client's classes, then one for each counted label that none of them includes. */
  classes: StudyClass[];
  getClass(passage: Passage): StudyClass;
  /** The passages that have a movement. */
  countedPassages: Passage[];
  bins: StudyBin[];
  peakHour?: PeakHour;
}

export const MIN_ESTIMATE_FRACTION = 0.2;
/** The minimum filmed fraction of each quarter of a peak hour. */
const MIN_PEAK_QUARTER_FRACTION = 0.5;
/** A bin that lacks less than this is complete. */
const BIN_TOLERANCE_SECONDS = 0.5;
/** Longer gaps in filming get no bins, so a wrong date cannot create thousands. */
const MAX_GAP_SECONDS = 3600;
/** Vehicles whose entries are within this distance are in one lane. */
const LANE_TOLERANCE_METERS = 1.6;
/** The number of preceding entries in which a vehicle's leader is searched. */
const MAX_LEADER_DISTANCE = 50;

function createBins({ filmedRanges, crosswalkUses }: Study, passages: Passage[], seconds: number): StudyBin[] {
  const getBinIndex = ({ time }: { time: number }): number => Math.floor(time / seconds);
  const indices = new Set<number>();
  filmedRanges.forEach(({ start, end }, rangeIndex) => {
    const previousEnd = filmedRanges[rangeIndex - 1]?.end ?? -Infinity;
    const time = start - previousEnd <= MAX_GAP_SECONDS ? previousEnd : start;
    for (let index = getBinIndex({ time }); index * seconds < end; index++) indices.add(index);
  });
  const passagesByBin = Map.groupBy(passages, getBinIndex);
  const usesByBin = Map.groupBy(crosswalkUses, getBinIndex);
  return [...indices].map((index) => {
    const range = { start: index * seconds, end: (index + 1) * seconds };
    const filmedSeconds = sumDurations(clipRanges(filmedRanges, range));
    const filmedFraction = filmedSeconds > seconds - BIN_TOLERANCE_SECONDS ? 1 : filmedSeconds / seconds;
    const binPassages = passagesByBin.get(index) ?? [];
    return {
      ...range,
      filmedFraction,
      passages: binPassages,
      crosswalkUses: usesByBin.get(index) ?? [],
      estimatedCount: filmedFraction >= MIN_ESTIMATE_FRACTION ? binPassages.length / filmedFraction : undefined,
    };
  });
}

/** Returns the four consecutive quarters with the highest volume, or the earliest of equals. */
function findPeakHour(quarters: readonly StudyBin[]): PeakHour | undefined {
  const hours = quarters.slice(3).flatMap(({ end }, index): PeakHour | [] => {
    const bins = quarters.slice(index, index + 4);
    const { start } = bins[0]!;
    if (end - start > 3600 || bins.some(({ filmedFraction }) => filmedFraction < MIN_PEAK_QUARTER_FRACTION)) return [];
    const counts = bins.map(({ estimatedCount }) => estimatedCount!);
    const volume = counts.reduce((sum, count) => sum + count);
    if (volume === 0) return [];
    return {
      start,
      end,
      passages: bins.flatMap(({ passages }) => passages),
      volume,
      factor: volume / (4 * Math.max(...counts)),
      filmedFraction: bins.reduce((sum, { filmedFraction }) => sum + filmedFraction, 0) / 4,
    };
  });
  return hours.sort((a, b) => b.volume - a.volume)[0];
}

/** Returns, for each entry at an arm, the seconds since the previous one in its lane and in its filmed range. */
export function listHeadways({ passages, filmedRanges, scale }: Study, armIndex: number): number[] {
  const entries = passages
    .filter(({ entry }) => entry?.armIndex === armIndex)
    .flatMap(({ entry, time }) => {
      const position = scale.projectToMeters(entry!);
      return position ? { position, time, range: filmedRanges.find(({ end }) => time < end) } : [];
    });
  return entries.flatMap(({ position, time, range }, index) => {
    const leader = entries
      .slice(Math.max(0, index - MAX_LEADER_DISTANCE), index)
      .findLast((other) => computeDistance(other.position, position) < LANE_TOLERANCE_METERS);
    return leader && leader.range === range ? time - leader.time : [];
  });
}

export function summarizeStudy(study: Study, settings: TrafficSettings): StudySummary {
  const countedPassages = study.passages.filter(({ movement }) => movement);
  const classes = [...settings.classes];
  const classesByLabel = new Map(classes.flatMap((each) => each.labels.map((label) => [label, each] as const)));
  for (const { journey } of countedPassages) {
    if (classesByLabel.has(journey.label)) continue;
    classes.push({ name: journey.label, carUnits: 1, isHeavy: false, labels: [journey.label] });
    classesByLabel.set(journey.label, classes.at(-1)!);
  }
  return {
    study,
    settings,
    drivingSide: settings.drivingSide ?? study.inferredDrivingSide,
    classes,
    getClass: ({ journey }) => classesByLabel.get(journey.label)!,
    countedPassages,
    bins: createBins(study, countedPassages, 60 * settings.binMinutes),
    peakHour: findPeakHour(createBins(study, countedPassages, 900)),
  };
}
