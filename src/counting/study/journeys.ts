import { computeDistance, type Point } from '../../core/geometry.ts';
import { addVectors, computeNorm, scaleVector } from '../../core/vector.ts';
import type { DetectionFilter } from '../../survey/survey.ts';
import { filterTracks, getTrackClassIndex } from '../counts.ts';
import { MAX_STATIONARY_GAP } from '../crossings.ts';
import { PathBuffer, type PathPoint } from '../path-buffer.ts';
import { findReviewedTracks, type TrackReview } from '../track-reviews.ts';
import type { TimelineFile } from './timeline.ts';

export interface TrackEndpoint extends PathPoint {
  /** In pixels per second. */
  velocity: Point;
}

/** A track of one file, with its endpoints in the study's frame and in clock time. */
export interface StudyTrack {
  file: TimelineFile;
  trackIndex: number;
  label: string;
  isPerson: boolean;
  start: TrackEndpoint;
  end: TrackEndpoint;
  reviews: TrackReview[];
}

/** The tracks of one object, in order. It has several if it spans a cut or was occluded. */
export interface Journey {
  tracks: StudyTrack[];
  /** The corrected label, or else that of the track that travels farthest. */
  label: string;
  isPerson: boolean;
}

/** The limits within which one track continues another. Distances are in object lengths. */
const LINK_LIMITS = {
  gapSeconds: 3,
  overlapSeconds: 0.15,
  /** The prediction error: this, plus `errorPerLength` for each length traveled unseen. */
  error: 0.55,
  errorPerLength: 0.15,
  /** The change of velocity per second, plus `acceleration` for each second unseen. */
  velocityChange: 1.5,
  acceleration: 0.8,
  /** Over a gap as short as a cut, the position decides, and the heading may differ by up to a right angle. */
  shortGapSeconds: 0.35,
  lengthRatio: 1.8,
  /** Below these speeds per second, a track ends stationary, and another starts as if pulling away. */
  stationarySpeed: 0.3,
  startingSpeed: 1.2,
};
const VELOCITY_WINDOW_SECONDS = 0.6;
/** Points closer in time are skipped. Interpolating over 0.3 s misplaces a vehicle that brakes hard by under 0.1 m. */
const PATH_INTERVAL_SECONDS = 0.25;

/** Loads the path of `tracks` into `path`, in the study's frame and in clock time. */
export function loadPath(
  path: PathBuffer,
  tracks: readonly Pick<StudyTrack, 'file' | 'trackIndex'>[],
  minIntervalSeconds = PATH_INTERVAL_SECONDS,
): PathBuffer {
  path.clear();
  for (const { file, trackIndex } of tracks)
    path.appendTrack(
      file.source!.trackingResult,
      trackIndex,
      file.source!.groundToStudy,
      file.range.start,
      minIntervalSeconds,
    );
  return path;
}

function getEndpoint(path: PathBuffer, index: 0 | -1): TrackEndpoint {
  const { x, y, length, time } = path.getPoint(index);
  const inner = path.interpolatePoint(time + (index === 0 ? 1 : -1) * VELOCITY_WINDOW_SECONDS);
  const seconds = inner.time - time;
  return { x, y, length, time, velocity: { x: (inner.x - x) / seconds, y: (inner.y - y) / seconds } };
}

function listTracks(file: TimelineFile, filter: DetectionFilter, path: PathBuffer): StudyTrack[] {
  if (!file.source || file.countedRanges.length === 0) return [];
  const { trackingResult, groundToStudy } = file.source;
  const reviewsByTrack = Map.groupBy(
    file.video.analysis.trackReviews.flatMap((review) =>
      findReviewedTracks(trackingResult, review).map((trackIndex) => ({ trackIndex, review })),
    ),
    ({ trackIndex }) => trackIndex,
  );
  return filterTracks(trackingResult, filter).flatMap((trackIndex) => {
    path.clear().appendTrack(trackingResult, trackIndex, groundToStudy, file.range.start, 0, VELOCITY_WINDOW_SECONDS);
    if (path.pointCount < 2) return [];
    const { label, group } = trackingResult.model.classes[getTrackClassIndex(trackingResult, trackIndex)]!;
    const reviews = reviewsByTrack.get(trackIndex)?.map(({ review }) => review) ?? [];
    const [start, end] = [getEndpoint(path, 0), getEndpoint(path, -1)];
    return { file, trackIndex, label, isPerson: group === 'person', start, end, reviews };
  });
}

function getSpeed({ velocity, length }: TrackEndpoint): number {
  return computeNorm(velocity) / length;
}

/** Whether `later` is in the file of `earlier`, or in the file that continues it. */
export function isSameRecording(earlier: StudyTrack, later: StudyTrack): boolean {
  return later.file === earlier.file || later.file.predecessor === earlier.file;
}

