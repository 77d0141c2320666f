import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { csvFormat } from '../../src/export/csv.ts';
import { countByReviewStatus, type SurveyObject } from '../../src/results/survey-objects.ts';
import { deleteSurvey, removeItem } from '../../src/storage/deletion.ts';
import { mergeSurveyFile, openSurveyFile } from '../../src/storage/survey-import.ts';
import { updateSurvey } from '../../src/storage/surveys.ts';
import { getMapSettings } from '../../src/survey/map-settings.ts';
import { findObservation } from '../../src/survey/observations.ts';
import { createNumberArbitrary, SEEDED_RUN_PARAMETERS } from '../support/arbitrary.ts';
import { createSquareRing, simulatePhoto } from '../support/flights.ts';
import { openReviewSession } from '../support/review-session.ts';
import { createSurveyFileFixture } from '../support/survey-file.ts';
import { parseCsv } from '../support/survey-steps.ts';
import { CAR, PERSON, TEST_RUN_MODEL, VAN } from '../support/surveys.ts';

const getNames = ({ observation }: SurveyObject) => observation.link!.identities.map(({ name }) => name);
const getStatuses = ({ observations }: SurveyObject) => observations.map(({ reviewStatus }) => reviewStatus);
const createScene = () => ({ objects: [{ x: 5, y: 0, score: 0.6 }] });

describe('an object', () => {
  test('keeps its name and status when a clearer photo is added, and through a rerun with another class', async () => {
    const scene = createScene();
    await using app = await openReviewSession(scene);
    const [object] = await app.addPhotos(0);
    await app.session.reviews.updateReview(object!.observation, { reviewStatus: 'rejected' });
    scene.objects = [
      { x: 5.3, y: 0, score: 0.9, classIndex: VAN },
      { x: -15, y: 9, score: 0.95 },
    ];
    await app.addPhotos(20);
    const objects = await app.rerunPhotos();
    expect(objects.map((each) => [getNames(each), getStatuses(each)])).toEqual([
      [['Car 1-2'], ['unreviewed']],
      [['Car 1-1'], ['rejected', 'rejected']],
    ]);
    expect(objects[1]!.id).toBe(object!.id);
  });

  test('keeps its name while a run does not detect it', async () => {
    const scene = createScene();
    await using app = await openReviewSession(scene);
    const [object] = await app.addPhotos(0);
    scene.objects = [];
    expect(await app.rerunPhotos()).toEqual([]);
    scene.objects = createScene().objects;
    expect((await app.rerunPhotos()).map(getNames)).toEqual([getNames(object!)]);
  });

  test('keeps its name when the observation that it was named after is split off, and both names after a merge', async () => {
    await using app = await openReviewSession(createScene());
    const [{ observation }] = await app.addPhotos(0);
    await app.addPhotos(10, 12);
    const { reviews } = app.session;
    await reviews.updateReview(observation, { reviewStatus: 'confirmed' });
    await reviews.setSplit(observation, true);
    const [splitObject, remainder] = await app.loadObjects();
    expect([splitObject, remainder].map((each) => [getNames(each), getStatuses(each)])).toEqual([
      [['Car 1-1-2'], ['unreviewed']],
      [['Car 1-1'], ['confirmed', 'confirmed']],
    ]);

    await reviews.updateReview(splitObject.observation, { reviewStatus: 'rejected' });
    await reviews.setSplit(splitObject.observation, false);
    const [merged] = await app.loadObjects();
    expect(getNames(merged)).toEqual(['Car 1-1', 'Car 1-1-2']);
    expect([merged.observation.reviewStatus, merged.isDisputed]).toEqual(['confirmed', true]);
  });

  test('that was rejected is reopened by a person detection with a much higher score', async () => {
    const person = { x: 5, y: 0, lengthMeters: 1, classIndex: PERSON };
    const scene = { objects: [{ ...person, score: 0.3 }] };
    await using app = await openReviewSession(scene);
    await app.session.reviews.updateReview((await app.addPhotos(0))[0]!.observation, { reviewStatus: 'rejected' });
    expect((await app.addPhotos(3)).map(getStatuses)).toEqual([['rejected', 'rejected']]);
    scene.objects = [{ ...person, score: 0.8 }];
    expect((await app.addPhotos(6)).map(getStatuses)).toEqual([['unreviewed', 'rejected', 'rejected']]);
    app.session.reviews.undoReview();
    expect((await app.loadObjects()).map(getStatuses)).toEqual([['unreviewed', 'unreviewed', 'unreviewed']]);
  });

  test("has one rank in the CSV, in the ranking's order", async () => {
    await using app = await openReviewSession({
      objects: [0.9, 0.7, 0.5].map((score, index) => ({ x: 5, y: 9 * index, score })),
    });
    const objects = await app.addPhotos(0, 10);
    await app.session.reviews.updateReview(objects[1]!.observation, { reviewStatus: 'rejected' });
    const exportRanks = async () =>
      parseCsv(await (await app.session.exportSurvey(csvFormat)).bytes()).map(({ score, rank }) => `${score} ${rank}`);
    expect(await exportRanks()).toEqual(['0.9 1', '0.5 2', '0.9 1', '0.5 2']);
  });
});

