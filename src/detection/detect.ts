import { boxToRect, getLongSide, intersectRects, rectToBox, sizeToRect } from '../core/geometry.ts';
import type { Raster } from '../core/raster.ts';
import { packDetections, scaleCandidate, type Candidate, type Detection, type Detections } from './detections.ts';
import { filterByGroundSize, filterFragments, filterOversizedBoxes, hasPlausibleSize } from './filters.ts';
import type { Network } from './network.ts';
import { applyNms, type NmsOptions } from './nms.ts';
import { estimateResolutionRange, sampleResolutionRange, type GroundScale } from './resolution.ts';
import { computeFinestScale, computeOverviewScale, createSinglePass, planPasses, type ScalePass } from './scale.ts';
import type { DetectionSettings } from './settings.ts';
import { Stopwatch } from './stopwatch.ts';
import { runTiledInference, type TileCache } from './tiled-inference.ts';

export interface DetectionRequest<PartialResult = Detections> {
  raster: Raster;
  network: Network;
  settings: DetectionSettings;
  stopwatch: Stopwatch;
  groundScale?: GroundScale;
  tileCache?: TileCache;
  /** Called after each tile, with progress from 0 to 1. `getPartialResult` runs NMS. A rejection aborts the job. */
  onProgress?: (progress: number, getPartialResult: () => PartialResult) => Promise<void>;
}

type DetectionJob = DetectionRequest<Detection[]>;

/** After the overview pass, another runs only if its scale is at least this many times as large. */
const MIN_SCALE_GAIN = 1.4;
/** A mosaic whose pixels are within this fraction of square is not resampled. */
const MAX_ASPECT_RATIO_ERROR = 0.02;

function mergeCandidates(
  { network: { manifest }, settings, stopwatch }: DetectionJob,
  candidates: Candidate[],
): Detection[] {
  const { expectedVoteCount } = manifest.nms;
  const isUltralytics = manifest.format === 'ultralytics';
  const metric = isUltralytics && manifest.graph.isOriented ? 'gcd' : settings.nmsMetric;
  const options: NmsOptions = {
    metric,
    threshold: settings.nmsThreshold ?? manifest.nms[metric],
    skipsBoxVoting: isUltralytics,
    classGroups: manifest.classes.map(({ group }) => group),
    rescoring: expectedVoteCount ? { expectedVoteCount, minScore: manifest.thresholds.minScore } : undefined,
  };
  return stopwatch.measureSync('nms', () => applyNms(candidates, options));
}

/** Whether most high-confidence detections have an implausible size, so that the ground scale must be wrong. */
function isGroundScaleContradicted({ raster, network, groundScale }: DetectionJob, detections: Detection[]): boolean {
  const { manifest } = network;
  if (!groundScale) return false;
  const references = detections.filter(({ score }) => score >= manifest.thresholds.highConfidenceScore);
  const plausible = references.filter((each) => hasPlausibleSize(each, manifest, groundScale.getResolution, raster));
  return plausible.length < references.length / 2;
}

/** Returns the filtered detections of `passes`, and whether their sizes contradict the job's ground scale. */
async function runPasses(
  job: DetectionJob,
  passes: ScalePass[],
): Promise<{ detections: Detection[]; isContradicted: boolean }> {
  const { raster, network, settings, stopwatch, groundScale } = job;
  const { manifest } = network;
  const { maxObjectSize } = passes.at(-1)!;
  const candidates: Candidate[] = [];
  const getResult = (): { detections: Detection[]; isContradicted: boolean } => {
    const merged = mergeCandidates(job, candidates);
    const isContradicted = isGroundScaleContradicted(job, merged);
    const sized =
      groundScale && !isContradicted
        ? filterByGroundSize(merged, manifest, groundScale, raster)
        : filterOversizedBoxes(merged, manifest, maxObjectSize);
    return { detections: filterFragments(sized, manifest, maxObjectSize), isContradicted };
  };
  // A mosaic's finest pass decodes the whole file, and leaves a reduced copy from which the coarse passes read.
  const orderedPasses = groundScale?.source === 'mosaic' ? passes.toReversed() : passes;
  for await (const tile of runTiledInference(raster, network, orderedPasses, settings, stopwatch, job.tileCache)) {
    for (const candidate of tile.candidates) candidates.push(candidate);
    await job.onProgress?.(tile.progress, () => getResult().detections);
  }
  return getResult();
}

