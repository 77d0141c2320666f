import type { Box, Point } from '../core/geometry.ts';
import { sampleBilinear, type GrayImage } from './grayscale.ts';
import { projectPoint, type Homography } from './homography.ts';

/** A Shi-Tomasi corner with its template patch. */
export interface PatchKeypoint extends Point {
  /** Intensity, x gradient and y gradient for each pixel. Each is zero-mean, for invariance to exposure. */
  patch: Float32Array;
  /** The structure tensor. `energy` is the sum of squared intensities. */
  gradientXx: number;
  gradientXy: number;
  gradientYy: number;
  energy: number;
}

const PATCH_RADIUS = 4;
const PATCH_AREA = (2 * PATCH_RADIUS + 1) ** 2;
const MARGIN = PATCH_RADIUS + 2;
/** The minimum eigenvalue of the structure tensor, per pixel. Weaker corners are noise. */
const MIN_EIGENVALUE = 0.4;
const MIN_CORRELATION = 0.7;
const MAX_ITERATIONS = 10;
/** In pixels. */
const CONVERGENCE_THRESHOLD = 0.03;

function createKeypoint({ data, width }: GrayImage, column: number, row: number, patch: Float32Array): PatchKeypoint {
  let [intensitySum, gradientXSum, gradientYSum] = [0, 0, 0];
  for (let y = row - PATCH_RADIUS, patchIndex = 0; y <= row + PATCH_RADIUS; y++) {
    for (let index = y * width + column - PATCH_RADIUS; index <= y * width + column + PATCH_RADIUS; index++) {
      intensitySum += patch[patchIndex++] = data[index]!;
      gradientXSum += patch[patchIndex++] = (data[index + 1]! - data[index - 1]!) / 2;
      gradientYSum += patch[patchIndex++] = (data[index + width]! - data[index - width]!) / 2;
    }
  }
  let [gradientXx, gradientXy, gradientYy, energy] = [0, 0, 0, 0];
  for (let index = 0; index < patch.length; index += 3) {
    energy += (patch[index]! -= intensitySum / PATCH_AREA) ** 2;
    gradientXx += (patch[index + 1]! -= gradientXSum / PATCH_AREA) ** 2;
    gradientYy += (patch[index + 2]! -= gradientYSum / PATCH_AREA) ** 2;
    gradientXy += patch[index + 1]! * patch[index + 2]!;
  }
  return { x: column + 0.5, y: row + 0.5, patch, gradientXx, gradientXy, gradientYy, energy };
}

function computeMinEigenvalue({ gradientXx, gradientXy, gradientYy }: PatchKeypoint): number {
  return (
    (gradientXx + gradientYy - Math.sqrt((gradientXx - gradientYy) ** 2 + 4 * gradientXy * gradientXy)) / 2 / PATCH_AREA
  );
}

/** Returns the strongest corner in each of about `cellCount` grid cells, outside the boxes in `objects`. */
export function detectKeypoints(image: GrayImage, cellCount: number, objects: readonly Box[]): PatchKeypoint[] {
  const cellSize = Math.max(PATCH_RADIUS + 1, Math.round(Math.sqrt((image.width * image.height) / cellCount)));
  const stride = Math.ceil(cellSize / 6);
  const scratch = new Float32Array(3 * PATCH_AREA);
  const keypoints: PatchKeypoint[] = [];
  const isNearBox = ({ cx, cy, w, h }: Box, x: number, y: number, margin: number): boolean =>
    Math.abs(cx - x) < w / 2 + margin && Math.abs(cy - y) < h / 2 + margin;
  for (let top = MARGIN; top < image.height - MARGIN; top += cellSize) {
    for (let left = MARGIN; left < image.width - MARGIN; left += cellSize) {
      const nearbyBoxes = objects.filter((box) => isNearBox(box, left, top, cellSize + PATCH_RADIUS));
      let best = { eigenvalue: MIN_EIGENVALUE, column: 0, row: 0 };
      for (let row = top; row < Math.min(top + cellSize, image.height - MARGIN); row += stride) {
        for (let column = left; column < Math.min(left + cellSize, image.width - MARGIN); column += stride) {
          if (nearbyBoxes.some((box) => isNearBox(box, column, row, PATCH_RADIUS))) continue;
          const eigenvalue = computeMinEigenvalue(createKeypoint(image, column, row, scratch));
          if (eigenvalue > best.eigenvalue) best = { eigenvalue, column, row };
        }
      }
      if (best.row > 0) keypoints.push(createKeypoint(image, best.column, best.row, new Float32Array(3 * PATCH_AREA)));
    }
  }
  return keypoints;
}

/**
 * Lucas-Kanade tracking within `PATCH_RADIUS` of the position that `initialMotion` predicts. Returns the point that
 * `initialMotion` maps to the match, or undefined if there is none.
 */
export function trackKeypoint(keypoint: PatchKeypoint, image: GrayImage, initialMotion: Homography): Point | undefined {
  const { patch, gradientXx, gradientXy, gradientYy, energy } = keypoint;
  const determinant = gradientXx * gradientYy - gradientXy * gradientXy;
  const position = { x: keypoint.x, y: keypoint.y };
  for (let iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
    const center = projectPoint(initialMotion, position);
    const right = projectPoint(initialMotion, { x: position.x + 1, y: position.y });
    const below = projectPoint(initialMotion, { x: position.x, y: position.y + 1 });
    let [sum, squareSum, covariance, imageTermX, imageTermY, templateTermX, templateTermY] = [0, 0, 0, 0, 0, 0, 0];
    for (let v = -PATCH_RADIUS, index = 0; v <= PATCH_RADIUS; v++) {
      for (let u = -PATCH_RADIUS; u <= PATCH_RADIUS; u++, index += 3) {
        const x = center.x + (right.x - center.x) * u + (below.x - center.x) * v;
        const value = sampleBilinear(image, x, center.y + (right.y - center.y) * u + (below.y - center.y) * v);
        sum += value;
        squareSum += value * value;
        covariance += value * patch[index]!;
        imageTermX += value * patch[index + 1]!;
        imageTermY += value * patch[index + 2]!;
        templateTermX += patch[index]! * patch[index + 1]!;
        templateTermY += patch[index]! * patch[index + 2]!;
      }
    }
    const gain = Math.sqrt(energy / (squareSum - (sum * sum) / PATCH_AREA));
    const [errorX, errorY] = [imageTermX * gain - templateTermX, imageTermY * gain - templateTermY];
    const delta = {
      x: (gradientYy * errorX - gradientXy * errorY) / determinant,
      y: (gradientXx * errorY - gradientXy * errorX) / determinant,
    };
    position.x -= delta.x;
    position.y -= delta.y;
    // Also true outside the image, where the samples are NaN.
    if (!(Math.abs(position.x - keypoint.x) <= PATCH_RADIUS && Math.abs(position.y - keypoint.y) <= PATCH_RADIUS))
      return undefined;
    if (Math.abs(delta.x) + Math.abs(delta.y) < CONVERGENCE_THRESHOLD || iteration === MAX_ITERATIONS - 1) {
      return (covariance * gain) / energy >= MIN_CORRELATION ? position : undefined;
    }
  }
}
