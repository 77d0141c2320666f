import { computeDistance, getRectCorners, type Point } from '../core/geometry.ts';
import {
  addVectors,
  computeCrossProduct,
  computeNorm,
  createRotation,
  multiplyComplex,
  RADIANS_PER_DEGREE,
  scaleVector,
  subtractVectors,
} from '../core/vector.ts';
import { getBox } from '../detection/detections.ts';
import { computeGroundResolution } from '../geo/ground-projection.ts';
import type { DetectionRun } from '../survey/survey.ts';
import { computeTerrainHeight, type CameraPose } from './flight.ts';
import { isHeadingChecked } from './headings.ts';

export interface PositionErrors {
  /** In meters, like `maxBias`. */
  randomError: number;
  /** The largest systematic error that has not been ruled out. */
  maxBias: number;
  /** Sentences for the user on the assumptions, and on each that may be wrong. */
  note: string;
}

/**
 * Returns the errors of one photo's `pixel`, or undefined if it may be too near the horizon. `groundPoint` is its
 * projection, and `terrainHeight` the result of `computeTerrainHeight` for that.
 */
export type ErrorModel = (pixel: Point, groundPoint: Point, terrainHeight?: number) => PositionErrors | undefined;

/** Also the error of a mosaic made without ground control points. */
export const GPS_ERROR_METERS = 4;
const TILT_ERROR_RADIANS = 2 * RADIANS_PER_DEGREE;
/** The ground slope that is allowed for in addition to the relief. */
const MAX_SLOPE = 0.05;
/** The range of a box's longer side in meters, by class name or else by group. */
const BOX_LENGTH_RANGES: Record<string, [min: number, max: number]> = {
  car: [2.8, 6.5],
  van: [2.8, 8],
  person: [0.4, 2.4],
};
const MAX_SIZE_SAMPLE_COUNT = 9;
/** The error of a barometric height, and of the terrain relative to the launch point. */
const ELEVATION_ERROR_METERS = 4;
const YAW_STEP_DEGREES = 30;

/** Returns the range of heights that the sizes of the best detections imply, if `pose.height` is outside it. */
function estimateHeightRangeFromSizes({ detections, model }: DetectionRun, pose: CameraPose): number[] | undefined {
  const ranges: number[][] = [];
  for (let index = 0; index < detections.scores.length && ranges.length < MAX_SIZE_SAMPLE_COUNT; index++) {
    const { name, group } = model.classes[detections.classes[index]!]!;
    const lengthRange = [BOX_LENGTH_RANGES[name], BOX_LENGTH_RANGES[group]].find(Array.isArray);
    const threshold = model.groups.find((each) => each.name === group)?.confidenceThreshold ?? 0;
    if (!lengthRange || detections.scores[index]! < threshold) continue;
    const { cx, cy, w, h } = getBox(detections, index);
    const resolution = computeGroundResolution(pose.projectToGround, { x: cx, y: cy });
    if (resolution) ranges.push(lengthRange.map((meters) => meters / (Math.max(w, h) * resolution)));
  }
  if (ranges.length === 0) return;
  const [min, max] = [0, 1].map((end) => ranges.map((range) => range[end]!).sort((a, b) => a - b)[ranges.length >> 1]!);
  return pose.height < min! || pose.height > max! ? [min!, max!] : undefined;
}

/** Returns the functions from a pixel to where it would be in the camera's frame, for each edit that is possible. */
function listPossibleEdits(pose: CameraPose): { rotations: PixelMap[]; crops: PixelMap[] } {
  const { lens, size, attitude } = pose.camera;
  const { heading } = pose;
  // At nadir, a rotated image is equivalent to a wrong heading, which has its own bound.
  const isRotationVerified = heading.status === 'confirmed' || Math.abs(attitude.pitch + 90) < 3;
  const rotations = (lens.isRotationUnknown && !isRotationVerified ? [90, 180, 270] : []).map(
    (degrees) => (pixel: Point) =>
      addVectors(lens.center, multiplyComplex(subtractVectors(pixel, lens.center), createRotation(degrees))),
  );
  // A crop would change the height that overlaps measure.
  const isScaleVerified = isHeadingChecked(heading) && heading.measuredHeight && pose.conflictingHeight === undefined;
  const scale = isScaleVerified ? undefined : lens.minCropScale;
  const origins = scale
    ? getRectCorners({ x: 0, y: 0, width: (1 - scale) * size.width, height: (1 - scale) * size.height })
    : [];
  return { rotations, crops: origins.map((origin) => (pixel) => addVectors(origin, scaleVector(pixel, scale!))) };
}

type PixelMap = (pixel: Point) => Point;

