import { readAsset } from '#inference-runtime';
import { computeSha256 } from '../core/hash.ts';
import type { BundledFile, ModelSource, Precision } from '../detection/manifest.ts';
import { inferenceErrors } from './errors.ts';

/** Resolves to the model's file for `precision`. */
export function readModelFile({ manifest, files }: ModelSource, precision: Precision): Promise<Uint8Array> {
  return readCheckedFile(files[precision]!, manifest.files[precision]!);
}

/** Reads a URL or a Blob. Rejects if its SHA-256 is not the expected one. */
export async function readCheckedFile(source: string | Blob, expected: BundledFile['file']): Promise<Uint8Array> {
  const bytes = await (typeof source === 'string' ? readAsset(source) : source.arrayBuffer()).catch(
    (cause: unknown) => {
      throw inferenceErrors.createError('download-failed', { path: expected.path, cause });
    },
  );
  if ((await computeSha256(bytes)) !== expected.sha256) {
    throw inferenceErrors.createError('checksum-mismatch', { path: expected.path });
  }
  return new Uint8Array(bytes);
}
