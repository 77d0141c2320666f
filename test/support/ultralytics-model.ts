import { describeTensor, ModelProto, TensorType } from './tiny-model.ts';

export interface UltralyticsModelOptions {
  /** The output, without its batch dimension. */
  rows: number[][];
  inputShape?: (number | string)[];
  metadata?: Record<string, string>;
}

/** Returns an ONNX file with the metadata of an Ultralytics export, whose graph gives a constant output. */
export function createUltralyticsModel({ rows, inputShape = [1, 3, 320, 320], metadata }: UltralyticsModelOptions) {
  const dims = [1, rows.length, rows[0]!.length];
  const data = new Uint8Array(Float32Array.from(rows.flat()).buffer);
  const entries = {
    stride: '32',
    task: 'detect',
    imgsz: '[320, 320]',
    names: `{0: 'person', 1: "ship's boat"}`,
    ...metadata,
  };
  const graph = {
    name: 'constant',
    nodes: [{ op: 'Identity', inputs: ['values'], outputs: ['output0'] }],
    initializers: [{ name: 'values', type: TensorType.float32, dims, data }],
    inputs: [describeTensor('images', TensorType.float32, inputShape)],
    outputs: [describeTensor('output0', TensorType.float32, dims)],
  };
  const model = {
    irVersion: 8,
    graph,
    opsets: [{ version: 17 }],
    metadata: Object.entries(entries).map(([key, value]) => ({ key, value })),
  };
  return Buffer.from(ModelProto.encode(model).finish());
}
