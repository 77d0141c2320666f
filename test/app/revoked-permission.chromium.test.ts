import { expect, test, vi } from 'vitest';
import { createBrowserPlatform } from '../../src/app/browser/platform.ts';
import { SurveySession } from '../../src/app/survey-session.ts';
import { createSurvey } from '../../src/storage/surveys.ts';

const namespace = `test-${crypto.randomUUID()}`;

async function openSession(): Promise<SurveySession> {
  const session = await SurveySession.open(createBrowserPlatform(namespace), {
    settings: { backend: 'wasm', detail: 'quick' },
    onError: (error) => void Promise.reject(error),
  });
  await session.waitUntilLoaded();
  return session;
}

/** Writes a photo with one blue car to `directory`, and returns it as the directory picker would. */
async function writePhoto(directory: FileSystemDirectoryHandle, name: string, left: number) {
  const context = new OffscreenCanvas(256, 160).getContext('2d')!;
  for (const [color, ...rect] of [
    ['#62666a', 0, 0, 256, 80],
    ['#a9a79f', 0, 80, 256, 80],
    ['#27508f', left, 32, 56, 24],
  ]) {
    context.fillStyle = color;
    context.fillRect(...rect);
  }
  const handle = await directory.getFileHandle(name, { create: true });
  await (await context.canvas.convertToBlob()).stream().pipeTo(await handle.createWritable());
  return { file: await handle.getFile(), path: `card/${name}`, link: { root: directory, pathSegments: [name] } };
}

test('photos keep waiting while their directory permission is revoked, and one grant resumes all', async () => {
  // With no free quota, no original is cached, as for a large batch.
  vi.spyOn(navigator.storage, 'estimate').mockResolvedValue({ quota: 0, usage: 0 });
  const directory = await (await navigator.storage.getDirectory()).getDirectoryHandle(namespace, { create: true });
  {
    await using session = await openSession();
    await createSurvey(session.store);
    await session.photoQueue.pause();
    await session.addFiles([await writePhoto(directory, 'a.png', 32), await writePhoto(directory, 'b.png', 96)]);
  }

  const getFileHandle = vi
    .spyOn(FileSystemDirectoryHandle.prototype, 'getFileHandle')
    .mockRejectedValue(new DOMException('Permission is revoked.', 'NotAllowedError'));
  vi.spyOn(FileSystemHandle.prototype, 'queryPermission').mockResolvedValue('prompt');
  vi.spyOn(FileSystemHandle.prototype, 'requestPermission').mockImplementation(async () => getFileHandle.mockRestore());
  await using session = await openSession();
  const { store, photoQueue } = session;
  const getPhotos = () => store.state.getState().photos;
  await photoQueue.resume();
  await photoQueue.waitUntilIdle();
  expect(getPhotos()).toMatchObject([{ state: 'waiting' }, { state: 'waiting' }]);
  expect(photoQueue.store.getState().missingPhotoIds.size).toBe(2);

  const requestPermission = await store.originals.getPermissionPrompt(getPhotos()[0]!);
  await requestPermission!();
  await photoQueue.waitUntilIdle();
  expect(getPhotos().map(({ state, run }) => [state, run?.detections.scores.length])).toEqual([
    ['done', 1],
    ['done', 1],
  ]);
});
