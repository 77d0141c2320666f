import { releaseProxy } from 'comlink';
import { expect, test } from 'vitest';
import { DEFAULT_DETECTION_SETTINGS } from '../../src/detection/settings.ts';
import { bundledModels } from '../../src/inference/bundled-models.ts';
import { createCanvasContext, encodeJpeg } from '../../src/media/image/canvas.ts';
import { DetectorService } from '../../workers/detector-service.ts';

test('a canceled job aborts at its next tile, and the queued job completes', async () => {
  const service = new DetectorService();
  const model = bundledModels.find(({ manifest }) => manifest.id === 'fast');
  void service.chooseBackend(model, { backend: 'wasm', threadCount: 1 });
  await service.loadModel(model, { onBusyChange() {}, onDeviceLost() {} });

  // A blank image would fail as unsearchable.
  const context = createCanvasContext({ width: 512, height: 512 });
  context.fillStyle = 'green';
  context.fillRect(0, 0, 400, 512);
  const file = await encodeJpeg(context, 0.9);
  const settings = { ...DEFAULT_DETECTION_SETTINGS, longSide: 512, tileSize: 256 };
  const progressValues = [[], []];
  const startJob = (id) => {
    const reportProgress = (progress) => {
      progressValues[id].push(progress);
      if (id === 0 && progress > 0) service.cancelJob(id);
    };
    return service.detectImage(
      { id, file, settings, includesCrops: false },
      Object.assign(reportProgress, { [releaseProxy]() {} }),
    );
  };
  const [canceled, completed] = await Promise.allSettled([startJob(0), startJob(1)]);
  expect([canceled.reason.message, completed.status]).toEqual(['The detection job was canceled.', 'fulfilled']);
  expect(progressValues[0]).toEqual(progressValues[1].slice(0, 2));
  expect(progressValues[1].length).toBeGreaterThan(4);
  expect(progressValues[1].at(-1)).toBe(1);
});
