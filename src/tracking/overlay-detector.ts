import { computeDistance, getBoxCenter, scaleBox, type Box, type Point, type Size } from '../core/geometry.ts';
import { subtractVectors } from '../core/vector.ts';
import { sampleBilinear, type GrayImage } from '../registration/grayscale.ts';
import {
  composeHomographies,
  invertHomography,
  projectPoint,
  rescaleHomography,
  type Homography,
} from '../registration/homography.ts';

/** A frame at reduced size. `pose` maps the full-size frame to the ground. */
export interface RegisteredFrame {
  time: number;
  image: GrayImage;
  pose: Homography;
}

/** A reference frame is evidence for a box only if the ground under the box has moved this far, in image pixels. */
const MIN_GROUND_SHIFT = 4;
const MAX_REFERENCE_COUNT = 6;
/** The number of most recent usable references that a box must match. */
const COMPARED_REFERENCE_COUNT = 2;
const MIN_GRADIENT_CORRELATION = 0.75;
/** The length, in box heights, of the line of text that is examined on each side of a box. */
const TEXT_CONTEXT_HEIGHTS = 2;
/** A gimbal holds its target within this fraction of the frame's sides from the center, where the crosshair is. */
const CENTER_FRACTION = 0.15;
/** The content of a box follows the ground from this correlation. Resampling makes it lower than a graphic's. */
const MIN_GROUND_CORRELATION = 0.5;

/**
 * Returns the correlation of the gradients of `image` within `box` with those of `reference`, displaced by `offset`.
 * Sharp graphics dominate it over the ground. NaN if either is flat.
 */
function correlateGradients(
  image: GrayImage,
  reference: GrayImage,
  { cx, cy, w, h }: Box,
  offset = { x: 0, y: 0 },
): number {
  const { width, height } = image;
  const [dx, dy] = [Math.round(offset.x), Math.round(offset.y)];
  const [left, right] = [Math.max(1, 1 - dx, Math.floor(cx - w / 2)), Math.min(width, width - dx, cx + w / 2)];
  const [top, bottom] = [Math.max(1, 1 - dy, Math.floor(cy - h / 2)), Math.min(height, height - dy, cy + h / 2)];
  const shift = dy * width + dx;
  let [product, energy, referenceEnergy] = [0, 0, 0];
  for (let y = top; y < bottom; y++) {
    for (let x = left; x < right; x++) {
      const index = y * width + x;
      for (const neighbor of [index - 1, index - width]) {
        const gradient = image.data[index]! - image.data[neighbor]!;
        const referenceGradient = reference.data[index + shift]! - reference.data[neighbor + shift]!;
        product += gradient * referenceGradient;
        energy += gradient ** 2;
        referenceEnergy += referenceGradient ** 2;
      }
    }
  }
  return product / Math.sqrt(energy * referenceEnergy);
}

/** Whether `box` holds a digit that has changed: it is in a line of fixed text, and did not arrive with the ground. */
function isChangedGlyph(image: GrayImage, reference: GrayImage, box: Box, motion: Homography): boolean {
  const isCentral =
    Math.max(Math.abs(box.cx / image.width - 0.5), Math.abs(box.cy / image.height - 0.5)) < CENTER_FRACTION;
  const w = TEXT_CONTEXT_HEIGHTS * box.h;
  const hasFixedNeighbor = [-1, 1].some(
    (side) =>
      correlateGradients(image, reference, { ...box, cx: box.cx + (side * (box.w + w)) / 2, w }) >=
      MIN_GRADIENT_CORRELATION,
  );
  const groundOffset = subtractVectors(projectPoint(motion, getBoxCenter(box)), getBoxCenter(box));
  return (
    !isCentral &&
    hasFixedNeighbor &&
    !(correlateGradients(image, reference, box, groundOffset) >= MIN_GROUND_CORRELATION)
  );
}

/**
 * Whether the surroundings of `box` are a flat border or follow `motion`. They do neither around a person on a rock in
 * a river, where the estimated motion is that of the water.
 */
function isSurroundedByMovingGround(image: GrayImage, reference: GrayImage, box: Box, motion: Homography): boolean {
  const radius = Math.max(box.w, box.h, MIN_GROUND_SHIFT);
  const ring = Array.from({ length: 64 }, (_, index): Point => {
    const [angle, distance] = [(2 * Math.PI * index) / 64, radius * (index % 2 ? 1 : 1.5)];
    return { x: box.cx + distance * Math.cos(angle), y: box.cy + distance * Math.sin(angle) };
  });
  const computeMedianError = (predictIntensity: (point: Point) => number): number => {
    const errors = ring
      .map((point) => Math.abs(sampleBilinear(image, point.x, point.y) - predictIntensity(point)))
      .filter(Number.isFinite);
    return errors.sort((a, b) => a - b)[errors.length >> 1] ?? 0;
  };
  const sampleReference = ({ x, y }: Point): number => sampleBilinear(reference, x, y);
  const isFlat = computeMedianError(({ x, y }) => sampleBilinear(image, 2 * box.cx - x, 2 * box.cy - y)) === 0;
  return (
    isFlat ||
    computeMedianError((point) => sampleReference(projectPoint(motion, point))) <= computeMedianError(sampleReference)
  );
}

/**
 * Recognizes on-screen graphics, such as a controller's crosshair and text: their pixels stay fixed while the ground
 * under them moves. Until the ground has moved, nothing is an overlay.
 */
export class OverlayDetector {
  readonly #frameSize: Size;
  /** Frames with different poses, the latest first. */
  #references: RegisteredFrame[] = [];

  constructor(frameSize: Size) {
    this.#frameSize = frameSize;
  }

  get hasGroundMoved(): boolean {
    return this.#references.length > COMPARED_REFERENCE_COUNT;
  }

  addFrame(frame: RegisteredFrame): void {
    const [latest] = this.#references;
    const { width, height } = frame.image;
    const motion = latest && this.#computeMotion(frame, latest);
    const corners = [0, width].flatMap((x) => [0, height].map((y) => ({ x, y })));
    if (!motion || corners.some((corner) => computeDistance(corner, projectPoint(motion, corner)) > MIN_GROUND_SHIFT))
      this.#references = [frame, ...this.#references].slice(0, MAX_REFERENCE_COUNT);
  }

  /** `frameBox` is in the full-size frame's pixels. */
  isOverlay(frame: RegisteredFrame, frameBox: Box): boolean {
    const box = scaleBox(frameBox, frame.image.width / this.#frameSize.width);
    const center = getBoxCenter(box);
    const comparisons = this.#references
      .map((reference) => ({ image: reference.image, motion: this.#computeMotion(frame, reference) }))
      .filter(({ motion }) => computeDistance(center, projectPoint(motion, center)) > MIN_GROUND_SHIFT)
      .slice(0, COMPARED_REFERENCE_COUNT);
    return (
      comparisons.length > 0 &&
      comparisons.every(
        ({ image, motion }) =>
          correlateGradients(frame.image, image, box) >= MIN_GRADIENT_CORRELATION ||
          isChangedGlyph(frame.image, image, box, motion),
      ) &&
      comparisons.some(({ image, motion }) => isSurroundedByMovingGround(frame.image, image, box, motion))
    );
  }

  /** Returns the homography between the two frames' images. */
  #computeMotion(from: RegisteredFrame, to: RegisteredFrame): Homography {
    const motion = composeHomographies(from.pose, invertHomography(to.pose));
    return rescaleHomography(motion, from.image.width / this.#frameSize.width);
  }
}
