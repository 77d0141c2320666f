import { parseArgs } from 'node:util';
import { getBoxCenter } from '../../src/core/geometry.ts';
import { countCrossings, filterTracks, getTrackLabel } from '../../src/counting/counts.ts';
import { computeIou } from '../../src/detection/gcd.ts';
import { CameraMotionEstimator } from '../../src/registration/camera-motion.ts';
import { projectPoint } from '../../src/registration/homography.ts';
import { DEFAULT_FILTER } from '../../src/survey/survey.ts';
import { solveLinearAssignment } from '../../src/tracking/association.ts';
import { DEFAULT_TRACKER_PARAMETERS, type TrackerParameters } from '../../src/tracking/parameters.ts';
import { TrackRecorder } from '../../src/tracking/track-recorder.ts';
import { getFramePose, interpolateBoxes, type TrackingResult } from '../../src/tracking/tracking-result.ts';
import { createZoneFixture } from '../support/tracking.ts';
import { createTrackingConfig, detectSequences, getFrameTimes, renderGrayFrame } from './detect-sequences.ts';
import { createQueueSequence } from './queue-sequences.ts';
import { createPhotoSequence, type Sequence } from './sequences.ts';

const { values } = parseArgs({ options: { model: { type: 'string', default: 'fast' }, cached: { type: 'boolean' } } });

const SOURCE_FRAME_RATE = 10;
/** As fractions of the frame's width. The middle four are within the queues. */
const GATE_POSITIONS = [0.2, 0.35, 0.45, 0.55, 0.65, 0.8];
const MIN_IOU = 0.3;
const { timeoutSeconds } = DEFAULT_TRACKER_PARAMETERS;
/** Each of these disables one rule. */
const ABLATIONS: Partial<TrackerParameters>[] = [
  {},
  { timeoutSeconds: { ...timeoutSeconds, stationary: timeoutSeconds.moving } },
  { timeoutSeconds: { ...timeoutSeconds, duplicate: Infinity } },
  { duplicateOverlap: Infinity },
  { duplicateSimilarity: Infinity },
  { initialSearchVariance: 0 },
  { searchGrowth: 1e6 },
  { turnSearchVariance: 0 },
  { scoreChangeCost: 0 },
  { maxViewCount: 1 },
  { minDetectionRate: -1 },
  { minNeighborCount: Infinity },
];

/** Returns the true number of crossings, and the sum of absolute count errors over gates and directions. */
function computeCountError(sequence: Sequence, result: TrackingResult): { crossingCount: number; error: number } {
  const positions = [...result.frameTimes].flatMap((time, frameIndex) =>
    sequence
      .getGroundTruth(time)
      .map(({ id, box }) => ({ id, ...projectPoint(getFramePose(result, frameIndex), getBoxCenter(box)) })),
  );
  const paths = [...Map.groupBy(positions, ({ id }) => id).values()];
  const totals = { crossingCount: 0, error: 0 };
  for (const x of GATE_POSITIONS.map((fraction) => fraction * sequence.size.width)) {
    const gate = createZoneFixture('Gate', x, -20, x, sequence.size.height + 20);
    const { crossings } = countCrossings(result, [gate], DEFAULT_FILTER).zoneCounts[0]!;
    const vehicleCrossings = crossings.filter(({ trackIndex }) => getTrackLabel(result, trackIndex) !== 'Person');
    for (const [direction, sign] of [
      ['left', -1],
      ['right', 1],
    ] as const) {
      const expected = paths.filter((path) => sign * path[0]!.x < sign * x && sign * path.at(-1)!.x > sign * x).length;
      totals.crossingCount += expected;
      totals.error += Math.abs(vehicleCrossings.filter((each) => each.direction === direction).length - expected);
    }
  }
  return totals;
}

/** Returns IDF1 in percent. For `queues`, whose parked cars have no ground truth, returns identity recall. */
function computeIdentityScore(sequence: Sequence, result: TrackingResult): number {
  const trackIndices = filterTracks(result, DEFAULT_FILTER);
  const frames = Array.from(result.frameTimes, (time) => ({
    objects: sequence.getGroundTruth(time),
    boxes: interpolateBoxes(result, trackIndices, time),
  }));
  const overlaps = frames.flatMap(({ objects, boxes }) =>
    objects.flatMap(({ id, box }) =>
      boxes
        .filter((each) => computeIou(box, each.box) >= MIN_IOU)
        .map(({ trackIndex }) => ({ row: id, column: trackIndex })),
    ),
  );
  const pairs = [...Map.groupBy(overlaps, ({ row, column }) => `${row},${column}`).values()];
  const assignment = solveLinearAssignment(
    pairs.map((group) => ({ ...group[0]!, cost: 1 - group.length / frames.length })),
  );
  const matchCount = assignment.reduce((sum, { cost }) => sum + (1 - cost) * frames.length, 0);
  const objectCount = frames.flatMap(({ objects }) => objects).length;
  const boxCount = sequence.kind === 'queues' ? objectCount : frames.flatMap(({ boxes }) => boxes).length;
  return (200 * matchCount) / (objectCount + boxCount);
}

const sequences = await Promise.all([
  ...[12, 17, 26].flatMap((carPixels) =>
    (['minsk', 'munich'] as const).map((site) => createQueueSequence(site, carPixels)),
  ),
  ...[0.25, 0.5, 0.75].map(createPhotoSequence),
]);
const detectionsBySequence = await detectSequences(sequences, SOURCE_FRAME_RATE, values.model, values.cached);
const scores = [];
for (const [index, sequence] of sequences.entries()) {
  const { model, detections } = detectionsBySequence[index]!;
  for (const frameRate of [10, 5]) {
    const camera = new CameraMotionEstimator(sequence.size);
    const frames = await Array.fromAsync(getFrameTimes(sequence, frameRate), async (time) => {
      const candidates = detections[Math.round(time * SOURCE_FRAME_RATE)]!;
      return { time, candidates, motion: camera.estimateMotion(await renderGrayFrame(sequence, time), candidates) };
    });
    for (const ablation of ABLATIONS) {
      const recorder = new TrackRecorder(createTrackingConfig(sequence, model, frameRate), ablation);
      for (const { time, candidates, motion } of frames) recorder.addFrame(time, candidates, motion);
      const result = recorder.getResult(true);
      scores.push({
        name: `${frameRate} fps, ${Object.keys(ablation).map((key) => `without ${key}`)[0] ?? 'all rules'}`,
        kind: sequence.kind,
        identityScore: computeIdentityScore(sequence, result),
        ...(sequence.kind === 'queues' ? computeCountError(sequence, result) : { crossingCount: 0, error: 0 }),
      });
    }
  }
}

for (const [name, rows] of Map.groupBy(scores, (row) => row.name)) {
  const sumField = (field: 'error' | 'crossingCount'): number => rows.reduce((sum, row) => sum + row[field], 0);
  const formatMeanScore = (kind: Sequence['kind']): string => {
    const rowsOfKind = rows.filter((row) => row.kind === kind);
    return (rowsOfKind.reduce((sum, row) => sum + row.identityScore, 0) / rowsOfKind.length).toFixed(1);
  };
  console.log(
    `${name}: ${sumField('error')} errors in ${sumField('crossingCount')} crossings, ` +
      `identity recall ${formatMeanScore('queues')} in queues, IDF1 ${formatMeanScore('photos')} in photos`,
  );
}
