import type { YieldPoint } from '../core/async.ts';
import type { Point } from '../core/geometry.ts';
import { createRotation, multiplyComplex } from '../core/vector.ts';
import {
  createGroundProjector,
  getHeightAboveGround,
  MIN_HEIGHT_METERS,
  type GroundProjector,
} from '../geo/ground-projection.ts';
import type { GeoCorrections } from '../survey/map-settings.ts';
import type { Photo } from '../survey/survey.ts';
import { computeCameraHeight, type CameraHeight } from '../survey/terrain.ts';
import { alignPhotos, type PhotoAlignment } from './alignment.ts';
import { buildOverlapGraph, checkHeadings, type HeadingCheck } from './headings.ts';
import type { OverlapsByPairKey } from './overlaps.ts';
import {
  findPhotoNeighbors,
  getOrientedPhotos,
  type OrientedCamera,
  type OrientedPhoto,
  type PhotoPair,
} from './photo-pairs.ts';

/** The parameters that project a photo's pixels onto the ground. */
export interface CameraPose {
  camera: OrientedCamera;
  projectToGround: GroundProjector;
  heading: HeadingCheck;
  /** Meters above ground. */
  height: number;
  /** The random error of `height`, in meters. */
  relief: number;
  /** Whether a rangefinder or an overlap has measured the height above ground. */
  isHeightMeasured: boolean;
  /** The height that overlaps measure, if it contradicts `height`. */
  conflictingHeight?: number;
  alignment: PhotoAlignment;
  /** If set, `height` is that above the terrain at the image center, where the terrain has data. */
  terrain?: CameraHeight['terrain'];
}

/** The camera poses of a survey. They do not depend on its detections. */
export interface Flight {
  /** The photos that had a run when this was computed. */
  processedPhotoIds: Set<string>;
  /** By photo ID, for the photos that can be projected. */
  poses: Map<string, CameraPose>;
  /** The pairs that are not compared yet. */
  pendingPairs: PhotoPair[];
  /** The height correction that the overlaps imply, if it differs significantly from the current one. */
  suggestedHeightCorrection?: number;
}

/** A rangefinder measures the ground in the image, which leaves only the relief within the image. */
const RANGEFINDER_RELIEF_METERS = 3;
/** The relative error of a height measured by overlap, which includes that of a nominal focal length. */
const MEASURED_HEIGHT_ERROR = 0.15;
/** The relative error assumed for a height above take-off that nothing has measured. */
const UNMEASURED_HEIGHT_ERROR = 0.3;

function suggestHeightCorrection(headings: Map<OrientedPhoto, HeadingCheck>, current: number): number | undefined {
  const estimates = [...headings].flatMap(([{ camera }, { measuredHeight }]) =>
    measuredHeight && camera.height?.reference === 'take-off'
      ? [{ ...measuredHeight, correction: measuredHeight.meters - camera.height.meters }]
      : [],
  );
  const median = estimates.sort((a, b) => a.correction - b.correction)[estimates.length >> 1];
  if (!median) return;
  const tolerance = MEASURED_HEIGHT_ERROR * median.meters + median.error / Math.sqrt(estimates.length);
  return Math.abs(median.correction - current) > tolerance ? Math.round(median.correction) || 0 : undefined;
}

/** Returns the height above the terrain where the ray through `groundPoint` meets it, or undefined if it does not. */
export function computeTerrainHeight(
  { camera, terrain }: Pick<CameraPose, 'camera' | 'terrain'>,
  groundPoint: Point,
  yaw: number,
  elevationOffset = 0,
): number | undefined {
  if (!terrain) return;
  const slope = multiplyComplex(createRotation(yaw), groundPoint);
  return terrain.model.intersectRay(camera.location, terrain.cameraElevation + elevationOffset, slope);
}

function assessHeight(
  camera: OrientedCamera,
  height: number,
  { measuredHeight }: HeadingCheck,
  corrections: GeoCorrections,
  suggestedCorrection: number | undefined,
): Pick<CameraPose, 'height' | 'relief' | 'isHeightMeasured' | 'conflictingHeight'> {
  const hasRangefinder = camera.height!.reference === 'ground';
  const isHeightMeasured = hasRangefinder || measuredHeight !== undefined;
  const baseRelief = hasRangefinder ? RANGEFINDER_RELIEF_METERS : corrections.relief;
  const relief = Math.max(baseRelief, isHeightMeasured ? 0 : UNMEASURED_HEIGHT_ERROR * height);
  const estimate =
    measuredHeight?.meters ??
    (suggestedCorrection === undefined ? height : getHeightAboveGround(camera, suggestedCorrection)!);
  const difference = Math.abs(estimate - height);
  return difference > Math.max(relief, MEASURED_HEIGHT_ERROR * height + (measuredHeight?.error ?? 0))
    ? { height, relief, isHeightMeasured, conflictingHeight: estimate }
    : { height, relief: Math.max(relief, difference), isHeightMeasured };
}

export async function computeFlight(
  photos: readonly Photo[],
  corrections: GeoCorrections,
  overlaps: OverlapsByPairKey,
  yieldPoint: YieldPoint,
): Promise<Flight> {
  const orientedPhotos = getOrientedPhotos(photos);
  const { pairs, exposures } = await findPhotoNeighbors(orientedPhotos, yieldPoint);
  const pendingPairs = pairs.filter(({ key }) => overlaps[key] === undefined);
  const graph = buildOverlapGraph(orientedPhotos, pairs, overlaps);
  await yieldPoint();
  const pendingPhotos = new Set(pendingPairs.flatMap(({ first, second }) => [first, second]));
  const headings = checkHeadings(graph, exposures, pendingPhotos, corrections.heading);
  await yieldPoint();
  const heights = new Map(
    orientedPhotos.map((each) => [
      each,
      computeCameraHeight(each.photo, each.camera, corrections, headings.get(each)!.yaw),
    ]),
  );
  const usesTerrain = heights.values().some(({ terrain }) => terrain);
  const suggestedHeightCorrection = usesTerrain ? undefined : suggestHeightCorrection(headings, corrections.height);

  const priors = new Map(
    orientedPhotos.flatMap((oriented) => {
      const { yaw, measuredHeight } = headings.get(oriented)!;
      const { height } = heights.get(oriented)!;
      return height >= MIN_HEIGHT_METERS ? [[oriented, createRotation(yaw, measuredHeight?.meters ?? height)]] : [];
    }),
  );
  await yieldPoint();
  const alignments = await alignPhotos(graph, priors, yieldPoint);

  const poses = new Map<string, CameraPose>();
  for (const [oriented, { componentId }] of alignments) {
    const { photo, camera } = oriented;
    const heading = headings.get(oriented)!;
    // All lenses of an exposure take the alignment of the widest one that has overlaps.
    const source =
      exposures.get(oriented)!.find((member) => alignments.has(member) && graph.get(member)!.length > 0) ?? oriented;
    const { rotationScale, translation } = alignments.get(source)!;
    const relativeRotation = createRotation(heading.yaw - headings.get(source)!.yaw);
    poses.set(photo.id, {
      camera,
      projectToGround: createGroundProjector(camera.lens, camera.attitude),
      heading,
      terrain: heights.get(oriented)!.terrain,
      ...assessHeight(camera, heights.get(oriented)!.height, heading, corrections, suggestedHeightCorrection),
      alignment: { rotationScale: multiplyComplex(rotationScale, relativeRotation), translation, componentId },
    });
  }
  const processedPhotoIds = new Set(photos.filter(({ run }) => run).map(({ id }) => id));
  return { processedPhotoIds, poses, pendingPairs, suggestedHeightCorrection };
}
