import { formatClockTime } from '../../core/clock-time.ts';
import { countBy } from '../../core/collections.ts';
import type { Movement, TurnType } from '../../counting/study/junction.ts';
import type { Passage } from '../../counting/study/passages.ts';
import { computeMean, computeQuantile } from '../../counting/study/statistics.ts';
import type { Study } from '../../counting/study/study.ts';
import { listHeadways, type StudyBin, type StudySummary } from '../../counting/study/summary.ts';
import type { StudyClass, TrafficSettings } from '../../survey/traffic-settings.ts';
import type { TimeRange } from '../../tracking/tracking-result.ts';
import { roundToDecimals } from '../csv-text.ts';

/** Undefined is a value that was not measured, which is different from 0. */
export type TableCell = string | number | undefined;

/** Returns a spreadsheet formula over the cells of one row. `getAddress` takes a column index. */
export type RowFormula = (getAddress: (columnIndex: number) => string) => string;

export interface TableRow {
  cells: TableCell[];
  /** A `total` row's other numbers are the sums of their columns. */
  style?: 'total' | 'partial';
  /** By column index: how the workbook derives that cell. */
  formulas?: Record<number, RowFormula>;
}

/** A table of a study. The screen, the report and the workbook all render these, so their figures are identical. */
export interface StudyTable {
  title: string;
  note?: string;
  /** Headings above `header`, each over `span` columns. */
  columnGroups?: { title: string; span: number }[];
  header: string[];
  /** The number of leading columns that identify a row. */
  keyColumnCount: number;
  rows: TableRow[];
}

export const TURN_LABELS: Record<TurnType, string> = {
  left: 'Left',
  through: 'Through',
  right: 'Right',
  'u-turn': 'U-turn',
};
export const SPEED_FACTORS: Record<TrafficSettings['speedUnit'], number> = { 'km/h': 3.6, mph: 3600 / 1609.344 };

/** With more arms, a column for each movement is wider than a printed page. */
const MAX_ARM_COUNT_PER_TABLE = 4;

export function getArmName({ junction }: Study, armIndex: number): string {
  return junction.arms[armIndex]!.zone.name;
}

export function hasClock({ files }: Study): boolean {
  return files.some(({ clockSource }) => clockSource !== 'none');
}

/** Returns "07:45–08:00", with the date if the study spans several days. */
export function formatClockRange(study: Study, { start, end }: TimeRange): string {
  const dates = new Set(
    study.filmedRanges.flatMap((range) => [range.start, range.end - 1]).map((time) => formatClockTime(time, 'date')),
  );
  const prefix = dates.size > 1 && hasClock(study) ? `${formatClockTime(start, 'date')} ` : '';
  return `${prefix}${formatClockTime(start, 'minutes')}–${formatClockTime(end, 'minutes')}`;
}

/** Returns a whole percentage that is 0 or 100 only if `fraction` is exactly 0 or 1. */
export function toFilmedPercent(fraction: number): number {
  return fraction % 1 === 0 ? 100 * fraction : Math.min(99, Math.max(1, Math.round(100 * fraction)));
}

function roundMeasurement(value: number | undefined, factor = 1): number | undefined {
  return value === undefined ? undefined : roundToDecimals(value * factor, 1);
}

/** The composition of a set of passages. */
interface ClassTotals {
  /** Parallel to the summary's classes. */
  counts: number[];
  carUnits: number;
  heavyPercent?: number;
}

export function computeClassTotals({ classes, getClass }: StudySummary, passages: readonly Passage[]): ClassTotals {
  const counts = classes.map(() => 0);
  for (const passage of passages) counts[classes.indexOf(getClass(passage))]!++;
  const sumWeighted = (getWeight: (studyClass: StudyClass) => number): number =>
    classes.reduce((sum, studyClass, index) => sum + counts[index]! * getWeight(studyClass), 0);
  const heavyCount = sumWeighted(({ isHeavy }) => Number(isHeavy));
  return {
    counts,
    carUnits: roundToDecimals(
      sumWeighted(({ carUnits }) => carUnits),
      1,
    ),
    heavyPercent: passages.length > 0 ? roundToDecimals((100 * heavyCount) / passages.length, 1) : undefined,
  };
}

/** Returns each of the junction's movements with those of `passages` that made it. */
function groupByMovement({ junction }: Study, passages: readonly Passage[]): [Movement, Passage[]][] {
  const groups = Map.groupBy(passages, ({ movement }) => movement);
  return junction.movements.map((movement) => [movement, groups.get(movement) ?? []]);
}

