import prettyBytes from 'pretty-bytes';
import { defineErrors } from '../core/errors.ts';

export const modelErrors = defineErrors('model', {
  'reserved-id': ({ id }: { id: string }) =>
    `The id "${id}" belongs to one of Speck’s own models. Give this one another in its manifest.`,
  'duplicate-id': ({ name, id }: { name: string; id: string }) =>
    `“${name}” already has the id "${id}". Remove it, or give this one another id.`,
  'empty-file': ({ fileName }: { fileName: string }) => `${fileName} is empty.`,
  'file-too-large': ({ fileName, sizeBytes, maxBytes }: { fileName: string; sizeBytes: number; maxBytes: number }) =>
    `${fileName} has ${prettyBytes(sizeBytes)}. The limit is ${prettyBytes(maxBytes)}.`,
  'invalid-json': ({ fileName, cause }: { fileName: string; cause: string }) =>
    `${fileName} is not JSON in UTF-8: ${cause}`,
  'missing-manifest': 'Choose one Ultralytics file at a time, or the model’s manifest (.json) too.',
  'pytorch-file': ({ fileName }: { fileName: string }) =>
    `${fileName} is a PyTorch file. Convert it first, with: yolo export model=${fileName} format=onnx`,
  'multiple-manifests': ({ count }: { count: number }) => `Choose one manifest (.json), not ${count}.`,
  'missing-onnx-file': 'Choose at least one ONNX file (.onnx) too.',
  'not-a-manifest': ({ fileName, issues }: { fileName: string; issues: string }) =>
    `${fileName} is not a model’s manifest.\n${issues}`,
  'unlisted-file': ({ fileName, listedPaths }: { fileName: string; listedPaths: string }) =>
    `${fileName} is not in the manifest, which lists: ${listedPaths}.`,
  'checksum-mismatch': ({ fileName, actual, expected }: { fileName: string; actual: string; expected: string }) =>
    `${fileName} is damaged or of another export: its SHA-256 is ${actual}, not ${expected}.`,
  'unknown-precision': ({ precision }: { precision: string }) =>
    `The manifest lists a "${precision}" file. It may list float32, float16 and int8.`,
  'outputs-not-logits': ({ count, outputName }: { count: number; outputName: string }) =>
    `It finds ${count} objects in a blank picture. "${outputName}" must be logits, from before the sigmoid.`,
  'validation-failed': ({ path, cause }: { path: string; cause: string }) => `${path} failed its trial run.\n${cause}`,
});
