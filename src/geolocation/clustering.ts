import type { YieldPoint } from '../core/async.ts';
import { computeDistance, type Point } from '../core/geometry.ts';
import { computeNorm, divideComplex, getRotationDegrees, multiplyComplex, subtractVectors } from '../core/vector.ts';
import type { MapProjection } from '../geo/map-projection.ts';
import type { Flight } from './flight.ts';
import {
  createObservationViews,
  MAX_MATCH_DISTANCE_METERS,
  VIEW_KINDS,
  type AlignedObservation,
  type ObservationView,
} from './observation-views.ts';
import { applySimilarityTransform, type SimilarityTransform } from './overlaps.ts';
import { EXPOSURE_TOLERANCE } from './photo-pairs.ts';
import type { LocatedObservation } from './unique-objects.ts';

interface Cluster {
  members: LocatedObservation[];
  /** The members that later observations are compared with. The limit keeps a long hover from being quadratic. */
  recent: AlignedObservation[];
}

interface Match {
  source: AlignedObservation;
  target: AlignedObservation;
  cluster: Cluster;
  distance: number;
}

const MAX_RECENT_OBSERVATIONS = 4;
const GRID_CELL_SIZE = 8;
/** After this interval, another car may occupy the same parking space. */
const MAX_TIME_GAP_MILLISECONDS = 3_600_000;
/** Allows for truncation at the image border, and still separates a bicycle from a bus. */
const MAX_SIZE_RATIO = 3;

/** Registration scores each hypothesis on `MAX_SAMPLE_COUNT` observations, and derives hypotheses from `MAX_SEED_COUNT`. */
const MAX_SAMPLE_COUNT = 100;
const MAX_SEED_COUNT = 8;
const MAX_TARGETS_PER_SEED = 64;
const MAX_PIVOT_DISTANCE = 300;
const MAX_SCALE_CORRECTION = 4;
/** The largest correction that a single correspondence may imply, by view kind. */
const SINGLE_MATCH_LIMITS = { panorama: { degrees: 180, scale: 1.3 }, 'split-screen': { degrees: 20, scale: 4 } };
const IDENTITY: SimilarityTransform = { rotationScale: { x: 1, y: 0 }, translation: { x: 0, y: 0 } };

/** An unknown (NaN) time or length is compatible with any other. */
function isCompatible(source: AlignedObservation, target: AlignedObservation): boolean {
  const sizeRatio = source.lengthMeters / target.lengthMeters;
  return (
    source.located.observation.group === target.located.observation.group &&
    !(Math.abs(source.timestamp - target.timestamp) > MAX_TIME_GAP_MILLISECONDS) &&
    !(sizeRatio > MAX_SIZE_RATIO || sizeRatio < 1 / MAX_SIZE_RATIO)
  );
}

/** A uniform grid of the clusters' recent members. */
class ClusterGrid {
  readonly #cells = new Map<number, Map<AlignedObservation, Cluster>>();

  addMember(cluster: Cluster, member: AlignedObservation): void {
    cluster.members.push(member.located);
    this.#getCell(member.point).set(member, cluster);
    if (cluster.recent.push(member) <= MAX_RECENT_OBSERVATIONS) return;
    const oldest = cluster.recent.shift()!;
    this.#getCell(oldest.point).delete(oldest);
  }

  /** Returns the members that are compatible with `source` and within `radius` of `point`. */
  findMatches(source: AlignedObservation, point: Point, radius: number): Match[] {
    const matches: Match[] = [];
    const { x, y } = point;
    for (let row = Math.floor((y - radius) / GRID_CELL_SIZE); row * GRID_CELL_SIZE <= y + radius; row++) {
      for (let column = Math.floor((x - radius) / GRID_CELL_SIZE); column * GRID_CELL_SIZE <= x + radius; column++) {
        for (const [target, cluster] of this.#cells.get(row * 1e7 + column) ?? []) {
          const distance = computeDistance(point, target.point);
          if (distance < radius && isCompatible(source, target)) matches.push({ source, target, cluster, distance });
        }
      }
    }
    return matches;
  }

  #getCell({ x, y }: Point): Map<AlignedObservation, Cluster> {
    const key = Math.floor(y / GRID_CELL_SIZE) * 1e7 + Math.floor(x / GRID_CELL_SIZE);
    if (!this.#cells.has(key)) this.#cells.set(key, new Map());
    return this.#cells.get(key)!;
  }
}

/** Greedy one-to-one matching by ascending distance. */
function selectMatches(candidates: Match[]): Match[] {
  const used = new Set<AlignedObservation | Cluster>();
  return candidates
    .sort((a, b) => a.distance - b.distance)
    .filter(({ source, cluster }) => !used.has(source) && !used.has(cluster) && used.add(source).add(cluster));
}

