import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import type { DetectImageOptions } from '../../src/app/detector.ts';
import { MemoryStorage } from '../../src/app/node/memory-storage.ts';
import { SurveySession } from '../../src/app/survey-session.ts';
import { getItemTables, purgePendingDeletions } from '../../src/storage/database.ts';
import { deleteSurvey, removeItem } from '../../src/storage/deletion.ts';
import { updatePhotos } from '../../src/storage/photos.ts';
import { createSurvey } from '../../src/storage/surveys.ts';
import { TEST_MANIFEST } from '../support/manifest.ts';
import { createRunFixture } from '../support/surveys.ts';

interface PendingCall {
  signal: AbortSignal;
  reportProgress(): void;
  resolve(): void;
  reject(error: Error): void;
}

/** By file name. */
const calls = new Map<string, PendingCall>();
let loadModel: () => Promise<unknown>;
let wakeLockSignals: AbortSignal[];
let storage: MemoryStorage;
let session: SurveySession;

/** A detector whose calls stay pending until the test settles them. */
function createManualDetector({ model: { manifest } }) {
  return {
    manifest,
    waitUntilReady: () => loadModel(),
    detectImage: (file: File, _: unknown, { signal, onProgress }: DetectImageOptions) =>
      new Promise((resolve, reject) => {
        const { size, detections } = createRunFixture('', [{}]);
        signal!.addEventListener('abort', () => reject(signal!.reason));
        calls.set(file.name, {
          signal: signal!,
          reportProgress: () => onProgress!({ fraction: 0, size, detections }),
          resolve: () => resolve({ size, detections, preview: new Blob(), cropSheets: [new Blob()] }),
          reject,
        });
      }),
    disposeWhenIdle() {},
    dispose() {},
  };
}

function openSession() {
  const platform = {
    surveyStore: storage.createSurveyStore(),
    lockManager: storage.lockManager,
    imageDecoder: { [Symbol.dispose]() {} },
    modelLoader: {
      bundledModels: ['first', 'second'].map((id) => ({ manifest: { ...TEST_MANIFEST, id }, files: {} })),
      createDetector: createManualDetector,
      supportsDetectorPair: () => false,
    },
    holdWakeLock: (signal: AbortSignal) => wakeLockSignals.push(signal),
  };
  return SurveySession.open(platform as never, { onError: (error) => expect.unreachable(String(error)) });
}

const getPhotos = () => session.store.state.getState().photos;
const getStates = () =>
  getPhotos()
    .map(({ state }) => state)
    .join(' ');
const getQueueState = () => session.photoQueue.store.getState();
const waitForCall = (name: string) => vi.waitUntil(() => calls.get(name), { timeout: 30_000, interval: 5 });
const pollValue = <Value>(getValue: () => Value) => expect.poll(getValue, { timeout: 30_000, interval: 5 });
const waitUntilIdle = () => session.photoQueue.waitUntilIdle();
const addPhotos = (...names: string[]) =>
  session.addFiles(names.map((name) => ({ path: name, file: new File([name, name], name, { type: 'image/jpeg' }) })));

beforeEach(async () => {
  calls.clear();
  loadModel = async () => {};
  wakeLockSignals = [];
  storage = new MemoryStorage();
  session = await openSession();
});
afterEach(async () => {
  await session[Symbol.asyncDispose]();
  vi.restoreAllMocks();
});

test('two photos run concurrently under one wake lock, and a failure affects only its photo', async () => {
  await addPhotos('a', 'b', 'c');
  const [a, b] = [await waitForCall('a'), await waitForCall('b')];
  expect(calls.size).toBe(2);
  a.reject(new Error('Truncated.'));
  b.resolve();
  expect(wakeLockSignals.map(({ aborted }) => aborted)).toEqual([false]);
  (await waitForCall('c')).resolve();
  await waitUntilIdle();
  expect(getStates()).toBe('failed done done');
  expect(getPhotos()[0]!.error?.message).toBe('Truncated.');
  expect(wakeLockSignals.map(({ aborted }) => aborted)).toEqual([true]);
});

