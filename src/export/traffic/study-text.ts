import { formatClockTime } from '../../core/clock-time.ts';
import { formatTimecode } from '../../core/timecode.ts';
import { computeSampleResult, isTruncated, listUnfinishedPassages } from '../../counting/study/checks.ts';
import type { Study } from '../../counting/study/study.ts';
import { MIN_ESTIMATE_FRACTION, type StudySummary } from '../../counting/study/summary.ts';
import { sumDurations, type ClockSource, type TimelineFile } from '../../counting/study/timeline.ts';
import { computeClassTotals, formatClockRange, hasClock, toFilmedPercent, type StudyTable } from './study-tables.ts';

export const CLOCK_SOURCE_LABELS: Record<ClockSource, string> = {
  user: 'entered by hand',
  subtitles: 'from subtitles',
  name: 'from the file name',
  tags: 'from the file’s tags',
  none: 'no clock',
};

/** Shorter losses of filmed time are rounding. */
const MIN_REPORTED_SECONDS = 0.5;

function formatPercent(fraction: number): string {
  return `${(100 * fraction).toFixed(1)}%`;
}

/** Returns the reasons why a file contributes less than its duration, or may be miscounted. */
export function listFileWarnings(file: TimelineFile): string[] {
  const { video, source, outOfViewSeconds, partialViewSeconds, overlapSeconds } = file;
  const { trackingResult, alignments } = video.analysis;
  if (!trackingResult) return ['not counted, because it is not tracked'];
  if (!source && trackingResult.isComplete && !alignments?.length)
    return ['not counted, because Speck could not read it to look for the junction. Link the files again'];
  if (!source)
    return [
      'not counted, because the junction was not recognised in it. To count it, draw the arms on it with the same names',
    ];
  const failureTime = trackingResult.registrationFailureTimes[0];
  return [
    !trackingResult.isComplete && 'tracking is unfinished',
    outOfViewSeconds > MIN_REPORTED_SECONDS &&
      `${formatTimecode(outOfViewSeconds)} not counted, because an arm was out of view`,
    partialViewSeconds > MIN_REPORTED_SECONDS &&
      `for ${formatTimecode(partialViewSeconds)} a lane of an arm was out of view, so counts may be too low`,
    overlapSeconds > MIN_REPORTED_SECONDS &&
      `${formatTimecode(overlapSeconds)} not counted, because its clock overlaps another file’s`,
    failureTime !== undefined &&
      `the ground was not recognised at ${formatTimecode(failureTime)}, so the arms may have slipped`,
  ].filter((warning) => warning !== false);
}

export function describeScale({ scale: { source, pitchDegrees }, scaleProblem }: Study): string {
  switch (scaleProblem?.kind) {
    case 'missing':
      return 'No speeds: there is no scale.';
    case 'tilted':
      return 'No speeds: the camera is tilted, and no subtitles give its angle.';
    case 'implausible':
      return `No speeds: at this scale a car would be ${scaleProblem.carLengthMeters.toFixed(1)} m long.`;
  }
  const origin =
    source === 'ruler'
      ? 'a known length'
      : 'the subtitles’ focal length and height above take-off, so it is only as right as those';
  const view =
    pitchDegrees === undefined
      ? 'The camera is taken to point straight down.'
      : `The camera’s pitch is ${pitchDegrees}°.`;
  return `The scale comes from ${origin}. ${view}`;
}

/** Returns `describeScale` with what the user can do about it, which a client's report omits. */
export function describeScaleWithAdvice(study: Study): string {
  const advice = {
    missing:
      ' Add the video’s subtitle file, or draw a gate along something that you have measured and make it a known length.',
    implausible: study.scale.source === 'ruler' ? ' Check the known length.' : ' Draw a known length on the video.',
    tilted: '',
  };
  return describeScale(study) + (study.scaleProblem ? advice[study.scaleProblem.kind] : '');
}

export function describeSample(study: Study): string {
  const result = computeSampleResult(study);
  if (!result) return 'No sample has been checked.';
  const { errorCount, checkedCount, low, high } = result;
  return `${errorCount} of ${checkedCount} randomly chosen vehicles had a wrong movement or class: ${formatPercent(errorCount / checkedCount)}, with a 95% interval of ${formatPercent(low)} to ${formatPercent(high)}.`;
}

/** Returns what a reader must know before using the figures. */
export function listStudyWarnings(study: Study): string[] {
  const unfinished = listUnfinishedPassages(study).filter((passage) => !isTruncated(study, passage));
  const withoutExit = unfinished.filter(({ entry }) => entry).length;
  const filesWithoutClock = study.files.filter(({ source, clockSource }) => source && clockSource === 'none');
  return [
    ...study.omittedArmNames.map((name) => `${name}: not counted, because it was drawn outside the tracked time.`),
    ...study.files.flatMap((file) => listFileWarnings(file).map((warning) => `${file.video.path}: ${warning}.`)),
    ...(hasClock(study)
      ? filesWithoutClock.map(({ video }) => `${video.path}: it has no clock, so it is placed next to its neighbour.`)
      : ['No file has a clock, so times count from the start of the first.']),
    ...(unfinished.length > 0
      ? [
          `Unfinished tracks are in no movement: ${withoutExit} entered and never left, and ${unfinished.length - withoutExit} left without entering.`,
        ]
      : []),
  ];
}

