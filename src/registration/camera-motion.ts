import { getLongSide, scaleBox, type Box, type Size } from '../core/geometry.ts';
import { downsampleImage, type GrayImage } from './grayscale.ts';
import {
  composeHomographies,
  createTranslation,
  IDENTITY_HOMOGRAPHY,
  invertHomography,
  rescaleHomography,
  type Homography,
} from './homography.ts';
import { detectKeypoints, trackKeypoint, type PatchKeypoint } from './optical-flow.ts';
import { fitSimilarityRansac, refineHomography, type PointCorrespondence } from './ransac.ts';

/** The camera's pose in one frame, in that frame's pixels. */
export interface MotionEstimate {
  /** From this frame to ground coordinates, which are the first frame's pixels. */
  pose: Homography;
  /** From the previous frame to this one. */
  frameMotion: Homography;
  /** Registration failed, so `pose` is that of the previous frame. */
  isLost: boolean;
}

/** What a keyframe is computed from, besides its image. */
interface KeyframeSource {
  frameIndex: number;
  pose: Homography;
  objects: readonly Box[];
}

/** A reference frame. Error accumulates only when it is replaced, so a hover does not drift. */
interface Keyframe extends KeyframeSource {
  /** For each level of the pyramid. */
  keypoints: PatchKeypoint[][];
}

/** An estimator's state without pixel data. It is serializable as JSON. */
export interface CameraMotionState {
  frameCount: number;
  failureCount: number;
  pose: Homography;
  frameMotion: Homography;
  keyframe?: KeyframeSource;
  firstKeyframe?: KeyframeSource;
}

export interface FrameRegistration {
  motion: MotionEstimate;
  failureCount: number;
  /** Undefined if this frame becomes the keyframe. */
  nextKeyframe?: Keyframe;
}

interface Alignment {
  /** From the keyframe to the frame. */
  motion: Homography;
  /** The number of keypoints that are consistent with `motion`. */
  inlierCount: number;
}

/** The maximum long side of the finest pyramid level. */
export const MAX_PYRAMID_SIDE = 960;
const MIN_PYRAMID_SIDE = 56;
const KEYPOINT_CELL_COUNTS = { finest: 260, coarser: 90 };
/** The maximum reprojection error, in the pixels of each pyramid level. */
const INLIER_THRESHOLD = 0.7;
const MIN_INLIER_COUNT = 10;
const MIN_INLIER_RATIO = 0.12;
/** A keyframe is replaced when the fraction of its keypoints that are inliers falls below this. */
const KEYFRAME_INLIER_RATIO = 0.45;
/** With fewer inliers, the perspective terms fit only noise. */
const MIN_HOMOGRAPHY_INLIER_COUNT = 40;
/** Initial translations to try after an abrupt motion, in pixels of the coarsest level. */
const SEARCH_OFFSETS = [-9, -6, -3, 0, 3, 6, 9];
/** Consecutive registration failures, as in a lens flare, after which a new keyframe is created. */
const MAX_FAILURE_COUNT = 2;

function buildPyramid(image: GrayImage): GrayImage[] {
  let finest = image;
  while (getLongSide(finest) > MAX_PYRAMID_SIDE) finest = downsampleImage(finest);
  const levels = [finest];
  while (getLongSide(levels.at(-1)!) >= 2 * MIN_PYRAMID_SIDE) levels.push(downsampleImage(levels.at(-1)!));
  return levels;
}

/** Estimates the homography of each frame to the ground, under translation, rotation and zoom. */
export class CameraMotionEstimator {
  readonly #size: Size;
  #pose = IDENTITY_HOMOGRAPHY;
  #frameMotion = IDENTITY_HOMOGRAPHY;
  #firstKeyframe?: Keyframe;
  #keyframe?: Keyframe;
  #frameCount = 0;
  #failureCount = 0;
  #pyramid: GrayImage[] = [];

  constructor(size: Size) {
    this.#size = size;
  }

