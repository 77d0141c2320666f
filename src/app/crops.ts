import type { Box, Size } from '../core/geometry.ts';
import { createStore } from '../core/store.ts';
import { getBox } from '../detection/detections.ts';
import { getSheetCell } from '../media/image/crops.ts';
import { getSheetName, getStandaloneCropName, loadImage, PREVIEW_IMAGE_NAME, saveImage } from '../storage/photos.ts';
import type { SurveyStore } from '../storage/survey-store.ts';
import type { Observation } from '../survey/observations.ts';
import type { Photo } from '../survey/survey.ts';
import type { ImageDecoder } from './platform.ts';

/** A cell of a crop sheet, and the box that it shows. */
export interface StoredCrop {
  sheet: Blob;
  index: number;
  box: Box;
  imageSize: Size;
}

const MAX_CACHED_IMAGE_COUNT = 200;

/** Whether the run's sheets lack the observation's box. */
function needsStandaloneCrop(observation: Observation): boolean {
  const original = observation.review?.originalDetection;
  return (
    observation.detectionIndex === undefined ||
    (observation.review !== undefined &&
      (!original || getStandaloneCropName(original.box) !== getStandaloneCropName(observation)))
  );
}

/** Loads and saves the previews and crops of photos. */
export class CropCache {
  /** Increments when a standalone crop is saved. */
  readonly versionStore = createStore({ version: 0 });
  /** A FIFO cache. Crops of one sheet share a Blob, so that it is decoded once. */
  readonly #blobsByKey = new Map<string, Blob>();
  readonly #store: SurveyStore;
  readonly #imageDecoder: ImageDecoder;

  constructor(store: SurveyStore, imageDecoder: ImageDecoder) {
    this.#store = store;
    this.#imageDecoder = imageDecoder;
  }

  loadPreview(photo: Photo, surveyId = this.#store.getOpenSurveyId()): Promise<Blob | undefined> {
    return this.#loadImage(photo, PREVIEW_IMAGE_NAME, surveyId);
  }

  /** Saves a standalone crop for each observation that needs one and has none. */
  async saveStandaloneCrops(
    photo: Photo,
    observations: readonly Observation[],
    createSheet: (box: Box) => Promise<Blob>,
  ): Promise<void> {
    const surveyId = this.#store.getOpenSurveyId();
    for (const observation of observations.filter(needsStandaloneCrop)) {
      const name = getStandaloneCropName(observation);
      if (await this.#loadImage(photo, name, surveyId)) continue;
      await saveImage(this.#store, surveyId, photo.id, { name, blob: await createSheet(observation) });
      this.versionStore.setState(({ version }) => ({ version: version + 1 }));
    }
  }

  /** Resolves to the best available crop, or to undefined if the photo has been removed. */
  async loadCrop(
    photo: Photo,
    observation: Observation,
    surveyId = this.#store.getOpenSurveyId(),
  ): Promise<StoredCrop | undefined> {
    const run = photo.run!;
    const imageSize = run.size;
    const standalone =
      needsStandaloneCrop(observation) && (await this.#loadImage(photo, getStandaloneCropName(observation), surveyId));
    if (standalone) return { sheet: standalone, index: 0, box: observation, imageSize };

    const index = observation.detectionIndex;
    const sheet =
      index !== undefined &&
      (await this.#loadImage(photo, getSheetName(run, getSheetCell(index).sheetIndex), surveyId));
    if (sheet) return { sheet, index, box: getBox(run.detections, index), imageSize };

    const preview = await this.loadPreview(photo, surveyId);
    if (!preview) return;
    const previewCrop = await this.#imageDecoder.cropPreview(preview, observation, imageSize);
    return { sheet: previewCrop, index: 0, box: observation, imageSize };
  }

  async #loadImage(photo: Photo, name: string, surveyId: string): Promise<Blob | undefined> {
    const cache = this.#blobsByKey;
    const key = [surveyId, photo.id, photo.run?.id, name].join();
    if (cache.has(key)) return cache.get(key);
    const blob = await loadImage(this.#store, photo.id, name, surveyId);
    if (blob && !cache.has(key)) cache.set(key, blob);
    if (cache.size > MAX_CACHED_IMAGE_COUNT) cache.delete(cache.keys().next().value!);
    return cache.get(key);
  }
}
