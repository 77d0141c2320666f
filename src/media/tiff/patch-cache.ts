import type { PackedPixels } from './packed-pixels.ts';

/** The memory overhead of an entry, in pixels. */
const OVERHEAD_PIXELS = 64;

const getEntryCost = (patch: PackedPixels | null): number => OVERHEAD_PIXELS + (patch?.words.length ?? 0);

/** An LRU cache of decoded patches. Null is a patch with no data. */
export class PatchCache {
  readonly maxPixels: number;
  readonly #patches = new Map<string, PackedPixels | null>();
  #totalCost = 0;

  constructor(maxPixels: number) {
    this.maxPixels = maxPixels;
  }

  get(key: string): PackedPixels | null | undefined {
    const patch = this.#patches.get(key);
    return patch === undefined ? undefined : this.set(key, patch);
  }

  set(key: string, patch: PackedPixels | null): PackedPixels | null {
    this.#delete(key);
    this.#patches.set(key, patch);
    this.#totalCost += getEntryCost(patch);
    while (this.#totalCost > this.maxPixels) this.#delete(this.#patches.keys().next().value!);
    return patch;
  }

  clear(): void {
    this.#patches.clear();
    this.#totalCost = 0;
  }

  #delete(key: string): void {
    const patch = this.#patches.get(key);
    if (patch !== undefined) this.#totalCost -= getEntryCost(patch);
    this.#patches.delete(key);
  }
}
