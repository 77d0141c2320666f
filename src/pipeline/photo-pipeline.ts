import pLimit, { type LimitFunction } from 'p-limit';
import { createYieldPoint } from '../core/async.ts';
import { makeDisposable } from '../core/disposable.ts';
import type { Size } from '../core/geometry.ts';
import type { Raster } from '../core/raster.ts';
import { detectObjects } from '../detection/detect.ts';
import { getBox, packDetections, unpackRows, type Detections } from '../detection/detections.ts';
import type { ModelSource } from '../detection/manifest.ts';
import type { DetectionSettings } from '../detection/settings.ts';
import { Stopwatch, type StageTimings } from '../detection/stopwatch.ts';
import type { TileCache } from '../detection/tiled-inference.ts';
import type { Georeference, Sidecars } from '../geo/georeference.ts';
import type { Backend } from '../inference/backend.ts';
import type { LoadedNetwork, SessionEvents } from '../inference/network.ts';
import { loadNetwork } from '../inference/session.ts';
import { createVerifier, type LoadedVerifier } from '../inference/verifier.ts';
import { analyzeFrame, analyzeImage, type ImageAnalysis } from '../media/image/analyze-image.ts';
import { createCropSheets, createPreview } from '../media/image/crops.ts';
import { isTiff } from '../media/image/header.ts';
import { openRaster } from '../media/image/open-raster.ts';
import { createPyramidRaster } from '../media/image/pyramid-raster.ts';
import { readGeoreference } from '../media/metadata/georeference.ts';
import { openThermalImage } from '../media/thermal/open-thermal.ts';
import { findColorMatches } from '../ranking/color-search.ts';
import { selectSearchHits } from '../ranking/extra-searches.ts';
import { findHotSpots } from '../ranking/hot-spots.ts';
import { readPeakTemperatures } from '../ranking/thermal-image.ts';
import { verifyColorMatches, verifyPeople } from '../ranking/verification.ts';
import type { DetectionRun } from '../survey/survey.ts';
import { getDefaultThreshold } from '../tracking/track.ts';

export interface ImageDetectionResult extends ImageAnalysis {
  /** After EXIF orientation. */
  size: Size;
  georeference?: Georeference;
  thermal?: DetectionRun['thermal'];
  /** A downscaled JPEG of the image. */
  preview: Blob;
  /** Empty unless `includesCrops` is set. */
  cropSheets: Blob[];
  timings: StageTimings;
}

/** `detections` is the partial result. It is throttled, so most calls omit it. */
export type ProgressCallback = (progress: number, size: Size, detections?: Detections) => void;

export interface PhotoJob {
  file: Blob;
  settings: DetectionSettings;
  includesCrops: boolean;
  sidecars?: Sidecars;
  /** The tracked objects of a video frame, which replace the detector's output. None falls below its default threshold. */
  knownDetections?: Detections;
  tileCache?: TileCache;
}

/** The maximum fraction of the run time that is spent on partial results. */
const SNAPSHOT_TIME_FRACTION = 0.01;
/** A larger image has enough tiles to keep the network busy, and a second one would double the memory. */
const MAX_CONCURRENT_IMAGE_PIXELS = 30e6;

/** Reuses the last read of the whole image, which the defect check, the thermal check and the preview all make. */
function cacheOverview(source: Raster): Raster {
  let overview: { width: number; pixels: ReturnType<Raster['readWindow']> } | undefined;
  return {
    ...source,
    readWindow(window, size) {
      if (window.width < source.width || window.height < source.height) return source.readWindow(window, size);
      if (overview?.width !== size.width) overview = { width: size.width, pixels: source.readWindow(window, size) };
      return overview.pixels;
    },
    close: () => (overview = undefined),
  };
}

/** All the processing of one photo or mosaic. The detector worker, the command and the library share it. */
export class PhotoPipeline {
  readonly #network: LoadedNetwork;
  readonly #verifier?: LoadedVerifier;
  /** Limits the concurrent detections to what the network can run. The next image is decoded meanwhile. */
  readonly #runLimited: LimitFunction;
  readonly #runLargeExclusive = pLimit(1);

  constructor(network: LoadedNetwork, verifier?: LoadedVerifier) {
    this.#runLimited = pLimit(network.concurrency ?? 1);
    this.#network = network;
    this.#verifier = verifier;
  }

  static async load(model: ModelSource, backend: Backend, events?: SessionEvents): Promise<PhotoPipeline> {
    const verifier = model.verifier && createVerifier(model.verifier, backend);
    return new PhotoPipeline(await loadNetwork(model, backend, events), verifier);
  }

