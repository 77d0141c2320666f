import { mkdirSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Page } from 'playwright';
import type { LiveTrack } from '../../src/tracking/live-tracker.ts';
import { LOOP_SECONDS, renderJpegFrames, type TrafficScene } from './traffic.ts';

const CAMERA_FILE_PATH = resolve('test/.output/camera.mjpeg');

export const FAKE_CAMERA_ARGUMENTS = [
  '--use-fake-device-for-media-stream',
  '--use-fake-ui-for-media-stream',
  `--use-file-for-fake-video-capture=${CAMERA_FILE_PATH}`,
];

/** Chromium loops the file at 30 frames a second. */
export async function writeCameraFile(scene: TrafficScene): Promise<void> {
  mkdirSync('test/.output', { recursive: true });
  writeFileSync(CAMERA_FILE_PATH, Buffer.concat(await renderJpegFrames(scene, LOOP_SECONDS, 30)));
}

export interface LiveMeasurement {
  capturedAt: number;
  latency: number;
  tracks: LiveTrack[];
}

/** Resolves to the live screen's next results: at least `count`, spanning at least `seconds`. */
export function waitForLiveResults(page: Page, count: number, seconds = 0): Promise<LiveMeasurement[]> {
  return page.evaluate(
    ([count, seconds]) =>
      new Promise<LiveMeasurement[]>((resolve) => {
        const results: LiveMeasurement[] = [];
        new PerformanceObserver((list, observer) => {
          for (const { startTime, duration, detail } of list.getEntriesByName('live result') as PerformanceMeasure[]) {
            results.push({ capturedAt: startTime, latency: duration, tracks: detail });
          }
          if (results.length < count! || results.at(-1)!.capturedAt - results[0]!.capturedAt < seconds! * 1000) return;
          observer.disconnect();
          resolve(results);
        }).observe({ type: 'measure' });
      }),
    [count, seconds],
  );
}

type CameraMode = 'live' | 'frozen' | 'unplugged';

declare const MediaStreamTrackProcessor: new (init: object) => { readable: ReadableStream<VideoFrame> };
declare const MediaStreamTrackGenerator: new (kind: string) => MediaStreamTrack & { writable: WritableStream };

/** Pipes the page's camera through a filter that can repeat a frame or end the track. Returns its mode's setter. */
export async function interceptCamera(page: Page): Promise<(mode: CameraMode) => Promise<void>> {
  const control = await page.evaluateHandle(() => {
    const state = { mode: 'live' as CameraMode };
    const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (constraints) => {
      const [track] = (await getUserMedia(constraints)).getVideoTracks();
      const output = new MediaStreamTrackGenerator('video');
      let shownFrame: VideoFrame | undefined;
      const filter = new TransformStream<VideoFrame, VideoFrame>({
        transform(frame, controller) {
          if (state.mode === 'unplugged') return controller.terminate();
          const { timestamp } = frame;
          const isFrozen = state.mode === 'frozen' && shownFrame;
          (isFrozen ? frame : shownFrame)?.close();
          if (!isFrozen) shownFrame = frame;
          controller.enqueue(new VideoFrame(shownFrame!, { timestamp }));
        },
      });
      void new MediaStreamTrackProcessor({ track }).readable.pipeThrough(filter).pipeTo(output.writable);
      return new MediaStream([output]);
    };
    return state;
  });
  return (mode) => control.evaluate((state, value) => void (state.mode = value), mode);
}
