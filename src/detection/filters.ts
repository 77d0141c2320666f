import { boxToRect, getBoxCenter, type Size } from '../core/geometry.ts';
import type { GroundResolution } from '../core/raster.ts';
import { createCenterIndex, createRectIndex } from '../core/spatial-index.ts';
import { computeCrossProduct, subtractVectors } from '../core/vector.ts';
import type { Candidate, Detection } from './detections.ts';
import { computeGcdSearchRadius, computeGcdSimilarity, computeIntersectionArea } from './gcd.ts';
import { isPersonClass, type Manifest } from './manifest.ts';
import { estimateResolutionRange, isConfident, type GroundScale } from './resolution.ts';

// No filter removes a person. One that fails a check is kept with its score, and gets a plausibility below 1.

/** The factor by which a box may lie outside its class's size range, at a known ground resolution. */
const GROUND_SIZE_TOLERANCE = 1.5;
/** The factor by which a box may exceed its class's maximum size, when the scale is estimated from other boxes. */
const ESTIMATED_SIZE_TOLERANCE = 2;
/** Bounds the work for each low-scoring box of a mosaic. */
const MAX_REFERENCE_COUNT = 300;
/** The fraction of a box's area that must lie inside another for it to be a fragment. */
const MIN_FRAGMENT_OVERLAP = 0.85;
/** Boxes from two renderings with this GCD similarity show the same object. */
const SAME_OBJECT_SIMILARITY = 0.5;
/** A person removes another rendering's candidate of another class from this fraction of its score. */
const MIN_PERSON_SCORE_RATIO = 0.5;
/** Each failed check multiplies a detection's plausibility by this. */
const FAILED_CHECK_FACTOR = 0.5;

function lowerPlausibility(detection: Detection): Detection {
  return { ...detection, plausibility: (detection.plausibility ?? 1) * FAILED_CHECK_FACTOR };
}

/** Returns what remains of a detection that failed a check. */
function rejectUnlessPerson(detection: Detection, { classes }: Manifest): Detection[] {
  return isPersonClass(classes[detection.classIndex]!) ? [lowerPlausibility(detection)] : [];
}

/** Whether a box's size on the ground fits its class. A box near the image's edge may be truncated, so has no minimum. */
export function hasPlausibleSize(
  candidate: Candidate,
  manifest: Manifest,
  getResolution: GroundResolution,
  imageSize: Size,
): boolean {
  const { cx, cy, w, h } = candidate;
  const range = manifest.classes[candidate.classIndex]!.sizeRangeMeters;
  const metersPerPixel = range && getResolution({ x: cx, y: cy });
  if (!metersPerPixel) return true;
  const meters = Math.max(w, h) * metersPerPixel;
  const isNearEdge = cx < w || cy < h || cx > imageSize.width - w || cy > imageSize.height - h;
  return meters <= range[1] * GROUND_SIZE_TOLERANCE && (isNearEdge || meters >= range[0] / GROUND_SIZE_TOLERANCE);
}

/**
 * Checks each detection's size on the ground. One that fits only as its runner-up takes that class. A height tag is too
 * uncertain to overrule a high-confidence detection of any class.
 */
export function filterByGroundSize(
  detections: Detection[],
  manifest: Manifest,
  { source, getResolution }: GroundScale,
  imageSize: Size,
): Detection[] {
  const isPlausible = (candidate: Candidate): boolean =>
    hasPlausibleSize(candidate, manifest, getResolution, imageSize);
  return detections
    .flatMap((detection) => {
      if (isPlausible(detection)) return [detection];
      const isTrusted = source === 'height-tag' && detection.score >= manifest.thresholds.highConfidenceScore;
      if (isTrusted || isPersonClass(manifest.classes[detection.classIndex]!)) return [lowerPlausibility(detection)];
      const [best, ...alternatives] = detection.alternatives.filter(isPlausible);
      return best ? [{ ...best, alternatives }] : [];
    })
    .sort((a, b) => b.score - a.score);
}

