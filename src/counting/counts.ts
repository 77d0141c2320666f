import type { DetectionFilter } from '../survey/survey.ts';
import { getDefaultThreshold } from '../tracking/track.ts';
import {
  getProcessedRange,
  getTrackTimeRange,
  hasPoseAt,
  type TimeRange,
  type TrackingResult,
  type TrackTable,
} from '../tracking/tracking-result.ts';
import { computeOutOfViewFraction, findCrossings, type Crossing } from './crossings.ts';
import type { ReviewedTrackingResult } from './track-reviews.ts';
import type { CrossingDirection, Zone } from './zones.ts';

export interface ZoneCount {
  zone: Zone;
  crossings: Crossing[];
  /** From 0 to 1. */
  outOfViewFraction: number;
}

/** The crossings of a tracking result's filtered tracks. */
export interface TrafficCounts {
  trackingResult: ReviewedTrackingResult;
  /** Indices of the tracks that pass the filter. */
  trackIndices: number[];
  /** Omits rulers, and each zone whose frame has no camera pose. */
  zoneCounts: ZoneCount[];
}

/** The tracks whose first crossing is of `from` and whose last is of `to`. */
export interface TurningMovement {
  from: Zone;
  to: Zone;
  /** Each object's crossing of `to`. */
  crossings: Crossing[];
}

export const BIN_DURATIONS_SECONDS = [1, 2, 5, 15, 30, 60, 300, 900, 3600];
const MAX_DEFAULT_BIN_COUNT = 12;

export function getTrackClassIndex({ tracks, classOverrides }: ReviewedTrackingResult, trackIndex: number): number {
  return classOverrides?.[trackIndex] ?? tracks.classes[trackIndex]!;
}

export function getTrackLabel(trackingResult: ReviewedTrackingResult, trackIndex: number): string {
  return trackingResult.model.classes[getTrackClassIndex(trackingResult, trackIndex)]!.label;
}

/** Returns the distinct labels of the items' tracks, in the model's class order. */
export function getTrackLabels(
  trackingResult: ReviewedTrackingResult,
  items: readonly { trackIndex: number }[],
): string[] {
  const presentLabels = new Set(items.map(({ trackIndex }) => getTrackLabel(trackingResult, trackIndex)));
  return [...new Set(trackingResult.model.classes.map(({ label }) => label))].filter((label) =>
    presentLabels.has(label),
  );
}

export function passesFilter(
  filter: DetectionFilter,
  model: TrackingResult['model'],
  classIndex: number,
  confidence: number,
): boolean {
  const { label, group } = model.classes[classIndex]!;
  const threshold = filter.confidenceThresholds[group] ?? getDefaultThreshold(model, classIndex);
  return confidence >= threshold && !filter.hiddenLabels.includes(label);
}

/** Returns the indices of the tracks that pass `filter`. A corrected track passes any confidence threshold. */
export function filterTracks(trackingResult: ReviewedTrackingResult, filter: DetectionFilter): number[] {
  const { model, tracks, classOverrides = {} } = trackingResult;
  return tracks.classes
    .keys()
    .filter((trackIndex) => {
      const confidence = trackIndex in classOverrides ? 1 : tracks.confidences[trackIndex]!;
      return (
        classOverrides[trackIndex] !== null &&
        passesFilter(filter, model, getTrackClassIndex(trackingResult, trackIndex), confidence)
      );
    })
    .toArray();
}

/** Unfiltered counts, so that a change of the filter or of one zone recomputes no other zone. */
const zoneCountCache = new WeakMap<TrackTable, WeakMap<Zone, ZoneCount>>();

export function countCrossings(
  trackingResult: ReviewedTrackingResult,
  zones: readonly Zone[],
  filter: DetectionFilter,
): TrafficCounts {
  const cache = zoneCountCache.get(trackingResult.tracks) ?? new WeakMap<Zone, ZoneCount>();
  zoneCountCache.set(trackingResult.tracks, cache);
  const trackIndices = filterTracks(trackingResult, filter);
  const includedIndices = new Set(trackIndices);
  const zoneCounts = zones
    .filter(({ frameTime, role }) => role !== 'ruler' && hasPoseAt(trackingResult, frameTime))
    .map((zone) => {
      if (!cache.has(zone)) {
        cache.set(zone, {
          zone,
          crossings: findCrossings(trackingResult, zone),
          outOfViewFraction: computeOutOfViewFraction(trackingResult, zone),
        });
      }
      const unfiltered = cache.get(zone)!;
      return {
        ...unfiltered,
        crossings: unfiltered.crossings.filter(({ trackIndex }) => includedIndices.has(trackIndex)),
      };
    });
  return { trackingResult, trackIndices, zoneCounts };
}

