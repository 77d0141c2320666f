import { parseManifest, type BundledFile, type CropFormat, type ModelSource } from '../detection/manifest.ts';

const manifests = import.meta.glob('@models/*/manifest.json', { eager: true, import: 'default' });
const urls = import.meta.glob<string>('@models/*/*.{onnx,tflite}', {
  eager: true,
  query: '?url&no-inline',
  import: 'default',
});

type VerifierJson = CropFormat & Record<'file' | 'litert', BundledFile['file']>;
const verifiers = import.meta.glob<VerifierJson>('@models/*/verifier.json', {
  eager: true,
  import: 'default',
});

function getSiblingUrl(jsonPath: string, fileName: string): string {
  return new URL(urls[jsonPath.replace(/[^/]+$/, fileName)]!, import.meta.url).href;
}

const [verifier] = Object.entries(verifiers).map(([path, json]) => ({
  ...json,
  url: getSiblingUrl(path, json.file.path),
  litert: { file: json.litert, url: getSiblingUrl(path, json.litert.path) },
}));

/** One for each subdirectory of models/ with a manifest. vite.config.ts defines the alias. */
export const bundledModels: ModelSource[] = Object.entries(manifests).map(([path, json]) => {
  const manifest = parseManifest(json);
  const files = Object.entries(manifest.files).map(([precision, file]) => [precision, getSiblingUrl(path, file.path)]);
  const litertUrl = manifest.litertFile && getSiblingUrl(path, manifest.litertFile.path);
  return { manifest, files: Object.fromEntries(files), litertUrl, verifier };
});
