import { detectObjects, type DetectionRequest } from '../../detection/detect.ts';
import { unpackDetections, type Detections } from '../../detection/detections.ts';
import { findImageDefect, IMAGE_DEFECT_DESCRIPTIONS, type ImageDefect } from '../../detection/image-defects.ts';
import { computeExposureMask, computeNoDataMask, FILL_LEVELS, type NoDataMask } from '../../detection/no-data-mask.ts';
import { findUnresolvedLabels, isConfident, type GroundScale } from '../../detection/resolution.ts';
import { createPixelTransform } from '../../geo/crs.ts';
import { computeOffsetMeters } from '../../geo/ellipsoid.ts';
import type { Georeference, MosaicGeoreference } from '../../geo/georeference.ts';
import { getHeightAboveGround } from '../../geo/ground-projection.ts';
import { createGroundResolution } from '../../geo/ground-resolution.ts';
import { readOverview } from './crops.ts';
import { imageErrors } from './errors.ts';

/** What a run found, and what it could not have found. */
export interface ImageAnalysis {
  detections: Detections;
  /** What was not searched: a mosaic's margin, a photo's clipped parts, or all of an image with a defect. */
  noDataMask?: NoDataMask;
  /** Set if the image has detections despite a defect. Without any, the run fails. */
  imageDefect?: ImageDefect;
  /** The labels of the classes that a mosaic is too coarse to show. */
  unresolvedLabels?: string[];
}

/** A height tag is relative to the take-off point. The search allows for ground this many meters below that. */
const MAX_GROUND_DROP_METERS = 150;

/** Returns a pixel's width on the ground divided by its height. In degrees at 60° latitude, that is 0.5. */
function computePixelAspectRatio(georeference: MosaicGeoreference): number {
  const [x, y] = [georeference.size.width / 2, georeference.size.height / 2];
  const locate = createPixelTransform(georeference);
  const [center, right, below] = [locate?.({ x, y }), locate?.({ x: x + 1, y }), locate?.({ x, y: y + 1 })];
  if (!center || !right || !below) return 1;
  const [across, down] = [computeOffsetMeters(center, right), computeOffsetMeters(center, below)];
  return Math.hypot(across.x, across.y) / Math.hypot(down.x, down.y);
}

function createGroundScale(georeference: Georeference, heightCorrection = 0): GroundScale | undefined {
  const getResolution = createGroundResolution(georeference, heightCorrection);
  if (!getResolution) return undefined;
  if (georeference.kind === 'mosaic')
    return { source: 'mosaic', getResolution, pixelAspectRatio: computePixelAspectRatio(georeference) };
  const height = getHeightAboveGround(georeference, heightCorrection)!;
  return { source: 'height-tag', getResolution, maxErrorFactor: 1 + MAX_GROUND_DROP_METERS / height };
}

/** Describes a video frame whose `detections` are only some of its objects, so that it covers no ground. */
export function analyzeFrame(detections: Detections): ImageAnalysis {
  return { detections, noDataMask: computeNoDataMask(undefined) };
}

/** Detects the objects in a photo or a mosaic. Rejects if it could not show any, since none found would mislead. */
export async function analyzeImage({
  georeference,
  ...job
}: Omit<DetectionRequest, 'groundScale'> & { georeference?: Georeference }): Promise<ImageAnalysis> {
  const { raster, settings, stopwatch } = job;
  const { manifest } = job.network;
  const isMosaic = georeference?.kind === 'mosaic';
  const metersPerPixel = isMosaic ? georeference.metersPerPixel : undefined;
  const unresolvedLabels = metersPerPixel ? findUnresolvedLabels(manifest, metersPerPixel) : [];
  if (manifest.classes.every(({ label }) => unresolvedLabels.includes(label)))
    throw imageErrors.createError('too-coarse', { metersPerPixel: metersPerPixel! });

  const groundScale = georeference && createGroundScale(georeference, settings.heightCorrection);
  const detections = await detectObjects({ ...job, groundScale });
  const overview = await stopwatch.measureAsync('crops', () => readOverview(raster));
  const imageDefect = findImageDefect(overview, isMosaic ? FILL_LEVELS : undefined);
  if (imageDefect && !unpackDetections(detections, 1).some((each) => isConfident(each, manifest)))
    throw imageErrors.createError('unsearchable', { defect: IMAGE_DEFECT_DESCRIPTIONS[imageDefect] });
  return {
    detections,
    noDataMask:
      imageDefect || isMosaic ? computeNoDataMask(imageDefect ? undefined : overview) : computeExposureMask(overview!),
    imageDefect,
    unresolvedLabels: unresolvedLabels.length > 0 ? unresolvedLabels : undefined,
  };
}