/**
 * Rejects low-scoring boxes longer than `minLength` pixels that are too large for their class, at the scale of the
 * high-scoring boxes beside or below them. At a coarse scale, a tree can score as an object. Boxes higher in the image
 * are no reference, since in an oblique photo they are farther away.
 */
export function filterOversizedBoxes(detections: Detection[], manifest: Manifest, minLength: number): Detection[] {
  const isReference = ({ score }: Detection): boolean => score >= manifest.thresholds.sizeReferenceScore;
  const references = detections.values().filter(isReference).take(MAX_REFERENCE_COUNT).toArray();
  return detections.flatMap((detection) => {
    const { cy, w, h, classIndex } = detection;
    const { sizeRangeMeters } = manifest.classes[classIndex]!;
    const length = Math.max(w, h);
    if (!sizeRangeMeters || isReference(detection) || length <= minLength) return [detection];
    const nearerReferences = references.filter((other) => other.cy >= cy - h / 2);
    const metersPerPixel = estimateResolutionRange(nearerReferences, manifest)?.near ?? 0;
    const isOversized = length * metersPerPixel > ESTIMATED_SIZE_TOLERANCE * sizeRangeMeters[1];
    return isOversized ? rejectUnlessPerson(detection, manifest) : [detection];
  });
}

/** Whether an oriented box contains the center of `part`. Its upright bounds also contain its neighbors. */
function containsCenter({ corners }: Candidate, part: Candidate): boolean {
  const sides = corners?.map((corner, index) =>
    computeCrossProduct(
      subtractVectors(corners[(index + 1) % 4]!, corner),
      subtractVectors(getBoxCenter(part), corner),
    ),
  );
  return !sides || sides.every((side) => side * sides[0]! >= 0);
}

/**
 * Rejects boxes that lie inside a higher-scoring box of their group that is longer than `minLength` pixels. At too fine
 * a scale, part of a vehicle scores as a vehicle, and its box is too dissimilar to the whole for NMS.
 */
export function filterFragments(detections: Detection[], manifest: Manifest, minLength: number): Detection[] {
  const parents = detections.filter((each) => Math.max(each.w, each.h) > minLength && isConfident(each, manifest));
  const findParents = createRectIndex(parents, boxToRect);
  // The groups of an Ultralytics model are not known to exclude nesting: a ship may lie inside a harbor.
  const groupKey = manifest.format === 'ultralytics' ? 'label' : 'group';
  const getGroup = ({ classIndex }: Detection): string => manifest.classes[classIndex]![groupKey];
  const isFragment = (part: Detection, parent: Detection): boolean =>
    parent.score > part.score &&
    getGroup(parent) === getGroup(part) &&
    computeIntersectionArea(parent, part) > MIN_FRAGMENT_OVERLAP * part.w * part.h &&
    containsCenter(parent, part);
  return detections.flatMap((part) =>
    findParents(boxToRect(part)).some((parent) => isFragment(part, parent))
      ? rejectUnlessPerson(part, manifest)
      : [part],
  );
}

/**
 * Merges the candidates of one tile's thermal renderings. In the wrong polarity a person can score as another class, so
 * such a candidate is removed where another rendering has a person with a comparable score.
 */
export function mergeRenderings(renderings: Candidate[][], { classes }: Manifest): Candidate[] {
  if (renderings.length <= 1) return renderings[0] ?? [];
  const isPerson = classes.map(isPersonClass);
  const people = renderings.flat().filter(({ classIndex }) => isPerson[classIndex]);
  const findPeople = createCenterIndex(people);
  const isOutscored = (candidate: Candidate): boolean =>
    findPeople(candidate, computeGcdSearchRadius(SAME_OBJECT_SIMILARITY))
      .map((index) => people[index]!)
      .some(
        (person) =>
          person.tileIndex !== candidate.tileIndex &&
          person.score > MIN_PERSON_SCORE_RATIO * candidate.score &&
          computeGcdSimilarity(person, candidate) >= SAME_OBJECT_SIMILARITY,
      );
  return renderings.flat().filter((candidate) => isPerson[candidate.classIndex] || !isOutscored(candidate));
}
