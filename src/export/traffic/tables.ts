import { countBy } from '../../core/collections.ts';
import { formatTimecode } from '../../core/timecode.ts';
import {
  binCrossings,
  computeTurningMovements,
  filterCrossingsByDirection,
  getTrackLabel,
  getTrackLabels,
  type TrafficCounts,
} from '../../counting/counts.ts';
import type { Crossing } from '../../counting/crossings.ts';
import { getCrossingDirections, type Zone } from '../../counting/zones.ts';
import type { TrackingResult } from '../../tracking/tracking-result.ts';
import { formatCsvFile, roundToDecimals, type CsvCell } from '../csv-text.ts';

export interface VideoCounts {
  /** The video's path in the survey. */
  path: string;
  /** Includes the zones that have no count. */
  zones: readonly Zone[];
  /** Undefined if the video has no tracking result. */
  trafficCounts?: TrafficCounts;
}

/** Creates a table with one column per class that has crossings, and one row per bin, including empty bins. */
function createBinTable(
  videos: readonly VideoCounts[],
  binSeconds: number,
): { header: string[]; createRows(trackingResult: TrackingResult, crossings: readonly Crossing[]): CsvCell[][] } {
  const getCrossingLabels = ({ trackingResult, zoneCounts }: TrafficCounts): string[] =>
    getTrackLabels(
      trackingResult,
      zoneCounts.flatMap(({ crossings }) => crossings),
    );
  const labels = [
    ...new Set(videos.flatMap(({ trafficCounts }) => (trafficCounts ? getCrossingLabels(trafficCounts) : []))),
  ];
  return {
    header: ['from_s', 'to_s', 'total', ...labels],
    createRows: (trackingResult, allCrossings) =>
      binCrossings(trackingResult, allCrossings, binSeconds).map(({ start, end, crossings }) => {
        const countsByLabel = countBy(crossings, ({ trackIndex }) => getTrackLabel(trackingResult, trackIndex));
        return [
          roundToDecimals(start, 2),
          roundToDecimals(end, 2),
          crossings.length,
          ...labels.map((label) => countsByLabel.get(label) ?? 0),
        ];
      }),
  };
}

/** Returns the warnings for the counts of `zones`. With several zones, a warning is prefixed with its zone's name. */
function formatWarnings({ trackingResult, zoneCounts }: TrafficCounts, zones: Zone[]): string {
  const outOfViewWarnings = zoneCounts
    .filter(({ zone, outOfViewFraction }) => zones.includes(zone) && outOfViewFraction > 0)
    .map(({ zone, outOfViewFraction }) => {
      const prefix = zones.length > 1 ? `${zone.name}: ` : '';
      return `${prefix}partly out of view for ${Math.ceil(outOfViewFraction * 100)}% of the time`;
    });
  const registrationWarnings = trackingResult.registrationFailureTimes
    .slice(0, 1)
    .map((time) => `the ground was not recognised at ${roundToDecimals(time, 1)} s`);
  return [
    ...outOfViewWarnings,
    ...registrationWarnings,
    ...(trackingResult.isComplete ? [] : ['tracking is unfinished']),
  ].join('; ');
}

/** Returns each zone that has no count, with the reason. A video without zones gets one entry, so it has a row. */
function listUncountedZones(
  zones: readonly Zone[],
  trafficCounts: TrafficCounts | undefined,
): { zone?: Zone; note: string }[] {
  if (zones.length === 0) return [{ note: 'not counted: it has no gates' }];
  const note = `not counted: ${trafficCounts ? 'drawn outside the tracked time' : 'the video is not tracked'}`;
  return zones
    .filter((zone) => zone.role !== 'ruler' && !trafficCounts?.zoneCounts.some((count) => count.zone === zone))
    .map((zone) => ({ zone, note }));
}

export function formatCountsCsv(videos: readonly VideoCounts[], binSeconds: number): string {
  const { header, createRows } = createBinTable(videos, binSeconds);
  const rows = videos.flatMap(({ path, zones, trafficCounts }): CsvCell[][] => [
    ...(trafficCounts?.zoneCounts ?? []).flatMap((count) => {
      const { zone } = count;
      const note = formatWarnings(trafficCounts!, [zone]);
      return getCrossingDirections(zone).flatMap((direction) =>
        createRows(trafficCounts!.trackingResult, filterCrossingsByDirection(count, direction)).map((cells) => [
          path,
          zone.name,
          zone.kind,
          direction,
          ...cells,
          note,
        ]),
      );
    }),
    ...listUncountedZones(zones, trafficCounts).map(({ zone, note }) => [
      path,
      zone?.name,
      zone?.kind,
      '',
      ...header.map(() => ''),
      note,
    ]),
  ]);
  return formatCsvFile(['video', 'name', 'kind', 'direction', ...header, 'note'], rows);
}

export function formatTurningMovementsCsv(videos: readonly VideoCounts[], binSeconds: number): string {
  const { header, createRows } = createBinTable(videos, binSeconds);
  const rows = videos.flatMap(({ path, zones, trafficCounts }): CsvCell[][] => {
    const gates = zones.filter(({ kind }) => kind === 'gate');
    return [
      ...(trafficCounts ? computeTurningMovements(trafficCounts) : []).flatMap(({ from, to, crossings }) => {
        const note = formatWarnings(trafficCounts!, [from, to]);
        return createRows(trafficCounts!.trackingResult, crossings).map((cells) => [
          path,
          from.name,
          to.name,
          ...cells,
          note,
        ]);
      }),
      ...listUncountedZones(gates, trafficCounts).map(({ zone, note }) => [
        path,
        zone?.name,
        '',
        ...header.map(() => ''),
        note,
      ]),
    ];
  });
  return formatCsvFile(['video', 'from_gate', 'to_gate', ...header, 'note'], rows);
}

export function formatCrossingsCsv(path: string, { trackingResult, zoneCounts }: TrafficCounts): string {
  const rows = zoneCounts
    .flatMap(({ crossings }) => crossings)
    .sort((a, b) => a.time - b.time)
    .map(({ zone, direction, time, trackIndex }) => {
      const trackCells = [
        trackIndex + 1,
        getTrackLabel(trackingResult, trackIndex),
        roundToDecimals(trackingResult.tracks.confidences[trackIndex]!, 2),
      ];
      // A spreadsheet would parse "mm:ss" as hours and minutes.
      const timecode = `${time < 3600 ? '0:' : ''}${formatTimecode(Math.floor(time)).padStart(5, '0')}`;
      return [path, zone.name, zone.kind, direction, roundToDecimals(time, 2), timecode, ...trackCells];
    });
  return formatCsvFile(['video', 'name', 'kind', 'direction', 'time_s', 'time', 'track', 'class', 'confidence'], rows);
}
