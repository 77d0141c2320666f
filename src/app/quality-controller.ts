import type { DetailLevel } from '../detection/settings.ts';

export interface QualityLevel {
  /** The long side of the model input, in pixels. */
  longSide: number;
  usesLargerModel: boolean;
}

/**
 * Frame times in milliseconds. The resolution is reduced only above `resolution`, since a person whom the model cannot
 * resolve is missed at any frame rate. The larger model is used only below `largerModel`.
 */
const FRAME_TIME_LIMITS: Record<DetailLevel, { resolution: number; largerModel: number }> = {
  quick: { resolution: 125, largerModel: 25 },
  standard: { resolution: 1000, largerModel: 40 },
  thorough: { resolution: 2000, largerModel: 500 },
};
const LONG_SIDES = [480, 640, 800, 960, 1280, 1600, 1920];
/** A higher level is tried only if its predicted frame time is below this fraction of its limit. */
const UPGRADE_HEADROOM = 0.8;
const LARGER_MODEL_COST_RATIO = 1.5;
/** A decision takes the median of `maxCount` frames, or of at least `minCount` that total `milliseconds`. */
const SAMPLE_WINDOW = { minCount: 3, maxCount: 7, milliseconds: 2000 };
/** The delay before a level that was too slow is tried again. It doubles each time. */
const INITIAL_BACKOFF_MILLISECONDS = 20_000;

function estimateCost({ longSide, usesLargerModel }: QualityLevel): number {
  return longSide ** 2 * (usesLargerModel ? LARGER_MODEL_COST_RATIO : 1);
}

/** Selects the live input size and model. It starts at the source's resolution, and lets the frame rate drop first. */
export class QualityController {
  /** By ascending cost. */
  readonly #levels: QualityLevel[];
  readonly #detail: DetailLevel;
  #levelIndex: number;
  #frameTimes: number[] = [];
  #backoff = { endTime: 0, duration: INITIAL_BACKOFF_MILLISECONDS };

  constructor(sourceLongSide: number, detail: DetailLevel, hasLargerModel: boolean) {
    const maxLongSide = Math.min(sourceLongSide, LONG_SIDES.at(-1)!);
    const longSides = [...LONG_SIDES.filter((side) => side < maxLongSide), maxLongSide];
    this.#levels = longSides.map((longSide) => ({ longSide, usesLargerModel: false }));
    this.#levelIndex = this.#levels.length - 1;
    if (hasLargerModel) this.#levels.push({ longSide: maxLongSide, usesLargerModel: true });
    this.#detail = detail;
  }

  get qualityLevel(): QualityLevel {
    return this.#levels[this.#levelIndex]!;
  }

  /** Records a frame's duration at the current level. `now` is a timestamp in milliseconds. */
  recordFrameTime(milliseconds: number, now: number): void {
    const count = this.#frameTimes.push(milliseconds);
    const total = this.#frameTimes.reduce((a, b) => a + b);
    if (count < (total < SAMPLE_WINDOW.milliseconds ? SAMPLE_WINDOW.maxCount : SAMPLE_WINDOW.minCount)) return;
    const timePerCost = this.#frameTimes.sort((a, b) => a - b)[count >> 1]! / estimateCost(this.qualityLevel);
    this.#frameTimes = [];
    const limits = FRAME_TIME_LIMITS[this.#detail];
    const estimateLoad = (level: QualityLevel): number =>
      (timePerCost * estimateCost(level)) / (level.usesLargerModel ? limits.largerModel : limits.resolution);
    const nextLevel = this.#levels[this.#levelIndex + 1];
    if (this.#levelIndex > 0 && estimateLoad(this.qualityLevel) > 1) {
      this.#levelIndex = Math.max(
        0,
        this.#levels.findLastIndex((level) => estimateLoad(level) <= 1),
      );
      this.#backoff = { endTime: now + this.#backoff.duration, duration: 2 * this.#backoff.duration };
    } else if (nextLevel && now >= this.#backoff.endTime && estimateLoad(nextLevel) < UPGRADE_HEADROOM) {
      this.#levelIndex++;
    }
  }
}
