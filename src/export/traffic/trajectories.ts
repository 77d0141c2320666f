import { formatClockTime } from '../../core/clock-time.ts';
import { PathBuffer } from '../../counting/path-buffer.ts';
import { loadPath } from '../../counting/study/journeys.ts';
import { computeSpotSpeed } from '../../counting/study/passages.ts';
import type { StudySummary } from '../../counting/study/summary.ts';
import { formatCsvFile, formatCsvRows, roundToDecimals, type CsvCell } from '../csv-text.ts';
import { getArmName, hasClock } from './study-tables.ts';

/** Yields a CSV file with a row for each stored point of each object that crossed an arm or a crosswalk. */
export function* generateTrajectoryCsv({ study, getClass }: StudySummary): Generator<string> {
  const { journeys, passages, crosswalkUses, scale, filmedRanges } = study;
  const passagesByJourney = Map.groupBy(passages, ({ journey }) => journey);
  const crossingJourneys = new Set(crosswalkUses.map(({ journey }) => journey));
  const path = new PathBuffer();
  let objectId = 0;
  yield formatCsvFile(['id', 'label', 'class', 'from', 'to', 'clock', 'time_s', 'x_m', 'y_m', 'speed_m_s']);
  for (const journey of journeys) {
    if (!passagesByJourney.has(journey) && !crossingJourneys.has(journey)) continue;
    const passage = passagesByJourney.get(journey)?.find(({ movement }) => movement);
    const objectCells: CsvCell[] = [
      ++objectId,
      journey.label,
      passage && getClass(passage).name,
      passage && getArmName(study, passage.movement!.fromArmIndex),
      passage && getArmName(study, passage.movement!.toArmIndex),
    ];
    loadPath(path, journey.tracks, 0);
    const rows = Array.from({ length: path.pointCount }, (_, index): CsvCell[][] => {
      const point = path.getPoint(index);
      const position = scale.projectToMeters(point);
      if (!position) return [];
      const values = [
        point.time - filmedRanges[0]!.start,
        position.x,
        position.y,
        computeSpotSpeed(path, point.time, scale),
      ];
      const clock = hasClock(study) ? formatClockTime(point.time, 'iso') : undefined;
      return [[...objectCells, clock, ...values.map((value) => value && roundToDecimals(value, 2))]];
    });
    yield formatCsvRows(rows.flat());
  }
}
