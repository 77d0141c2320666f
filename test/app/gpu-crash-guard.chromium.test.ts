import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { findGpuRestriction, forgetGpuCrash, GpuCrashMarker } from '../../src/app/browser/gpu-crash-guard.ts';
import { WorkerDetector } from '../../src/app/browser/worker-detector.ts';
import { bundledModels } from '../../src/inference/bundled-models.ts';

const MAC_USER_AGENT =
  'Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Version/26.0 Safari/605.1.15';

function mockDevice(userAgent: string, maxTouchPoints: number): void {
  vi.spyOn(navigator, 'userAgent', 'get').mockReturnValue(userAgent);
  vi.spyOn(navigator, 'maxTouchPoints', 'get').mockReturnValue(maxTouchPoints);
}

afterEach(() => {
  vi.restoreAllMocks();
  localStorage.clear();
});

test.each([
  ['an iPhone', 'Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) CriOS/140.0 Mobile/15E148', 5, 'ios'],
  ['an iPad', MAC_USER_AGENT, 5, 'ios'],
  ['a Mac', MAC_USER_AGENT, 0, undefined],
])('the restriction on %s', async (_, userAgent, maxTouchPoints, expectedKind) => {
  mockDevice(userAgent, maxTouchPoints);
  expect((await findGpuRestriction())?.kind).toBe(expectedKind);
});

test('an iPad runs on WASM even if WebGPU is requested', async () => {
  mockDevice(MAC_USER_AGENT, 5);
  const detector = new WorkerDetector({ model: bundledModels[0]!, backend: 'webgpu', threadCount: 1 });
  onTestFinished(() => detector.dispose());
  expect(await detector.waitUntilReady()).toMatchObject({
    kind: 'wasm',
    fallbackReason: expect.stringContaining('iPads'),
  });
});

test('a marker means a crash only without its lock, and until the browser changes or it is reset', async () => {
  new GpuCrashMarker().markBusy();
  const markerName = await vi.waitUntil(() => localStorage.key(0), 30_000);
  expect(await findGpuRestriction()).toBeUndefined();
  dispatchEvent(new Event('pagehide'));
  expect(localStorage).toHaveLength(0);

  localStorage.setItem(`${markerName}-of-a-crashed-tab`, '');
  expect(await findGpuRestriction()).toMatchObject({ kind: 'crash' });
  mockDevice('a newer browser', 0);
  expect(await findGpuRestriction()).toBeUndefined();
  vi.restoreAllMocks();
  expect(await findGpuRestriction()).toMatchObject({ kind: 'crash' });
  forgetGpuCrash();
  expect(await findGpuRestriction()).toBeUndefined();
});