/** Runs one pass over the whole image. `requiredScale` is the finest scale that its objects' sizes call for. */
async function runOverviewPass(
  job: DetectionJob,
): Promise<{ detections: Detection[]; scale: number; requiredScale: number }> {
  const { raster, network, settings } = job;
  const scale = computeOverviewScale(raster, network.manifest, settings.detail);
  const onProgress: DetectionJob['onProgress'] =
    job.onProgress && ((_, getPartialResult) => job.onProgress!(0, getPartialResult));
  const { detections } = await runPasses({ ...job, onProgress }, [createSinglePass(scale)]);
  const resolution = estimateResolutionRange(detections, network.manifest);
  return {
    detections,
    scale,
    requiredScale: computeFinestScale(raster, network.manifest, settings.detail, resolution),
  };
}

async function runMultiScale(job: DetectionJob): Promise<Detection[]> {
  const { raster, network, settings, groundScale } = job;
  const { manifest } = network;
  if (settings.longSide)
    return (await runPasses(job, [createSinglePass(settings.longSide / getLongSide(raster))])).detections;

  const resolution = groundScale && sampleResolutionRange(groundScale.getResolution, raster);
  const maxErrorFactor = groundScale?.source === 'height-tag' ? groundScale.maxErrorFactor : undefined;
  let finestScale = computeFinestScale(raster, manifest, settings.detail, resolution, maxErrorFactor);
  // Large cars do not rule out tiny people, so only quick detail derives the scale from detected sizes.
  if (!resolution && settings.detail === 'quick' && manifest.classes.some((each) => each.sizeRangeMeters)) {
    const { detections, scale, requiredScale } = await runOverviewPass(job);
    if (requiredScale < scale * MIN_SCALE_GAIN) return detections;
    finestScale = requiredScale;
  }

  // The ground may be at any distance nearer than a height tag says, so only a mosaic bounds the largest object.
  const isMosaic = groundScale?.source === 'mosaic';
  const passes = planPasses(raster, manifest, finestScale, isMosaic ? resolution : undefined);
  const { detections, isContradicted } = await runPasses(job, passes);
  const hasUnsearchedSizes =
    isContradicted &&
    (isMosaic || finestScale * MIN_SCALE_GAIN <= computeFinestScale(raster, manifest, settings.detail));
  return hasUnsearchedSizes ? runMultiScale({ ...job, groundScale: undefined }) : detections;
}

/** Returns a view of `raster` in which a pixel's width and height on the ground are equal, and the area is unchanged. */
function resampleToSquarePixels(raster: Raster, pixelAspectRatio: number): Raster {
  const width = Math.max(1, Math.round(raster.width * Math.sqrt(pixelAspectRatio)));
  const height = Math.max(1, Math.round(raster.height / Math.sqrt(pixelAspectRatio)));
  const [scaleX, scaleY] = [raster.width / width, raster.height / height];
  return {
    width,
    height,
    readWindow: (window, size) =>
      raster.readWindow(
        intersectRects(
          { x: window.x * scaleX, y: window.y * scaleY, width: window.width * scaleX, height: window.height * scaleY },
          sizeToRect(raster),
        ),
        size,
      ),
    close: () => raster.close(),
  };
}

/** Detects the objects in an image of any size, choosing the scales and the tiles. Sorted by descending score. */
export async function detectObjects({ onProgress, ...request }: DetectionRequest): Promise<Detections> {
  const { raster: source, groundScale, settings } = request;
  const isStretched =
    groundScale?.source === 'mosaic' && Math.abs(Math.log(groundScale.pixelAspectRatio)) > MAX_ASPECT_RATIO_ERROR;
  const raster = isStretched ? resampleToSquarePixels(source, groundScale.pixelAspectRatio) : source;
  const toSourcePixels = <Row extends Candidate>(row: Row): Row =>
    isStretched ? scaleCandidate(row, source.width / raster.width, source.height / raster.height) : row;
  // The bounds of an oriented box are clipped only now, since NMS needs them whole.
  const clipBounds = (row: Detection): Detection =>
    row.corners ? { ...row, ...rectToBox(intersectRects(boxToRect(row), sizeToRect(raster))) } : row;
  const pack = (rows: Detection[]): Detections => packDetections(rows.map(clipBounds).map(toSourcePixels));

  const detections = await runMultiScale({
    ...request,
    raster,
    onProgress: onProgress && ((progress, getRows) => onProgress(progress, () => pack(getRows()))),
  });
  if (!settings.emitsAllClasses) return pack(detections);
  const rows = detections.flatMap((detection) => [detection, ...detection.alternatives]);
  return pack(rows.map((row) => ({ ...row, alternatives: [] })).sort((a, b) => b.score - a.score));
}
