import type { Point, Size } from '../core/geometry.ts';
import type { Pixels } from '../core/raster.ts';
import { computeLuma } from '../detection/false-color.ts';
import type { InputFormat, UltralyticsGraph } from '../detection/manifest.ts';

type FloatArray = Float32Array | Float16Array;

export interface InputTensor {
  type: 'uint8' | 'float32' | 'float16';
  data: Uint8Array | FloatArray;
  dims: number[];
  paddedSize: Size;
  /** The padding to the left of and above the image. */
  padding: Point;
}

function padPixels({ data, width, height }: Pixels, padded: Size, padding: Point, color: number[]): Uint8Array {
  if (width === padded.width && height === padded.height)
    return new Uint8Array(data.buffer, data.byteOffset, data.length);
  const bytes = new Uint8Array(padded.width * padded.height * 4);
  new Uint32Array(bytes.buffer).fill(new Uint32Array(Uint8Array.of(...color, 255).buffer)[0]!);
  for (let y = 0; y < height; y++)
    bytes.set(data.subarray(y * width * 4, (y + 1) * width * 4), ((padding.y + y) * padded.width + padding.x) * 4);
  return bytes;
}

/** Writes three planes to the start of `planes`. */
function normalizeToPlanes<Planes extends FloatArray>(bytes: Uint8Array, format: InputFormat, planes: Planes): Planes {
  const { channelOrder, mean, std } = format;
  const area = bytes.length / 4;
  for (let plane = 0; plane < 3; plane++) {
    const channel = channelOrder === 'rgb' ? plane : 2 - plane;
    const values = Float32Array.from({ length: 256 }, (_, byte) => (byte - mean[plane]!) / std[plane]!);
    for (let index = plane * area, offset = channel; offset < bytes.length; offset += 4)
      planes[index++] = values[bytes[offset]!]!;
  }
  return planes;
}

function normalizeToLuma(bytes: Uint8Array, plane: FloatArray): void {
  for (let index = 0, offset = 0; offset < bytes.length; offset += 4)
    plane[index++] = computeLuma(bytes[offset]!, bytes[offset + 1]!, bytes[offset + 2]!) / 255;
}

function roundUpSize({ width, height }: Size, multiple: number): Size {
  return { width: Math.ceil(width / multiple) * multiple, height: Math.ceil(height / multiple) * multiple };
}

/** Converts pixels to the model's input layout, padded on the right and bottom edges. */
export function prepareInput(pixels: Pixels, format: InputFormat): InputTensor {
  const paddedSize = roundUpSize(pixels, format.sizeMultiple);
  const { width, height } = paddedSize;
  const padding = { x: 0, y: 0 };
  const bytes = padPixels(pixels, paddedSize, padding, format.paddingColor);
  if (format.layout === 'rgba-uint8')
    return { type: 'uint8', data: bytes, dims: [1, height, width, 4], paddedSize, padding };
  const data = normalizeToPlanes(bytes, format, new Float32Array(3 * width * height));
  return { type: 'float32', data, dims: [1, 3, height, width], paddedSize, padding };
}

/**
 * Pads equally on opposite edges, as Ultralytics' prediction does. The other images of a fixed batch are black. It
 * overwrites the data of `previous` if the size is equal, since 5 MB for each tile keeps the garbage collector busy.
 */
export function prepareUltralyticsInput(
  pixels: Pixels,
  format: InputFormat,
  graph: UltralyticsGraph,
  previous?: InputTensor,
): InputTensor {
  const paddedSize = graph.isDynamic ? roundUpSize(pixels, format.sizeMultiple) : graph.inputSize;
  const padding = { x: (paddedSize.width - pixels.width) >> 1, y: (paddedSize.height - pixels.height) >> 1 };
  const bytes = padPixels(pixels, paddedSize, padding, format.paddingColor);
  const dims = [graph.batchSize, graph.channelCount, paddedSize.height, paddedSize.width];
  const length = dims.reduce((product, size) => product * size);
  const data =
    previous?.data.length === length
      ? (previous.data as FloatArray)
      : new (graph.isFloat16 ? Float16Array : Float32Array)(length);
  if (graph.channelCount === 1) normalizeToLuma(bytes, data);
  else normalizeToPlanes(bytes, format, data);
  return { type: graph.isFloat16 ? 'float16' : 'float32', data, dims, paddedSize, padding };
}
