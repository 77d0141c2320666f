import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { boxToRect } from '../../src/core/geometry.ts';
import { countCrossings } from '../../src/counting/counts.ts';
import { computeIou } from '../../src/detection/gcd.ts';
import { generateMotLines } from '../../src/export/traffic/mot.ts';
import { DEFAULT_FILTER } from '../../src/survey/survey.ts';
import { adjustForUncertainty, computeGcdCost, type CostFunction } from '../../src/tracking/association.ts';
import { VideoTracker } from '../../src/tracking/video-tracker.ts';
import { createTrackingConfig, detectSequences, getFrameTimes, renderGrayFrame } from './detect-sequences.ts';
import { createSequences, type Sequence } from './sequences.ts';

const { values } = parseArgs({
  options: {
    model: { type: 'string', default: 'fast' },
    python: { type: 'string', default: 'python3' },
    cached: { type: 'boolean' },
  },
});

const SOURCE_FRAME_RATE = 30;
const OUTPUT_DIRECTORY = 'test/.output/tracking';
/** ByteTrack's threshold. */
const MIN_IOU = 0.2;
const COST_FUNCTIONS: Record<string, CostFunction> = {
  gcd: computeGcdCost,
  iou: (predicted, _, detected) => (1 - computeIou(predicted, detected)) / (1 - MIN_IOU),
  'iou-widened': (predicted, variance, detected) =>
    (1 - computeIou(predicted, adjustForUncertainty(predicted, variance, detected))) / (1 - MIN_IOU),
};

function formatGroundTruthLines(sequence: Sequence, frameIndex: number): string[] {
  return sequence.getGroundTruth(frameIndex / SOURCE_FRAME_RATE).map(({ id, box }) => {
    const { x, y, width, height } = boxToRect(box);
    return `${[frameIndex + 1, id + 1, x + 1, y + 1, width, height, 1, 1, 1]}\n`;
  });
}

rmSync(OUTPUT_DIRECTORY, { recursive: true, force: true });
const sequences = await createSequences();
const detectionsBySequence = await detectSequences(sequences, SOURCE_FRAME_RATE, values.model, values.cached);

for (const [index, sequence] of sequences.entries()) {
  const { model, detections } = detectionsBySequence[index]!;
  const times = getFrameTimes(sequence, SOURCE_FRAME_RATE);
  const images = await Array.fromAsync(times, (time) => renderGrayFrame(sequence, time));
  for (const frameRate of [30, 10, 5]) {
    const frameIndices = [...times.keys()].filter((frameIndex) => frameIndex % (SOURCE_FRAME_RATE / frameRate) === 0);
    const directory = join(OUTPUT_DIRECTORY, sequence.kind, String(frameRate), sequence.name);
    mkdirSync(directory, { recursive: true });
    const truthLines = frameIndices.flatMap((frameIndex) => formatGroundTruthLines(sequence, frameIndex));
    writeFileSync(join(directory, 'truth.txt'), truthLines.join(''));
    for (const [name, costFunction] of Object.entries(COST_FUNCTIONS)) {
      const videoTracker = new VideoTracker(createTrackingConfig(sequence, model, frameRate), { costFunction });
      for (const frameIndex of frameIndices)
        videoTracker.addFrame(times[frameIndex]!, images[frameIndex]!, detections[frameIndex]!);
      const trafficCounts = countCrossings(videoTracker.getResult(true)!, [], DEFAULT_FILTER);
      writeFileSync(join(directory, `${name}.txt`), [...generateMotLines(trafficCounts, SOURCE_FRAME_RATE)].join(''));
    }
  }
}
execFileSync(values.python, [join(import.meta.dirname, 'score_mot.py'), OUTPUT_DIRECTORY], { stdio: 'inherit' });