/** Returns the crossings in a zone's total: both directions of a line, or the visits of a polygon. */
export function getCountedCrossings({ crossings }: Pick<ZoneCount, 'crossings'>): Crossing[] {
  return crossings.filter(({ direction }) => direction !== 'out');
}

export function filterCrossingsByDirection(
  { crossings }: Pick<ZoneCount, 'crossings'>,
  expectedDirection: CrossingDirection,
): Crossing[] {
  return crossings.filter(({ direction }) => direction === expectedDirection);
}

/** Returns one movement for each ordered pair of lines. */
export function computeTurningMovements({ zoneCounts }: TrafficCounts): TurningMovement[] {
  const gates = zoneCounts.filter(({ zone }) => zone.kind === 'gate');
  const movements = gates.flatMap(({ zone: from }) =>
    gates.map(({ zone: to }): TurningMovement => ({ from, to, crossings: [] })),
  );
  const sortedCrossings = gates.flatMap(({ crossings }) => crossings).sort((a, b) => a.time - b.time);
  for (const trackCrossings of Map.groupBy(sortedCrossings, ({ trackIndex }) => trackIndex).values()) {
    const [first, last] = [trackCrossings[0]!, trackCrossings.at(-1)!];
    if (first !== last) movements.find(({ from, to }) => from === first.zone && to === last.zone)!.crossings.push(last);
  }
  return movements;
}

/** Returns a polygon's peak occupancy and mean dwell time. A visit without an exit ends with its track. */
export function computeOccupancy(
  trackingResult: TrackingResult,
  { crossings }: ZoneCount,
): { maxCount: number; meanDwellSeconds: number } {
  const visits = [...Map.groupBy(crossings, ({ trackIndex }) => trackIndex)].flatMap(([trackIndex, events]) =>
    events.flatMap(({ direction, time }, index) =>
      direction === 'out'
        ? []
        : [{ start: time, end: events[index + 1]?.time ?? getTrackTimeRange(trackingResult, trackIndex).end }],
    ),
  );
  const changes = visits.flatMap(({ start, end }) => [[start, 1] as const, [end, -1] as const]);
  let [occupancy, maxCount] = [0, 0];
  for (const [, change] of changes.sort((a, b) => a[0] - b[0])) maxCount = Math.max(maxCount, (occupancy += change));
  return {
    maxCount,
    meanDwellSeconds: visits.reduce((sum, { start, end }) => sum + end - start, 0) / (visits.length || 1),
  };
}

/** Returns the shortest duration that gives at most `MAX_DEFAULT_BIN_COUNT` bins. */
export function getDefaultBinDuration(trackingResult: TrackingResult): number {
  const { start, end } = trackingResult.plan.detectionRange;
  return (
    BIN_DURATIONS_SECONDS.find((seconds) => (end - start) / seconds <= MAX_DEFAULT_BIN_COUNT) ??
    BIN_DURATIONS_SECONDS.at(-1)!
  );
}

/** Splits the processed range into bins of `seconds`, each with its crossings. The last bin may be shorter. */
export function binCrossings(
  trackingResult: TrackingResult,
  crossings: readonly Crossing[],
  seconds: number,
): (TimeRange & { crossings: Crossing[] })[] {
  const { start, end } = getProcessedRange(trackingResult);
  const binCount = Math.max(1, Math.ceil((end - start) / seconds - 1e-6));
  const getBinIndex = ({ time }: Crossing): number =>
    Math.min(binCount - 1, Math.max(0, Math.floor((time - start) / seconds)));
  const groups = Map.groupBy(crossings, getBinIndex);
  return Array.from({ length: binCount }, (_, index) => ({
    start: start + index * seconds,
    end: Math.min(end, start + (index + 1) * seconds),
    crossings: groups.get(index) ?? [],
  }));
}
