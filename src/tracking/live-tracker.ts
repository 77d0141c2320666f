import { getBoxCenter, type Box, type Point, type Size } from '../core/geometry.ts';
import type { Candidate } from '../detection/detections.ts';
import { CameraMotionEstimator } from '../registration/camera-motion.ts';
import { downsampleImage, type GrayImage } from '../registration/grayscale.ts';
import { composeHomographies, invertHomography, projectPoint } from '../registration/homography.ts';
import type { TrackClassification } from './classification.ts';
import { OverlayDetector, type RegisteredFrame } from './overlay-detector.ts';
import { isBoxMasked, type OverlayMask } from './overlay-masks.ts';
import { computeViewQuality, type LabelMap } from './track.ts';
import { Tracker } from './tracker.ts';

/** An object in the latest frame of a live source. */
export interface LiveTrack extends TrackClassification {
  id: number;
  box: Box;
  /** In the image, so including the camera's motion, in pixels per second. */
  velocity: Point;
  /** The time of its first detection. */
  startTime: number;
  /** A result of `computeViewQuality`, or 0 if it was not detected in this frame. */
  viewQuality: number;
}

export interface LiveObjects {
  tracks: LiveTrack[];
  /** The detections of on-screen graphics, which are not tracked. */
  overlays: Candidate[];
  /** True at the start, until the ground moves or `WARM_UP_SECONDS` pass. `tracks` may then include graphics. */
  isWarmingUp: boolean;
}

/** A track is reported for this long after its last detection. */
const MAX_COASTING_SECONDS = 0.4;
/** After a longer gap between registered frames, as in a hidden tab, all tracks end. A slow detector ends none. */
const MAX_FRAME_GAP_SECONDS = 5;
const WARM_UP_SECONDS = 2.5;
const MAX_EXTRAPOLATION_SECONDS = 1.5;

export function extrapolateBox({ box, velocity }: LiveTrack, seconds: number): Box {
  const limitedSeconds = Math.min(seconds, MAX_EXTRAPOLATION_SECONDS);
  return { ...box, cx: box.cx + velocity.x * limitedSeconds, cy: box.cy + velocity.y * limitedSeconds };
}

/** Tracks a live source in constant memory. More frames may be registered than are passed to the detector. */
export class LiveTracker {
  readonly #size: Size;
  readonly #camera: CameraMotionEstimator;
  readonly #overlayDetector: OverlayDetector;
  #startTime?: number;
  #lastFrameTime?: number;
  /** The time of the first frame after the latest gap. */
  #resumeTime = -Infinity;
  /** The state after the last call of `updateTracks`. */
  #previous?: { modelId: string; tracker: Tracker; frame: RegisteredFrame; boxes: Box[] };

  constructor(size: Size) {
    this.#size = size;
    this.#camera = new CameraMotionEstimator(size);
    this.#overlayDetector = new OverlayDetector(size);
  }

  /** `image` is the frame at any scale. Its motion is estimated at half of that, to leave CPU time for inference. */
  registerFrame(time: number, image: GrayImage): RegisteredFrame {
    const { pose } = this.#camera.estimateMotion(downsampleImage(image), this.#previous?.boxes ?? []);
    const frame = { time, image, pose };
    this.#startTime ??= time;
    if (time - (this.#lastFrameTime ?? time) > MAX_FRAME_GAP_SECONDS) this.#resumeTime = time;
    this.#lastFrameTime = time;
    this.#overlayDetector.addFrame(frame);
    return frame;
  }

  /** `detections` are those of `model` in `frame`, in the source's pixels. Those inside `masks` are ignored. */
  updateTracks(
    frame: RegisteredFrame,
    model: LabelMap & { id: string },
    detections: readonly Candidate[],
    masks: readonly OverlayMask[] = [],
  ): LiveObjects {
    const previous = this.#previous?.modelId === model.id ? this.#previous : undefined;
    const tracker = previous?.tracker ?? new Tracker(model, this.#size);
    const { time: previousTime, pose: previousPose } = previous?.frame ?? frame;
    const seconds = frame.time - previousTime;
    if (previousTime < this.#resumeTime && this.#resumeTime <= frame.time) tracker.clearTracks();
    const unmasked = detections.filter((detection) => !isBoxMasked(masks, detection, this.#size));
    const { overlays = [], objects = [] } = Object.groupBy(unmasked, (detection) =>
      this.#overlayDetector.isOverlay(frame, detection) ? 'overlays' : 'objects',
    );
    const frameMotion = composeHomographies(previousPose, invertHomography(frame.pose));
    tracker.update(frame.time, objects, frameMotion);

    const inverseMotion = invertHomography(frameMotion);
    const tracks = tracker.state.tracks
      .filter((track) => tracker.isConfirmed(track) && frame.time - track.lastHitTime <= MAX_COASTING_SECONDS)
      .filter(({ lastDetection }) => !this.#overlayDetector.isOverlay(frame, lastDetection))
      .map((track) => {
        const { id, box, velocity, startTime, lastHitTime, lastDetection } = track;
        const viewQuality = lastHitTime === frame.time ? computeViewQuality(lastDetection, this.#size) : 0;
        const previousCenter = projectPoint(inverseMotion, getBoxCenter(box));
        const x = velocity.x + (box.cx - previousCenter.x) / seconds;
        const y = velocity.y + (box.cy - previousCenter.y) / seconds;
        return { id, box, velocity: { x, y }, startTime, viewQuality, ...tracker.classifyTrack(track) };
      });
    this.#previous = { modelId: model.id, tracker, frame, boxes: tracks.map(({ box }) => box) };
    const isWarmingUp = !this.#overlayDetector.hasGroundMoved && frame.time - this.#startTime! < WARM_UP_SECONDS;
    return { tracks, overlays, isWarmingUp };
  }
}
