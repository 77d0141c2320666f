import type { LiveService } from '../../workers/live-service.ts';
import { getErrorMessage } from '../core/errors.ts';
import { getLongSide, type Size } from '../core/geometry.ts';
import { createStore } from '../core/store.ts';
import type { Manifest } from '../detection/manifest.ts';
import type { DetectionSettings } from '../detection/settings.ts';
import { openCaptureSource, type CaptureSource } from '../media/camera/capture-source.ts';
import { cameraErrors } from '../media/camera/errors.ts';
import { FEED_TIMEOUT_SECONDS, type FeedStatus } from '../media/camera/feed-monitor.ts';
import { FrameGrabber, SAMPLING_INTERVAL_MILLISECONDS, type CameraFrame } from '../media/camera/frame-grabber.ts';
import type { LiveObjects } from '../tracking/live-tracker.ts';
import type { OverlayMask } from '../tracking/overlay-masks.ts';
import type { Detector } from './detector.ts';
import { QualityController } from './quality-controller.ts';
import { holdWakeLock } from './wake-lock.ts';
import { WorkerClient } from './worker-client.ts';

/** Read for every frame, so that a settings change applies immediately. */
export interface LiveConfig {
  settings: DetectionSettings;
  masks?: OverlayMask[];
  /** Whether the quality controller may select a larger model. */
  hasLargerModel: boolean;
  getDetector(usesLargerModel: boolean): Detector;
}

export interface LiveResult extends LiveObjects {
  /** Closed when the next result replaces it. */
  frame: CameraFrame;
  model: Manifest;
  /** The long side of the model input, in pixels. */
  inputLongSide: number;
  /** A `performance.now` timestamp. */
  completedAt: number;
}

export interface LiveState {
  /** The preview size. Undefined until playback starts. */
  size?: Size;
  /** The capture time of the displayed frame. */
  presentedAt: number;
  result?: LiveResult;
  deviceId?: string;
  feedStatus: FeedStatus;
  /** The message of the error that ended the session. */
  error?: string;
}

/** Captures a camera or a screen until `stop`, and publishes the tracks in its latest frame. */
export class LiveSession {
  readonly source: CaptureSource;
  readonly store = createStore<LiveState>({ presentedAt: 0, feedStatus: 'ok' });
  readonly video = Object.assign(document.createElement('video'), { muted: true, playsInline: true });
  readonly #abortController = new AbortController();
  readonly #client = new WorkerClient<LiveService>(
    new Worker(new URL('../../workers/live.worker.ts', import.meta.url), { type: 'module' }),
  );
  readonly #getConfig: () => LiveConfig;
  /** `key` identifies the frame size and the settings that the controller was created for. */
  #quality?: { key: string; controller: QualityController };

  constructor(source: CaptureSource, getConfig: () => LiveConfig) {
    this.source = source;
    this.#getConfig = getConfig;
    this.#openSource()
      .then((grabber) => this.#runCaptureLoop(grabber))
      .catch((error: unknown) => this.stop(error));
  }

  /** Releases the camera, the worker and every frame. */
  stop(error?: unknown): void {
    if (this.#abortController.signal.aborted) return;
    this.#abortController.abort();
    this.#client.terminate(new Error('LiveSession is stopped.'));
    this.video.srcObject = null;
    // The browser may keep the detached screen alive, as the last target of focus or a selection.
    this.video.remove();
    this.store.getState().result?.frame.image.close();
    this.store.setState({ result: undefined, error: error === undefined ? undefined : getErrorMessage(error) });
  }

  async #openSource(): Promise<FrameGrabber> {
    const { video, store } = this;
    const { signal } = this.#abortController;
    const stream = await openCaptureSource(this.source);
    const track = stream.getVideoTracks()[0]!;
    // `stop` may have been called during the permission prompt.
    if (signal.aborted) track.stop();
    signal.throwIfAborted();
    signal.addEventListener('abort', () => track.stop());
    track.addEventListener('ended', () => this.stop(cameraErrors.createError(`${this.source.kind}-ended`)), { signal });
    const updateSize = (): void => store.setState({ size: { width: video.videoWidth, height: video.videoHeight } });
    video.addEventListener('resize', updateSize, { signal });
    // A video pauses when it is removed from the document, as on another screen, and on phones when the page is hidden.
    const resumePlayback = (): void => void (document.hidden || video.play().catch(() => undefined));
    video.addEventListener('pause', resumePlayback, { signal });
    document.addEventListener('visibilitychange', resumePlayback, { signal });
    store.setState({ deviceId: track.getSettings().deviceId });
    holdWakeLock(signal);
    video.srcObject = stream;
    video.autoplay = true;
    return new FrameGrabber(video, signal, (presentedAt) => store.setState({ presentedAt }));
  }

  /** Registers and monitors frames at a steady rate, however slow the detector is, and passes it one when it is idle. */
  async #runCaptureLoop(grabber: FrameGrabber): Promise<void> {
    const { signal } = this.#abortController;
    let pendingDetection: Promise<void> | undefined;
    let lastFrameAt = Infinity;
    while (!signal.aborted) {
      const frame = await grabber.grabLatestFrame();
      if (frame || (document.hidden && lastFrameAt < Infinity)) lastFrameAt = performance.now();
      if (!frame) {
        if (performance.now() - lastFrameAt > 1000 * FEED_TIMEOUT_SECONDS) this.#setFeedStatus('no-signal');
        continue;
      }
      const isDetected = !pendingDetection;
      const interval = new Promise((resolve) => setTimeout(resolve, SAMPLING_INTERVAL_MILLISECONDS));
      const feedStatus = this.#client.callService((service) =>
        service.addFrame(frame.capturedAt / 1000, frame.image, isDetected),
      );
      if (isDetected) pendingDetection = this.#detectObjects(frame).then(() => (pendingDetection = undefined));
      else frame.image.close();
      this.#setFeedStatus(await feedStatus);
      await Promise.race([pendingDetection, interval]);
    }
  }

  #setFeedStatus(feedStatus: FeedStatus): void {
    if (feedStatus !== this.store.getState().feedStatus) this.store.setState({ feedStatus });
  }

  /** Takes ownership of `frame`. Resolves when the detector is idle, and publishes the result once it is tracked. */
  async #detectObjects(frame: CameraFrame): Promise<void> {
    const handleError = (error: unknown): void => {
      frame.image.close();
      this.stop(error);
    };
    try {
      const { settings, masks, hasLargerModel, getDetector } = this.#getConfig();
      const frameLongSide = getLongSide(frame.image);
      const key = [frameLongSide, settings.detail, hasLargerModel].join();
      if (this.#quality?.key !== key)
        this.#quality = { key, controller: new QualityController(frameLongSide, settings.detail, hasLargerModel) };
      const { controller } = this.#quality;
      const { longSide: inputLongSide, usesLargerModel } = controller.qualityLevel;
      const detector = getDetector(usesLargerModel);
      const model = detector.manifest;
      const start = performance.now();
      const detections = await detector.detectFrame(frame.image, { ...settings, longSide: inputLongSide });
      controller.recordFrameTime(performance.now() - start, performance.now());
      this.#client
        .callService((service) => service.updateTracks(model, detections, masks))
        .then((objects) =>
          this.#publishResult({ ...objects, frame, model, inputLongSide, completedAt: performance.now() }),
        )
        .catch(handleError);
    } catch (error) {
      handleError(error);
    }
  }

  #publishResult(result: LiveResult): void {
    this.#abortController.signal.throwIfAborted();
    const previousResult = this.store.getState().result;
    this.store.setState({ result });
    previousResult?.frame.image.close();
  }
}
