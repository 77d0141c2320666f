import { expect } from 'vitest';
import { MemoryStorage } from '../../src/app/node/memory-storage.ts';
import { SurveySession } from '../../src/app/survey-session.ts';
import { getSurveyObjects } from '../../src/results/survey-objects.ts';
import { simulatePhoto } from './flights.ts';
import { TEST_MANIFEST } from './manifest.ts';
import { TEST_RUN_MODEL } from './surveys.ts';

/** An object at `x` meters east and `y` meters north of the origin. */
export interface GroundObject {
  x: number;
  y: number;
  score?: number;
  classIndex?: number;
  lengthMeters?: number;
}

/** Opens a session whose detector reports `scene.objects` as seen from the camera that a photo's file describes. */
export async function openReviewSession(scene: { objects: GroundObject[] }, storage = new MemoryStorage()) {
  const createDetector = ({ model: { manifest } }) => ({
    manifest,
    waitUntilReady: async () => {},
    async detectImage(file: File) {
      const { size, detections, georeference } = simulatePhoto(0, JSON.parse(await file.text()), scene.objects).run!;
      return { size, detections, georeference, preview: new Blob(['preview']), cropSheets: [new Blob(['sheet'])] };
    },
    disposeWhenIdle() {},
    dispose() {},
  });
  const platform = {
    surveyStore: storage.createSurveyStore(),
    lockManager: storage.lockManager,
    imageDecoder: {
      createStandaloneCrops: async (_, boxes) => boxes.map(() => new Blob(['crop'])),
      comparePhotos: async () => null,
      [Symbol.dispose]() {},
    },
    modelLoader: {
      bundledModels: [{ manifest: { ...TEST_MANIFEST, ...TEST_RUN_MODEL }, files: {} }],
      createDetector,
      supportsDetectorPair: () => false,
    },
  };
  const session = await SurveySession.open(platform as never, {
    onError: (error) => expect.unreachable(String(error)),
  });
  await session.waitUntilLoaded();

  const getState = () => session.store.state.getState();
  /** Resolves to the objects once the queue is idle and the links are current. */
  const loadObjects = async () => {
    await session.photoQueue.waitUntilIdle();
    await session.objectLinker.updateLinks();
    return getSurveyObjects(getState().photos, getState().survey!.filter);
  };
  return {
    session,
    storage,
    getState,
    loadObjects,
    /** Adds a nadir photo from each of `positions`, in meters east of the origin. */
    async addPhotos(...positions: number[]) {
      await session.addFiles(
        positions.map((x) => ({ path: `${x}.jpg`, file: new File([JSON.stringify({ x })], `${x}.jpg`) })),
      );
      return loadObjects();
    },
    async rerunPhotos(photos = getState().photos) {
      await session.photoQueue.enqueuePhotos(photos);
      return loadObjects();
    },
    [Symbol.asyncDispose]: () => session[Symbol.asyncDispose](),
  };
}