function createMovementCells(study: Study, { fromArmIndex, toArmIndex, turnType }: Movement): string[] {
  return [getArmName(study, fromArmIndex), TURN_LABELS[turnType], getArmName(study, toArmIndex)];
}

function createClassCells(summary: StudySummary, passages: readonly Passage[]): TableCell[] {
  const { counts, carUnits, heavyPercent } = computeClassTotals(summary, passages);
  return [...counts, passages.length, carUnits, heavyPercent];
}

/** Returns the formula of the cell that follows `count` cells from `firstIndex`, and is their sum. */
function createSumFormulas(firstIndex: number, count: number): Record<number, RowFormula> {
  return {
    [firstIndex + count]: (getAddress) => `SUM(${getAddress(firstIndex)}:${getAddress(firstIndex + count - 1)})`,
  };
}

/** Returns the formulas of `createClassCells`, whose first cell is at `firstIndex`. */
function createClassFormulas({ classes }: StudySummary, firstIndex: number): Record<number, RowFormula> {
  const totalIndex = firstIndex + classes.length;
  return {
    ...createSumFormulas(firstIndex, classes.length),
    [totalIndex + 1]: (getAddress) =>
      `ROUND(${classes.map(({ carUnits }, index) => `${carUnits}*${getAddress(firstIndex + index)}`).join('+')},1)`,
    [totalIndex + 2]: (getAddress) => {
      const heavies = classes.flatMap(({ isHeavy }, index) => (isHeavy ? getAddress(firstIndex + index) : []));
      return `IF(${getAddress(totalIndex)}>0,ROUND(100*(${heavies.join('+') || 0})/${getAddress(totalIndex)},1),"")`;
    },
  };
}

function createClassHeader({ classes }: StudySummary): string[] {
  return [...classes.map(({ name }) => name), 'Total', 'PCU', 'Heavy %'];
}

/** Creates a bin's row. Its `values` are empty if the bin was not filmed. */
function createBinRow(
  study: Study,
  bin: StudyBin,
  keys: string[],
  values: TableCell[],
  formulas: TableRow['formulas'],
): TableRow {
  return {
    formulas,
    cells: [
      formatClockRange(study, bin),
      ...keys,
      toFilmedPercent(bin.filmedFraction),
      ...values.map((value) => (bin.filmedFraction > 0 ? value : undefined)),
    ],
    style: bin.filmedFraction < 1 ? 'partial' : undefined,
  };
}

function getPartialBinNote({ bins }: StudySummary): string | undefined {
  return bins.some(({ filmedFraction }) => filmedFraction < 1)
    ? 'Shaded bins were not filmed throughout: their counts cover only the filmed share.'
    : undefined;
}

/** One row per movement, with `passages` by class. */
export function createMovementTable(summary: StudySummary, title: string, passages: readonly Passage[]): StudyTable {
  const { study } = summary;
  const formulas = createClassFormulas(summary, 3);
  return {
    title,
    header: ['From', 'Turn', 'To', ...createClassHeader(summary)],
    keyColumnCount: 3,
    rows: [
      ...groupByMovement(study, passages).map(([movement, selected]) => ({
        cells: [...createMovementCells(study, movement), ...createClassCells(summary, selected)],
        formulas,
      })),
      { cells: ['All', '', '', ...createClassCells(summary, passages)], style: 'total', formulas },
    ],
  };
}

/** One row per bin. Each of `columns` counts its movements, and the total is that of the columns. */
function createBinTable(
  summary: StudySummary,
  title: string,
  columns: readonly { label: string; movements: Movement[] }[],
): StudyTable {
  const { study, bins, countedPassages } = summary;
  const totalIndex = 2 + columns.length;
  const formulas = createSumFormulas(2, columns.length);
  const createValues = (passages: readonly Passage[]): number[] => {
    const countsByMovement = countBy(passages, ({ movement }) => movement!);
    const counts = columns.map(({ movements }) =>
      movements.reduce((sum, movement) => sum + (countsByMovement.get(movement) ?? 0), 0),
    );
    return [...counts, counts.reduce((sum, count) => sum + count)];
  };
  const note = getPartialBinNote(summary);
  return {
    title,
    note: note && `${note} “Full bin” scales the total to the whole interval.`,
    header: ['Time', 'Filmed %', ...columns.map(({ label }) => label), 'Total', 'Full bin'],
    keyColumnCount: 1,
    rows: [
      ...bins.map((bin) => {
        const values = createValues(bin.passages);
        const estimate = bin.estimatedCount === undefined ? undefined : Math.round(values.at(-1)! / bin.filmedFraction);
        return createBinRow(study, bin, [], [...values, estimate], {
          ...formulas,
          [totalIndex + 1]: (getAddress) => `ROUND(${getAddress(totalIndex)}/${bin.filmedFraction},0)`,
        });
      }),
      { cells: ['All', undefined, ...createValues(countedPassages), undefined], style: 'total', formulas },
    ],
  };
}