/** Returns the transforms that would move `seed` onto a cluster, each with the inlier count that it requires. */
function listHypotheses(
  { kind, pivot }: ObservationView,
  seed: AlignedObservation,
  grid: ClusterGrid,
): { transform: SimilarityTransform; minInlierCount: number }[] {
  if (!pivot) {
    const matches = grid.findMatches(seed, seed.point, MAX_MATCH_DISTANCE_METERS);
    return matches
      .filter(({ target, cluster }) => target === cluster.recent.at(-1))
      .map(({ target }) => ({
        transform: { ...IDENTITY, translation: subtractVectors(target.point, seed.point) },
        minInlierCount: 2,
      }));
  }
  const limits = SINGLE_MATCH_LIMITS[kind as keyof typeof SINGLE_MATCH_LIMITS];
  const offset = subtractVectors(seed.point, pivot);
  const radius = Math.min(MAX_PIVOT_DISTANCE, MAX_SCALE_CORRECTION * computeNorm(offset));
  const hypotheses = grid.findMatches(seed, pivot, radius).map(({ target }) => {
    const rotationScale = divideComplex(subtractVectors(target.point, pivot), offset);
    const scaleRatio = Math.exp(Math.abs(Math.log(computeNorm(rotationScale))));
    const isSimultaneous =
      target.located.photo === seed.located.photo ||
      Math.abs(target.timestamp - seed.timestamp) <= EXPOSURE_TOLERANCE.milliseconds;
    // One correspondence always fits, so it must not merge a person with a detection from another moment.
    const isOneSufficient =
      (isSimultaneous || seed.located.observation.group !== 'person') &&
      scaleRatio < limits.scale &&
      Math.abs(getRotationDegrees(rotationScale)) <= limits.degrees;
    const translation = subtractVectors(pivot, multiplyComplex(rotationScale, pivot));
    return { transform: { rotationScale, translation }, minInlierCount: isOneSufficient ? 1 : 2, scaleRatio };
  });
  return hypotheses
    .filter(({ scaleRatio }) => scaleRatio < MAX_SCALE_CORRECTION)
    .sort((a, b) => a.scaleRatio - b.scaleRatio)
    .slice(0, MAX_TARGETS_PER_SEED);
}

/** Returns at most `maxCount` evenly spaced items. */
function subsample<Item>(items: Item[], maxCount: number): Item[] {
  const step = Math.ceil(items.length / maxCount);
  return items.filter((_, index) => index % step === 0);
}

/**
 * Moves a view's observations by the transform that best matches them to existing clusters: a translation for a
 * mosaic, and otherwise a rotation and scale about the pivot. Resolves to that transform's inlier count.
 */
async function registerView(view: ObservationView, grid: ClusterGrid, yieldPoint: YieldPoint): Promise<number> {
  const overlapping = view.observations.filter(
    (each) => view.pivot ?? grid.findMatches(each, each.point, MAX_MATCH_DISTANCE_METERS).length > 0,
  );
  const samples = subsample(overlapping, MAX_SAMPLE_COUNT);
  const evaluateTransform = (transform: SimilarityTransform): { score: number; inlierCount: number } => {
    const inliers = selectMatches(
      samples.flatMap((each) =>
        grid.findMatches(each, applySimilarityTransform(transform, each.point), each.alignedTolerance),
      ),
    );
    // Each inlier scores from 0.5 to 1, so that the count outweighs the residuals.
    const score = inliers.reduce((sum, { source, distance }) => sum + 1 - distance / source.alignedTolerance / 2, 0);
    return { score, inlierCount: inliers.length };
  };
  let best = { transform: IDENTITY, ...evaluateTransform(IDENTITY) };
  const identityInlierCount = best.inlierCount;
  for (const seed of subsample(samples, MAX_SEED_COUNT)) {
    for (const { transform, minInlierCount } of listHypotheses(view, seed, grid)) {
      const result = evaluateTransform(transform);
      const isSupported = result.inlierCount >= Math.max(minInlierCount, identityInlierCount);
      if (isSupported && result.score > best.score + 0.1) best = { transform, ...result };
      await yieldPoint();
    }
  }
  for (const each of view.observations) each.point = applySimilarityTransform(best.transform, each.point);
  return best.inlierCount;
}

function isWithinTolerance({ source, target, distance }: Match, isAligned: boolean): boolean {
  // Adjacent tiles of a mosaic show different objects, however close those are.
  if (source.coversPoint && target.coversPoint?.(source.point) === false) return false;
  return !isAligned || source.componentId !== target.componentId || distance < source.alignedTolerance;
}

/** Clusters the observations of static objects. `images` holds each image's observations, in survey order. */
export async function clusterObservations(
  images: readonly LocatedObservation[][],
  flight: Flight,
  projection: MapProjection,
  yieldPoint: YieldPoint,
): Promise<LocatedObservation[][]> {
  const views: ObservationView[] = [];
  for (const image of images) {
    views.push(...createObservationViews(image, flight, projection));
    await yieldPoint();
  }
  const grid = new ClusterGrid();
  const membersByObservation = new Map<LocatedObservation, LocatedObservation[]>();
  for (const view of views.sort((a, b) => VIEW_KINDS.indexOf(a.kind) - VIEW_KINDS.indexOf(b.kind))) {
    await yieldPoint();
    const isAligned = view.kind === 'photo' || (await registerView(view, grid, yieldPoint)) >= 2;
    const candidates = view.observations
      .flatMap((each) => grid.findMatches(each, each.point, each.unalignedTolerance))
      .filter((match) => isWithinTolerance(match, isAligned));
    const clusters = new Map(selectMatches(candidates).map(({ source, cluster }) => [source, cluster]));
    for (const each of view.observations) {
      const cluster = clusters.get(each) ?? { members: [], recent: [] };
      grid.addMember(cluster, each);
      membersByObservation.set(each.located, cluster.members);
    }
  }
  return [...new Set(images.flat().map((located) => membersByObservation.get(located) ?? [located]))];
}
