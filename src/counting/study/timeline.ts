import { parseClockTime } from '../../core/clock-time.ts';
import { computeCentroid, lerp, type Point } from '../../core/geometry.ts';
import { getFileName } from '../../core/paths.ts';
import {
  computeSquaredNorm,
  conjugateComplex,
  multiplyComplex,
  scaleVector,
  subtractVectors,
  sumVectors,
} from '../../core/vector.ts';
import { composeHomographies, invertHomography, projectPoint, type Homography } from '../../registration/homography.ts';
import {
  getProcessedRange,
  hasPoseAt,
  interpolatePose,
  type TimeRange,
  type TrackingResult,
} from '../../tracking/tracking-result.ts';
import { arePointsInView } from '../crossings.ts';
import { applyTrackReviews, type ReviewedTrackingResult } from '../track-reviews.ts';
import type { VideoAlignment, VideoAnalysis } from '../video-analysis.ts';
import { isArmZone, type Arm } from './junction.ts';

export interface StudyVideo {
  id: string;
  path: string;
  analysis: VideoAnalysis;
}

/** The video on which the arms are drawn, and the time of the frame whose pixels are the study's coordinates. */
export interface StudyFrame {
  video: StudyVideo;
  time: number;
}

export type ClockSource = 'user' | 'subtitles' | 'name' | 'tags' | 'none';

/** A video's position on the timeline. */
export interface TimelineFile {
  video: StudyVideo;
  /** The clock times of its start and end. */
  range: TimeRange;
  clockSource: ClockSource;
  /** The file that ends where this one starts. */
  predecessor?: TimelineFile;
  /** Defined if the file is tracked and registered to the study's frame. */
  source?: { trackingResult: ReviewedTrackingResult; groundToStudy: Homography };
  /** The clock ranges that it contributes: tracked, with all arms in view, and not covered by an earlier file. */
  countedRanges: TimeRange[];
  outOfViewSeconds: number;
  /** The visible time in which an arm's midpoint is in view, but one of its outer lanes is not. */
  partialViewSeconds: number;
  overlapSeconds: number;
}

/** Files whose clocks differ by at most this are consecutive. Tags and file names have a resolution of one second. */
const MAX_CUT_GAP_SECONDS = 2;
const VISIBILITY_STEP_SECONDS = 1;
/** Where the centers of an arm's outer lanes lie along its line. */
const OUTER_LANE_FRACTIONS = [0.15, 0.85];

export function sumDurations(ranges: readonly TimeRange[]): number {
  return ranges.reduce((sum, { start, end }) => sum + end - start, 0);
}

/** Returns the parts of `ranges` inside `bounds`. */
export function clipRanges(ranges: readonly TimeRange[], bounds: TimeRange): TimeRange[] {
  return ranges
    .map(({ start, end }) => ({ start: Math.max(start, bounds.start), end: Math.min(end, bounds.end) }))
    .filter(({ start, end }) => end > start);
}

function getStartTime({ path, analysis }: StudyVideo): { time?: number; source: ClockSource } {
  // As in "DJI_20260527131422_0001_D.MP4". Unlike the tags, this is local time.
  const digits = /^DJI_(20\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)_/i.exec(getFileName(path))?.slice(1);
  const candidates: [ClockSource, number | undefined][] = [
    ['user', analysis.correctedStartTime],
    ['subtitles', analysis.telemetry?.startClockTime],
    ['name', digits && parseClockTime(`${digits.slice(0, 3).join('-')} ${digits.slice(3).join(':')}`)],
    ['tags', analysis.taggedStartTime ?? undefined],
  ];
  const [source = 'none', time] = candidates.find(([, candidate]) => candidate !== undefined) ?? [];
  return { time, source };
}