/** Returns one table of all movements or, if that would not fit on a page, one of the approaches and one for each. */
function createBinTables(summary: StudySummary): StudyTable[] {
  const { study, settings } = summary;
  const { arms, movements } = study.junction;
  const title = `Vehicles in ${settings.binMinutes}-minute bins`;
  const approaches = arms.map(({ zone }, armIndex) => ({
    label: `From ${zone.name}`,
    movements: movements.filter(({ fromArmIndex }) => fromArmIndex === armIndex),
  }));
  const columnsByApproach = approaches.map((approach) =>
    approach.movements.map((movement) => {
      const { turnType, toArmIndex } = movement;
      const isAmbiguous = approach.movements.filter((each) => each.turnType === turnType).length > 1;
      const label = TURN_LABELS[turnType] + (isAmbiguous ? ` to ${getArmName(study, toArmIndex)}` : '');
      return { label, movements: [movement] };
    }),
  );
  if (arms.length > MAX_ARM_COUNT_PER_TABLE) {
    return [
      createBinTable(summary, title, approaches),
      ...approaches.map(({ label }, index) => ({
        ...createBinTable(summary, label, columnsByApproach[index]!),
        note: undefined,
      })),
    ];
  }
  const groups = approaches.map(({ label }) => ({ title: label, span: arms.length }));
  const columnGroups = [{ title: '', span: 2 }, ...groups, { title: '', span: 2 }];
  return [{ ...createBinTable(summary, title, columnsByApproach.flat()), columnGroups }];
}

/** One row per bin and movement, by class, for pivot tables. */
export function createClassBinTable(summary: StudySummary): StudyTable {
  const { study, bins } = summary;
  const formulas = createClassFormulas(summary, 5);
  return {
    title: 'Bins by movement and class',
    note: getPartialBinNote(summary),
    header: ['Time', 'From', 'Turn', 'To', 'Filmed %', ...createClassHeader(summary)],
    keyColumnCount: 4,
    rows: bins.flatMap((bin) =>
      groupByMovement(study, bin.passages).map(([movement, passages]) =>
        createBinRow(study, bin, createMovementCells(study, movement), createClassCells(summary, passages), formulas),
      ),
    ),
  };
}

/** One row per bin, and one column per crosswalk and direction. */
export function createCrosswalkTable(summary: StudySummary, isCyclist: boolean): StudyTable {
  const { study, bins } = summary;
  const { crosswalks } = study.junction;
  const formulas = createSumFormulas(2, 2 * crosswalks.length);
  const createValues = (allUses: Study['crosswalkUses']): number[] => {
    const uses = allUses.filter((use) => use.isCyclist === isCyclist);
    const counts = crosswalks.flatMap((crosswalk) =>
      Object.keys(crosswalk.directionNames).map(
        (direction) => uses.filter((use) => use.crosswalk === crosswalk && use.direction === direction).length,
      ),
    );
    return [...counts, uses.length];
  };
  return {
    title: isCyclist ? 'Cyclists on crossings' : 'Pedestrians on crossings',
    note: getPartialBinNote(summary),
    columnGroups: [
      { title: '', span: 2 },
      ...crosswalks.map(({ zone }) => ({ title: zone.name, span: 2 })),
      { title: '', span: 1 },
    ],
    header: ['Time', 'Filmed %', ...crosswalks.flatMap(({ directionNames }) => Object.values(directionNames)), 'Total'],
    keyColumnCount: 1,
    rows: [
      ...bins.map((bin) => createBinRow(study, bin, [], createValues(bin.crosswalkUses), formulas)),
      { cells: ['All', undefined, ...createValues(study.crosswalkUses)], style: 'total', formulas },
    ],
  };
}

