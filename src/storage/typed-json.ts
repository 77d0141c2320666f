import type { FileChunk } from '../export/format.ts';

const ARRAY_TYPES = {
  Float32Array,
  Float64Array,
  Int8Array,
  Int16Array,
  Int32Array,
  Uint8Array,
  Uint8ClampedArray,
  Uint16Array,
  Uint32Array,
};

interface Reference {
  $type: keyof typeof ARRAY_TYPES | 'jpeg';
  offset: number;
  bytes: number;
}

/** Returns JSON in which each typed array and JPEG Blob is replaced by its byte range in the concatenated `chunks`. */
export function serializeTypedJson(value: unknown): { json: string; chunks: FileChunk[] } {
  const chunks: FileChunk[] = [];
  let length = 0;
  const createReference = (chunk: FileChunk, $type: string, bytes: number): object => {
    chunks.push(chunk);
    length += bytes;
    return { $type, offset: length - bytes, bytes };
  };
  const json = JSON.stringify(value, (_, each: unknown) => {
    if (each instanceof Blob) return createReference(each, 'jpeg', each.size);
    return ArrayBuffer.isView(each)
      ? createReference(
          new Uint8Array(each.buffer as ArrayBuffer, each.byteOffset, each.byteLength),
          each.constructor.name,
          each.byteLength,
        )
      : each;
  });
  // The chunks are not joined, since Chromium can crash when a Blob is built from thousands of IndexedDB Blobs.
  return { json, chunks };
}

export function parseTypedJson(json: string, binary: ArrayBuffer): unknown {
  return JSON.parse(json, (_, each: Reference | null) => {
    if (!each?.$type) return each;
    const bytes = binary.slice(each.offset, each.offset + each.bytes);
    if (each.$type === 'jpeg') return new Blob([bytes], { type: 'image/jpeg' });
    return Object.hasOwn(ARRAY_TYPES, each.$type) ? new ARRAY_TYPES[each.$type](bytes) : each;
  });
}
