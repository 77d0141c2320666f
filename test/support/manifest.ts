import { parseManifest } from '../../src/detection/manifest.ts';

/** A fixed manifest for tests of preprocessing and postprocessing. */
export const TEST_MANIFEST_JSON = {
  format: 1,
  id: 'test',
  name: 'Test',
  groups: [
    { name: 'person', label: 'People', confidence: 0.3 },
    { name: 'vehicle', label: 'Vehicles', confidence: 0.3 },
  ],
  classes: [
    { name: 'person', label: 'Person', group: 'person', metres: [0.2, 3] },
    { name: 'car', label: 'Car', group: 'vehicle', metres: [1.4, 8] },
  ],
  input: { name: 'image', layout: 'rgba-uint8', pad: [114, 114, 114], multiple: 32 },
  outputs: { logits: 'logits', deltas: 'deltas' },
  anchors: { layout: 'grid', strides: [8, 16], grid: 2, scale: 2 },
  deltas: { centre: 0.25, size: 0.5, maxLogSize: 4 },
  objectPixels: [4, 200],
  nms: { gcd: 0.72, iou: 0.5 },
  files: { int8: { path: 'test.onnx', bytes: 1, sha256: '0'.repeat(64) } },
};

export const TEST_MANIFEST = parseManifest(TEST_MANIFEST_JSON);