  /** Aborting `signal` rejects before the next tile. */
  async processPhoto(
    { file, settings, includesCrops, sidecars, knownDetections, tileCache }: PhotoJob,
    reportProgress: ProgressCallback,
    signal?: AbortSignal,
  ): Promise<ImageDetectionResult> {
    const stopwatch = new Stopwatch();
    using raster = makeDisposable(await stopwatch.measureAsync('fileDecode', () => openRaster(file, settings)));
    const size = { width: raster.width, height: raster.height };
    const yieldPoint = createYieldPoint(signal);
    let nextSnapshotTime = 0;
    const onProgress = async (progress: number, getPartialResult?: () => Detections): Promise<void> => {
      const start = performance.now();
      const detections = start >= nextSnapshotTime && progress < 1 ? getPartialResult?.() : undefined;
      if (detections) nextSnapshotTime = start + (performance.now() - start) / SNAPSHOT_TIME_FRACTION;
      // Not awaited, so that rendering on the main thread does not stall inference.
      reportProgress(progress, size, detections);
      await yieldPoint();
    };
    const georeference = await stopwatch.measureAsync('fileDecode', () => readGeoreference(file, raster, sidecars));
    const network = this.#network;
    const runJob = async (): Promise<ImageDetectionResult> => {
      await onProgress(0);
      using pyramid = (await isTiff(file)) ? undefined : makeDisposable(createPyramidRaster(raster));
      using input = makeDisposable(cacheOverview(pyramid ?? raster));
      const request = { raster: input, network, settings, stopwatch, georeference, tileCache, onProgress };
      const analysis = knownDetections ? analyzeFrame(knownDetections) : await analyzeImage(request);
      const thermalImage = await stopwatch.measureAsync('crops', () => openThermalImage(file, input));
      const detections = await stopwatch.measureAsync('ranking', async () => {
        const { manifest } = network;
        const job = { raster: input, manifest, yieldPoint };
        const { colorSearch, hotSpotSearch } = settings;
        // A warm person is a featureless blob, which the verifier would often demote.
        const verifier = thermalImage ? undefined : this.#verifier;
        let rows = unpackRows(analysis.detections);
        if (verifier)
          rows = await verifyPeople(rows, { ...job, verifier, searchedMegapixels: stopwatch.timings.megapixels });
        // A track has the evidence of many frames, so the verifier may lower its rank but must not hide it.
        knownDetections?.scores.forEach((score, index) => {
          const row = rows[index]!;
          const threshold = getDefaultThreshold(manifest, row.classIndex);
          if (score >= Math.fround(threshold)) row.score = Math.max(row.score, threshold);
        });
        const searchResults = {
          colorSearch: colorSearch && (await findColorMatches({ ...job, colorSearch })),
          hotSpotSearch: hotSpotSearch && thermalImage && (await findHotSpots(thermalImage, hotSpotSearch, yieldPoint)),
        };
        const hits = selectSearchHits(searchResults, rows, manifest, settings);
        rows = rows.concat(verifier ? await verifyColorMatches(hits, { ...job, verifier }) : hits);
        return packDetections(rows.sort((a, b) => b.score - a.score));
      });
      const boxes = Array.from(detections.scores, (_, index) => getBox(detections, index));
      const thermal = thermalImage && { peakTemperatures: await readPeakTemperatures(thermalImage, boxes) };
      const minThreshold = Math.min(...network.manifest.groups.map(({ confidenceThreshold }) => confidenceThreshold));
      const defaultVisibleCount = detections.scores.findLastIndex((score) => score >= minThreshold) + 1;
      const images = await stopwatch.measureAsync('crops', async () => ({
        preview: await createPreview(input),
        cropSheets: includesCrops ? await createCropSheets(raster, boxes, defaultVisibleCount) : [],
      }));
      return { size, georeference, thermal, ...analysis, detections, ...images, timings: stopwatch.timings };
    };
    const isLarge = size.width * size.height > MAX_CONCURRENT_IMAGE_PIXELS;
    return await this.#runLimited(isLarge ? () => this.#runLargeExclusive(runJob) : runJob);
  }

  /** Frees the models once the pending photos have finished. */
  release(): Promise<void> {
    this.#runLimited.concurrency = 1;
    return this.#runLimited(async () => {
      await this.#verifier?.release();
      await this.#network.release();
    });
  }

  /** Runs only detection, on an image that is already decoded. */
  detectRaster(raster: Raster, settings: DetectionSettings): Promise<Detections> {
    return detectObjects({ raster, network: this.#network, settings, stopwatch: new Stopwatch() });
  }
}
