import { makeDisposable } from '../../core/disposable.ts';
import type { ModelSource } from '../../detection/manifest.ts';
import { createCropSheets, cropPreview, extractCrop } from '../../media/image/crops.ts';
import { openRaster } from '../../media/image/open-raster.ts';
import { OverlapMatcher } from '../../pipeline/overlap-matcher.ts';
import { InProcessDetector } from '../in-process-detector.ts';
import type { ImageDecoder, ModelLoader, Platform } from '../platform.ts';
import { MemoryStorage } from './memory-storage.ts';

export interface NodePlatformOptions {
  /** The first is the default, unless a manifest's `defaultFor` says otherwise. */
  models: ModelSource[];
  /** By default, a new and empty one. */
  storage?: MemoryStorage;
  createDetector?: ModelLoader['createDetector'];
}

function createImageDecoder(): ImageDecoder {
  const overlapMatcher = new OverlapMatcher();
  return {
    async createStandaloneCrops(file, boxes) {
      using raster = makeDisposable(await openRaster(file));
      const sheets: Blob[] = [];
      for (const box of boxes) sheets.push(...(await createCropSheets(raster, [box])));
      return sheets;
    },
    cropPreview,
    extractCrop: async (sheet, index) => (await extractCrop(sheet, index)).bytes(),
    comparePhotos: (first, second) => overlapMatcher.comparePhotos(first, second),
    [Symbol.dispose]() {},
  };
}

export function createNodePlatform({
  models,
  storage = new MemoryStorage(),
  createDetector = (options) => new InProcessDetector(options),
}: NodePlatformOptions): Platform {
  return {
    imageDecoder: createImageDecoder(),
    modelLoader: { bundledModels: models, createDetector, supportsDetectorPair: () => false },
    surveyStore: storage.createSurveyStore(),
    lockManager: storage.lockManager,
  };
}
