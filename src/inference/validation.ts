import type { InferenceSession, Tensor } from 'onnxruntime-web';
import { createAnchorGrid } from '../detection/anchors.ts';
import type { AnchorManifest, Manifest, UltralyticsManifest } from '../detection/manifest.ts';
import type { AnchorOutput, NetworkOutput, UltralyticsOutput } from '../detection/network.ts';
import { inferenceErrors } from './errors.ts';
import type { InputTensor } from './input.ts';

function validateTensorNames({ inputNames, outputNames }: InferenceSession, { input, outputs }: AnchorManifest): void {
  const assertTensorExists = (role: string, name: string, actual: readonly string[]): void => {
    if (actual.includes(name)) return;
    throw inferenceErrors.createError('missing-tensor', { role, name, actualNames: actual.join(', ') });
  };
  assertTensorExists('input', input.name, inputNames);
  assertTensorExists('output', outputs.logits, outputNames);
  assertTensorExists('output', outputs.deltas, outputNames);
}

function validateInputShape({ inputMetadata }: InferenceSession, { input }: Manifest): void {
  const metadata = inputMetadata.find(({ name }) => name === input.name)!;
  const [type, ...shape] =
    input.layout === 'rgba-uint8' ? ['uint8', 1, 'height', 'width', 4] : ['float32', 1, 3, 'height', 'width'];
  // A dynamic dimension has a name instead of a size, and accepts any size.
  const matchesAxis = (actual: number | string, axis: number): boolean =>
    typeof actual === 'string' || actual === shape[axis];
  if (metadata.isTensor && metadata.type === type && metadata.shape.length === 4 && metadata.shape.every(matchesAxis))
    return;
  const actual = metadata.isTensor ? `${metadata.type} [${metadata.shape.join(', ')}]` : 'not a tensor';
  throw inferenceErrors.createError('input-mismatch', {
    name: input.name,
    expectedType: type,
    expectedShape: shape.join(', '),
    actual,
  });
}

/** Throws if the model's tensor names or input shape differ from its manifest. */
export function validateSession(session: InferenceSession, manifest: Manifest): void {
  // An Ultralytics manifest is derived from the graph itself.
  if (manifest.format === 'ultralytics') return;
  validateTensorNames(session, manifest);
  validateInputShape(session, manifest);
}

/** Returns the logits and deltas. Throws if their shapes do not match the manifest's anchors and classes. */
function readAnchorOutput(
  results: InferenceSession.ReturnType,
  manifest: AnchorManifest,
  { paddedSize }: InputTensor,
): AnchorOutput {
  const { count } = createAnchorGrid(manifest.anchors, paddedSize);
  const readTensor = (name: string, columnCount: number): Float32Array => {
    const { dims, type, data } = results[name] as Tensor;
    const expected = `float32 [1, ${count}, ${columnCount}]`;
    const actual = `${type} [${dims.join(', ')}]`;
    if (actual === expected) return data as Float32Array;
    throw inferenceErrors.createError('output-mismatch', {
      width: paddedSize.width,
      height: paddedSize.height,
      name,
      expected,
      actual,
    });
  };
  return {
    logits: readTensor(manifest.outputs.logits, manifest.classes.length),
    deltas: readTensor(manifest.outputs.deltas, 4),
    paddedSize,
  };
}

/** Returns the predictions for the first image of the batch. The output shape identifies the type of head. */
function readUltralyticsOutput(
  results: InferenceSession.ReturnType,
  { classes, graph }: UltralyticsManifest,
  { paddedSize, padding }: InputTensor,
): UltralyticsOutput {
  const [name, { dims, type, data }] = Object.entries(results)[0] as [string, Tensor];
  const [, rowCount = 0, columnCount = 0] = dims;
  const [rowLength, channelCount] = [6 + Number(graph.isOriented), 4 + classes.length + Number(graph.isOriented)];
  if (dims.length !== 3 || !type.startsWith('float') || (columnCount !== rowLength && rowCount !== channelCount)) {
    const expected = `[1, ${channelCount}, anchors] or [1, detections, ${rowLength}]`;
    throw inferenceErrors.createError('output-mismatch', {
      ...paddedSize,
      name,
      expected,
      actual: `${type} [${dims.join(', ')}]`,
    });
  }
  const { buffer, byteOffset } = data as Float32Array;
  const values =
    type === 'float16'
      ? new Float32Array(new Float16Array(buffer, byteOffset, rowCount * columnCount))
      : new Float32Array(buffer, byteOffset, rowCount * columnCount);
  return { layout: columnCount === rowLength ? 'rows' : 'anchors', values, dims: [rowCount, columnCount], padding };
}

export function readOutputs(
  results: InferenceSession.ReturnType,
  manifest: Manifest,
  input: InputTensor,
): NetworkOutput {
  return manifest.format === 'ultralytics'
    ? readUltralyticsOutput(results, manifest, input)
    : readAnchorOutput(results, manifest, input);
}
