import { computeDistance } from '../../core/geometry.ts';
import { MAX_STATIONARY_GAP } from '../crossings.ts';
import { isSameRecording, type Journey } from './journeys.ts';
import type { Passage } from './passages.ts';
import { computeWilsonInterval } from './statistics.ts';
import type { Study } from './study.ts';

/** The error of a study, from the vehicles that the user has checked. */
export interface SampleResult {
  checkedCount: number;
  errorCount: number;
  /** The 95% interval of the error rate. */
  low: number;
  high: number;
}

/** A track that starts or ends within this time of a filmed range's boundary was cut off by it. */
const BOUNDARY_SECONDS = 1;
/** The limits of a join candidate's start, relative to the end of the unfinished track. */
const JOIN_LIMITS = { overlapSeconds: 2, lengths: 15, personLengthRatio: 0.6, count: 3 };
/** The costs that rank join candidates, in lengths of distance. */
const JOIN_COSTS = { perSecond: 0.5, person: 10 };

/** Whether the passage lacks its entry or exit because filming started or stopped while it was in the junction. */
export function isTruncated({ filmedRanges }: Study, { journey: { tracks }, entry }: Passage): boolean {
  return filmedRanges.some(({ start, end }) =>
    entry
      ? entry.time < end && tracks.at(-1)!.end.time > end - BOUNDARY_SECONDS
      : tracks.at(-1)!.end.time > start && tracks[0]!.start.time < start + BOUNDARY_SECONDS,
  );
}

/** Returns the passages that have no movement and no review. Those without an exit are first, and truncated ones last. */
export function listUnfinishedPassages(study: Study): Passage[] {
  const getRank = (passage: Passage): number => 2 * Number(isTruncated(study, passage)) + Number(!passage.entry);
  return study.passages
    .filter(({ movement, isReviewed }) => !movement && !isReviewed)
    .sort((a, b) => getRank(a) - getRank(b));
}

/** Returns the journeys without an entry that may continue `passage`, which has no exit. The most likely is first. */
export function findJoinCandidates({ journeys, passages }: Study, passage: Passage): Journey[] {
  if (passage.exit) return [];
  const lastTrack = passage.journey.tracks.at(-1)!;
  const { end } = lastTrack;
  const excludedJourneys = new Set(
    passages.filter((each) => each.entry ?? each.isReviewed).map(({ journey }) => journey),
  );
  return journeys
    .flatMap((journey) => {
      const firstTrack = journey.tracks[0]!;
      const { start } = firstTrack;
      const seconds = start.time - end.time;
      const isInTime = seconds > -JOIN_LIMITS.overlapSeconds && seconds < MAX_STATIONARY_GAP.seconds;
      if (!isInTime || start.time <= lastTrack.start.time || excludedJourneys.has(journey)) return [];
      const lengths = computeDistance(start, end) / end.length;
      // A blurred car can be detected as a person, but a pedestrian is much smaller.
      const isSimilar = !journey.isPerson || start.length > JOIN_LIMITS.personLengthRatio * end.length;
      if (lengths > JOIN_LIMITS.lengths || !isSimilar || !isSameRecording(lastTrack, firstTrack)) return [];
      const cost = lengths + JOIN_COSTS.perSecond * Math.abs(seconds) + (journey.isPerson ? JOIN_COSTS.person : 0);
      return { journey, cost };
    })
    .sort((a, b) => a.cost - b.cost)
    .slice(0, JOIN_LIMITS.count)
    .map(({ journey }) => journey);
}

/** Identifies what was counted for a passage, so that a confirmation lapses when that changes. */
export function getPassageOutcome({ junction: { arms } }: Study, { journey, movement }: Passage): string {
  return [journey.label, arms[movement!.fromArmIndex]!.zone.id, arms[movement!.toArmIndex]!.zone.id].join();
}

function isChecked(study: Study, passage: Passage): boolean {
  return passage.journey.tracks.some(({ reviews }) =>
    reviews.some(
      ({ sampleCheck }) =>
        sampleCheck && (!sampleCheck.isCorrect || sampleCheck.outcome === getPassageOutcome(study, passage)),
    ),
  );
}

/** A pseudo-random rank (MurmurHash3's finalizer), so that the sample's order is the same after a reload. */
function computeSampleRank({ journey: { tracks } }: Passage): number {
  const { file, trackIndex } = tracks[0]!;
  let hash = [...file.video.id].reduce((sum, letter) => Math.imul(sum, 31) + letter.charCodeAt(0), 0) + trackIndex;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

/** Returns the next counted vehicle of the random sample, or undefined if all are checked. */
export function findNextSample(study: Study): Passage | undefined {
  return study.passages
    .filter((passage) => passage.movement && !isChecked(study, passage))
    .map((passage) => ({ passage, rank: computeSampleRank(passage) }))
    .sort((a, b) => a.rank - b.rank)[0]?.passage;
}

/** An error remains in the result after it is corrected, since it represents the vehicles that were not checked. */
export function computeSampleResult(study: Study): SampleResult | undefined {
  const errorCount = study.files
    .flatMap(({ source, video }) => (source ? video.analysis.trackReviews : []))
    .filter(({ sampleCheck }) => sampleCheck?.isCorrect === false).length;
  const confirmedJourneys = study.passages
    .filter((passage) => passage.movement && isChecked(study, passage))
    .map(({ journey }) => journey)
    .filter(({ tracks }) =>
      tracks.every(({ reviews }) => reviews.every((each) => each.sampleCheck?.isCorrect !== false)),
    );
  const checkedCount = errorCount + new Set(confirmedJourneys).size;
  return checkedCount > 0
    ? { checkedCount, errorCount, ...computeWilsonInterval(errorCount, checkedCount) }
    : undefined;
}
