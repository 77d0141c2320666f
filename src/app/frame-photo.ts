import { decodeImage } from '#image-codec';
import { makeDisposable } from '../core/disposable.ts';
import { scaleBox, type Size } from '../core/geometry.ts';
import { getBox, packDetections, type Candidate, type Detections } from '../detection/detections.ts';
import type { Manifest } from '../detection/manifest.ts';
import { computeNoDataMask } from '../detection/no-data-mask.ts';
import type { CameraGeoreference } from '../geo/georeference.ts';
import { createCanvasContext, encodeJpeg } from '../media/image/canvas.ts';
import { createCropSheets, createPreview } from '../media/image/crops.ts';
import type { ImageDetectionResult } from '../pipeline/photo-pipeline.ts';
import { addFrame, type NewFrame } from '../storage/frames.ts';
import { getClassThresholds } from '../survey/observations.ts';
import { generateId } from '../survey/survey.ts';
import { limitLongSide } from '../tracking/input-size.ts';
import { ADD_ITEMS_LOCK_NAME } from './add-files.ts';
import type { PhotoDetector } from './detector.ts';
import type { SurveySession } from './survey-session.ts';

/** A larger frame would exceed the canvas limit. */
export const MAX_FRAME_LONG_SIDE = 3840;
const JPEG_QUALITY = 0.88;

export interface FramePhotoJob {
  surveyId: string;
  item: NewFrame['item'];
  /** A result of `encodeFrame`. */
  image: Blob;
  /** False stores only the preview and the crops. `if-likely` requires an object that passes its default threshold. */
  storesImage: boolean | 'if-likely';
  /** In the pixels of a frame of `sourceSize`, with the class indices of `model`. */
  objects: readonly Candidate[];
  sourceSize: Size;
  model: Manifest;
  /** Runs the second stage. A live search has none, since saving must not wait for its busy detector. */
  detector?: PhotoDetector;
  getGeoreference(size: Size): CameraGeoreference;
  signal?: AbortSignal;
}

/** Resolves to a JPEG. It copies `bitmap` before it returns, so the caller may close that at once. */
export function encodeFrame(bitmap: ImageBitmap): Promise<Blob> {
  const size = limitLongSide(bitmap, MAX_FRAME_LONG_SIDE);
  const context = createCanvasContext(size);
  context.drawImage(bitmap, 0, 0, size.width, size.height);
  return encodeJpeg(context, JPEG_QUALITY);
}

/** Returns what a detector does for `knownDetections`, without the second stage. */
async function cutFrameImages(image: Blob, detections: Detections): Promise<Omit<ImageDetectionResult, 'timings'>> {
  using raster = makeDisposable(await decodeImage(image));
  const boxes = Array.from(detections.scores, (_, index) => getBox(detections, index));
  return {
    size: { width: raster.width, height: raster.height },
    detections,
    noDataMask: computeNoDataMask(undefined),
    preview: await createPreview(raster),
    cropSheets: await createCropSheets(raster, boxes),
  };
}

/** Cuts the crops of a frame's objects, and adds it as a photo. Resolves to the photo's ID. */
export async function saveFramePhoto(session: SurveySession, job: FramePhotoJob): Promise<string> {
  const { surveyId, item, image, objects, sourceSize, model, detector, signal } = job;
  const scale = limitLongSide(sourceSize, MAX_FRAME_LONG_SIDE).width / sourceSize.width;
  const knownDetections = packDetections(
    objects
      .toSorted((a, b) => b.score - a.score)
      .map(({ score, classIndex, ...box }) => ({ ...scaleBox(box, scale), score, classIndex, alternatives: [] })),
  );
  const settings = session.getDetectionSettings();
  const result = await (detector?.detectImage(image, settings, { knownDetections, signal }) ??
    cutFrameImages(image, knownDetections));
  const { size, detections, noDataMask, preview, cropSheets } = result;
  const { id, name, groups, classes, thresholds } = model;
  const run = {
    id: generateId(),
    finishedAt: Date.now(),
    model: { id, name, groups, classes },
    settings: { ...settings, minScore: thresholds.minScore },
    size,
    detections,
    noDataMask,
    georeference: job.getGeoreference(size),
  };
  const thresholdsByClass = getClassThresholds(run.model, {});
  const isLikely = detections.scores.some((score, index) => score >= thresholdsByClass[detections.classes[index]!]!);
  const storesImage = job.storesImage === 'if-likely' ? isLikely : job.storesImage;
  const newFrame = { item, run, preview, cropSheets, image: storesImage ? image : undefined };
  return session.platform.lockManager.request(ADD_ITEMS_LOCK_NAME, { signal }, () =>
    addFrame(session.store, surveyId, newFrame),
  );
}
