import { ByteBuffer } from 'flatbuffers';
import type { Size } from '../../core/geometry.ts';

/** Offsets in the vtables of LiteRT's schema. */
const FIELDS = { subgraphs: 8, tensors: 4, inputs: 6, outputs: 8, shape: 4 };

/**
 * Returns a copy of a detector's file for an input of `size`, since LiteRT.js cannot resize a compiled model. The
 * input is [1, height, width / n, 4n], and the outputs are [1, anchors, values]. LiteRT infers the other shapes.
 */
export function resizeDetectorFile(template: Uint8Array, { width, height }: Size): Uint8Array {
  const bytes = template.slice();
  const buffer = new ByteBuffer(bytes);
  const readVector = (table: number, field: number): Int32Array => {
    const position = table + buffer.__offset(table, field);
    return new Int32Array(bytes.buffer, buffer.__vector(position), buffer.__vector_len(position));
  };
  const readTable = (table: number, field: number, index: number): number =>
    buffer.__indirect(readVector(table, field).byteOffset + 4 * index);
  const graph = readTable(buffer.__indirect(0), FIELDS.subgraphs, 0);
  const readShapes = (field: number): Int32Array[] =>
    Array.from(readVector(graph, field), (index) => readVector(readTable(graph, FIELDS.tensors, index), FIELDS.shape));

  const input = readShapes(FIELDS.inputs)[0]!;
  const blockWidth = input[3]! / 4;
  const areaRatio = (width * height) / (input[1]! * input[2]! * blockWidth);
  input.set([height, width / blockWidth], 1);
  for (const output of readShapes(FIELDS.outputs)) if (output.length === 3) output[1]! *= areaRatio;
  return bytes;
}