test('pausing lets a started inference finish, and aborts the others', async () => {
  await addPhotos('a', 'b');
  const [a, b] = [await waitForCall('a'), await waitForCall('b')];
  a.reportProgress();
  await session.photoQueue.pause();
  expect([a.signal.aborted, b.signal.aborted]).toEqual([false, true]);
  a.resolve();
  await waitUntilIdle();
  expect(getStates()).toBe('done waiting');
  calls.clear();
  await session.photoQueue.resume();
  (await waitForCall('b')).resolve();
  await pollValue(getStates).toBe('done done');
});

test.each(['loading', 'decoding', 'inference'])('a photo that is canceled during %s has no run', async (stage) => {
  if (stage === 'loading') loadModel = () => new Promise(() => {});
  await addPhotos('a');
  await pollValue(() => getQueueState().isActive).toBe(true);
  if (stage !== 'loading') await waitForCall('a');
  if (stage === 'inference') calls.get('a')!.reportProgress();
  await session.photoQueue.cancelWaitingPhotos();
  await waitUntilIdle();
  expect(getPhotos()).toMatchObject([{ state: 'cancelled', run: undefined }]);
  expect(getQueueState()).toMatchObject({ runningJobs: {}, error: undefined });
});

test('a result that races with cancellation is not saved', async () => {
  await addPhotos('a');
  const a = await waitForCall('a');
  const cancellation = session.photoQueue.cancelWaitingPhotos();
  a.resolve();
  await cancellation;
  await waitUntilIdle();
  expect([getStates(), await session.store.database.runs.count()]).toEqual(['cancelled', 0]);
});

test('a model change applies to later photos, and each run records its own model', async () => {
  await addPhotos('a', 'b', 'c');
  const startedCalls = [await waitForCall('a'), await waitForCall('b')];
  session.settings.setState({ modelId: 'second' });
  startedCalls.forEach((call) => call.resolve());
  (await waitForCall('c')).resolve();
  await pollValue(() => getPhotos().map(({ run }) => run?.model.id)).toEqual(['first', 'first', 'second']);
});

test('a model that fails to load stops the queue and fails no photo', async () => {
  loadModel = () => Promise.reject(new Error('No model.'));
  await addPhotos('a');
  await waitUntilIdle();
  expect([getQueueState().error, getStates()]).toEqual(['No model.', 'waiting']);
  loadModel = async () => {};
  await session.photoQueue.resume();
  (await waitForCall('a')).resolve();
  await pollValue(getStates).toBe('done');
});

test('a photo with three interrupted runs fails, and the queue continues', async () => {
  const { store, photoQueue } = session;
  await createSurvey(store);
  await photoQueue.pause();
  await addPhotos('a', 'b');
  await updatePhotos(store, store.getOpenSurveyId(), [getPhotos()[0]!.id], () => ({ interruptedRunCount: 3 }));
  await photoQueue.resume();
  (await waitForCall('b')).resolve();
  await pollValue(getStates).toBe('failed done');
  expect(calls.has('a')).toBe(false);
});

test('removing a photo or deleting the survey during a run leaves no rows', async () => {
  const { store } = session;
  await addPhotos('a', 'b');
  const [a, b] = [await waitForCall('a'), await waitForCall('b')];
  await removeItem(store, getPhotos()[0]!.id);
  expect(a.signal.aborted).toBe(true);
  const deletion = deleteSurvey(store, store.getOpenSurveyId());
  b.resolve();
  await deletion;
  await waitUntilIdle();
  await purgePendingDeletions(store.database, () => true);
  for (const table of getItemTables(store.database)) expect(await table.count(), table.name).toBe(0);
  expect(getQueueState().error).toBeUndefined();
});

test('a second session waits for the lock, and takes over when the first is disposed', async () => {
  await addPhotos('a', 'b');
  const [a] = [await waitForCall('a'), await waitForCall('b')];
  const firstSession = session;
  session = await openSession();
  await pollValue(() => getQueueState().isRunningInOtherTab).toBe(true);
  a.resolve();
  await pollValue(getStates).toBe('done waiting');
  calls.clear();
  await firstSession[Symbol.asyncDispose]();
  (await waitForCall('b')).resolve();
  await pollValue(getStates).toBe('done done');
  expect([...calls.keys()]).toEqual(['b']);
});
