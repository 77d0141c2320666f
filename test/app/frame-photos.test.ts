import { expect, onTestFinished, test, vi } from 'vitest';
import { LIVE_STORAGE_LIMITS, LiveRecorder } from '../../src/app/live-recorder.ts';
import type { LiveResult } from '../../src/app/live-session.ts';
import type { SurveySession } from '../../src/app/survey-session.ts';
import { createShareFile, mergeTeamFile } from '../../src/app/team.ts';
import { waitForState } from '../../src/core/store.ts';
import { buildLearnedQueue } from '../../src/results/learned-queue.ts';
import { writeSurveyFile } from '../../src/storage/survey-file.ts';
import { openSurveyFile } from '../../src/storage/survey-import.ts';
import { openNodeSession } from '../support/node-session.ts';

const SIZE = { width: 320, height: 180 };

// Node has no canvas to encode a bitmap with.
vi.mock('../../src/app/frame-photo.ts', async (importOriginal) => ({
  ...(await importOriginal<object>()),
  async encodeFrame() {
    const { default: sharp } = await import('sharp');
    return new Blob([
      await sharp({ create: { ...SIZE, channels: 3, background: 'olive' } })
        .jpeg()
        .toBuffer(),
    ]);
  },
}));

const getPhotos = ({ store }: SurveySession) => store.state.getState().photos;

function getQueue(session: SurveySession) {
  return buildLearnedQueue(getPhotos(session), session.store.state.getState().survey!.filter);
}

/** Reports one person's track to `recorder`, and resolves once that has been saved or refused. */
async function recordTrack(session: SurveySession, recorder: LiveRecorder, id: number, viewQuality: number) {
  const frame = { image: SIZE, capturedAt: 0 };
  const result = { frame, model: session.models.getCurrentModel('live').manifest } as LiveResult;
  const box = { cx: 40 * id, cy: 90, w: 12, h: 16 };
  const previousState = recorder.store.getState();
  recorder.addResult(result, [
    { id, box, velocity: { x: 0, y: 0 }, startTime: 0, viewQuality, classIndex: 0, confidence: viewQuality },
  ]);
  await waitForState(recorder.store, (state) => state !== previousState);
}

test('a live find reaches review, a share and a survey file, and its verdict merges back', async () => {
  await using session = await openNodeSession();
  const recorder = new LiveRecorder(session);
  await recordTrack(session, recorder, 1, 0.4);
  await recordTrack(session, recorder, 2, 0.5);
  await recordTrack(session, recorder, 1, 0.9);
  expect(getQueue(session).likely.map(({ observation }) => observation.cx)).toEqual([40, 80]);
  expect(recorder.store.getState().savedTrackCount).toBe(2);
  await session.photoQueue.enqueuePhotos(getPhotos(session));
  expect(getPhotos(session).map(({ state }) => state)).toEqual(['done', 'done']);

  await using reviewer = await openNodeSession();
  await openSurveyFile(
    reviewer.store,
    await createShareFile(session, { photos: getPhotos(session), unreviewedCount: 2 }, 'A'),
  );
  const { observation } = getQueue(reviewer).likely[0]!;
  const photo = getPhotos(reviewer).find(({ id }) => id === observation.photoId)!;
  expect(await reviewer.crops.loadCrop(photo, observation)).toMatchObject({ box: { cx: 40 } });
  expect(await reviewer.store.originals.findFile(photo)).toBeUndefined();
  await reviewer.reviews.updateReview(observation, { reviewStatus: 'confirmed' });
  await mergeTeamFile(session, await writeSurveyFile(reviewer.store, reviewer.store.state.getState().survey!));
  expect(getQueue(session).confirmed).toMatchObject([{ observation: { cx: 40 } }]);

  await openSurveyFile(reviewer.store, await writeSurveyFile(session.store, session.store.state.getState().survey!));
  expect((await reviewer.store.originals.findFile(photo))!.size).toBe(photo.sizeBytes);
});

test('beyond its storage limits a live search keeps only crops, and then says that it saves nothing', async () => {
  const limits = { ...LIVE_STORAGE_LIMITS };
  onTestFinished(() => void Object.assign(LIVE_STORAGE_LIMITS, limits));
  Object.assign(LIVE_STORAGE_LIMITS, { imageBytes: 1, frameCount: 2 });
  await using session = await openNodeSession();
  const recorder = new LiveRecorder(session);
  for (const id of [1, 2, 3]) await recordTrack(session, recorder, id, 0.5);
  expect(getPhotos(session).map(({ sizeBytes }) => sizeBytes > 0)).toEqual([true, false]);
  expect(recorder.store.getState()).toEqual({ savedTrackCount: 2, error: expect.stringContaining('2 live frames') });
});
