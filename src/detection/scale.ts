import { clamp, getLongSide, type Size } from '../core/geometry.ts';
import type { Manifest } from './manifest.ts';
import { computeGeometricMean, type ResolutionRange } from './resolution.ts';
import type { DetailLevel } from './settings.ts';
import { computeMaxObjectSizeForMargin } from './tiling.ts';

/** One pass of the network over the image, at one scale. */
export interface ScalePass {
  scale: number;
  /** The pass keeps boxes whose longer side is from `minObjectSize` to `maxObjectSize`, in image pixels. */
  minObjectSize: number;
  maxObjectSize: number;
}

/**
 * `targetSizeFactor`: the target size of the smallest class, relative to the middle of the model's size range.
 * `upscaleLongSide`: the longer side that a small image is upscaled to. `minUpscale`: the scale for a large one.
 */
const DETAIL_PARAMETERS: Record<
  DetailLevel,
  { targetSizeFactor: number; upscaleLongSide: number; minUpscale: number }
> = {
  quick: { targetSizeFactor: 0.5, upscaleLongSide: 960, minUpscale: 1 },
  standard: { targetSizeFactor: 0.85, upscaleLongSide: 1664, minUpscale: 1 },
  thorough: { targetSizeFactor: 1.3, upscaleLongSide: 2304, minUpscale: 1.5 },
};
/** The sizes that an Ultralytics model knows are not in its file, so it gets a fixed scale. */
const ULTRALYTICS_SCALES: Record<DetailLevel, number> = { quick: 0.5, standard: 1, thorough: 2 };
const MAX_SCALE = 2;
const OVERVIEW_LONG_SIDE = 1280;
/** Each coarser pass has a ninth of the pixels of the one before. */
const PASS_SCALE_RATIO = 3;
/** The size ranges of adjacent passes overlap, and NMS merges the duplicates. */
const BAND_OVERLAP = 1.2;
/** A pass keeps objects up to this fraction of the model's maximum object size. */
const RELIABLE_SIZE_FRACTION = 0.64;
/** Without a ground resolution, an object may span this fraction of the image's longer side. */
const MAX_OBJECT_FRACTION = 0.4;
/** The fraction of its target size that the smallest class keeps if a height tag has its maximum error. */
const MIN_TARGET_FRACTION = 0.5;

/** Returns the scale of the overview pass, which is also the lower bound of the finest scale. */
export function computeOverviewScale(size: Size, manifest: Manifest, detail: DetailLevel): number {
  return Math.min(OVERVIEW_LONG_SIDE / getLongSide(size), computeMaxScale(size, manifest, detail));
}

/** Returns the scale at which the whole image fits an Ultralytics model's input, or 0 for other models. */
function computeLetterboxScale({ width, height }: Size, manifest: Manifest): number {
  if (manifest.format !== 'ultralytics') return 0;
  return Math.min(manifest.graph.inputSize.width / width, manifest.graph.inputSize.height / height);
}

function computeMaxScale(size: Size, manifest: Manifest, detail: DetailLevel): number {
  if (manifest.format === 'ultralytics')
    return Math.max(computeLetterboxScale(size, manifest), ULTRALYTICS_SCALES[detail]);
  const { upscaleLongSide, minUpscale } = DETAIL_PARAMETERS[detail];
  return clamp(upscaleLongSide / getLongSide(size), minUpscale, MAX_SCALE);
}

/**
 * Returns the scale at which the smallest class has its target size on the far side. Without `resolution`, the maximum.
 * The class stays detectable if the true resolution is `maxErrorFactor` times as coarse.
 */
export function computeFinestScale(
  size: Size,
  manifest: Manifest,
  detail: DetailLevel,
  resolution?: ResolutionRange,
  maxErrorFactor = 1,
): number {
  const typicalMeters = manifest.classes
    .flatMap(({ sizeRangeMeters }) => (sizeRangeMeters ? [computeGeometricMean(sizeRangeMeters)] : []))
    .sort((a, b) => a - b);
  if (!resolution || typicalMeters.length === 0) return computeMaxScale(size, manifest, detail);
  const targetPixels =
    computeGeometricMean(manifest.objectSizeRangePixels) * DETAIL_PARAMETERS[detail].targetSizeFactor;
  const smallestClassScale = (targetPixels * resolution.far) / typicalMeters[0]!;
  // At high altitude, even the median class needs upscaling, which overrides the detail level's limit.
  const medianClassScale = (targetPixels * resolution.near) / typicalMeters[typicalMeters.length >> 1]!;
  const maxScale = Math.max(computeMaxScale(size, manifest, detail), Math.min(medianClassScale, MAX_SCALE));
  const worstCaseScale = Math.min(
    smallestClassScale * maxErrorFactor * MIN_TARGET_FRACTION,
    computeMaxScale(size, manifest, detail),
  );
  return clamp(Math.max(smallestClassScale, worstCaseScale), computeOverviewScale(size, manifest, detail), maxScale);
}

export function createSinglePass(scale: number): ScalePass {
  return { scale, minObjectSize: 0, maxObjectSize: Infinity };
}

/** Returns passes from coarse to `finestScale`, whose size ranges together cover every possible object. */
export function planPasses(
  size: Size,
  manifest: Manifest,
  finestScale: number,
  resolution?: ResolutionRange,
): ScalePass[] {
  const maxMeters = Math.max(...manifest.classes.map(({ sizeRangeMeters }) => sizeRangeMeters?.[1] ?? Infinity));
  const maxObjectPixels = Math.min(getLongSide(size) * MAX_OBJECT_FRACTION, maxMeters / (resolution?.near ?? 0));
  const reliableSize = manifest.objectSizeRangePixels[1] * RELIABLE_SIZE_FRACTION;
  const maxPassSize = Math.min(reliableSize, computeMaxObjectSizeForMargin(reliableSize, manifest.input.sizeMultiple));
  const passes = [createSinglePass(finestScale)];
  const minScale = computeLetterboxScale(size, manifest);
  while (maxObjectPixels * passes[0]!.scale > manifest.objectSizeRangePixels[1] && passes[0]!.scale > minScale) {
    const finer = passes[0]!;
    finer.maxObjectSize = maxPassSize / finer.scale;
    passes.unshift({
      scale: Math.max(finer.scale / PASS_SCALE_RATIO, minScale),
      minObjectSize: finer.maxObjectSize / BAND_OVERLAP ** 2,
      maxObjectSize: Infinity,
    });
  }
  return passes;
}
