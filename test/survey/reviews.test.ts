import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { codecs } from '../../src/storage/codecs/index.ts';
import { getObservations, getOrCreateReview } from '../../src/survey/observations.ts';
import {
  editReview,
  getLiveEdits,
  isExcludedFromClustering,
  isReviewDeleted,
  mergeReview,
  revertReview,
} from '../../src/survey/reviews.ts';
import { REVIEW_STATUSES, type Review } from '../../src/survey/survey.ts';
import { createBoxArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';
import { createPhotoFixture, createRunFixture, TEST_RUN_MODEL } from '../support/surveys.ts';

const photo = createPhotoFixture('a', { run: createRunFixture('run', [{}]) });
const initial = getOrCreateReview(getObservations(photo, {})[0]!);
const createStamp = (author: string, timestamp = 1) => ({ replicaId: author, author, timestamp });
const [first, second] = [createStamp('first'), createStamp('second')];
const roundTrip = (review: Review) =>
  codecs.reviewCodec.decode(JSON.parse(JSON.stringify(codecs.reviewCodec.encode(review))));
const getLiveStatuses = (review: Review) => getLiveEdits(review, 'reviewStatus').map(({ value }) => value);

describe('merging', () => {
  const changes = fc.oneof(
    fc.record({ reviewStatus: fc.constantFrom(...REVIEW_STATUSES) }),
    fc.record({ note: fc.constantFrom('', 'red coat', 'rock') }),
    fc.record({ box: createBoxArbitrary(), objectClass: fc.constantFrom(...TEST_RUN_MODEL.classes) }),
  );
  const replica = fc.nat(2);
  const operation = fc.record({ replica, changes, timestamp: fc.nat(5), isReverted: fc.boolean(), pullFrom: replica });

  test('any order and repetition of merges gives one result, with skewed clocks', async () => {
    const property = fc.property(fc.array(operation), fc.array(replica), (operations, mergeOrder) => {
      const replicas: Review[] = [initial, { ...initial, reviewStatus: 'confirmed' }, { ...initial, note: 'old' }];
      for (const { replica, changes, timestamp, isReverted, pullFrom } of operations) {
        const stamp = createStamp(`replica ${replica}`, timestamp);
        const previous = replicas[replica]!;
        const merged = mergeReview(editReview(previous, changes, stamp), roundTrip(replicas[pullFrom]!));
        replicas[replica] = isReverted ? revertReview(merged, previous, Object.keys(changes), stamp) : merged;
      }
      const expected = replicas.reduce(mergeReview);
      const actual = [...mergeOrder, 2, 0, 1].map((index) => roundTrip(replicas[index]!)).reduce(mergeReview);
      expect(roundTrip(actual)).toEqual(roundTrip(expected));
    });
    await fc.assert(property, SEEDED_RUN_PARAMETERS);
  });

  test('a concurrent, later rejection leaves a confirmation in force, and both notes', () => {
    const merged = mergeReview(
      editReview(initial, { reviewStatus: 'confirmed', note: 'red coat' }, first),
      editReview(initial, { reviewStatus: 'rejected', note: 'rock' }, createStamp('second', 100)),
    );
    expect(merged).toMatchObject({ reviewStatus: 'confirmed', note: 'red coat\nrock' });
    expect(getLiveStatuses(merged)).toEqual(['confirmed', 'rejected']);
  });

  test("rejecting another author's confirmation opens a dispute, which the next edit resolves", () => {
    const disputed = editReview(
      editReview(initial, { reviewStatus: 'confirmed' }, first),
      { reviewStatus: 'rejected' },
      second,
    );
    expect(getLiveStatuses(disputed)).toEqual(['confirmed', 'rejected']);
    expect(getLiveStatuses(editReview(disputed, { reviewStatus: 'rejected' }, second))).toEqual(['rejected']);
  });

  test('an author overrides their own confirmation from another session', () => {
    const confirmed = editReview(initial, { reviewStatus: 'confirmed' }, first);
    const rejected = editReview(confirmed, { reviewStatus: 'rejected' }, { ...first, replicaId: 'later' });
    expect(mergeReview(rejected, confirmed).reviewStatus).toBe('rejected');
  });
});

describe('reverting', () => {
  const confirmed = editReview(initial, { reviewStatus: 'confirmed' }, first);

  test('leaves a tombstone that a stale copy cannot override', () => {
    const reverted = mergeReview(revertReview(confirmed, initial, ['reviewStatus'], first), confirmed);
    expect(reverted.reviewStatus).toBe('unreviewed');
    expect(isReviewDeleted(reverted)).toBe(true);
    expect(getObservations({ ...photo, reviews: [reverted] }, { person: 0.9 })).toEqual([]);
  });

  test("keeps another replica's note", () => {
    const annotated = editReview(confirmed, { note: 'red coat' }, second);
    expect(revertReview(annotated, initial, ['reviewStatus'], first)).toMatchObject({
      reviewStatus: 'unreviewed',
      note: 'red coat',
    });
  });

  test("restores another replica's status, and does not override a later one", () => {
    const overridden = editReview(confirmed, { reviewStatus: 'maybe' }, second);
    expect(revertReview(overridden, confirmed, ['reviewStatus'], second).reviewStatus).toBe('confirmed');
    expect(revertReview(overridden, initial, ['reviewStatus'], first).reviewStatus).toBe('maybe');
  });
});

test('a version 1 rejection applies to its observation alone', () => {
  const stored: Review = { ...initial, reviewStatus: 'rejected' };
  expect(isExcludedFromClustering(editReview(stored, { note: 'rock' }, first))).toBe(true);
  expect(isExcludedFromClustering(editReview(initial, { reviewStatus: 'rejected' }, first))).toBe(false);
});
