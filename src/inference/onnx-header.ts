import protobuf from 'protobufjs/minimal.js';

export interface OnnxHeader {
  metadata: Map<string, string>;
  /** The graph's first input. A dynamic dimension is undefined. */
  input: { name: string; isFloat16: boolean; shape: (number | undefined)[] };
}

/** Field numbers of onnx.proto. */
const FIELDS = {
  model: { graph: 7, metadata: 14 },
  graph: { input: 11 },
  entry: { key: 1, value: 2 },
  valueInfo: { name: 1, type: 2 },
  type: { tensor: 1 },
  tensor: { elementType: 1, shape: 2 },
  shape: { dimension: 1 },
  dimension: { value: 1 },
};
const WIRE_TYPES = { varint: 0, bytes: 2 };
const FLOAT16 = 10;

/** A protobuf message whose fields are read on demand, so that the weights are skipped without a copy. */
class Message {
  readonly #bytes: Uint8Array;

  constructor(bytes: Uint8Array = new Uint8Array()) {
    this.#bytes = bytes;
  }

  *#readFields<Value>(field: number, wireType: number, read: (reader: protobuf.Reader) => Value): Generator<Value> {
    for (const reader = new protobuf.Reader(this.#bytes); reader.pos < reader.len;) {
      const tag = reader.uint32();
      if (tag === ((field << 3) | wireType)) yield read(reader);
      else reader.skipType(tag & 7);
    }
  }

  getMessages(field: number): Message[] {
    return [...this.#readFields(field, WIRE_TYPES.bytes, (reader) => new Message(reader.bytes()))];
  }

  getMessage(field: number): Message {
    return this.getMessages(field)[0] ?? new Message();
  }

  getText(field: number): string {
    return new TextDecoder().decode(this.getMessage(field).#bytes);
  }

  getInteger(field: number): number | undefined {
    return [...this.#readFields(field, WIRE_TYPES.varint, (reader) => reader.int32())][0];
  }
}

/** Reads an ONNX file's metadata and input without loading a runtime. Throws if `bytes` are not protobuf. */
export function readOnnxHeader(bytes: Uint8Array): OnnxHeader {
  const model = new Message(bytes);
  const input = model.getMessage(FIELDS.model.graph).getMessage(FIELDS.graph.input);
  const tensor = input.getMessage(FIELDS.valueInfo.type).getMessage(FIELDS.type.tensor);
  const dimensions = tensor.getMessage(FIELDS.tensor.shape).getMessages(FIELDS.shape.dimension);
  const entries = model.getMessages(FIELDS.model.metadata);
  return {
    metadata: new Map(entries.map((entry) => [entry.getText(FIELDS.entry.key), entry.getText(FIELDS.entry.value)])),
    input: {
      name: input.getText(FIELDS.valueInfo.name),
      isFloat16: tensor.getInteger(FIELDS.tensor.elementType) === FLOAT16,
      shape: dimensions.map((dimension) => dimension.getInteger(FIELDS.dimension.value)),
    },
  };
}