test('random reviews, reruns, thresholds and added photos lose no review and move no name', async () => {
  const groundPoints = Array.from({ length: 8 }, (_, index) => ({ x: 12 * (index % 4), y: index < 4 ? -8 : 8 }));
  const detection = fc.record({
    offset: createNumberArbitrary(-0.5, 0.5),
    lengthMeters: createNumberArbitrary(3.5, 4.5),
    score: createNumberArbitrary(0.15, 0.95),
    classIndex: fc.constantFrom(CAR, VAN),
  });
  const operation = fc.record({
    kind: fc.constantFrom('add', 'rerun', 'review', 'review', 'threshold'),
    index: fc.nat(100),
    status: fc.constantFrom('confirmed', 'maybe', 'rejected'),
    detections: fc.array(fc.option(detection), { minLength: 8, maxLength: 8 }),
  });
  const property = fc.asyncProperty(fc.array(operation, { minLength: 6, maxLength: 14 }), async (operations) => {
    const scene = { objects: [] };
    await using app = await openReviewSession(scene);
    const expectedReviews = new Map<string, { photoId: string; reviewStatus: string; note: string }>();
    const expectedNames = new Map<string, string[]>();
    for (const [step, { kind, index, status, detections }] of operations.entries()) {
      scene.objects = groundPoints.flatMap(({ x, y }, pointIndex) => {
        const each = detections[pointIndex];
        return each ? { ...each, x: x + each.offset, y } : [];
      });
      const { photos } = app.getState();
      if (kind === 'add' || photos.length === 0) await app.addPhotos((index % 30) + step / 100);
      else if (kind === 'rerun') await app.rerunPhotos(photos.slice(index % photos.length));
      else if (kind === 'threshold')
        await updateSurvey(app.session.store, {
          filter: { confidenceThresholds: { vehicle: index / 100 }, hiddenLabels: [] },
        });
      else {
        const objects = await app.loadObjects();
        const object = objects[index % objects.length];
        const changes = { reviewStatus: status, note: `step ${step}` };
        if (object) await app.session.reviews.updateReview(object.observation, changes);
        for (const { id, photoId } of object?.observations ?? []) expectedReviews.set(id, { photoId, ...changes });
      }

      const objects = await app.loadObjects();
      const observations = objects.flatMap((object) => object.observations);
      for (const [id, expected] of expectedReviews)
        expect(observations.filter((each) => each.id === id)).toMatchObject([expected]);
      const allNames = objects.flatMap(getNames);
      expect(new Set(allNames).size).toBe(allNames.length);
      for (const object of objects) {
        for (const { id } of object.observations) {
          expect(getNames(object)).toEqual(expect.arrayContaining(expectedNames.get(id) ?? []));
          expectedNames.set(id, getNames(object));
        }
      }
    }

    const expectedObjects = await app.loadObjects();
    await using reopened = await openReviewSession(scene, app.storage);
    const summarizeObject = (object: SurveyObject) => [object.id, getNames(object), getStatuses(object)];
    expect((await reopened.loadObjects()).map(summarizeObject)).toEqual(expectedObjects.map(summarizeObject));
  });
  await fc.assert(property, { ...SEEDED_RUN_PARAMETERS, numRuns: 40 });
}, 120_000);