/** Sorts the files by clock time. A file without a clock follows the previous one in `videos`, or precedes the next. */
function createTimelineFiles(videos: readonly StudyVideo[]): TimelineFile[] {
  const starts = videos.map(getStartTime);
  const durations = videos.map(({ analysis }) => analysis.videoInfo?.duration ?? 0);
  const firstKnown = Math.max(
    0,
    starts.findIndex(({ time }) => time !== undefined),
  );
  let previousEnd = durations
    .slice(0, firstKnown)
    .reduce((time, seconds) => time - seconds, starts[firstKnown]!.time ?? 0);
  const files = videos
    .map((video, index): TimelineFile => {
      const start = starts[index]!.time ?? previousEnd;
      previousEnd = start + durations[index]!;
      const range = { start, end: previousEnd };
      return {
        video,
        range,
        clockSource: starts[index]!.source,
        countedRanges: [],
        outOfViewSeconds: 0,
        partialViewSeconds: 0,
        overlapSeconds: 0,
      };
    })
    .sort((a, b) => a.range.start - b.range.start);

  const statedRanges = files.map(({ range }) => range);
  files.forEach((file, index) => {
    const { start, end } = file.range;
    file.predecessor = files.findLast(
      (_, other) =>
        other < index &&
        sumDurations([statedRanges[other]!]) > 0 &&
        Math.abs(statedRanges[other]!.end - start) <= MAX_CUT_GAP_SECONDS,
    );
    if (file.predecessor)
      file.range = { start: file.predecessor.range.end, end: file.predecessor.range.end + end - start };
  });
  return files;
}

/** Returns the video's stored alignment to `reference`, if both of its frames have a camera pose. */
export function findAlignment({ analysis }: StudyVideo, reference: StudyVideo): VideoAlignment | undefined {
  return analysis.alignments?.find(
    ({ referenceVideoId, referenceTime, time }) =>
      referenceVideoId === reference.id &&
      hasPoseAt(reference.analysis.trackingResult!, referenceTime) &&
      analysis.trackingResult &&
      hasPoseAt(analysis.trackingResult, time),
  );
}

/** Returns the least-squares similarity from the video's ground to the study, by the arms that have equal names. */
function fitToNamedArms({ zones, trackingResult }: VideoAnalysis, arms: readonly Arm[]): Homography | undefined {
  const sources: Point[] = [];
  for (const arm of arms) {
    const zone = zones.find((each) => isArmZone(each) && each.name === arm.zone.name);
    if (!zone || !hasPoseAt(trackingResult!, zone.frameTime)) return undefined;
    sources.push(projectPoint(interpolatePose(trackingResult!, zone.frameTime), computeCentroid(zone.points)));
  }
  const [sourceCenter, targetCenter] = [computeCentroid(sources), computeCentroid(arms.map((arm) => arm.midpoint))];
  const offsets = sources.map((point) => subtractVectors(point, sourceCenter));
  const products = arms.map(({ midpoint }, index) =>
    multiplyComplex(subtractVectors(midpoint, targetCenter), conjugateComplex(offsets[index]!)),
  );
  const factor = scaleVector(
    sumVectors(products),
    1 / offsets.reduce((sum, each) => sum + computeSquaredNorm(each), 0),
  );
  const translation = subtractVectors(targetCenter, multiplyComplex(factor, sourceCenter));
  return [factor.x, -factor.y, translation.x, factor.y, factor.x, translation.y, 0, 0, 1];
}

/** Returns the homography from the ground of `later` to that of `earlier`, if both are tracked up to their cut. */
function computeCutMotion(earlier: TimelineFile, later: TimelineFile): Homography | undefined {
  const [before, after] = [earlier, later].map(({ video }) => video.analysis.trackingResult);
  // Only clocks show that two files are one recording.
  if (!before || !after || earlier.clockSource === 'none' || later.clockSource === 'none') return undefined;
  const duration = earlier.range.end - earlier.range.start;
  if (duration - before.frameTimes.at(-1)! > 0.5 || !hasPoseAt(after, 0) || before.size.width !== after.size.width)
    return undefined;
  return composeHomographies(invertHomography(interpolatePose(after, 0)), interpolatePose(before, duration));
}

