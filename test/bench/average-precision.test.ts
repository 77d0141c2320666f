import { expect, test } from 'vitest';
import { computeAveragePrecision, parseLabels } from './average-precision.ts';

const truth = parseLabels('0,0,10,10,1,1,0,0\r\n50,0,40,40,1,1,0,0,\r\n0,90,99,99,0,0,0,0\r\n\r\n', 10);

test('a false positive ranked between two true positives', () => {
  const rows = [
    [0, 0, 10, 10, 0.9, 0],
    [0, 90, 10, 10, 0.8, 0],
    [50, 0, 40, 40, 0.7, 0],
  ];
  // Precision is 1 at 51 recall points and 2/3 at the other 50.
  expect(computeAveragePrecision([{ truth, rows }], 10)).toEqual({
    AP: 83.5,
    AP50: 83.5,
    APvt: null,
    APt: 100,
    APs: null,
    APm: 100,
  });
});

test('a detection matches only at IoU thresholds up to its IoU', () => {
  const photo = { truth: truth.slice(0, 1), rows: [[0, 0, 10, 6.2, 0.9, 0]] };
  expect(computeAveragePrecision([photo], 10)).toMatchObject({ AP: 30, AP50: 100 });
});

test('parseLabels accepts any line ending and rejects an empty field', () => {
  expect(parseLabels('0,0,10,10,1,1,0,0\r50,0,40,40,1,1,0,0\r', 10)).toEqual(truth);
  expect(() => parseLabels(',0,10,10,1,1,0,0', 10)).toThrow(/six numbers/);
});
