import { captureVideoFrame } from './capture-frame.ts';

export interface CameraFrame {
  image: ImageBitmap;
  /** A `performance.now` timestamp. */
  capturedAt: number;
}

/** A static screen or a stalled camera delivers no frames, so the last one is grabbed again at this interval. */
export const SAMPLING_INTERVAL_MILLISECONDS = 250;

/** Grabs the latest frame of a playing video. Frames are never queued. */
export class FrameGrabber {
  readonly #video: HTMLVideoElement;
  /** The capture times of the displayed frame and of the last grabbed one. */
  #presentedAt = 0;
  #grabbedAt = 0;
  #onFrame = (): void => {};

  constructor(video: HTMLVideoElement, signal: AbortSignal, onPresent: (capturedAt: number) => void) {
    this.#video = video;
    const handleFrame: VideoFrameRequestCallback = (_, { captureTime, presentationTime }) => {
      this.#presentedAt = captureTime ?? presentationTime;
      handle = video.requestVideoFrameCallback(handleFrame);
      this.#onFrame();
      onPresent(this.#presentedAt);
    };
    let handle = video.requestVideoFrameCallback(handleFrame);
    signal.addEventListener('abort', () => video.cancelVideoFrameCallback(handle));
  }

  /** Waits for a new frame, which the caller must close. Resolves to undefined if no image is available. */
  async grabLatestFrame(): Promise<CameraFrame | undefined> {
    if (this.#presentedAt <= this.#grabbedAt || this.#video.videoWidth === 0 || document.hidden) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, SAMPLING_INTERVAL_MILLISECONDS);
        this.#onFrame = () => resolve(clearTimeout(timer));
      });
    }
    if (this.#video.videoWidth === 0 || this.#presentedAt === 0 || document.hidden) return undefined;
    const capturedAt = this.#presentedAt > this.#grabbedAt ? this.#presentedAt : performance.now();
    this.#grabbedAt = capturedAt;
    // Capturing fails while the track ends or changes its size.
    return captureVideoFrame(this.#video).then(
      (image) => ({ image, capturedAt }),
      () => undefined,
    );
  }
}
