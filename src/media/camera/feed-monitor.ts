import type { GrayImage } from '../../registration/grayscale.ts';

/** `motionless` is a very steady hover, or a frozen image to which an analog receiver adds noise. */
export type FeedStatus = 'ok' | 'motionless' | 'frozen' | 'no-signal';

/** A feed is reported after it has been dead this long. A thermal camera's calibration freezes it for up to 1 s. */
export const FEED_TIMEOUT_SECONDS = 1.75;

export const MOTIONLESS_TIMEOUT_SECONDS = 10;

const BLOCK_SIZE = 20;
/** A block has moved if its mean changes by more than this. Noise averages out. */
const MIN_MEAN_CHANGE = 1.5;
/** A block has changed if its mean absolute difference exceeds this. Sensor noise or a subpixel drift does. */
const MIN_BLOCK_DIFFERENCE = 0.25;
/** A frozen image may still change in this fraction of its blocks: a controller's clock, or a blinking warning. */
const MAX_FROZEN_CHANGE_FRACTION = 0.05;
/** A block is flat if its intensity range is at most this. */
const MAX_FLAT_RANGE = 2;
/** A no-signal screen is flat or noise in at least this fraction of its blocks. The rest may be a message or a logo. */
const MIN_BLANK_FRACTION = 0.9;
/** A block is analog noise above this range, and this ratio of the mean gradient to the range. Sensor noise is weaker. */
const ANALOG_NOISE = { minRange: 64, minGradientRatio: 0.15 };

interface BlockStatistics {
  range: number;
  mean: number;
  /** The mean absolute differences to the pixel above, and to the reference image. */
  gradient: number;
  difference: number;
}

function computeBlockStatistics({ data, width, height }: GrayImage, reference: GrayImage): BlockStatistics[] {
  const blocks: BlockStatistics[] = [];
  for (let top = 1; top + BLOCK_SIZE <= height; top += BLOCK_SIZE) {
    for (let left = 0; left + BLOCK_SIZE <= width; left += BLOCK_SIZE) {
      let [min, max, sum, gradientSum, differenceSum] = [255, 0, 0, 0, 0];
      for (let rowStart = top * width + left; rowStart < (top + BLOCK_SIZE) * width; rowStart += width) {
        for (let index = rowStart; index < rowStart + BLOCK_SIZE; index++) {
          const value = data[index]!;
          min = Math.min(min, value);
          max = Math.max(max, value);
          sum += value;
          gradientSum += Math.abs(value - data[index - width]!);
          differenceSum += Math.abs(value - reference.data[index]!);
        }
      }
      const area = BLOCK_SIZE ** 2;
      blocks.push({
        range: max - min,
        mean: sum / area,
        gradient: gradientSum / area,
        difference: differenceSum / area,
      });
    }
  }
  return blocks;
}

export function isFeedDead(status: FeedStatus): status is 'frozen' | 'no-signal' {
  return status === 'frozen' || status === 'no-signal';
}

/** Detects a video feed that still delivers frames, but no longer shows the camera's view. */
export class FeedMonitor {
  /** The frame at the last change. Comparing with it, and not with the previous frame, accumulates a slow drift. */
  #reference?: { time: number; image: GrayImage };
  /** The blocks at the last motion. */
  #motionReference?: { time: number; blocks: BlockStatistics[] };
  #lastSignalTime?: number;
  #status: FeedStatus = 'ok';

  /** `time` is in seconds. All images must have the same size. */
  addFrame(time: number, image: GrayImage): FeedStatus {
    this.#reference ??= { time, image };
    const blocks = computeBlockStatistics(image, this.#reference.image);
    const computeFraction = (predicate: (block: BlockStatistics, index: number) => boolean): number =>
      blocks.filter(predicate).length / blocks.length;
    const changedFraction = computeFraction(({ difference }) => difference > MIN_BLOCK_DIFFERENCE);
    if (changedFraction > MAX_FROZEN_CHANGE_FRACTION) this.#reference = { time, image };
    const { blocks: referenceBlocks } = (this.#motionReference ??= { time, blocks });
    const movedFraction = computeFraction(
      ({ mean }, index) => Math.abs(mean - referenceBlocks[index]!.mean) > MIN_MEAN_CHANGE,
    );
    if (movedFraction > MAX_FROZEN_CHANGE_FRACTION) this.#motionReference = { time, blocks };
    const blankFraction = computeFraction(
      ({ range, gradient }) =>
        range <= MAX_FLAT_RANGE || (range > ANALOG_NOISE.minRange && gradient > ANALOG_NOISE.minGradientRatio * range),
    );
    if (blankFraction < MIN_BLANK_FRACTION || this.#lastSignalTime === undefined) this.#lastSignalTime = time;

    const isFrozen = time - this.#reference.time >= FEED_TIMEOUT_SECONDS;
    // When a frozen image turns blank, the alarm continues without a gap.
    const isBlank = time - this.#lastSignalTime >= (isFeedDead(this.#status) ? Number.MIN_VALUE : FEED_TIMEOUT_SECONDS);
    const isMotionless = time - this.#motionReference.time >= MOTIONLESS_TIMEOUT_SECONDS;
    this.#status = isBlank ? 'no-signal' : isFrozen ? 'frozen' : isMotionless ? 'motionless' : 'ok';
    return this.#status;
  }
}
