import * as z from 'zod';
import { createObjectCodec, defineCodec } from '../core/codec.ts';
import type { Size } from '../core/geometry.ts';
import { detectionErrors } from './errors.ts';

export const PRECISIONS = ['float32', 'float16', 'int8'] as const;
export type Precision = (typeof PRECISIONS)[number];

/** Classes of one group compete for an object in NMS, and share a confidence threshold. */
export interface ClassGroup {
  name: string;
  label: string;
  /** The default confidence threshold. */
  confidenceThreshold: number;
}

export interface ModelClass {
  name: string;
  /** Classes with the same label are shown as one. */
  label: string;
  /** The name of its group. */
  group: string;
  /** The bounds of a box's longer side on the ground. */
  sizeRangeMeters?: [min: number, max: number];
}

/** Whether a class is a kind of person, by a word in its name, label or group. */
export function isPersonClass({ name, label, group }: ModelClass): boolean {
  return /(^|[^a-z])(person|people|pedestrian|human|swimmer|hiker)s?($|[^a-z])/i.test(`${name} ${label} ${group}`);
}

export type AnchorLayout = { strides: number[] } & (
  | { layout: 'grid'; anchorsPerSide: number; scale: number }
  | { layout: 'torchvision'; sizes: number[][]; ratios: number[] }
  | { layout: 'mmdetection'; octaveBaseScale: number; scalesPerOctave: number; ratios: number[]; centerOffset: number }
);

export interface InputFormat {
  name: string;
  /** `rgba-uint8` is [1, H, W, 4] bytes that the graph normalizes itself. */
  layout: 'nchw-float32' | 'rgba-uint8';
  channelOrder: 'rgb' | 'bgr';
  /** A float input is (byte - mean) / std, in the order of `channels`. */
  mean: [number, number, number];
  std: [number, number, number];
  /** The red, green and blue bytes that pad the right and bottom edges. */
  paddingColor: [number, number, number];
  /** The padded width and height are multiples of this. */
  sizeMultiple: number;
}

export interface ModelFile {
  path: string;
  sizeBytes: number;
  sha256: string;
  /** ONNX Runtime has already optimized the graph for a CPU, so WASM skips that step. */
  isOptimized?: boolean;
}

export interface ScoreThresholds {
  /** Detections that score lower are discarded, and cast no vote in NMS. */
  minScore: number;
  /** Detections from this score serve as size references for the oversized-box filter. */
  sizeReferenceScore: number;
  /** A score that background rarely reaches. Such detections can overrule a photo's height tag. */
  highConfidenceScore: number;
}

/** Class indices are stored as bytes. */
export const MAX_CLASS_COUNT = 255;

interface BaseManifest {
  id: string;
  name: string;
  description: string;
  /** The use for which a bundled model is the default. */
  defaultFor?: 'photos' | 'live';
  groups: ClassGroup[];
  /** In the order of the model's outputs. */
  classes: ModelClass[];
  input: InputFormat;
  /** The bounds of the longer side of the objects that the model was trained on, in input pixels. */
  objectSizeRangePixels: [min: number, max: number];
  /** The similarity threshold for each metric, and the vote count at which rescoring leaves a score unchanged. */
  nms: { gcd: number; iou: number; expectedVoteCount?: number };
  thresholds: ScoreThresholds;
  files: Partial<Record<Precision, ModelFile>>;
  /** The int8 file for LiteRT.js. */
  litertFile?: ModelFile;
}

/** A RetinaNet's `manifest.json`, in memory. docs/own-model.md has the file's keys. */
export interface AnchorManifest extends BaseManifest {
  format: 1;
  /** The names of the [1, anchors, classes] logits and the [1, anchors, 4] deltas. */
  outputs: { logits: string; deltas: string };
  anchors: AnchorLayout;
  /** The factors of the center and log-size deltas, and the bound of the scaled log size. */
  deltas: { centerScale: number; sizeScale: number; maxLogSize: number };
}

export interface UltralyticsGraph {
  /** The size that it was exported for, which is also the size of a tile. */
  inputSize: Size;
  /** Whether it accepts other sizes too. */
  isDynamic: boolean;
  batchSize: number;
  channelCount: number;
  isFloat16: boolean;
  isOriented: boolean;
  hasNms: boolean;
}

/** Derived from an Ultralytics ONNX file's metadata. */
export interface UltralyticsManifest extends BaseManifest {
  format: 'ultralytics';
  graph: UltralyticsGraph;
}

export type Manifest = AnchorManifest | UltralyticsManifest;

const positive = z.number().positive();
const count = z.int().positive();
const fraction = z.number().gt(0).lt(1);
const text = z.string().min(1);
const triple = z.tuple([z.number(), z.number(), z.number()]);
const range = z.tuple([positive, positive]).refine(([min, max]) => min < max, 'the smaller value comes first');

const strides = z.array(count).min(1);
const ratios = z.array(positive).min(1);
const anchors = z.discriminatedUnion('layout', [
  createObjectCodec({ layout: z.literal('grid'), strides, grid: count, scale: positive }, { grid: 'anchorsPerSide' }),
  z.object({ layout: z.literal('torchvision'), strides, sizes: z.array(z.array(positive).min(1)), ratios }),
  createObjectCodec(
    {
      layout: z.literal('mmdetection'),
      strides,
      octaveBaseScale: positive,
      scalesPerOctave: count,
      ratios,
      centreOffset: z.number().default(0),
    },
    { centreOffset: 'centerOffset' },
  ),
]);

