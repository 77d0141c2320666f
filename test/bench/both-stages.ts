import { openAsBlob, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { makeDisposable } from '../../src/core/disposable.ts';
import { packDetections, unpackRows } from '../../src/detection/detections.ts';
import { parseManifest } from '../../src/detection/manifest.ts';
import { DEFAULT_DETECTION_SETTINGS } from '../../src/detection/settings.ts';
import { chooseBackend } from '../../src/inference/backend.ts';
import { createVerifier } from '../../src/inference/verifier.ts';
import { openRaster } from '../../src/media/image/open-raster.ts';
import { PhotoPipeline } from '../../src/pipeline/photo-pipeline.ts';
import { verifyPeople } from '../../src/ranking/verification.ts';

// The inference modules import URLs, so this file is loaded through Vite.

/** `detectPhoto` gives a photo's detections before and after the second stage, from one detector run. */
export async function loadBothStages(modelsDirectory: string) {
  const readJson = (path: string) => JSON.parse(readFileSync(join(modelsDirectory, path), 'utf8'));
  const getUrl = (path: string) => pathToFileURL(join(modelsDirectory, path)).href;
  const [manifest, verifierSource] = [
    parseManifest(readJson('accurate/manifest.json')),
    readJson('verifier/verifier.json'),
  ];
  const backend = await chooseBackend({ threadCount: 1 }, ['int8']);
  const files = { int8: getUrl(`accurate/${manifest.files.int8.path}`) };
  const pipeline = await PhotoPipeline.load({ manifest, files }, backend);
  const verifier = createVerifier({ ...verifierSource, url: getUrl(`verifier/${verifierSource.file.path}`) }, backend);
  const detectPhoto = async (path: string) => {
    const file = await openAsBlob(path);
    const job = { file, settings: DEFAULT_DETECTION_SETTINGS, includesCrops: false };
    const { detections, size, georeference, thermal, timings } = await pipeline.processPhoto(job, () => {});
    using raster = makeDisposable(await openRaster(file));
    const verification = { raster, manifest, verifier, searchedMegapixels: timings.megapixels, yieldPoint() {} };
    const rows = thermal ? unpackRows(detections) : await verifyPeople(unpackRows(detections), verification);
    return {
      size,
      georeference,
      isThermal: thermal !== undefined,
      detector: detections,
      verified: packDetections(rows.sort((a, b) => b.score - a.score)),
    };
  };
  return { detectPhoto, verifier };
}
