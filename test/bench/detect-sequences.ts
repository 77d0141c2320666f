import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { rectToBox } from '../../src/core/geometry.ts';
import type { Candidate } from '../../src/detection/detections.ts';
import type { Manifest } from '../../src/detection/manifest.ts';
import { convertToGrayscale, type GrayImage } from '../../src/registration/grayscale.ts';
import type { TrackingConfig } from '../../src/tracking/track-recorder.ts';
import { openHarness } from '../support/harness/open.ts';
import type { Sequence } from './sequences.ts';

export interface SequenceDetections {
  model: Manifest;
  /** By frame. */
  detections: Candidate[][];
}

const CACHE_DIRECTORY = 'test/.output/sequence-detections';

export function getFrameTimes({ durationSeconds }: Sequence, frameRate: number): number[] {
  return Array.from({ length: durationSeconds * frameRate }, (_, frameIndex) => frameIndex / frameRate);
}

export async function renderGrayFrame(sequence: Sequence, time: number): Promise<GrayImage> {
  const data = new Uint8ClampedArray(await sequence.renderFrame(time).ensureAlpha().raw().toBuffer());
  return convertToGrayscale({ ...sequence.size, data });
}

export function createTrackingConfig(sequence: Sequence, model: Manifest, frameRate: number): TrackingConfig {
  const { size, durationSeconds } = sequence;
  const range = { start: 0, end: durationSeconds };
  return { size, model, plan: { detectionRange: range, registrationRange: range, frameRate, longSide: size.width } };
}

/** Runs the app's detector on each frame of each sequence. With `isCached`, reuses the results of an earlier call. */
export async function detectSequences(
  sequences: Sequence[],
  frameRate: number,
  modelId: string,
  isCached = false,
): Promise<SequenceDetections[]> {
  mkdirSync(CACHE_DIRECTORY, { recursive: true });
  const getCachePath = ({ name }: Sequence): string => join(CACHE_DIRECTORY, `${name}-${frameRate}.json`);
  const pendingSequences = sequences.filter((sequence) => !isCached || !existsSync(getCachePath(sequence)));
  if (pendingSequences.length > 0) {
    const harness = await openHarness();
    try {
      const { manifest: model } = await harness.loadModel(modelId, { backend: 'wasm', threadCount: 1 });
      const framePath = join(CACHE_DIRECTORY, 'frame.jpg');
      for (const sequence of pendingSequences) {
        const detections: Candidate[][] = [];
        for (const time of getFrameTimes(sequence, frameRate)) {
          await sequence
            .renderFrame(time)
            .jpeg({ quality: sequence.kind === 'queues' ? 85 : 95 })
            .toFile(framePath);
          const { rows } = await harness.detectFile(framePath, { longSide: sequence.size.width });
          detections.push(
            rows.map(([x, y, width, height, score, classIndex]) => ({
              ...rectToBox({ x, y, width, height }),
              score,
              classIndex,
            })),
          );
        }
        writeFileSync(getCachePath(sequence), JSON.stringify({ model, detections }));
      }
    } finally {
      await harness.close();
    }
  }
  return sequences.map((sequence) => JSON.parse(readFileSync(getCachePath(sequence), 'utf8')) as SequenceDetections);
}
