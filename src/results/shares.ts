import type { DetectionFilter, Photo } from '../survey/survey.ts';
import { getReviewableObservations } from './survey-results.ts';

/** One reviewer's part of a survey. */
export interface Share {
  photos: Photo[];
  unreviewedCount: number;
}

/**
 * Partitions the photos that have a run into at most `shareCount` non-empty shares of similar workload. Each is a
 * consecutive range, so that most of an object's observations go to one reviewer.
 */
export function splitIntoShares(photos: readonly Photo[], filter: DetectionFilter, shareCount: number): Share[] {
  const entries = photos
    .filter(({ run }) => run)
    .map((photo) => {
      const observations = getReviewableObservations(photo, filter);
      return { photo, count: observations.filter(({ reviewStatus }) => reviewStatus === 'unreviewed').length };
    });
  // A photo weighs as much as one observation, so that photos without any are distributed too.
  const totalWeight = entries.reduce((sum, { count }) => sum + count + 1, 0);
  const shares: Share[] = Array.from({ length: shareCount }, () => ({ photos: [], unreviewedCount: 0 }));
  let precedingWeight = 0;
  for (const { photo, count } of entries) {
    const share = shares[Math.floor((shareCount * (precedingWeight + (count + 1) / 2)) / totalWeight)]!;
    share.photos.push(photo);
    share.unreviewedCount += count;
    precedingWeight += count + 1;
  }
  return shares.filter((share) => share.photos.length > 0);
}
