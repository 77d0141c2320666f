import { boxToRect } from '../../core/geometry.ts';
import { getTrackClassIndex, type TrafficCounts } from '../../counting/counts.ts';
import { interpolateBoxes } from '../../tracking/tracking-result.ts';
import { roundToDecimals } from '../csv-text.ts';

/** Yields the MOTChallenge lines of each frame. Frames, IDs, pixels and classes are 1-based. */
export function* generateMotLines(
  { trackingResult, trackIndices }: Pick<TrafficCounts, 'trackingResult' | 'trackIndices'>,
  frameRate: number,
): Generator<string> {
  const { pointOffsets, frameIndices, confidences } = trackingResult.tracks;
  const tracksByFirstFrame = Map.groupBy(trackIndices, (trackIndex) => frameIndices[pointOffsets[trackIndex]!]!);
  let activeTracks: number[] = [];
  for (const [frameIndex, time] of trackingResult.frameTimes.entries()) {
    activeTracks = [...activeTracks, ...(tracksByFirstFrame.get(frameIndex) ?? [])].filter(
      (trackIndex) => frameIndices[pointOffsets[trackIndex + 1]! - 1]! >= frameIndex,
    );
    const lines = interpolateBoxes(trackingResult, activeTracks, time).map(({ trackIndex, box }) => {
      const { x, y, width, height } = boxToRect(box);
      const values = [x + 1, y + 1, width, height, confidences[trackIndex]!].map((value) => roundToDecimals(value, 2));
      return `${[Math.round(time * frameRate) + 1, trackIndex + 1, ...values, getTrackClassIndex(trackingResult, trackIndex) + 1, -1, -1].join()}\n`;
    });
    yield lines.join('');
  }
}
