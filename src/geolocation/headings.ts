import type { Point } from '../core/geometry.ts';
import {
  computeNorm,
  createRotation,
  divideComplex,
  getRotationDegrees,
  RADIANS_PER_DEGREE,
  sumVectors,
  wrapDegrees,
} from '../core/vector.ts';
import { computeOffsetMeters } from '../geo/ellipsoid.ts';
import { computeSimilarityTransform, type Overlap, type OverlapsByPairKey } from './overlaps.ts';
import type { OrientedPhoto, PhotoNeighbors, PhotoPair } from './photo-pairs.ts';

/** A directed edge of the overlap graph. */
export interface OverlapEdge {
  neighbor: OrientedPhoto;
  /** The source photo's points come first. */
  overlap: Overlap;
  /** The GPS offset to `neighbor`, in meters east and north. */
  baseline: Point;
}

export type OverlapGraph = Map<OrientedPhoto, OverlapEdge[]>;

export interface HeadingCheck {
  status: 'confirmed' | 'corrected' | 'doubted' | 'unchecked';
  yaw: number;
  /** The random error of `yaw`, in degrees. */
  error: number;
  /** The largest systematic error of `yaw` that has not been ruled out, in degrees. */
  maxBias: number;
  /** A sentence for the user. Absent if `status` is `confirmed`. */
  note?: string;
  /** The height above ground, from the ratio of the GPS baseline to the image translation. */
  measuredHeight?: { meters: number; error: number };
}

/** The yaw and height that one edge implies, from its direction and length in the image and by GPS. */
interface BearingEstimate {
  yaw: number;
  height: number;
  /** In degrees. In radians, it is also the relative error of `height`. */
  error: number;
}

const GPS_NOISE_METERS = 1.5;
/** The image translation that gimbal tilt error causes, in camera heights. */
const TILT_NOISE = 0.03;
// These are in degrees.
const MAX_ESTIMATE_ERROR = 25;
const CHECKED_ERROR = 5;
const COMPASS_ERROR = 10;
const MAX_ROTATION_MISMATCH = 2 * COMPASS_ERROR;
/** An unchecked tag is trusted only if at least this many were checked, and at most this fraction of them failed. */
const MIN_CHECKED_COUNT = 5;
const MAX_FAILED_FRACTION = 0.1;

const getAngleBetween = (a: number, b: number): number => Math.abs(wrapDegrees(a - b));
const formatDegrees = (angle: number): string => `${Math.round(angle)}°`;

export function buildOverlapGraph(
  photos: readonly OrientedPhoto[],
  pairs: readonly PhotoPair[],
  overlaps: OverlapsByPairKey,
): OverlapGraph {
  const graph: OverlapGraph = new Map(photos.map((photo) => [photo, []]));
  const addEdge = (source: OrientedPhoto, neighbor: OrientedPhoto, overlap: Overlap): void => {
    const baseline = computeOffsetMeters(source.camera.location, neighbor.camera.location);
    graph.get(source)!.push({ neighbor, overlap, baseline });
  };
  for (const { key, first, second } of pairs) {
    const overlap = overlaps[key];
    if (!overlap) continue;
    addEdge(first, second, overlap);
    addEdge(second, first, [overlap[1], overlap[0]]);
  }
  return graph;
}

export function isHeadingChecked({ status }: HeadingCheck): boolean {
  return status === 'confirmed' || status === 'corrected';
}

function createConfirmedCheck(yaw: number, error: number): HeadingCheck {
  return { status: 'confirmed', yaw, error, maxBias: 0 };
}

function createCorrectedCheck(yaw: number, error: number, taggedYaw: number): HeadingCheck {
  const note = `Overlapping photos corrected the heading tag by ${formatDegrees(getAngleBetween(yaw, taggedYaw))}.`;
  return { status: 'corrected', yaw, error, maxBias: 0, note };
}

function createDoubtedCheck(yaw: number, maxBias: number, cause: string): HeadingCheck {
  const note = `${cause}, so the radius is wider.`;
  return { status: 'doubted', yaw, error: COMPASS_ERROR, maxBias: Math.min(180, maxBias), note };
}

function estimateBearings(edges: readonly OverlapEdge[]): BearingEstimate[] {
  return edges.flatMap(({ overlap, baseline }) => {
    const { translation } = computeSimilarityTransform(overlap);
    const error =
      Math.hypot(GPS_NOISE_METERS / computeNorm(baseline), TILT_NOISE / computeNorm(translation)) / RADIANS_PER_DEGREE;
    const ratio = divideComplex(baseline, translation);
    return error <= MAX_ESTIMATE_ERROR ? [{ yaw: getRotationDegrees(ratio), height: computeNorm(ratio), error }] : [];
  });
}