/** Returns the cost of continuing `earlier` with `later`. A link is allowed only below 2; a moving one costs below 1. */
function computeLinkCost(earlier: StudyTrack, later: StudyTrack): number {
  const { end } = earlier;
  const { start } = later;
  const length = Math.max(end.length, start.length);
  if (later === earlier || !isSameRecording(earlier, later) || earlier.isPerson !== later.isPerson) return Infinity;
  if (length > LINK_LIMITS.lengthRatio * Math.min(end.length, start.length)) return Infinity;
  const seconds = start.time - end.time;
  if (seconds > LINK_LIMITS.gapSeconds) {
    const isSamePosition = computeDistance(end, start) < LINK_LIMITS.error * length;
    return isSamePosition ? 1 + seconds / MAX_STATIONARY_GAP.seconds : Infinity;
  }
  // Most pairs are far apart, which this bound on `cost` shows without allocating.
  const maxTravel = (Math.abs(seconds) * (computeNorm(end.velocity) + computeNorm(start.velocity))) / 2;
  if (computeDistance(end, start) > LINK_LIMITS.error * length + (1 + LINK_LIMITS.errorPerLength) * maxTravel)
    return Infinity;
  const velocityChange = computeDistance(end.velocity, start.velocity) / length;
  const isTurning =
    seconds <= LINK_LIMITS.shortGapSeconds && velocityChange <= Math.hypot(getSpeed(end), getSpeed(start));
  if (!isTurning && velocityChange > LINK_LIMITS.velocityChange + LINK_LIMITS.acceleration * seconds) return Infinity;
  const displacement = scaleVector(addVectors(end.velocity, start.velocity), seconds / 2);
  const maxError = LINK_LIMITS.error * length + LINK_LIMITS.errorPerLength * computeNorm(displacement);
  const cost = computeDistance(addVectors(end, displacement), start) / maxError;
  return cost < 1 ? cost : Infinity;
}

/** Returns the index of the first of `tracks`, which are sorted by start time, that starts after `time`. */
function findFirstAfter(tracks: readonly StudyTrack[], time: number): number {
  let [low, high] = [0, tracks.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (tracks[middle]!.start.time > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Returns the candidate links between `tracks`, cheapest first. */
function listAutomaticLinks(tracks: readonly StudyTrack[]): [StudyTrack, StudyTrack][] {
  const slowStarters = tracks.filter(({ start }) => getSpeed(start) < LINK_LIMITS.startingSpeed);
  const sliceByStart = (list: readonly StudyTrack[], from: number, to: number): StudyTrack[] =>
    list.slice(findFirstAfter(list, from), findFirstAfter(list, to));
  const links: { pair: [StudyTrack, StudyTrack]; cost: number }[] = [];
  for (const earlier of tracks) {
    const { time } = earlier.end;
    const candidates = sliceByStart(tracks, time - LINK_LIMITS.overlapSeconds, time + LINK_LIMITS.gapSeconds).concat(
      getSpeed(earlier.end) < LINK_LIMITS.stationarySpeed
        ? sliceByStart(slowStarters, time + LINK_LIMITS.gapSeconds, time + MAX_STATIONARY_GAP.seconds)
        : [],
    );
    for (const later of candidates) {
      const cost = computeLinkCost(earlier, later);
      if (cost < Infinity) links.push({ pair: [earlier, later], cost });
    }
  }
  return links.sort((a, b) => a.cost - b.cost).map(({ pair }) => pair);
}

/** Returns the user's joins, and the links between the tracks into which a new run has split a reviewed object. */
function listReviewedLinks(tracks: readonly StudyTrack[]): [StudyTrack, StudyTrack][] {
  const entriesById = Map.groupBy(
    tracks.flatMap((track) => track.reviews.map((review) => ({ track, review }))),
    ({ review }) => review.id,
  );
  return [...entriesById.values()].flatMap((entries) => {
    const successor = entriesById.get(entries[0]!.review.successorId ?? '')?.[0];
    const chain = [...entries, ...(successor ? [successor] : [])].map(({ track }) => track);
    return chain.slice(1).map((track, index): [StudyTrack, StudyTrack] => [chain[index]!, track]);
  });
}

function createJourney(tracks: StudyTrack[]): Journey {
  if (tracks.length === 1) return { tracks, label: tracks[0]!.label, isPerson: tracks[0]!.isPerson };
  const computeWeight = ({ reviews, start, end }: StudyTrack): number =>
    reviews.some(({ label }) => label) ? Infinity : computeDistance(start, end);
  const { label, isPerson } = tracks.reduce((a, b) => (computeWeight(b) > computeWeight(a) ? b : a));
  return { tracks, label, isPerson };
}

/** Links the files' filtered tracks into journeys, sorted by start time. The user's joins take precedence. */
export function createJourneys(files: readonly TimelineFile[], filter: DetectionFilter): Journey[] {
  const path = new PathBuffer();
  const tracks = files.flatMap((file) => listTracks(file, filter, path)).sort((a, b) => a.start.time - b.start.time);
  const successors = new Map<StudyTrack, StudyTrack>();
  const continuations = new Set<StudyTrack>();
  for (const [earlier, later] of [...listReviewedLinks(tracks), ...listAutomaticLinks(tracks)]) {
    // The order of start times rules out cycles.
    if (successors.has(earlier) || continuations.has(later) || later.start.time <= earlier.start.time) continue;
    successors.set(earlier, later);
    continuations.add(later);
  }
  return tracks
    .filter((track) => !continuations.has(track))
    .map((first) => {
      const chain = [first];
      for (let next = successors.get(first); next; next = successors.get(next)) chain.push(next);
      return createJourney(chain);
    });
}