/** Returns the study's main figures, as names and values. */
export function listHeadlineFigures(summary: StudySummary): [string, string][] {
  const { study, peakHour, countedPassages } = summary;
  const { filmedRanges } = study;
  const [start, end] = [filmedRanges[0]?.start, filmedRanges.at(-1)?.end];
  const { carUnits, heavyPercent } = computeClassTotals(summary, countedPassages);
  const cyclistCount = study.crosswalkUses.filter(({ isCyclist }) => isCyclist).length;
  const formatInstant = (time: number, showsDate: boolean): string =>
    `${showsDate && hasClock(study) ? `${formatClockTime(time, 'date')} ` : ''}${formatClockTime(time, 'seconds')}`;
  const estimateNote =
    peakHour && peakHour.filmedFraction < 1
      ? `, estimated from ${toFilmedPercent(peakHour.filmedFraction)}% filmed`
      : '';
  return [
    [
      'Period',
      start === undefined
        ? 'Nothing was filmed with all arms in view'
        : `${formatInstant(start, true)} to ${formatInstant(end!, formatClockTime(start, 'date') !== formatClockTime(end!, 'date'))}, of which ${formatTimecode(sumDurations(filmedRanges))} filmed`,
    ],
    ['Vehicles', `${countedPassages.length} (${carUnits} PCU)`],
    ['Heavy vehicles', heavyPercent === undefined ? '–' : `${heavyPercent}%`],
    [
      'Peak hour',
      peakHour
        ? `${formatClockRange(study, peakHour)}, ${Math.round(peakHour.volume)} vehicles${estimateNote}`
        : 'Needs four quarter-hours in a row, each at least half filmed',
    ],
    ['Peak hour factor', peakHour?.factor.toFixed(2) ?? '–'],
    ['On crossings', `${study.crosswalkUses.length - cyclistCount} on foot, ${cyclistCount} cycling`],
  ];
}

/** Returns the method, as topics and paragraphs. */
export function listMethodParagraphs({ study, drivingSide, classes }: StudySummary): [string, string][] {
  const { files, filter, frame, passages, journeys } = study;
  const results = files.flatMap(({ source }) => source?.trackingResult ?? []);
  const runs = new Set(
    results.map(({ model, plan }) => `model “${model.name}” at ${Math.round(plan.frameRate)} frames a second`),
  );
  const thresholds = frame.video.analysis.trackingResult!.model.groups.map(
    ({ name, label, confidenceThreshold }) =>
      `${label} ${Math.round(100 * (filter.confidenceThresholds[name] ?? confidenceThreshold))}%`,
  );
  const hiddenNote = filter.hiddenLabels.length > 0 ? ` Not counted: ${filter.hiddenLabels.join(', ')}.` : '';
  const reviews = journeys.flatMap(({ tracks }) => tracks.flatMap((track) => track.reviews));
  const reviewedPassages = passages.filter(({ isReviewed }) => isReviewed);
  const assignedCount = reviewedPassages.filter(({ movement }) => movement).length;
  const correctionCount = results.reduce(
    (sum, { classOverrides }) => sum + Object.keys(classOverrides ?? {}).length,
    0,
  );
  const truncatedCount = listUnfinishedPassages(study).filter((passage) => isTruncated(study, passage)).length;
  const classDescriptions = classes.map(
    ({ name, labels, carUnits, isHeavy }) =>
      `${name} (${carUnits} PCU${isHeavy ? ', heavy' : ''}): ${labels.join(', ') || 'none'}`,
  );
  return [
    [
      'Tracking',
      `Speck tracked the drone video with ${[...runs].join(' and ')}, and removed the camera’s motion. Confidence from: ${thresholds.join(', ')}.${hiddenNote}`,
    ],
    [
      'Movements',
      `Traffic drives on the ${drivingSide}. The arms were drawn on ${frame.video.path}. A vehicle counts from the arm whose line it crosses inwards to the one that it crosses outwards, in the bin in which it enters. One that spans two files counts once. Left out, because filming started or stopped while they were in the junction: ${truncatedCount}.`,
    ],
    [
      'Bins',
      `Bins lie on the clock. “Full bin” divides a count by the filmed share, where that is at least ${100 * MIN_ESTIMATE_FRACTION}%. The peak hour is the busiest four quarter-hours in a row, scaled in the same way. Its factor is its volume over four times that of its busiest quarter.`,
    ],
    ['Classes', `${classDescriptions.join('. ')}.`],
    [
      'Crossings',
      'Pedestrians and cyclists count as they pass the middle of an arm’s road near the junction, or a drawn crossing. A cyclist who rides from one arm to another is a vehicle.',
    ],
    [
      'Speeds',
      `${describeScale(study)} Entering and leaving speeds are taken over one second at an arm’s line. Running speeds are from line to line, without waiting. Waiting is time below 5 km/h while in view. A headway is the time between two vehicles that enter in one lane.`,
    ],
    [
      'Checks',
      `By hand: ${reviews.filter(({ successorId }) => successorId).length} joined, ${assignedCount} assigned, ${reviewedPassages.length - assignedCount} ended, ${correctionCount} reclassified or excluded. ${describeSample(study)} A sample of counted vehicles cannot show those that were never detected.`,
    ],
  ];
}

export function createFileTable({ files }: Study): StudyTable {
  return {
    title: 'Files',
    header: ['File', 'Starts', 'Clock', 'Length', 'Counted'],
    keyColumnCount: 3,
    rows: files.map(({ video, range, clockSource, countedRanges }) => ({
      cells: [
        video.path,
        formatClockTime(range.start, 'seconds'),
        CLOCK_SOURCE_LABELS[clockSource],
        formatTimecode(sumDurations([range])),
        formatTimecode(sumDurations(countedRanges)),
      ],
    })),
  };
}
