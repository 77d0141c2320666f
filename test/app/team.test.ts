import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createShareFile, mergeTeamFile } from '../../src/app/team.ts';
import { splitIntoShares } from '../../src/results/shares.ts';
import { getStatusEdits } from '../../src/results/survey-objects.ts';
import { writeSurveyFile } from '../../src/storage/survey-file.ts';
import { openSurveyFile } from '../../src/storage/survey-import.ts';
import { joinNotes } from '../../src/survey/reviews.ts';
import { SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';
import { openReviewSession } from '../support/review-session.ts';

const scene = { objects: [0, 12, 24, 36, 48, 60].map((x) => ({ x, y: 0 })) };
type TestApp = Awaited<ReturnType<typeof openReviewSession>>;

const saveSurvey = ({ session, getState }: TestApp) => writeSurveyFile(session.store, getState().survey!);

async function openFile(file: File) {
  const app = await openReviewSession(scene);
  await openSurveyFile(app.session.store, file);
  return app;
}

async function summarizeObjects(app: TestApp) {
  return (await app.loadObjects()).map((object) => ({
    names: object.observation.link!.identities.map(({ name }) => name),
    status: object.observation.reviewStatus,
    note: joinNotes(object.observations.map(({ note }) => note)),
    authors: getStatusEdits(object).map(({ author }) => author),
    isDisputed: object.isDisputed,
  }));
}

test("reviewers' files merge in any order, with repeats, to one result in which no confirmation is lost", async () => {
  await using origin = await openReviewSession(scene);
  await origin.addPhotos(0, 12, 24, 36, 48, 60);
  const { photos, survey } = origin.getState();
  const shares = splitIntoShares(photos, survey!.filter, 3);
  expect(shares.flatMap((share) => share.photos)).toEqual(photos);
  // The last reviewer repeats the second share.
  const shareFiles = await Promise.all(
    [...shares, shares[1]!].map((share, index) => createShareFile(origin.session, share, `Reviewer ${index}`)),
  );
  const originFile = await saveSurvey(origin);

  const statuses = fc.array(fc.constantFrom('confirmed', 'maybe', 'rejected', undefined), {
    minLength: 6,
    maxLength: 6,
  });
  const mergeOrder = fc.shuffledSubarray([0, 1, 2, 3, 0, 1, 2, 3], { minLength: 8 });
  const property = fc.asyncProperty(
    fc.tuple(statuses, statuses, statuses, statuses),
    mergeOrder,
    async (verdicts, order) => {
      const confirmedNames = new Set<string>();
      const returnedFiles: File[] = [];
      for (const [reviewerIndex, file] of shareFiles.entries()) {
        await using reviewer = await openFile(file);
        for (const [index, { observation }] of (await reviewer.loadObjects()).entries()) {
          const reviewStatus = verdicts[reviewerIndex]![index];
          if (reviewStatus)
            await reviewer.session.reviews.updateReview(observation, { reviewStatus, note: `note ${reviewerIndex}` });
          if (reviewStatus === 'confirmed') confirmedNames.add(observation.link!.identities[0]!.name);
        }
        returnedFiles.push(await saveSurvey(reviewer));
      }
      const mergeInOrder = async (indices: number[]) => {
        await using coordinator = await openFile(originFile);
        for (const index of indices) {
          await mergeTeamFile(coordinator.session, returnedFiles[index]!);
          await coordinator.loadObjects();
        }
        return await summarizeObjects(coordinator);
      };
      const expected = await mergeInOrder([0, 1, 2, 3]);
      expect(await mergeInOrder(order)).toEqual(expected);
      expect(new Set(expected.filter(({ status }) => status === 'confirmed').map(({ names }) => names[0]))).toEqual(
        confirmedNames,
      );
    },
  );
  await fc.assert(property, { ...SEEDED_RUN_PARAMETERS, numRuns: 10 });
}, 120_000);

test("a reviewer's rejection of the coordinator's confirmation is a dispute, which a new status resolves", async () => {
  await using coordinator = await openReviewSession({ objects: [{ x: 0, y: 0 }] });
  const [{ observation }] = await coordinator.addPhotos(0);
  await coordinator.session.reviews.updateReview(observation, { reviewStatus: 'confirmed' });
  const share = { photos: coordinator.getState().photos, unreviewedCount: 0 };
  await using reviewer = await openFile(await createShareFile(coordinator.session, share, 'Reviewer 1'));
  await reviewer.session.reviews.updateReview(observation, { reviewStatus: 'rejected' });
  const returnedFile = await saveSurvey(reviewer);

  await mergeTeamFile(coordinator.session, returnedFile);
  expect(await summarizeObjects(coordinator)).toMatchObject([
    { status: 'confirmed', isDisputed: true, authors: ['', 'Reviewer 1'] },
  ]);
  await coordinator.session.reviews.updateReview(observation, { reviewStatus: 'confirmed' });
  await mergeTeamFile(coordinator.session, returnedFile);
  expect(await summarizeObjects(coordinator)).toMatchObject([{ status: 'confirmed', isDisputed: false }]);
});

test("a second drone's survey is appended once, with unique names, and a shared object keeps both", async () => {
  await using first = await openReviewSession({ objects: [{ x: 0, y: 0 }] });
  await using second = await openReviewSession({
    objects: [
      { x: 200, y: 0 },
      { x: 0, y: 0 },
    ],
  });
  await first.addPhotos(0);
  await second.addPhotos(200);
  await second.addPhotos(5);
  const file = await saveSurvey(second);
  const suffix = ` (${second.getState().survey!.name})`;
  expect(await mergeTeamFile(first.session, file)).toMatchObject({ matchedItemCount: 0, addedItemCount: 2 });
  expect(await mergeTeamFile(first.session, file)).toMatchObject({ matchedItemCount: 2, addedItemCount: 0 });
  expect((await summarizeObjects(first)).map(({ names }) => names).sort()).toEqual([
    [`Car 1-1${suffix}`],
    ['Car 1-1', `Car 2-1${suffix}`],
  ]);
});

test('undoing a merge removes its photos and reviews, and keeps those made before and since', async () => {
  await using coordinator = await openReviewSession(scene);
  const observations = (await coordinator.addPhotos(0)).map(({ observation }) => observation);
  await coordinator.session.reviews.updateReview(observations[0], { reviewStatus: 'confirmed' });
  await using reviewer = await openFile(await saveSurvey(coordinator));
  for (const observation of observations)
    await reviewer.session.reviews.updateReview(observation, { reviewStatus: 'rejected' });
  await reviewer.addPhotos(60);
  const file = await saveSurvey(reviewer);

  const { undo } = await mergeTeamFile(coordinator.session, file);
  const merged = await summarizeObjects(coordinator);
  await coordinator.session.reviews.updateReview(observations[1], { note: 'red coat' });
  await undo();
  expect(coordinator.getState().photos).toHaveLength(1);
  const objects = await coordinator.loadObjects();
  const getReview = ({ id }) => objects.find(({ observation }) => observation.id === id).observation;
  expect(observations.slice(0, 2).map(getReview)).toMatchObject([
    { reviewStatus: 'confirmed', note: '' },
    { reviewStatus: 'unreviewed', note: 'red coat' },
  ]);
  await mergeTeamFile(coordinator.session, file);
  expect((await summarizeObjects(coordinator)).map(({ status }) => status)).toEqual(merged.map(({ status }) => status));
});