/** Compares `taggedYaw` with the largest consistent subset of `estimates`, which do not depend on a compass. */
function checkByBearings(taggedYaw: number, estimates: BearingEstimate[]): HeadingCheck {
  const inliers = estimates
    .map((seed) => estimates.filter(({ yaw, error }) => getAngleBetween(seed.yaw, yaw) <= seed.error + error))
    .reduce((largest, subset) => (subset.length > largest.length ? subset : largest));
  const totalWeight = inliers.reduce((sum, { error }) => sum + error ** -2, 0);
  const yaw = getRotationDegrees(sumVectors(inliers.map((inlier) => createRotation(inlier.yaw, inlier.error ** -2))));
  // The photo's own GPS error is common to all estimates, so averaging does not reduce it.
  const error = Math.min(...inliers.map((inlier) => inlier.error));
  const meters = inliers.reduce((sum, inlier) => sum + inlier.height * inlier.error ** -2, 0) / totalWeight;
  const measuredHeight = { meters, error: meters * error * RADIANS_PER_DEGREE };
  const isMajority = inliers.length > estimates.length / 2;

  const difference = getAngleBetween(yaw, taggedYaw);
  if (isMajority && difference <= error + CHECKED_ERROR) {
    return { ...createConfirmedCheck(taggedYaw, Math.max(CHECKED_ERROR, difference)), measuredHeight };
  }
  if (isMajority && 180 - difference <= error + CHECKED_ERROR) {
    const reversedError = Math.max(COMPASS_ERROR, 180 - difference);
    const note = 'The heading tag points backwards; overlapping photos corrected it by 180°.';
    return { status: 'corrected', yaw: taggedYaw + 180, error: reversedError, maxBias: 0, note, measuredHeight };
  }
  if (isMajority && inliers.length > 1) {
    return { ...createCorrectedCheck(yaw, error + CHECKED_ERROR, taggedYaw), measuredHeight };
  }
  // With one neighbor, a GPS outlier is indistinguishable from a wrong heading.
  const maxDifference = Math.max(...estimates.map((estimate) => getAngleBetween(estimate.yaw, taggedYaw)));
  const cause = `An overlapping photo puts the heading ${formatDegrees(maxDifference)} away from its tag`;
  return createDoubtedCheck(taggedYaw, maxDifference + error, cause);
}

/** Uses the relative rotation to each neighbor, for a photo whose baselines are too short to give a bearing. */
function checkByRotations(
  taggedYaw: number,
  edges: readonly OverlapEdge[],
  getCheck: (photo: OrientedPhoto) => HeadingCheck,
): HeadingCheck | undefined {
  const estimates = edges.map(({ neighbor, overlap }) => {
    const check = getCheck(neighbor);
    return { ...check, yaw: check.yaw - getRotationDegrees(computeSimilarityTransform(overlap).rotationScale) };
  });
  const reference = estimates.find(isHeadingChecked);
  if (!reference) {
    const maxDifference = Math.max(0, ...estimates.map(({ yaw }) => getAngleBetween(yaw, taggedYaw)));
    if (maxDifference <= MAX_ROTATION_MISMATCH) return;
    const cause = `The heading tags of overlapping photos disagree by ${formatDegrees(maxDifference)}`;
    return createDoubtedCheck(taggedYaw, 180, cause);
  }
  const difference = getAngleBetween(reference.yaw, taggedYaw);
  if (difference <= COMPASS_ERROR) return createConfirmedCheck(taggedYaw, Math.max(reference.error, difference));
  return createCorrectedCheck(reference.yaw, reference.error + CHECKED_ERROR, taggedYaw);
}

/** `pendingPhotos` have pairs that are not compared yet. `correction` is added to every yaw tag, in degrees. */
export function checkHeadings(
  graph: OverlapGraph,
  exposures: PhotoNeighbors['exposures'],
  pendingPhotos: Set<OrientedPhoto>,
  correction: number,
): Map<OrientedPhoto, HeadingCheck> {
  const getTaggedYaw = (photo: OrientedPhoto): number => photo.camera.attitude.yaw + correction;
  const createUncheckedHeading = (photo: OrientedPhoto, maxBias = 180): HeadingCheck => ({
    status: 'unchecked',
    yaw: getTaggedYaw(photo),
    error: COMPASS_ERROR,
    maxBias,
    note: `No overlapping photo confirms the heading tag${maxBias > 0 ? ', so the radius allows for any heading' : ''}.`,
  });
  const checks = new Map<OrientedPhoto, HeadingCheck>();
  for (const [photo, edges] of graph) {
    const estimates = estimateBearings(edges);
    if (estimates.length > 0) checks.set(photo, checkByBearings(getTaggedYaw(photo), estimates));
  }
  for (const [photo, edges] of graph) {
    const getCheck = (neighbor: OrientedPhoto): HeadingCheck =>
      checks.get(neighbor) ?? createUncheckedHeading(neighbor);
    const check = checks.get(photo) ?? checkByRotations(getTaggedYaw(photo), edges, getCheck);
    if (check) checks.set(photo, check);
  }
  const failedCount = checks
    .values()
    .filter(({ status }) => status !== 'confirmed')
    .toArray().length;
  const areTagsReliable = checks.size >= MIN_CHECKED_COUNT && failedCount <= MAX_FAILED_FRACTION * checks.size;

  for (const photo of graph.keys()) {
    const candidates = [photo, ...exposures.get(photo)!].filter((member) => checks.has(member));
    // The lenses of one exposure share a gimbal.
    const source = candidates.find((member) => isHeadingChecked(checks.get(member)!)) ?? candidates[0];
    const { yawDiscrepancy, lens } = photo.camera;
    const yaw = getTaggedYaw(photo);
    if (source) {
      const check = checks.get(source)!;
      checks.set(photo, { ...check, yaw: check.yaw + yaw - getTaggedYaw(source) });
    } else if (pendingPhotos.has(photo)) {
      checks.set(
        photo,
        createDoubtedCheck(yaw, 180, 'The heading tag has yet to be checked against overlapping photos'),
      );
    } else if (!areTagsReliable || lens.minCropScale || lens.isRotationUnknown) {
      // An editor may have rotated the pixels, whatever the tags of the other photos show.
      checks.set(photo, createUncheckedHeading(photo));
    } else if (yawDiscrepancy) {
      const cause = `The gimbal's and the aircraft's headings differ by ${formatDegrees(yawDiscrepancy)}`;
      checks.set(photo, createDoubtedCheck(yaw, yawDiscrepancy, cause));
    } else checks.set(photo, createUncheckedHeading(photo, 0));
  }
  return checks;
}