  getState(): CameraMotionState {
    const [keyframe, firstKeyframe] = [this.#keyframe, this.#firstKeyframe].map(
      (each) => each && { frameIndex: each.frameIndex, pose: each.pose, objects: each.objects },
    );
    const [frameCount, failureCount] = [this.#frameCount, this.#failureCount];
    return { frameCount, failureCount, pose: this.#pose, frameMotion: this.#frameMotion, keyframe, firstKeyframe };
  }

  /** `readImage` must return the image that `estimateMotion` received for that frame. */
  async restoreState(state: CameraMotionState, readImage: (frameIndex: number) => Promise<GrayImage>): Promise<void> {
    const restoreKeyframe = async (source?: KeyframeSource): Promise<Keyframe | undefined> => {
      if (!source) return undefined;
      this.#pyramid = buildPyramid(await readImage(source.frameIndex));
      return this.#createKeyframe(source);
    };
    this.#firstKeyframe = await restoreKeyframe(state.firstKeyframe);
    const isFirstKeyframe = state.keyframe?.frameIndex === state.firstKeyframe?.frameIndex;
    this.#keyframe = isFirstKeyframe ? this.#firstKeyframe : await restoreKeyframe(state.keyframe);
    this.#frameCount = state.frameCount;
    this.#failureCount = state.failureCount;
    this.#pose = state.pose;
    this.#frameMotion = state.frameMotion;
  }

  /** `image` is the frame at any scale. No keypoint is placed on `objects`, which may move. */
  estimateMotion(image: GrayImage, objects: readonly Box[]): MotionEstimate {
    const registration = this.registerFrame(image);
    this.commitFrame(registration, objects);
    return registration.motion;
  }

  /** The first half of `estimateMotion`, for a caller that needs the pose before it detects. It keeps the state. */
  registerFrame(image: GrayImage): FrameRegistration {
    this.#pyramid = buildPyramid(image);
    const keyframe = this.#keyframe;
    const alignment = keyframe && this.#findAlignment(keyframe);
    let pose = alignment ? composeHomographies(invertHomography(alignment.motion), keyframe.pose) : this.#pose;
    const failureCount = alignment ? 0 : this.#failureCount + 1;
    let isLost = !!keyframe && !alignment;
    let nextKeyframe = keyframe;

    if (!keyframe || (alignment ? !isKeyframeUsable(keyframe, alignment) : failureCount > MAX_FAILURE_COUNT)) {
      // Loop closure: aligning with the first keyframe again removes the accumulated error.
      const firstKeyframe = this.#firstKeyframe === keyframe ? undefined : this.#firstKeyframe;
      const loopClosure =
        firstKeyframe &&
        (alignment
          ? this.#alignPyramid(firstKeyframe, composeHomographies(firstKeyframe.pose, invertHomography(pose)))
          : this.#findAlignment(firstKeyframe));
      if (loopClosure) pose = composeHomographies(invertHomography(loopClosure.motion), firstKeyframe.pose);
      isLost &&= !loopClosure;
      nextKeyframe = loopClosure && isKeyframeUsable(firstKeyframe, loopClosure) ? firstKeyframe : undefined;
    }
    const frameMotion = composeHomographies(this.#pose, invertHomography(pose));
    return { motion: { pose, frameMotion, isLost }, failureCount, nextKeyframe };
  }

  /** The second half of `estimateMotion`. `registration` must be the latest result of `registerFrame`. */
  commitFrame({ motion, failureCount, nextKeyframe }: FrameRegistration, objects: readonly Box[]): void {
    const frameIndex = this.#frameCount++;
    this.#pose = motion.pose;
    this.#frameMotion = motion.frameMotion;
    this.#failureCount = failureCount;
    this.#keyframe = nextKeyframe ?? this.#createKeyframe({ frameIndex, pose: motion.pose, objects });
    if (this.#keyframe.keypoints[0]!.length >= MIN_HOMOGRAPHY_INLIER_COUNT) this.#firstKeyframe ??= this.#keyframe;
  }

  /** Returns the scale from frame pixels to those of a pyramid level. */
  #getLevelScale(level: number): number {
    return this.#pyramid[0]!.width / this.#size.width / 2 ** level;
  }

  #createKeyframe(source: KeyframeSource): Keyframe {
    const keypoints = this.#pyramid.map((image, level) => {
      const scale = this.#getLevelScale(level);
      const boxes = source.objects.map((box) => scaleBox(box, scale));
      // A box under 3 px has little effect on a patch.
      const maskedBoxes = boxes.filter(({ w, h }) => Math.max(w, h) >= 3);
      const cellCount = level === 0 ? KEYPOINT_CELL_COUNTS.finest : KEYPOINT_CELL_COUNTS.coarser;
      const backgroundKeypoints = detectKeypoints(image, cellCount, maskedBoxes);
      return backgroundKeypoints.length >= 2 * MIN_INLIER_COUNT
        ? backgroundKeypoints
        : detectKeypoints(image, cellCount, []);
    });
    return { ...source, keypoints };
  }

  /** Tries a constant-velocity prediction, then a stationary camera, then each of `SEARCH_OFFSETS`. */
  #findAlignment(keyframe: Keyframe): Alignment | undefined {
    const stationaryGuess = composeHomographies(keyframe.pose, invertHomography(this.#pose));
    const predictedAlignment = this.#alignPyramid(keyframe, composeHomographies(stationaryGuess, this.#frameMotion));
    if (predictedAlignment && isKeyframeUsable(keyframe, predictedAlignment)) return predictedAlignment;
    const coarsest = this.#pyramid.length - 1;
    const pixelSize = 1 / this.#getLevelScale(coarsest);
    const offsetAlignments = SEARCH_OFFSETS.flatMap((x) =>
      SEARCH_OFFSETS.map((y) => composeHomographies(stationaryGuess, createTranslation(x * pixelSize, y * pixelSize))),
    )
      .map((initialMotion) => this.#alignLevel(keyframe, coarsest, initialMotion))
      .sort((a, b) => b.inlierCount - a.inlierCount);
    const fallbackAlignments = [stationaryGuess, offsetAlignments[0]!.motion].map((initialMotion) =>
      this.#alignPyramid(keyframe, initialMotion),
    );
    return [predictedAlignment, ...fallbackAlignments].sort((a, b) => (b?.inlierCount ?? 0) - (a?.inlierCount ?? 0))[0];
  }

  #alignPyramid(keyframe: Keyframe, initialMotion: Homography): Alignment | undefined {
    let best = { motion: initialMotion, inlierCount: 0 };
    for (let level = this.#pyramid.length - 1; level >= 0; level--)
      best = this.#alignLevel(keyframe, level, best.motion);
    return best.inlierCount >= Math.max(MIN_INLIER_COUNT, MIN_INLIER_RATIO * keyframe.keypoints[0]!.length)
      ? best
      : undefined;
  }

  #alignLevel(keyframe: Keyframe, level: number, initialMotion: Homography): Alignment {
    const image = this.#pyramid[level]!;
    const scale = this.#getLevelScale(level);
    const levelMotion = rescaleHomography(initialMotion, scale);
    const matches: PointCorrespondence[] = [];
    for (const from of keyframe.keypoints[level] ?? []) {
      const to = trackKeypoint(from, image, levelMotion);
      if (to) matches.push({ from, to });
    }
    let fit = fitSimilarityRansac(matches, INLIER_THRESHOLD);
    if (fit.inliers.length < MIN_INLIER_COUNT / 2) return { motion: initialMotion, inlierCount: 0 };
    if (level <= 1 && fit.inliers.length >= MIN_HOMOGRAPHY_INLIER_COUNT) {
      fit = refineHomography(matches, fit, INLIER_THRESHOLD, getLongSide(image) / 2);
    }
    return {
      motion: rescaleHomography(composeHomographies(fit.motion, levelMotion), 1 / scale),
      inlierCount: fit.inliers.length,
    };
  }
}

function isKeyframeUsable({ keypoints }: Keyframe, { inlierCount }: Alignment): boolean {
  return inlierCount >= KEYFRAME_INLIER_RATIO * keypoints[0]!.length;
}