describe('two tabs', () => {
  test("an undo keeps the other tab's note, and a stale tab overwrites neither a status nor an area", async () => {
    await using first = await openReviewSession(createScene());
    const [{ observation }] = await first.addPhotos(0);
    await using second = await openReviewSession(createScene(), first.storage);
    const addArea = ({ session }, id) =>
      updateSurvey(session.store, (survey) => {
        const settings = getMapSettings(survey);
        const area = { id, name: id, polygons: [[createSquareRing(0, 0, 10)]] };
        return { mapSettings: { ...settings, areas: [...settings.areas, area] } };
      });
    await Promise.all([
      first.session.reviews.updateReview(observation, { objectClass: TEST_RUN_MODEL.classes[VAN]! }),
      first.session.reviews.updateReview(observation, { reviewStatus: 'confirmed' }),
      second.session.reviews.updateReview(observation, { note: 'red coat' }),
      addArea(first, 'a'),
      addArea(second, 'b'),
    ]);
    const getStored = () => findObservation(second.getState().photos[0]!, observation.id);
    await expect.poll(getStored).toMatchObject({ label: 'Van', reviewStatus: 'confirmed', note: 'red coat' });
    first.session.reviews.undoReview();
    await expect.poll(getStored).toMatchObject({ label: 'Van', reviewStatus: 'unreviewed', note: 'red coat' });
    first.session.reviews.redoReview();
    await expect.poll(getStored).toMatchObject({ reviewStatus: 'confirmed' });
    await expect.poll(() => getMapSettings(first.getState().survey).areas).toHaveLength(2);
  });
});

describe('a deletion', () => {
  test('of a photo or a survey can be undone, with its reviews', async () => {
    await using app = await openReviewSession(createScene());
    const { store, reviews } = app.session;
    await reviews.updateReview((await app.addPhotos(0))[0]!.observation, { reviewStatus: 'confirmed' });
    const { survey, photos } = app.getState();
    for (const deleteRecord of [() => removeItem(store, photos[0]!.id), () => deleteSurvey(store, survey!.id)]) {
      const undo = await deleteRecord();
      expect(app.getState().photos).toEqual([]);
      await undo();
      expect(countByReviewStatus(app.getState().photos, survey!.filter).confirmed).toBe(1);
    }
  });

  test("does not free the photo's number for another object name", async () => {
    await using app = await openReviewSession(createScene());
    await app.addPhotos(0);
    await removeItem(app.session.store, app.getState().photos[0]!.id);
    expect((await app.addPhotos(1)).map(getNames)).toEqual([['Car 2-1']]);
  });
});

test('a large survey has its overlaps checked in the background, and is solved and linked only for a subscriber', async () => {
  await using app = await openReviewSession(createScene());
  const { store, flight, objectLinker, photoQueue } = app.session;
  // Only the last two photos overlap.
  const photos = Array.from({ length: 301 }, (_, order) => {
    const x = order < 300 ? 200 * order : 200 * 299 + 5;
    return simulatePhoto(order, { x }, [{ x, y: 0 }]);
  });
  await openSurveyFile(store, new File([await createSurveyFileFixture(photos, new Uint8Array(1))], 'large.speck'));
  flight.watchSurvey();
  objectLinker.watchSurvey();
  await expect.poll(() => store.database.analyses.count(), { timeout: 30_000 }).toBe(1);
  expect(flight.store.getState().flight).toBeUndefined();
  objectLinker.addSubscriber();
  await expect
    .poll(() => app.getState().photos.every(({ objectLinks }) => objectLinks), { timeout: 30_000 })
    .toBe(true);

  // While the queue runs, a few new photos are not solved, and they are as soon as it stops.
  const solved = flight.store.getState().flight;
  photoQueue.store.setState({ isActive: true });
  const added = simulatePhoto(301, { x: 5 }, [{ x: 0, y: 0 }]);
  await mergeSurveyFile(store, new File([await createSurveyFileFixture([added], new Uint8Array(1))], 'added.speck'));
  await expect.poll(() => store.database.analyses.count(), { timeout: 30_000 }).toBe(2);
  expect(flight.store.getState().flight).toBe(solved);
  photoQueue.store.setState({ isActive: false });
  await expect.poll(() => app.getState().photos[301]!.objectLinks, { timeout: 30_000 }).toBeDefined();
}, 120_000);
