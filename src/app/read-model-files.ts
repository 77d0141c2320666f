import * as z from 'zod';
import { computeSha256 } from '../core/hash.ts';
import { parseManifest, type ModelSource } from '../detection/manifest.ts';
import { modelErrors } from './model-errors.ts';

const MAX_BYTES = { json: 1e6, onnx: 500e6 };

interface OnnxFile {
  name: string;
  blob: Blob;
  sha256: string;
}

/** Sizes and checksums are optional in an added manifest. */
const fileListSchema = z.looseObject({
  files: z.record(z.string(), z.looseObject({ path: z.string(), sha256: z.string().optional() })),
});

function selectFilesByType(files: File[], type: keyof typeof MAX_BYTES): File[] {
  const selected = files.filter(({ name }) => name.toLowerCase().endsWith(`.${type}`));
  for (const { name, size } of selected) {
    if (size === 0) throw modelErrors.createError('empty-file', { fileName: name });
    if (size > MAX_BYTES[type]) {
      throw modelErrors.createError('file-too-large', { fileName: name, sizeBytes: size, maxBytes: MAX_BYTES[type] });
    }
  }
  return selected;
}

async function readJson(file: File): Promise<unknown> {
  try {
    return JSON.parse(await file.text());
  } catch (cause) {
    throw modelErrors.createError('invalid-json', { fileName: file.name, cause });
  }
}

/** Copies the bytes, since the source file may later become unavailable. */
async function readOnnxFile(file: File): Promise<OnnxFile> {
  const bytes = await file.arrayBuffer();
  return { name: file.name, blob: new Blob([bytes]), sha256: await computeSha256(bytes) };
}

async function readUltralyticsModel(file: File): Promise<ModelSource> {
  const { createUltralyticsManifest } = await import('../inference/ultralytics-manifest.ts');
  const { name, blob, sha256 } = await readOnnxFile(file);
  const bytes = new Uint8Array(await blob.arrayBuffer());
  const manifest = createUltralyticsManifest(bytes, { path: name, sizeBytes: blob.size, sha256 });
  return { manifest, files: { [Object.keys(manifest.files)[0]!]: blob } };
}

/**
 * Reads one Ultralytics ONNX file, or a manifest and one or more of the ONNX files that it lists. Ignores other file
 * types.
 */
export async function readModelFiles(files: File[]): Promise<ModelSource> {
  const [manifestFile, ...otherJson] = selectFilesByType(files, 'json');
  const onnxFiles = selectFilesByType(files, 'onnx');
  const checkpoint = files.find(({ name }) => /\.pth?$/i.test(name));
  if (checkpoint && onnxFiles.length === 0)
    throw modelErrors.createError('pytorch-file', { fileName: checkpoint.name });
  if (!manifestFile && onnxFiles.length === 1) return readUltralyticsModel(onnxFiles[0]!);
  if (!manifestFile) throw modelErrors.createError(onnxFiles.length > 0 ? 'missing-manifest' : 'missing-onnx-file');
  if (otherJson.length > 0) throw modelErrors.createError('multiple-manifests', { count: otherJson.length + 1 });
  if (onnxFiles.length === 0) throw modelErrors.createError('missing-onnx-file');

  const json = await readJson(manifestFile);
  const listed = fileListSchema.safeParse(json);
  if (!listed.success)
    throw modelErrors.createError('not-a-manifest', {
      fileName: manifestFile.name,
      issues: z.prettifyError(listed.error),
    });
  const entries = Object.entries(listed.data.files);

  const fileEntries: Record<string, object> = {};
  const blobs: Record<string, Blob> = {};
  for (const file of onnxFiles) {
    const { name, blob, sha256 } = await readOnnxFile(file);
    // The checksum takes precedence, since a downloaded file may have been renamed.
    const [precision, entry] =
      entries.find(([, each]) => each.sha256?.toLowerCase() === sha256) ??
      entries.find(([, each]) => each.path === name) ??
      [];
    if (!precision || !entry) {
      throw modelErrors.createError('unlisted-file', {
        fileName: name,
        listedPaths: entries.map(([, { path }]) => path).join(', '),
      });
    }
    if (entry.sha256 && entry.sha256.toLowerCase() !== sha256) {
      throw modelErrors.createError('checksum-mismatch', { fileName: name, actual: sha256, expected: entry.sha256 });
    }
    fileEntries[precision] = { ...entry, path: name, bytes: blob.size, sha256 };
    blobs[precision] = blob;
  }
  const manifest = parseManifest({ ...listed.data, files: fileEntries });
  const unknown = Object.keys(blobs).find((precision) => !(precision in manifest.files));
  if (unknown) throw modelErrors.createError('unknown-precision', { precision: unknown });
  return { manifest, files: blobs };
}
