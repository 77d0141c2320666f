import { readModelFiles } from './app/read-model-files.ts';
import { selectTiffPage } from './core/tiff-page.ts';
import { getCorners, unpackDetections, type Candidate, type Detections } from './detection/detections.ts';
import * as gcd from './detection/gcd.ts';
import type { Manifest, ModelSource, Precision } from './detection/manifest.ts';
import { applyNms } from './detection/nms.ts';
import { measureOrientedBox, rotateBox } from './detection/oriented-box.ts';
import { DEFAULT_DETECTION_SETTINGS, DETAIL_LEVELS } from './detection/settings.ts';
import { chooseBackend } from './inference/backend.ts';
import { bundledModels } from './inference/bundled-models.ts';
import { findLaterPageOffsets } from './media/image/header.ts';
import { createPixelRaster } from './media/image/pyramid-raster.ts';
import { PhotoPipeline } from './pipeline/photo-pipeline.ts';
import { Tracker as TrackerCore } from './tracking/tracker.ts';

// The library's public API. Its types reference no other file, so that one declaration file describes it.

/** A center and a size, in pixels of the upright image. */
export interface Box {
  cx: number;
  cy: number;
  w: number;
  h: number;
  /** The rotation of an oriented box, clockwise in radians. */
  angle?: number;
}

export interface Detection extends Box {
  /** From 0 to 1. */
  score: number;
  /** The class as the app shows it, such as `Car`. */
  label: string;
  /** Classes of one group, such as `vehicle`, compete for an object. */
  group: string;
  /** The zero-based page, in a TIFF that has several. */
  pageIndex?: number;
}

export interface DetectorOptions {
  /** A bundled model, an Ultralytics ONNX file, or a manifest with its ONNX files. The default is `accurate`. */
  model?: 'accurate' | 'fast' | File | File[];
  detail?: 'quick' | 'standard' | 'thorough';
  /** The minimum score. By default, each group has its own from the model. */
  confidence?: number;
  /** `auto` uses WebGPU in a browser that has it, and onnxruntime-node in Node if that is installed. */
  backend?: 'auto' | 'wasm';
  /** On WASM, the first detector sets this for all others. */
  threadCount?: number;
}

export interface DetectFileOptions {
  signal?: AbortSignal;
  /** `fraction` is from 0 to 1. */
  onProgress?(fraction: number): void;
}

/** Results are sorted by descending score. */
export interface Detector {
  /** Each has its default confidence threshold. */
  readonly classes: { label: string; group: string; confidence: number }[];
  /** Detects in a photo or a mosaic, at the scale that its tags imply. A string is a path, in Node only. */
  detectFile(file: Blob | string, options?: DetectFileOptions): Promise<Detection[]>;
  /** Detects in row-major RGBA bytes, such as an `ImageData`. */
  detectImage(image: { width: number; height: number; data: Uint8Array | Uint8ClampedArray }): Promise<Detection[]>;
  /** Frees the model. */
  dispose(): Promise<void>;
}

export interface Tracker {
  /** Takes the next frame's detections, and returns those of confirmed tracks with their IDs. `time` is in seconds. */
  update(detections: readonly Detection[], time: number): (Detection & { id: number })[];
}

type ClassName = Pick<Detection, 'label' | 'group'>;

async function loadModel(model: NonNullable<DetectorOptions['model']>): Promise<ModelSource> {
  if (typeof model !== 'string') return readModelFiles([model].flat());
  const bundled = bundledModels.find(({ manifest }) => manifest.id === model);
  if (!bundled) throw new RangeError(`model must be "accurate", "fast" or File objects, not "${model}".`);
  return bundled;
}

async function openPath(path: string): Promise<File> {
  const fs = globalThis.process?.getBuiltinModule?.('node:fs');
  if (!fs) throw new TypeError('file must be a Blob in a browser.');
  await fs.promises.access(path);
  return new File([await fs.openAsBlob(path)], path);
}

async function splitPages(file: Blob): Promise<Blob[]> {
  const offsets = await findLaterPageOffsets(file);
  const named = file instanceof File ? file : new File([file], '');
  return [file, ...(await Promise.all(offsets.map((offset) => selectTiffPage(named, offset))))];
}

function listClasses({ classes, groups }: Manifest, confidence?: number): Detector['classes'] {
  return classes.map(({ label, group }) => ({
    label,
    group,
    confidence: confidence ?? groups.find(({ name }) => name === group)!.confidenceThreshold,
  }));
}

function convertCandidate(
  { cx, cy, w, h, corners, score, classIndex }: Candidate,
  classes: readonly ClassName[],
): Detection {
  const { label, group } = classes[classIndex]!;
  return { label, group, score, ...(corners ? measureOrientedBox(corners) : { cx, cy, w, h }) };
}

function convertDetections(detections: Detections, classes: Detector['classes']): Detection[] {
  return unpackDetections(detections, 1)
    .map((candidate, index) => ({ ...candidate, corners: getCorners(detections, index) }))
    .filter(({ score, classIndex }) => score >= classes[classIndex]!.confidence)
    .map((candidate) => convertCandidate(candidate, classes));
}

