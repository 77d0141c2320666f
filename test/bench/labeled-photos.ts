import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, parse } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { createServer, createServerModuleRunner } from 'vite';
import type { Box } from '../../src/core/geometry.ts';
import { parseManifest } from '../../src/detection/manifest.ts';
import { parseLabels } from './average-precision.ts';
import type * as bothStages from './both-stages.ts';

type DetectPhoto = Awaited<ReturnType<typeof bothStages.loadBothStages>>['detectPhoto'];
export type LabeledPhoto = Awaited<ReturnType<DetectPhoto>> & { path: string; people: Box[] };

export const PERSON_CLASS_COUNT = 2;
const MODELS_DIRECTORY = join(import.meta.dirname, '../../models');
export const MANIFEST = parseManifest(
  JSON.parse(readFileSync(join(MODELS_DIRECTORY, 'accurate/manifest.json'), 'utf8')),
);

/** Loads the bundled models, on onnxruntime-node if it is installed. */
export async function openStages() {
  const server = await createServer({
    configFile: false,
    logLevel: 'error',
    server: { middlewareMode: true, ws: false, watch: null },
    optimizeDeps: { noDiscovery: true },
  });
  const runner = createServerModuleRunner(server.environments.ssr, { hmr: false });
  const { loadBothStages } = await runner.import<typeof bothStages>(join(import.meta.dirname, 'both-stages.ts'));
  return { ...(await loadBothStages(MODELS_DIRECTORY)), [Symbol.asyncDispose]: () => server.close() };
}

/** Resolves to the people and the detections of each photo. Detections are cached by the weights' hash. */
export async function loadLabeledPhotos(
  directory: string,
  cacheDirectory: string,
  detectPhoto: DetectPhoto,
): Promise<LabeledPhoto[]> {
  const setCacheDirectory = join(cacheDirectory, MANIFEST.files.int8.sha256.slice(0, 12), basename(directory));
  mkdirSync(setCacheDirectory, { recursive: true });
  const photos: LabeledPhoto[] = [];
  for (const name of readdirSync(join(directory, 'images')).sort()) {
    const [path, cachePath] = [join(directory, 'images', name), join(setCacheDirectory, `${name}.bin`)];
    if (!existsSync(cachePath)) writeFileSync(cachePath, serialize(await detectPhoto(path)));
    const labelPath = join(directory, 'annotations', `${parse(name).name}.txt`);
    const labels = existsSync(labelPath) ? parseLabels(readFileSync(labelPath, 'utf8'), PERSON_CLASS_COUNT) : [];
    photos.push({ ...deserialize(readFileSync(cachePath)), path, people: labels.map(({ box }) => box) });
  }
  return photos;
}
