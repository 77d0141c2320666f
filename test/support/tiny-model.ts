import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import protobuf from 'protobufjs';

// A hand-built detector for end-to-end tests: a blue region is a car and a red one is a person. The graph pools the
// image into cells, and finds each connected region's bounds by repeated masked max pooling.

/** The side of a cell, in input pixels. */
const STRIDE = 4;
const ANCHOR_SCALE = 4;
/** Bounds spread by one cell in each iteration, so they reach the center of a region of up to 192 px. */
const ITERATION_COUNT = 24;
/** Color strength is a channel minus the mean of the other two. Coverage rises from 0 to 1 over this range. */
const STRENGTH_RANGE = [20, 140] as const;
const MIN_COVERAGE = 0.1;
/** logit = (strength - offset) / scale, so a purer color has a higher score. */
const LOGIT = { offset: 90, scale: 60, background: -20 };
/** Keeps negated coordinates positive, since masked cells hold 0. */
const COORDINATE_OFFSET = 4096;

/** Cars in these colors score about 0.9, 0.8 and 0.7, and so do people. */
export const TINY_MODEL_COLORS = {
  car: ['#1428fa', '#2846eb', '#3c64dc'],
  person: ['#f51e14', '#e64128', '#d75f37'],
};

const CLASSES = [
  { name: 'pedestrian', label: 'Person', group: 'person', metres: [0.2, 3] },
  { name: 'bicycle', label: 'Bicycle', group: 'vehicle', metres: [0.4, 3.5] },
  { name: 'car', label: 'Car', group: 'vehicle', metres: [1.4, 8] },
  { name: 'truck', label: 'Truck', group: 'vehicle', metres: [1.6, 30] },
  { name: 'bus', label: 'Bus', group: 'vehicle', metres: [2, 26] },
];

/** The part of the ONNX schema that this graph needs. */
export const ModelProto = protobuf
  .parse(
    `syntax = "proto2";
    message Model { optional int64 irVersion = 1; optional string doc = 6; optional Graph graph = 7; repeated Opset opsets = 8;
      repeated Entry metadata = 14; }
    message Entry { optional string key = 1; optional string value = 2; }
    message Opset { optional int64 version = 2; }
    message Graph { repeated Node nodes = 1; optional string name = 2; repeated Tensor initializers = 5;
      repeated Value inputs = 11; repeated Value outputs = 12; }
    message Node { repeated string inputs = 1; repeated string outputs = 2; optional string op = 4; repeated Attribute attributes = 5; }
    message Attribute { optional string name = 1; optional int64 i = 3; repeated int64 ints = 8; optional int32 type = 20; }
    message Tensor { repeated int64 dims = 1; optional int32 type = 2; optional string name = 8; optional bytes data = 9; }
    message Value { optional string name = 1; optional Type type = 2; }
    message Type { optional TensorType tensor = 1; }
    message TensorType { optional int32 type = 1; optional Shape shape = 2; }
    message Shape { repeated Dimension dims = 1; }
    message Dimension { optional int64 value = 1; optional string name = 2; }`,
  )
  .root.lookupType('Model');
export const TensorType = { float32: 1, uint8: 2, int64: 7 };
const AttributeType = { int: 2, ints: 7 };

export function describeTensor(name: string, type: number, shape: (number | string)[]) {
  const dims = shape.map((size) => (typeof size === 'number' ? { value: size } : { name: size }));
  return { name, type: { tensor: { type, shape: { dims } } } };
}

