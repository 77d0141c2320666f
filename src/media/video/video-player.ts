import { getErrorMessage } from '../../core/errors.ts';
import { clamp } from '../../core/geometry.ts';
import { createStore } from '../../core/store.ts';
import { limitLongSide } from '../../tracking/input-size.ts';
import type { VideoInfo } from '../../tracking/tracking-result.ts';
import type { DecodedFrame, VideoFile } from './video-file.ts';

export interface PlayerState {
  /** The timestamp of the frame on the canvas. */
  frameTime: number;
  /** The seek target. `frameTime` follows it at the decoder's speed. */
  requestedTime: number;
  isPlaying: boolean;
  playbackRate: number;
  error?: string;
}

const MAX_LONG_SIDE = 3840;
/** Some containers round timestamps to milliseconds, so a seek targets this fraction into a frame. */
const SEEK_OFFSET_FRAMES = 0.25;
/** Late frames are dropped, but at least one is drawn in each interval of this length. */
const MAX_DRAW_INTERVAL_MILLISECONDS = 120;

/** Plays on a canvas, so that the image and its timestamp update together and overlays are frame-accurate. */
export class VideoPlayer {
  readonly info: VideoInfo;
  readonly video?: VideoFile;
  readonly store = createStore<PlayerState>({ frameTime: 0, requestedTime: 0, isPlaying: false, playbackRate: 1 });
  readonly canvas = document.createElement('canvas');
  readonly #context = this.canvas.getContext('2d', { alpha: false })!;
  /** Incremented by each command, which cancels the previous playback loop. */
  #generation = 0;
  #isSeeking = false;

  /** Without `video`, seeking updates the time but draws nothing. */
  constructor(info: VideoInfo, video?: VideoFile) {
    this.info = info;
    this.video = video;
    Object.assign(this.canvas, limitLongSide(info.size, MAX_LONG_SIDE));
  }

  get lastFrameTime(): number {
    return Math.max(0, this.info.duration - 1 / this.info.frameRate);
  }

  seek(time: number): void {
    this.pause();
    this.store.setState({
      requestedTime: clamp(time, 0, this.lastFrameTime + SEEK_OFFSET_FRAMES / this.info.frameRate),
    });
    if (!this.#isSeeking) void this.#runSeekLoop();
  }

  /** The index of the frame at `requestedTime`. */
  get frameIndex(): number {
    return Math.floor(this.store.getState().requestedTime * this.info.frameRate + SEEK_OFFSET_FRAMES);
  }

  seekToFrame(frame: number): void {
    this.seek((frame + SEEK_OFFSET_FRAMES) / this.info.frameRate);
  }

  stepFrames(frameCount: number): void {
    this.seekToFrame(this.frameIndex + frameCount);
  }

  pause(): void {
    this.#generation++;
    this.store.setState({ isPlaying: false });
  }

  togglePlayback(): void {
    if (this.store.getState().isPlaying) this.pause();
    else if (this.video) void this.#runPlaybackLoop(this.video);
  }

  close(): void {
    this.pause();
    this.video?.close();
  }

  async #runSeekLoop(): Promise<void> {
    this.#isSeeking = true;
    for (let generation; generation !== this.#generation && !this.store.getState().isPlaying;) {
      generation = this.#generation;
      const { requestedTime } = this.store.getState();
      const showFrame = (frame: DecodedFrame): void => void (this.store.getState().isPlaying || this.#drawFrame(frame));
      if (this.video)
        await this.video.withFrame(requestedTime, showFrame).catch((error: unknown) => this.#reportError(error));
      else this.store.setState({ frameTime: requestedTime });
    }
    this.#isSeeking = false;
  }

  async #runPlaybackLoop(video: VideoFile): Promise<void> {
    const generation = ++this.#generation;
    const { requestedTime } = this.store.getState();
    this.store.setState({ isPlaying: true });
    let [dueAt, drawnAt, previousTime] = [0, 0, requestedTime >= this.lastFrameTime - 0.01 ? 0 : requestedTime];
    try {
      for await (const frame of video.readFrames({ start: previousTime, end: Infinity })) {
        const now = performance.now();
        const frameInterval = ((frame.time - previousTime) * 1000) / this.store.getState().playbackRate;
        dueAt = Math.max(dueAt + frameInterval, drawnAt > 0 ? now - MAX_DRAW_INTERVAL_MILLISECONDS : now);
        previousTime = frame.time;
        if (
          now <= dueAt ||
          now - drawnAt > MAX_DRAW_INTERVAL_MILLISECONDS ||
          previousTime >= this.lastFrameTime - 0.01
        ) {
          do await new Promise(requestAnimationFrame);
          while (performance.now() < dueAt - 8 && generation === this.#generation);
          if (generation === this.#generation) this.#drawFrame(frame, { requestedTime: frame.time });
          drawnAt = performance.now();
        }
        if (generation !== this.#generation) return;
      }
    } catch (error) {
      this.#reportError(error);
    }
    if (generation === this.#generation) this.pause();
  }

  #drawFrame(frame: DecodedFrame, stateUpdate?: Partial<PlayerState>): void {
    frame.drawFrame(this.#context);
    this.store.setState({ frameTime: frame.time, error: undefined, ...stateUpdate });
  }

  #reportError(error: unknown): void {
    this.store.setState({ error: getErrorMessage(error) });
  }
}