const group = createObjectCodec(
  { name: text, label: text, confidence: fraction },
  { confidence: 'confidenceThreshold' },
);
const modelClass = createObjectCodec(
  { name: text, label: text, group: text, metres: range.optional() },
  { metres: 'sizeRangeMeters' },
);

const input = createObjectCodec(
  {
    name: text,
    layout: z.enum(['nchw-float32', 'rgba-uint8']),
    channels: z.enum(['rgb', 'bgr']).default('rgb'),
    mean: triple.default([0, 0, 0]),
    std: z.tuple([positive, positive, positive]).default([1, 1, 1]),
    pad: triple,
    multiple: count,
  },
  { channels: 'channelOrder', pad: 'paddingColor', multiple: 'sizeMultiple' },
);

const file = createObjectCodec(
  {
    path: z.string().regex(/^[^/\\]+$/, 'a file name with no folder'),
    bytes: count,
    sha256: z.string().regex(/^[0-9a-f]{64}$/, '64 lower-case hex digits'),
    optimised: z.boolean().optional(),
  },
  { bytes: 'sizeBytes', optimised: 'isOptimized' },
);

const thresholds = z
  .object({
    minScore: fraction.default(0.1),
    sizeReferenceScore: fraction.default(0.5),
    highConfidenceScore: fraction.default(0.6),
  })
  .prefault({});

const baseShape = {
  id: z.string().regex(/^[a-z0-9][a-z0-9._-]*$/, 'lower-case letters, digits, ".", "_" and "-"'),
  name: text,
  description: z.string().default(''),
  bestFor: z.enum(['photos', 'live']).optional(),
  groups: z.array(group).min(1),
  classes: z.array(modelClass).min(1).max(MAX_CLASS_COUNT),
  input,
  objectPixels: range,
  nms: createObjectCodec(
    { gcd: fraction, iou: fraction, usualVotes: positive.optional() },
    { usualVotes: 'expectedVoteCount' },
  ),
  thresholds,
  files: z.object({ float32: file, float16: file, int8: file }).partial(),
  litert: file.optional(),
};
const baseNames = { bestFor: 'defaultFor', objectPixels: 'objectSizeRangePixels', litert: 'litertFile' } as const;

const deltas = createObjectCodec(
  { centre: positive, size: positive, maxLogSize: positive },
  { centre: 'centerScale', size: 'sizeScale' },
);

const graph = z.object({
  inputSize: z.object({ width: count, height: count }),
  isDynamic: z.boolean(),
  batchSize: count,
  channelCount: count,
  isFloat16: z.boolean(),
  isOriented: z.boolean(),
  hasNms: z.boolean(),
});

/** Format 1 is `manifest.json`. Its keys are public, and do not follow renames in `Manifest`. */
export const manifestCodec = defineCodec<Manifest>()(
  z.discriminatedUnion('format', [
    createObjectCodec(
      { format: z.literal(1), ...baseShape, outputs: z.object({ logits: text, deltas: text }), anchors, deltas },
      baseNames,
    ),
    createObjectCodec({ format: z.literal('ultralytics'), ...baseShape, graph }, baseNames),
  ]),
).superRefine((manifest, context) => {
  const { groups, classes, files } = manifest;
  const anchors = manifest.format === 1 ? manifest.anchors : undefined;
  const addIssue = (message: string, ...path: (string | number)[]): void => {
    context.addIssue({ code: 'custom', message, path });
  };
  const groupNames = groups.map(({ name }) => name);
  for (const [index, { group }] of classes.entries()) {
    if (!groupNames.includes(group))
      addIssue(`"${group}" is not one of: ${groupNames.join(', ')}`, 'classes', index, 'group');
  }
  if (Object.keys(files).length === 0) addIssue('name a float32, float16 or int8 file', 'files');
  if (anchors?.layout === 'torchvision' && anchors.sizes.length !== anchors.strides.length) {
    addIssue('give one list of sizes for each stride', 'anchors', 'sizes');
  }
});

export function parseManifest(json: unknown): Manifest {
  const result = manifestCodec.safeParse(json);
  if (!result.success) throw detectionErrors.createError('invalid-manifest', { issues: z.prettifyError(result.error) });
  return result.data;
}

export interface ModelSource {
  manifest: Manifest;
  /** A URL or the bytes, for each precision in the manifest. */
  files: Partial<Record<Precision, string | Blob>>;
  /** The URL of the manifest's `litertFile`. Only a bundled model has one. */
  litertUrl?: string;
  /** The second stage for this model's people. */
  verifier?: VerifierSource;
}

export interface CropFormat {
  /** The side of the square input, in pixels. */
  cropSize: number;
  /** The side of the cropped square, relative to a box's longer side. */
  contextFactor: number;
}

export interface BundledFile {
  url: string;
  file: Pick<ModelFile, 'path' | 'sha256'>;
}

/** The ONNX file, and the same model for LiteRT.js. */
export interface VerifierSource extends CropFormat, BundledFile {
  litert: BundledFile;
}
