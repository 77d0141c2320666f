/** Returns undefined for no values. */
export function computeMean(values: readonly number[]): number | undefined {
  return values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : undefined;
}

/** Interpolates linearly between ranks, as a spreadsheet's PERCENTILE does. Returns undefined for no values. */
export function computeQuantile(values: readonly number[], fraction: number): number | undefined {
  if (values.length === 0) return undefined;
  const sorted = Float64Array.from(values).sort();
  const rank = fraction * (sorted.length - 1);
  return sorted[Math.floor(rank)]! + (rank % 1) * (sorted[Math.ceil(rank)]! - sorted[Math.floor(rank)]!);
}

/** Returns the 95% Wilson score interval of a proportion. `trialCount` must be positive. */
export function computeWilsonInterval(eventCount: number, trialCount: number): { low: number; high: number } {
  const zSquared = 1.96 ** 2;
  const center = (eventCount + zSquared / 2) / (trialCount + zSquared);
  const variance = (eventCount * (trialCount - eventCount)) / trialCount + zSquared / 4;
  const margin = Math.sqrt(zSquared * variance) / (trialCount + zSquared);
  return { low: Math.max(0, center - margin), high: Math.min(1, center + margin) };
}