/** Returns the mean and the 85th percentile in the user's unit, or empty cells if there is no valid scale. */
function createSpeedCells({ study, settings }: StudySummary, speeds: (number | undefined)[]): TableCell[] {
  const values = study.scaleProblem ? [] : speeds.filter((speed) => speed !== undefined);
  return [computeMean(values), computeQuantile(values, 0.85)].map((speed) =>
    roundMeasurement(speed, SPEED_FACTORS[settings.speedUnit]),
  );
}

/** One row per movement that was measured, with its running speeds and waiting times. */
export function createTravelTable(summary: StudySummary): StudyTable {
  const { study, settings } = summary;
  const measured = summary.countedPassages.filter(({ waitingSeconds }) => waitingSeconds !== undefined);
  return {
    title: 'Speeds and waiting by movement',
    columnGroups: [
      { title: '', span: 4 },
      { title: `Running, ${settings.speedUnit}`, span: 2 },
      { title: 'Waiting, s', span: 3 },
    ],
    header: ['From', 'Turn', 'To', 'Vehicles', 'Mean', '85th', 'Mean', '85th', 'Longest'],
    keyColumnCount: 3,
    rows: groupByMovement(study, measured).flatMap(([movement, passages]) => {
      if (passages.length === 0) return [];
      const waits = passages.map(({ waitingSeconds }) => waitingSeconds!);
      const speeds = passages.map(({ runningSpeed }) => runningSpeed);
      const waitCells = [computeMean(waits), computeQuantile(waits, 0.85), computeQuantile(waits, 1)];
      return {
        cells: [
          ...createMovementCells(study, movement),
          passages.length,
          ...createSpeedCells(summary, speeds),
          ...waitCells.map((seconds) => roundMeasurement(seconds)),
        ],
      };
    }),
  };
}

/** One row per arm, with the spot speeds and headways at its line. */
export function createArmTable(summary: StudySummary): StudyTable {
  const { study, settings } = summary;
  const crossingsByKind = [study.passages.map(({ entry }) => entry), study.passages.map(({ exit }) => exit)].map(
    (crossings) => Map.groupBy(crossings, (crossing) => crossing?.armIndex),
  );
  return {
    title: 'Speeds and headways by arm',
    note: study.scaleProblem && 'There are no speeds without a reliable scale: see the method.',
    columnGroups: [
      { title: '', span: 1 },
      { title: `Entering, ${settings.speedUnit}`, span: 2 },
      { title: `Leaving, ${settings.speedUnit}`, span: 2 },
      { title: 'Headway, s', span: 2 },
    ],
    header: ['Arm', 'Mean', '85th', 'Mean', '85th', 'Mean', 'Median'],
    keyColumnCount: 1,
    rows: study.junction.arms.map(({ zone }, armIndex) => {
      const headways = listHeadways(study, armIndex);
      const speedCells = crossingsByKind.flatMap((crossingsByArm) =>
        createSpeedCells(summary, crossingsByArm.get(armIndex)?.map((crossing) => crossing!.spotSpeed) ?? []),
      );
      const headwayCells = [computeMean(headways), computeQuantile(headways, 0.5)];
      return { cells: [zone.name, ...speedCells, ...headwayCells.map((seconds) => roundMeasurement(seconds))] };
    }),
  };
}

/** Returns the tables of the screen and the report, by the workbook's sheet name. */
export function createStudyTables(summary: StudySummary): Record<string, StudyTable[]> {
  const { study, peakHour, countedPassages } = summary;
  const peakTables = (peakHour ? [peakHour] : []).map((hour) => ({
    ...createMovementTable(summary, `Peak hour, ${formatClockRange(study, hour)}`, hour.passages),
    note:
      hour.filmedFraction < 1
        ? `These counts cover the ${toFilmedPercent(hour.filmedFraction)}% of the hour that was filmed.`
        : undefined,
  }));
  const crosswalkKinds = [false, true].filter((kind) =>
    study.crosswalkUses.some(({ isCyclist }) => isCyclist === kind),
  );
  return {
    Bins: createBinTables(summary),
    Movements: [createMovementTable(summary, 'All filmed time', countedPassages), ...peakTables],
    Crossings: crosswalkKinds.map((isCyclist) => createCrosswalkTable(summary, isCyclist)),
    Speeds: [createArmTable(summary), createTravelTable(summary)],
  };
}