/** Adds independent errors in quadrature. `rangeRatio` is the ground range divided by the height. */
function computeRandomError({ camera, heading, height, relief }: CameraPose, pixel: Point, rangeRatio: number): number {
  const { lens, locationError = GPS_ERROR_METERS } = camera;
  const range = height * rangeRatio;
  const metersPerRadian = height * (1 + rangeRatio * rangeRatio);
  const offAxis = computeDistance(pixel, lens.center) / lens.focalLength;
  const tiltError = metersPerRadian * (TILT_ERROR_RADIANS + lens.centerError / lens.focalLength);
  const focalError = (metersPerRadian * lens.focalLengthError * offAxis) / (1 + offAxis * offAxis);
  const groundError = (relief + MAX_SLOPE * range) * rangeRatio;
  const headingError = range * heading.error * RADIANS_PER_DEGREE;
  return Math.sqrt(locationError ** 2 + tiltError ** 2 + focalError ** 2 + groundError ** 2 + headingError ** 2);
}

/** Returns the largest distance from `point` to `other` rotated about the origin by up to `maxDegrees`. */
function computeMaxDistance(point: Point, other: Point, maxDegrees: number): number {
  const angle = Math.abs(Math.atan2(computeCrossProduct(point, other), point.x * other.x + point.y * other.y));
  const cosine = Math.cos(Math.min(Math.PI, angle + maxDegrees * RADIANS_PER_DEGREE));
  const [a, b] = [computeNorm(point), computeNorm(other)];
  return Math.sqrt(Math.max(0, a * a + b * b - 2 * a * b * cosine));
}

/** Returns the heights at which the ray meets the terrain under errors of elevation and yaw. */
function sampleTerrainHeights(pose: CameraPose, groundPoint: Point, maxYawError: number): number[] {
  const { terrain, heading } = pose;
  const elevationError = ELEVATION_ERROR_METERS + terrain!.model.cellMeters / 3;
  const stepCount = Math.ceil(maxYawError / YAW_STEP_DEGREES);
  return Array.from({ length: 2 * stepCount + 1 }, (_, index) => heading.yaw + maxYawError * (index / stepCount - 1))
    .flatMap((yaw) => [-1, 1].map((sign) => computeTerrainHeight(pose, groundPoint, yaw, sign * elevationError)))
    .filter((height) => height !== undefined);
}

export function createErrorModel(run: DetectionRun, pose: CameraPose): ErrorModel {
  const { camera, heading, height, relief, conflictingHeight } = pose;
  const heightsFromSizes = pose.isHeightMeasured ? undefined : estimateHeightRangeFromSizes(run, pose);
  const heights = [height, conflictingHeight ?? height, ...(heightsFromSizes ?? [])];
  const [minHeight, maxHeight] = [Math.min(...heights), Math.max(...heights)];
  const { rotations, crops } = listPossibleEdits(pose);
  const edits = [...rotations, ...crops];

  const source = camera.height!.reference === 'ground' ? ', by rangefinder' : '';
  const flatNote = `${pose.terrain ? 'The terrain has no height there. ' : ''}Assumes flat ground ${Math.round(height)} ± ${Math.round(relief)} m below the drone${source}.`;
  const sentences = [
    conflictingHeight && `Overlapping photos put it ${Math.round(conflictingHeight)} m below, so the radius is wider.`,
    heightsFromSizes &&
      `The sizes of the objects put it ${heightsFromSizes.map(Math.round).join(' to ')} m below, so the radius is wider.`,
    heading.note,
    rotations.length > 0 && 'The photo was turned, and the radius allows for either direction.',
    crops.length > 0 && 'The photo was resized or edited, and the radius allows for a crop.',
  ];
  const caveats = sentences
    .filter(Boolean)
    .map((sentence) => ` ${sentence}`)
    .join('');
  const flatGroundNote = flatNote + caveats;

  return (pixel, groundPoint, terrainHeight) => {
    let [localPose, note] = [pose, flatGroundNote];
    const localHeight = terrainHeight ?? height;
    const candidateHeights = [minHeight, maxHeight].map((each) => (each * localHeight) / height);
    if (terrainHeight !== undefined) {
      const deviations = sampleTerrainHeights(pose, groundPoint, heading.error).map((each) =>
        Math.abs(each - terrainHeight),
      );
      localPose = { ...pose, height: terrainHeight, relief: Math.max(ELEVATION_ERROR_METERS, ...deviations) };
      note = `On the terrain, ${Math.round(terrainHeight)} m below the drone.${caveats}`;
      if (heading.maxBias > 0) candidateHeights.push(...sampleTerrainHeights(pose, groundPoint, heading.maxBias));
    }
    const randomError = computeRandomError(localPose, pixel, computeNorm(groundPoint));
    if (edits.length === 0 && minHeight === maxHeight && heading.maxBias === 0)
      return { randomError, maxBias: 0, note };
    const offset = scaleVector(groundPoint, localHeight);
    let maxBias = 0;
    for (const candidate of [groundPoint, ...edits.map((edit) => pose.projectToGround(edit(pixel)))]) {
      if (!candidate) return;
      for (const candidateHeight of candidateHeights)
        maxBias = Math.max(
          maxBias,
          computeMaxDistance(offset, scaleVector(candidate, candidateHeight), heading.maxBias),
        );
    }
    return { randomError, maxBias, note };
  };
}
