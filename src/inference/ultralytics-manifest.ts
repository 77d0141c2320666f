import { splitExtension } from '../core/paths.ts';
import {
  isPersonClass,
  MAX_CLASS_COUNT,
  type ModelClass,
  type ModelFile,
  type UltralyticsManifest,
} from '../detection/manifest.ts';
import { inferenceErrors } from './errors.ts';
import { readOnnxHeader, type OnnxHeader } from './onnx-header.ts';

const TASK_NAMES: Record<string, string> = {
  segment: 'segmentation',
  semantic: 'semantic segmentation',
  classify: 'classification',
};
const GROUP_LABELS = { person: 'People', vehicle: 'Vehicles', object: 'Objects' };
const VEHICLE_NAME = /(^|[^a-z])(car|van|truck|bus|(bi|tri|motor)cycle|motor(bike)?|vehicle)s?$/i;
/** The default of Ultralytics' own prediction. */
const CONFIDENCE_THRESHOLD = 0.25;
const PADDING_LEVEL = 114;
const MIN_OBJECT_PIXELS = 8;
/** Larger objects, as a fraction of the input's side, are left to a coarser pass. Tiles then overlap by a fifth. */
const MAX_OBJECT_FRACTION = 0.3125;

/** Parses a Python dict of names by index, such as `{0: 'car', 1: "boat's tender"}`. */
function parseClassNames(text: string): string[] {
  return Array.from(text.matchAll(/\d+"?: *(['"])((?:\\.|(?!\1)[^\\])*)\1/g), ([, , literal], index) => {
    const name = literal!.replace(/\\(?:x(\w\w)|u(\w{4})|(.))/g, (_, byte, unit, character) =>
      character ? character : String.fromCharCode(parseInt(byte ?? unit, 16)),
    );
    return name.trim() || `class ${index}`;
  });
}

function createClass(name: string): ModelClass {
  const words = /^(pedestrian|people)$/i.test(name) ? 'person' : name.replace(/_(?=.)/g, ' ');
  const modelClass = {
    name,
    label: words.replace(/^./u, (letter) => letter.toUpperCase()),
    group: VEHICLE_NAME.test(name) ? 'vehicle' : 'object',
  };
  return isPersonClass(modelClass) ? { ...modelClass, group: 'person' } : modelClass;
}

function parseHeader(bytes: Uint8Array, fileName: string): OnnxHeader {
  try {
    return readOnnxHeader(bytes);
  } catch (cause) {
    throw inferenceErrors.createError('invalid-onnx', { fileName, cause });
  }
}

/** Derives a manifest from the metadata of an Ultralytics export. Throws unless it is a YOLO detector. */
export function createUltralyticsManifest(bytes: Uint8Array, file: ModelFile): UltralyticsManifest {
  const fileName = file.path;
  const { metadata, input } = parseHeader(bytes, fileName);
  const getValue = (key: string): string => metadata.get(key) ?? '';
  const task = /rt-?detr/i.test(getValue('head') || getValue('description')) ? 'RT-DETR' : getValue('task');
  if (task && task !== 'detect' && task !== 'obb')
    throw inferenceErrors.createError('unsupported-task', { fileName, task: TASK_NAMES[task] ?? task });

  const classes = parseClassNames(getValue('names')).map(createClass);
  const [trainedHeight, trainedWidth = trainedHeight] = getValue('imgsz').match(/\d+/g)?.map(Number) ?? [];
  const [batchSize, channelCount, fixedHeight, fixedWidth] = input.shape;
  const [width, height] = [fixedWidth ?? trainedWidth, fixedHeight ?? trainedHeight];
  if (!task || classes.length === 0 || !width || !height)
    throw inferenceErrors.createError('missing-metadata', { fileName });
  if (classes.length > MAX_CLASS_COUNT)
    throw inferenceErrors.createError('too-many-classes', { fileName, count: classes.length, max: MAX_CLASS_COUNT });
  const channels = channelCount ?? (Number(getValue('channels')) || 3);
  if (channels !== 1 && channels !== 3)
    throw inferenceErrors.createError('unsupported-channels', { fileName, count: channels });

  const name = splitExtension(fileName)[0] || fileName;
  const groups = Object.entries(GROUP_LABELS).flatMap(([group, label]) => {
    const members = classes.filter((each) => each.group === group);
    if (members.length === 0) return [];
    const isNamedByClass = group === 'object' && members.length === 1;
    return [
      { name: group, label: isNamedByClass ? members[0]!.label : label, confidenceThreshold: CONFIDENCE_THRESHOLD },
    ];
  });
  return {
    format: 'ultralytics',
    // Every training run writes a best.onnx, so the ID includes the checksum.
    id: [...(name.toLowerCase().match(/[a-z0-9]+/g) ?? []), file.sha256.slice(0, 8)].join('-'),
    name,
    description: `Ultralytics YOLO, ${width} × ${height}${task === 'obb' ? ', oriented boxes' : ''}.`,
    groups,
    classes,
    input: {
      name: input.name,
      layout: 'nchw-float32',
      channelOrder: 'rgb',
      mean: [0, 0, 0],
      std: [255, 255, 255],
      paddingColor: [PADDING_LEVEL, PADDING_LEVEL, PADDING_LEVEL],
      sizeMultiple: Number(getValue('stride')) || 32,
    },
    graph: {
      inputSize: { width, height },
      isDynamic: !fixedWidth && !fixedHeight,
      batchSize: batchSize ?? 1,
      channelCount: channels,
      isFloat16: input.isFloat16,
      isOriented: task === 'obb',
      hasNms: /'nms': True/.test(getValue('args')),
    },
    objectSizeRangePixels: [
      MIN_OBJECT_PIXELS,
      Math.max(2 * MIN_OBJECT_PIXELS, MAX_OBJECT_FRACTION * Math.min(width, height)),
    ],
    nms: { gcd: 0.72, iou: 0.5 },
    thresholds: { minScore: 0.1, sizeReferenceScore: 0.5, highConfidenceScore: 0.6 },
    files: { [input.isFloat16 ? 'float16' : 'float32']: file },
  };
}
