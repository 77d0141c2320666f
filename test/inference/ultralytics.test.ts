import { expect, test } from 'vitest';
import { readModelFiles } from '../../src/app/read-model-files.ts';
import { detectObjects } from '../../src/detection/detect.ts';
import { getCorners } from '../../src/detection/detections.ts';
import { manifestCodec } from '../../src/detection/manifest.ts';
import { DEFAULT_DETECTION_SETTINGS } from '../../src/detection/settings.ts';
import { Stopwatch } from '../../src/detection/stopwatch.ts';
import { loadNetwork } from '../../src/inference/session.ts';
import { renderPixels } from '../support/thermal.ts';
import { createUltralyticsModel } from '../support/ultralytics-model.ts';

const BACKEND = { kind: 'wasm', precision: 'float32', threadCount: 1, isSoftwareAdapter: false } as const;
const DYNAMIC_SHAPE = ['batch', 3, 'height', 'width'];
const EMPTY_ROWS = [[0, 0, 0, 0, 0, 0]];

const readModel = (options) => readModelFiles([new File([createUltralyticsModel(options)], 'My Best.onnx')]);

/** Returns predictions as the columns of a raw head, followed by anchors that score 0. */
function toAnchorRows(predictions) {
  return predictions[0].map((_, channel) => [...predictions.map((each) => each[channel]), ...Array(20).fill(0)]);
}

async function detectWithModel(options, size = { width: 320, height: 200 }) {
  const network = await loadNetwork(await readModel(options), BACKEND, { onBusyChange() {}, onDeviceLost() {} });
  const readWindow = async (_, { width, height }) => renderPixels(width, height, () => [90, 120, 80]);
  const raster = { ...size, readWindow, close() {} };
  return detectObjects({ raster, network, settings: DEFAULT_DETECTION_SETTINGS, stopwatch: new Stopwatch() });
}

// The 200 rows of the image are centered in 320, or in 224 by a dynamic graph.
test.for([
  [
    'a raw head',
    {
      rows: toAnchorRows([
        [100, 110, 20, 40, 0.25, 0.75],
        [102, 111, 20, 40, 0, 0.5],
      ]),
    },
  ],
  ['a dynamic raw head', { rows: toAnchorRows([[100, 62, 20, 40, 0, 0.75]]), inputShape: DYNAMIC_SHAPE }],
  ['NMS in the graph', { rows: [[90, 90, 110, 130, 0.75, 1], ...EMPTY_ROWS] }],
  ['a fixed batch', { rows: [[90, 90, 110, 130, 0.75, 1]], inputShape: [2, 3, 320, 320] }],
  ['one channel', { rows: [[90, 90, 110, 130, 0.75, 1]], inputShape: [1, 1, 320, 320] }],
])('%s gives its best box, without the padding', async ([, options]) => {
  const { boxes, scores, classes } = await detectWithModel(options);
  expect([...boxes, ...scores, ...classes]).toEqual([100, 50, 20, 40, 0.75, 1]);
});

// Two long boats side by side at 45°, whose upright bounds are nearly the same.
const BOATS = [
  [150, 160, 100, 10],
  [159, 151, 100, 10],
];

test.for([
  ['a raw head', toAnchorRows(BOATS.map((box) => [...box, 0, 0.75, Math.PI / 4]))],
  ['rows', BOATS.map((box) => [...box, 0.75, 1, Math.PI / 4])],
])('oriented boxes from %s keep their corners, and adjacent ones stay apart', async ([, rows]) => {
  const detections = await detectWithModel({ rows, metadata: { task: 'obb' } });
  expect(detections.scores).toHaveLength(2);
  expect(detections.boxes[2]).toBeCloseTo(110 * Math.SQRT1_2, 3);
  const { x, y } = getCorners(detections, 0)[0];
  expect(x).toBeCloseTo(150 + 45 * Math.SQRT1_2, 3);
  expect(y).toBeCloseTo(100 + 55 * Math.SQRT1_2, 3);
});

test('a large image is cut into tiles that a fixed, non-square graph accepts', async () => {
  const options = { rows: [[150, 86, 170, 106, 0.75, 0]], inputShape: [1, 3, 192, 320] };
  // The graph reports one person in the middle of each of at least 4 × 3 tiles.
  const { scores } = await detectWithModel(options, { width: 1000, height: 500 });
  expect(scores.length).toBeGreaterThanOrEqual(12);
});

test('a score that is not a number fails the run', async () => {
  await expect(detectWithModel({ rows: toAnchorRows([[100, 110, 20, 40, NaN, 0]]) })).rejects.toThrow('not numbers');
});

test('class names give labels and groups, and the manifest can be stored', async () => {
  const names = `{0: 'pedestrian', 1: 'small vehicle', 2: "ship's_boat", 3: 'élan, 4: \\'x\\''}`;
  const { manifest } = await readModel({ rows: EMPTY_ROWS, metadata: { names } });
  expect(manifest.classes.map(({ label, group }) => [label, group])).toEqual([
    ['Person', 'person'],
    ['Small vehicle', 'vehicle'],
    ["Ship's boat", 'object'],
    ["Élan, 4: 'x'", 'object'],
  ]);
  expect(manifest.id).toMatch(/^my-best-[0-9a-f]{8}$/);
  expect(manifestCodec.decode(manifestCodec.encode(manifest))).toEqual(manifest);
});

test.for([
  [{ task: 'pose' }, 'Ultralytics pose model'],
  [{ task: 'segment' }, 'Ultralytics segmentation model'],
  [{ task: 'classify' }, 'Ultralytics classification model'],
  [{ head: 'RTDETRDecoder' }, 'Ultralytics RT-DETR model'],
  [{ task: '' }, 'Choose its manifest'],
  [{ names: JSON.stringify({ ...Array(601).fill('a') }) }, 'has 601 classes'],
])('a file that cannot be run is refused with its cause: %#', async ([metadata, message]) => {
  await expect(readModel({ rows: EMPTY_ROWS, metadata })).rejects.toThrow(message);
});

test.for([
  ['best.onnx', createUltralyticsModel({ rows: EMPTY_ROWS }).subarray(0, 60), 'is cut short'],
  ['best.pt', 'PK', 'yolo export model=best.pt format=onnx'],
])('an unreadable %s is refused', async ([name, content, message]) => {
  await expect(readModelFiles([new File([content], name)])).rejects.toThrow(message);
});
