import { defineErrors } from '../core/errors.ts';

export const inferenceErrors = defineErrors('inference', {
  'missing-precision': ({ precision }: { precision: string }) => `This model has no ${precision} file.`,
  'download-failed': ({ path }: { path: string }) =>
    `The model file ${path} could not be loaded. Check the connection and try again.`,
  'checksum-mismatch': ({ path }: { path: string }) =>
    `The model file ${path} is damaged: its checksum is not the one in its manifest.`,
  'invalid-onnx': ({ fileName }: { fileName: string }) => `${fileName} is not an ONNX file, or is cut short.`,
  'missing-metadata': ({ fileName }: { fileName: string }) =>
    `${fileName} does not have the task, class names and size of an Ultralytics export. Choose its manifest (.json) too.`,
  'unsupported-task': ({ fileName, task }: { fileName: string; task: string }) =>
    `${fileName} is an Ultralytics ${task} model. Speck runs YOLO models for detection, with upright or oriented boxes.`,
  'too-many-classes': ({ fileName, count, max }: { fileName: string; count: number; max: number }) =>
    `${fileName} has ${count} classes. The limit is ${max}.`,
  'unsupported-channels': ({ fileName, count }: { fileName: string; count: number }) =>
    `${fileName} takes pictures of ${count} bands. Speck gives a model three, or one.`,
  'missing-tensor': ({ role, name, actualNames }: { role: string; name: string; actualNames: string }) =>
    `The manifest expects an ${role} named "${name}", but the model has: ${actualNames}.`,
  'input-mismatch': ({
    name,
    expectedType,
    expectedShape,
    actual,
  }: {
    name: string;
    expectedType: string;
    expectedShape: string;
    actual: string;
  }) =>
    `The manifest expects the input "${name}" to be ${expectedType} [${expectedShape}] with any height and width, but it is ${actual}.`,
  'output-mismatch': ({
    width,
    height,
    name,
    expected,
    actual,
  }: {
    width: number;
    height: number;
    name: string;
    expected: string;
    actual: string;
  }) => `For a ${width} × ${height} input the manifest expects "${name}" to be ${expected}, but it is ${actual}.`,
});