function buildGraph() {
  const nodes: object[] = [];
  const initializers: object[] = [];
  const addInitializer = (type: number, dims: number[], { buffer }: Float32Array | BigInt64Array) => {
    const name = `constant${initializers.length}`;
    initializers.push({ name, type, dims, data: new Uint8Array(buffer) });
    return name;
  };
  const addFloats = (values: number[], dims: number[] = []) =>
    addInitializer(TensorType.float32, dims, Float32Array.from(values));
  const addIntegers = (values: number[], dims = [values.length]) =>
    addInitializer(TensorType.int64, dims, BigInt64Array.from(values, BigInt));
  const addNode = (op: string, inputs: string[], options = {}, output = `${op}${nodes.length}`) => {
    const attributes = Object.entries(options).map(([name, value]) =>
      Array.isArray(value)
        ? { name, ints: value, type: AttributeType.ints }
        : { name, i: value, type: AttributeType.int },
    );
    nodes.push({ op, inputs, outputs: [output], attributes });
    return output;
  };
  /** A linear map of the channels, averaged over cells of `size` pixels. Each row is the weights, then the bias. */
  const addLinear = (input: string, rows: number[][], size = 1) => {
    const weights = rows.flatMap((row) =>
      row.slice(0, -1).flatMap((weight) => Array(size ** 2).fill(weight / size ** 2)),
    );
    const kernel = addFloats(weights, [rows.length, rows[0]!.length - 1, size, size]);
    const biases = rows.map((row) => row.at(-1)!);
    return addNode('Conv', [input, kernel, addFloats(biases, [rows.length])], { strides: [size, size] });
  };
  const addClip = (input: string, min: number, max: number) =>
    addNode('Clip', [input, addFloats([min]), addFloats([max])]);
  /** 1 where `input` is above 0, and 0 elsewhere. */
  const addStep = (input: string) => addClip(addNode('Mul', [input, addFloats([1e4])]), 0, 1);
  const addConcat = (...inputs: string[]) => addNode('Concat', inputs, { axis: 1 });
  const addChannelMax = (input: string) => addNode('ReduceMax', [input], { axes: [1] });
  const addOutput = (name: string, input: string, channelCount: number) =>
    addNode(
      'Reshape',
      [addNode('Transpose', [input], { perm: [0, 2, 3, 1] }), addIntegers([1, -1, channelCount])],
      {},
      name,
    );

  const image = addNode('Transpose', [addNode('Cast', ['image'], { to: TensorType.float32 })], { perm: [0, 3, 1, 2] });
  const strengths = addLinear(
    image,
    [
      [1, -0.5, -0.5, 0, 0],
      [-0.5, -0.5, 1, 0, 0],
    ],
    STRIDE,
  );
  const [low, high] = STRENGTH_RANGE;
  const coverage = addClip(addLinear(addChannelMax(strengths), [[1 / (high - low), -low / (high - low)]]), 0, 1);
  const mask = addStep(addLinear(coverage, [[1, -MIN_COVERAGE]]));

  // In cells: the distances from each cell's center to the left, top, right and bottom of its region.
  const ones = addLinear(coverage, [[0, 1]]);
  const [column, row] = [3, 2].map((axis) => addNode('CumSum', [ones, addIntegers([axis], [])]));
  const coordinates = addLinear(addConcat(column!, row!), [
    [-1, 0, COORDINATE_OFFSET],
    [0, -1, COORDINATE_OFFSET],
    [1, 0, 0],
    [0, 1, 0],
  ]);
  let bounds = addNode('Mul', [addNode('Add', [coordinates, addLinear(coverage, [[1, -0.5]])]), mask]);
  for (let iteration = 0; iteration < ITERATION_COUNT; iteration++) {
    bounds = addNode('Mul', [addNode('MaxPool', [bounds], { kernel_shape: [3, 3], pads: [1, 1, 1, 1] }), mask]);
  }
  const distances = addNode('Mul', [addNode('Sub', [bounds, coordinates]), mask]);

  // In anchor sides.
  const unit = 1 / ANCHOR_SCALE;
  const offsets = addLinear(distances, [
    [-unit / 2, 0, unit / 2, 0, 0],
    [0, -unit / 2, 0, unit / 2, 0],
  ]);
  const sizes = addClip(
    addLinear(distances, [
      [unit, 0, unit, 0, 0],
      [0, unit, 0, unit, 0],
    ]),
    unit,
    1e3,
  );
  addOutput('deltas', addConcat(offsets, addNode('Log', [sizes])), 4);

  // Only the cells at a region's center report it.
  const isCentral = addStep(addLinear(addChannelMax(addNode('Abs', [offsets])), [[-1, 0.6 * unit]]));
  const [gain, bias] = [1 / LOGIT.scale, -LOGIT.offset / LOGIT.scale + LOGIT.background];
  const rowsByClass = { pedestrian: [gain, 0, -LOGIT.background, bias], car: [0, gain, -LOGIT.background, bias] };
  const rows = CLASSES.map(({ name }) => rowsByClass[name] ?? [0, 0, 0, LOGIT.background]);
  addOutput('logits', addLinear(addConcat(strengths, addNode('Mul', [isCentral, mask])), rows), CLASSES.length);

  return {
    name: 'tiny',
    nodes,
    initializers,
    inputs: [describeTensor('image', TensorType.uint8, [1, 'height', 'width', 4])],
    outputs: [
      describeTensor('logits', TensorType.float32, [1, 'anchors', CLASSES.length]),
      describeTensor('deltas', TensorType.float32, [1, 'anchors', 4]),
    ],
  };
}

/** The IDs and roles of the bundled models. Each has its own thresholds, as a bundled model may. */
const VARIANTS = {
  fast: { name: 'Fast', bestFor: 'live', vehicleConfidence: 0.35 },
  accurate: { name: 'Accurate', bestFor: 'photos', vehicleConfidence: 0.4 },
};

/**
 * Returns the content of a `manifest.json`, and the ONNX files by name. Every precision holds the same float32 graph,
 * with a different doc string so that the checksums differ.
 */
export function createTinyModel(id: keyof typeof VARIANTS) {
  const { name, bestFor, vehicleConfidence } = VARIANTS[id];
  const files = new Map<string, Buffer>();
  const addFile = (suffix: string) => {
    const path = `${id}.${suffix}.onnx`;
    const model = { irVersion: 8, doc: path, graph: buildGraph(), opsets: [{ version: 17 }] };
    const content = Buffer.from(ModelProto.encode(model).finish());
    files.set(path, content);
    return { path, bytes: content.length, sha256: createHash('sha256').update(content).digest('hex') };
  };
  const manifest = {
    format: 1,
    id,
    name,
    bestFor,
    groups: [
      { name: 'person', label: 'People', confidence: 0.3 },
      { name: 'vehicle', label: 'Vehicles', confidence: vehicleConfidence },
    ],
    classes: CLASSES,
    input: { name: 'image', layout: 'rgba-uint8', pad: [114, 114, 114], multiple: 32 },
    outputs: { logits: 'logits', deltas: 'deltas' },
    anchors: { layout: 'grid', strides: [STRIDE], grid: 1, scale: ANCHOR_SCALE },
    deltas: { centre: 1, size: 1, maxLogSize: 4 },
    objectPixels: [6, 2 * ITERATION_COUNT * STRIDE],
    nms: { gcd: 0.72, iou: 0.5 },
    files: { float32: addFile('fp32'), float16: addFile('fp16'), int8: addFile('int8') },
  };
  return { manifest, files };
}

/** Fills `directory` as models/ is laid out. */
export function writeTinyModels(directory: string): void {
  for (const id of Object.keys(VARIANTS) as (keyof typeof VARIANTS)[]) {
    const { manifest, files } = createTinyModel(id);
    mkdirSync(join(directory, id), { recursive: true });
    writeFileSync(join(directory, id, 'manifest.json'), JSON.stringify(manifest));
    for (const [path, content] of files) writeFileSync(join(directory, id, path), content);
  }
}
