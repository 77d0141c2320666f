import {
  BlobWriter,
  Reader,
  Uint8ArrayReader,
  Uint8ArrayWriter,
  ZipReader,
  ZipWriter,
} from '@zip.js/zip.js/lib/zip-core-custom.js';

export interface ZipInput {
  path: string;
  bytes: Uint8Array;
  /** Deflates the entry. By default it is stored. */
  isCompressed?: boolean;
}

export interface ZipEntry {
  /** The uncompressed size that the archive declares. */
  sizeBytes: number;
  /** Rejects if the data does not match its size or CRC. */
  readBytes(): Promise<Uint8Array<ArrayBuffer>>;
}

/** Each entry's sizes are written before its data, which some KMZ readers require. */
export async function createZip(inputs: Iterable<ZipInput> | AsyncIterable<ZipInput>): Promise<Blob> {
  const writer = new ZipWriter(new BlobWriter(), { useWebWorkers: false, dataDescriptor: false });
  for await (const { path, bytes, isCompressed } of inputs) {
    await writer.add(path, new Uint8ArrayReader(bytes), isCompressed ? {} : { level: 0 });
  }
  return writer.close();
}

const READ_AHEAD = { blockBytes: 2 ** 21, blockCount: 4 };

/** Reads a Blob in cached blocks. In Chromium each slice of a file blocks on the browser's process, however short. */
class ReadAheadReader extends Reader<Blob> {
  readonly #blob: Blob;
  /** A FIFO cache, by block index. */
  readonly #blocks = new Map<number, Promise<ArrayBuffer>>();

  constructor(blob: Blob) {
    super(blob);
    this.#blob = blob;
    this.size = blob.size;
  }

  override async readUint8Array(offset: number, length: number): Promise<Uint8Array> {
    const { blockBytes, blockCount } = READ_AHEAD;
    const index = Math.floor(offset / blockBytes);
    const start = offset - index * blockBytes;
    if (start + length > blockBytes)
      return new Uint8Array(await this.#blob.slice(offset, offset + length).arrayBuffer());
    const block =
      this.#blocks.get(index) ?? this.#blob.slice(index * blockBytes, (index + 1) * blockBytes).arrayBuffer();
    this.#blocks.set(index, block);
    if (this.#blocks.size > blockCount) this.#blocks.delete(this.#blocks.keys().next().value!);
    return new Uint8Array((await block).slice(start, start + length));
  }
}

/** Resolves to the archive's files by path, in their order. No entry is decompressed until it is read. */
export async function openZip(archive: Blob): Promise<Map<string, ZipEntry>> {
  const reader = new ZipReader(new ReadAheadReader(archive), { useWebWorkers: false, checkCrc32: true });
  const files = (await reader.getEntries()).filter((entry) => !entry.directory);
  return new Map(
    files.map((entry) => [
      entry.filename,
      { sizeBytes: entry.uncompressedSize, readBytes: () => entry.getData(new Uint8ArrayWriter()) },
    ]),
  );
}