/** Returns each file's homography to the study: by its alignment, else across a cut, else by its own arms. */
function registerFiles(files: TimelineFile[], frame: StudyFrame, arms: readonly Arm[]): Map<TimelineFile, Homography> {
  const reference = frame.video.analysis.trackingResult!;
  const referenceToStudy = invertHomography(interpolatePose(reference, frame.time));
  const homographies = new Map<TimelineFile, Homography>();
  for (const file of files) {
    const alignment = findAlignment(file.video, frame.video);
    if (file.video === frame.video) homographies.set(file, referenceToStudy);
    else if (alignment?.homography) {
      const steps = [
        invertHomography(interpolatePose(file.video.analysis.trackingResult!, alignment.time)),
        invertHomography(alignment.homography),
        interpolatePose(reference, alignment.referenceTime),
        referenceToStudy,
      ];
      homographies.set(file, steps.reduce(composeHomographies));
    }
  }
  const propagateAcrossCuts = (): void => {
    for (const later of [...files, ...files.toReversed()]) {
      const earlier = later.predecessor;
      const motion = earlier && computeCutMotion(earlier, later);
      if (!motion || homographies.has(earlier) === homographies.has(later)) continue;
      if (homographies.has(earlier)) homographies.set(later, composeHomographies(motion, homographies.get(earlier)!));
      else homographies.set(earlier, composeHomographies(invertHomography(motion), homographies.get(later)!));
    }
  };
  propagateAcrossCuts();
  for (const file of files) {
    const { analysis } = file.video;
    const fitted = !homographies.has(file) && analysis.trackingResult && fitToNamedArms(analysis, arms);
    if (!fitted) continue;
    homographies.set(file, fitted);
    propagateAcrossCuts();
  }
  return homographies;
}

/** Returns the parts of the processed range, in video time, in which each arm is in view at each of `fractions`. */
function findVisibleRanges(
  trackingResult: TrackingResult,
  groundToStudy: Homography,
  arms: readonly Arm[],
  fractions: readonly number[],
): TimeRange[] {
  const { start, end } = getProcessedRange(trackingResult);
  const points = arms.flatMap(
    ({
      zone: {
        points: [a, b],
      },
    }) => fractions.map((fraction) => ({ x: lerp(a!.x, b!.x, fraction), y: lerp(a!.y, b!.y, fraction) })),
  );
  const ranges: TimeRange[] = [];
  for (let time = start; time < end; time += VISIBILITY_STEP_SECONDS) {
    const stepEnd = Math.min(end, time + VISIBILITY_STEP_SECONDS);
    const frameToStudy = composeHomographies(interpolatePose(trackingResult, (time + stepEnd) / 2), groundToStudy);
    if (!arePointsInView(points, invertHomography(frameToStudy), trackingResult.size)) continue;
    if (ranges.at(-1)?.end === time) ranges.at(-1)!.end = stepEnd;
    else ranges.push({ start: time, end: stepEnd });
  }
  return ranges;
}

/** Places `videos` on one clock and registers them to `frame`. Returns them sorted by start time. */
export function createTimeline(videos: readonly StudyVideo[], frame: StudyFrame, arms: readonly Arm[]): TimelineFile[] {
  const files = createTimelineFiles(videos);
  const homographies = registerFiles(files, frame, arms);
  const coveredRanges: TimeRange[] = [];
  for (const file of files) {
    const groundToStudy = homographies.get(file);
    if (!groundToStudy) continue;
    const { analysis } = file.video;
    const trackingResult = applyTrackReviews(analysis.trackingResult!, analysis.trackReviews, analysis.masks);
    const visibleRanges = findVisibleRanges(trackingResult, groundToStudy, arms, [0.5]);
    const fullViewRanges = findVisibleRanges(trackingResult, groundToStudy, arms, OUTER_LANE_FRACTIONS);
    file.partialViewSeconds = sumDurations(visibleRanges) - sumDurations(fullViewRanges);
    file.source = { trackingResult, groundToStudy };
    file.countedRanges = coveredRanges.reduce(
      (ranges, covered) => [
        ...clipRanges(ranges, { start: -Infinity, end: covered.start }),
        ...clipRanges(ranges, { start: covered.end, end: Infinity }),
      ],
      visibleRanges.map(({ start, end }) => ({ start: file.range.start + start, end: file.range.start + end })),
    );
    file.outOfViewSeconds = sumDurations([getProcessedRange(trackingResult)]) - sumDurations(visibleRanges);
    file.overlapSeconds = sumDurations(visibleRanges) - sumDurations(file.countedRanges);
    coveredRanges.push(...file.countedRanges);
  }
  return files;
}
