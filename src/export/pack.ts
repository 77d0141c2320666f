import { createYieldPoint, type YieldPoint } from '../core/async.ts';
import { deferCleanup } from '../core/disposable.ts';
import { splitExtension } from '../core/paths.ts';
import type { ZipInput } from '../core/zip.ts';
import type { ExportFile, FileChunk } from './format.ts';

const encoder = new TextEncoder();
const MEDIA_TYPES: Record<string, string> = {
  '.csv': 'text/csv',
  '.jpg': 'image/jpeg',
  '.json': 'application/json',
  '.txt': 'text/plain',
};

export interface TaskOptions {
  signal?: AbortSignal;
  /** Called with the fraction of files written. */
  onProgress?: (fraction: number) => void;
}

export async function readChunk(chunk: FileChunk): Promise<Uint8Array<ArrayBuffer>> {
  if (chunk instanceof Blob) return new Uint8Array(await chunk.arrayBuffer());
  return typeof chunk === 'string' ? encoder.encode(chunk) : chunk;
}

/** Reads a file's chunks, and yields to the event loop between them. */
async function* readChunks({ chunks }: ExportFile, yieldPoint: YieldPoint): AsyncGenerator<Uint8Array<ArrayBuffer>> {
  for await (const chunk of chunks) {
    yield await readChunk(chunk);
    await yieldPoint();
  }
}

/** Resolves to the whole content of a file. */
export async function readFileBytes(file: ExportFile, yieldPoint: YieldPoint): Promise<Uint8Array> {
  const chunks = await Array.fromAsync(readChunks(file, yieldPoint));
  const bytes = new Uint8Array(chunks.reduce((sum, { length }) => sum + length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

/** Streams the chunks into one Blob, since a Blob for each would be slow. */
async function streamToBlob(file: ExportFile, yieldPoint: YieldPoint): Promise<Blob> {
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const blob = new Response(readable).blob();
  const writer = writable.getWriter();
  // Closed and never aborted: an error sent through the stream would arrive as "Failed to fetch".
  using _ = deferCleanup(() => void writer.close());
  for await (const chunk of readChunks(file, yieldPoint)) await writer.write(chunk);
  return blob;
}

/** Resolves to a single file as it is, or to several as a ZIP named `zipName`. */
export async function packFiles(
  source: Iterable<ExportFile> | AsyncIterable<ExportFile>,
  zipName: string,
  { signal, onProgress }: TaskOptions = {},
): Promise<File> {
  const yieldPoint = createYieldPoint(signal);
  const files: ExportFile[] = [];
  for await (const file of source) {
    files.push(file);
    await yieldPoint();
  }

  async function* readZipInputs(): AsyncGenerator<ZipInput> {
    for (const [index, file] of files.entries()) {
      onProgress?.(index / files.length);
      yield { path: file.path, bytes: await readFileBytes(file, yieldPoint) };
    }
  }
  const [name, content] =
    files.length === 1
      ? [files[0]!.path, await streamToBlob(files[0]!, yieldPoint)]
      : [zipName, await (await import('../core/zip.ts')).createZip(readZipInputs())];
  return new File([content], name, { type: MEDIA_TYPES[splitExtension(name)[1]] ?? 'application/octet-stream' });
}
