import { getLongSide, scaleBox } from '../core/geometry.ts';
import type { Pixels } from '../core/raster.ts';
import type { Candidate } from '../detection/detections.ts';
import { CameraMotionEstimator, MAX_PYRAMID_SIDE, type CameraMotionState } from '../registration/camera-motion.ts';
import { halvePixels } from '../registration/frame-difference.ts';
import { convertToGrayscale, type GrayImage } from '../registration/grayscale.ts';
import { projectBox, rescaleHomography } from '../registration/homography.ts';
import { ChangeSearch, type ChangeSearchState, type DetectFunction } from './change-search.ts';
import { TrackRecorder, type RecorderState, type TrackingConfig } from './track-recorder.ts';
import { passesDefaultThreshold } from './track.ts';
import type { TrackerOptions } from './tracker.ts';
import type { TrackingResult } from './tracking-result.ts';

/** One frame, at the scale at which it is searched, with its reductions. */
export interface FrameImages {
  pixels: Pixels;
  halfPixels: Pixels;
  grayImage: GrayImage;
}

export interface TrackerFrame extends FrameImages {
  time: number;
  /** Whether an edit removed footage before this frame. */
  followsCut?: boolean;
}

interface Checkpoint {
  camera: CameraMotionState;
  search: ChangeSearchState;
  recorder: RecorderState;
}

/** Increment the version whenever the state's layout or the tracker's output changes. Older runs then restart. */
const CHECKPOINT_PREFIX = 'v2:';

/** Whether `VideoTracker.resume` can continue `partialResult`. */
export function isResumable({ checkpoint }: TrackingResult): boolean {
  return checkpoint?.startsWith(CHECKPOINT_PREFIX) ?? false;
}

/** Depends on no other frame, so it can run while the model searches the previous one. */
export function createFrameImages(pixels: Pixels): FrameImages {
  const halfPixels = halvePixels(pixels);
  const grayImage = convertToGrayscale(getLongSide(pixels) > MAX_PYRAMID_SIDE ? halfPixels : pixels);
  return { pixels, halfPixels, grayImage };
}

/** Builds a `TrackingResult` from a video's frames. */
export class VideoTracker {
  readonly #config: TrackingConfig;
  readonly #camera: CameraMotionEstimator;
  readonly #search = new ChangeSearch();
  readonly #recorder: TrackRecorder;

  constructor(config: TrackingConfig, options?: TrackerOptions) {
    this.#config = config;
    this.#camera = new CameraMotionEstimator(config.size);
    this.#recorder = new TrackRecorder(config, options);
  }

  /**
   * Returns a tracker in the exact state that it had after the last frame of `partialResult`. `readImages` must return
   * the images that were added for `time`.
   */
  static async resume(
    partialResult: TrackingResult,
    readImages: (time: number) => Promise<FrameImages>,
  ): Promise<VideoTracker> {
    const { frameTimes, checkpoint } = partialResult;
    const { camera, search, recorder } = JSON.parse(checkpoint!.slice(CHECKPOINT_PREFIX.length)) as Checkpoint;
    const videoTracker = new VideoTracker(partialResult);
    await videoTracker.#camera.restoreState(camera, async (index) => (await readImages(frameTimes[index]!)).grayImage);
    await videoTracker.#search.restoreState(search, async (time) => (await readImages(time)).halfPixels);
    videoTracker.#recorder.restoreState(partialResult, recorder);
    return videoTracker;
  }

  /**
   * Registers, searches and tracks the next frame. Without `detect`, only registers it. Calls must not overlap. If
   * `detect` rejects, the frame is not added.
   */
  async addFrame(frame: TrackerFrame, detect?: DetectFunction): Promise<void> {
    const { model, size, plan } = this.#config;
    const { time, pixels, grayImage, followsCut = false } = frame;
    const scale = pixels.width / size.width;
    const isObject = (detection: Candidate): boolean => passesDefaultThreshold(model, detection);
    const registration = this.#camera.registerFrame(grayImage);
    const searchFrame = (detectPixels: DetectFunction): Promise<Candidate[]> => {
      if (plan.searchesWholeFrames) return detectPixels(pixels);
      const { pose, frameMotion, isLost } = registration.motion;
      const requiredBoxes = this.#recorder.tracker
        .listRequiredBoxes(time)
        .map(({ box, isPerson }) => ({ box: scaleBox(projectBox(frameMotion, box), scale), isPerson }));
      return this.#search.searchFrame(
        { ...frame, pose: rescaleHomography(pose, scale) },
        { isDiscontinuous: isLost || followsCut, requiredBoxes, isObject },
        detectPixels,
      );
    };
    const detections = (detect ? await searchFrame(detect) : []).map((detection) => ({
      ...detection,
      ...scaleBox(detection, 1 / scale),
    }));
    this.#camera.commitFrame(registration, detections.filter(isObject));
    this.#recorder.addFrame(time, detections, registration.motion, followsCut);
  }

  /** Returns undefined before the first frame. An incomplete result includes a checkpoint. */
  getResult(isComplete: boolean): TrackingResult | undefined {
    if (this.#recorder.frameCount === 0) return undefined;
    const result = this.#recorder.getResult(isComplete);
    if (isComplete) return result;
    const checkpoint: Checkpoint = {
      camera: this.#camera.getState(),
      search: this.#search.getState(),
      recorder: this.#recorder.getState(),
    };
    return { ...result, checkpoint: CHECKPOINT_PREFIX + JSON.stringify(checkpoint) };
  }
}