function createCandidate(detection: Detection, classes: readonly ClassName[]): Candidate {
  const classIndex = classes.findIndex(({ label, group }) => label === detection.label && group === detection.group);
  if (classIndex < 0) throw new RangeError(`classes has no label "${detection.label}" in group "${detection.group}".`);
  return { ...detection, ...(detection.angle !== undefined && rotateBox(detection, detection.angle)), classIndex };
}

/** Loads a model. Inference runs on the calling thread, so in a page, call this from a worker. */
export async function createDetector(options: DetectorOptions = {}): Promise<Detector> {
  const { detail = DEFAULT_DETECTION_SETTINGS.detail, confidence } = options;
  if (!DETAIL_LEVELS.includes(detail)) throw new RangeError(`detail must be one of ${DETAIL_LEVELS.join(', ')}.`);
  if (confidence !== undefined && !(confidence > 0 && confidence <= 1))
    throw new RangeError(`confidence must be above 0 and at most 1, not ${confidence}.`);
  const model = await loadModel(options.model ?? 'accurate');
  const { manifest } = model;
  const backend = await chooseBackend(options, Object.keys(model.files) as Precision[]);
  const pipeline = await PhotoPipeline.load(model, backend);
  const minScore = Math.min(confidence ?? 1, manifest.thresholds.minScore);
  const settings = { ...DEFAULT_DETECTION_SETTINGS, detail, minScore };
  const classes = listClasses(manifest, confidence);
  return {
    classes,
    async detectFile(source, { signal, onProgress } = {}) {
      const file = typeof source === 'string' ? await openPath(source) : source;
      const pages = await splitPages(file);
      const results: Detection[][] = [];
      for (const [pageIndex, page] of pages.entries()) {
        const job = { file: page, settings, includesCrops: false };
        const reportProgress = (fraction: number): void => onProgress?.((pageIndex + fraction) / pages.length);
        const { detections } = await pipeline.processPhoto(job, reportProgress, signal);
        results.push(
          convertDetections(detections, classes).map((each) => (pages.length > 1 ? { ...each, pageIndex } : each)),
        );
      }
      return results.flat().sort((a, b) => b.score - a.score);
    },
    async detectImage({ width, height, data }) {
      if (!(width > 0 && height > 0) || data.length !== 4 * width * height)
        throw new RangeError(`data must hold ${width} × ${height} RGBA pixels, but has ${data.length} bytes.`);
      const raster = createPixelRaster({ width, height, data: new Uint8ClampedArray(data) });
      return convertDetections(await pipeline.detectRaster(raster, settings), classes);
    },
    dispose: () => pipeline.release(),
  };
}

/** Returns the Gaussian Combined Distance of two boxes: 0 if they are equal, and independent of scale. */
export function computeGcd(a: Box, b: Box): number {
  return Math.sqrt(gcd.computeSquaredGcd(rotateBox(a, a.angle ?? 0), rotateBox(b, b.angle ?? 0)));
}

/** Returns exp(-GCD), in (0, 1]. Unlike IoU, it is positive for disjoint boxes. */
export function computeGcdSimilarity(a: Box, b: Box): number {
  return Math.exp(-computeGcd(a, b));
}

/**
 * Returns one detection for each object, by descending score. Boxes of one group with a GCD similarity of at least
 * `threshold` are one object, which gets their best score and label, and the weighted mean box of that label.
 */
export function applyGcdNms(detections: readonly Detection[], threshold = 0.72): Detection[] {
  if (!(threshold > 0 && threshold <= 1)) throw new RangeError(`threshold must be in (0, 1], not ${threshold}.`);
  const classes = [...new Map(detections.map((each) => [`${each.group}/${each.label}`, each])).values()];
  const candidates = detections.map((detection) => createCandidate(detection, classes));
  return applyNms(candidates, { metric: 'gcd', threshold, classGroups: classes.map(({ group }) => group) }).map(
    (candidate) => convertCandidate(candidate, classes),
  );
}

/** Returns a ByteTrack tracker with GCD as its cost, for a still camera. It confirms a track at its third detection. */
export function createTracker({
  width,
  height,
  classes,
}: {
  width: number;
  height: number;
  classes: Detector['classes'];
}): Tracker {
  const groups = Map.groupBy(classes, ({ group }) => group)
    .entries()
    .map(([name, [first]]) => ({ name, label: name, confidenceThreshold: first!.confidence }));
  const labelMap = { groups: [...groups], classes: classes.map(({ label, group }) => ({ name: label, label, group })) };
  const tracker = new TrackerCore(labelMap, { width, height });
  return {
    update(detections, time) {
      const candidates = detections.map((detection) => createCandidate(detection, classes));
      tracker.update(
        time,
        candidates.sort((a, b) => b.score - a.score),
      );
      return tracker.state.tracks
        .filter((track) => tracker.isConfirmed(track) && track.lastHitTime === time)
        .map((track) => ({
          id: track.id,
          ...convertCandidate({ ...track.lastDetection, classIndex: tracker.classifyTrack(track).classIndex }, classes),
        }));
    },
  };
}
