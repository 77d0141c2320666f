type Stage = 'fileDecode' | 'preparation' | 'network' | 'boxDecoding' | 'nms' | 'ranking' | 'crops';

/** Milliseconds spent in each stage, and the megapixels of network input. */
export type StageTimings = Record<Stage | 'megapixels', number>;

export class Stopwatch {
  readonly timings: StageTimings = {
    fileDecode: 0,
    preparation: 0,
    network: 0,
    boxDecoding: 0,
    nms: 0,
    ranking: 0,
    crops: 0,
    megapixels: 0,
  };

  addTimings(timings: StageTimings): void {
    for (const key of Object.keys(timings) as (keyof StageTimings)[]) this.timings[key] += timings[key];
  }

  /** Measures `work` until it returns. A returned promise is not awaited, since other stages run meanwhile. */
  measureSync<T>(stage: Stage, work: () => T): T {
    const start = performance.now();
    const result = work();
    this.timings[stage] += performance.now() - start;
    return result;
  }

  async measureAsync<T>(stage: Stage, work: () => Promise<T>): Promise<T> {
    const start = performance.now();
    const result = await work();
    this.timings[stage] += performance.now() - start;
    return result;
  }
}
