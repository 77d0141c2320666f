export function computeQuantile(values: readonly number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * fraction))]!;
}

export function computeMedian(values: readonly number[]): number {
  return computeQuantile(values, 0.5);
}
