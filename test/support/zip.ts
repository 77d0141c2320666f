import { createZip, openZip } from '../../src/core/zip.ts';

/** Resolves to the text of each file of an archive, by path. */
export async function readZipText(archive: Blob | Uint8Array): Promise<Record<string, string>> {
  const files: Record<string, string> = {};
  for (const [path, entry] of await openZip(new Blob([archive as BlobPart]))) {
    files[path] = new TextDecoder().decode(await entry.readBytes());
  }
  return files;
}

/** Resolves to an archive with these texts, compressed, by path. */
export function createTextZip(files: Record<string, string>): Promise<Blob> {
  const encoder = new TextEncoder();
  return createZip(
    Object.entries(files).map(([path, text]) => ({ path, bytes: encoder.encode(text), isCompressed: true })),
  );
}
