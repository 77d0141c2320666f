import type { Size } from '../core/geometry.ts';
import type { GroundResolution } from '../core/raster.ts';
import type { Candidate } from './detections.ts';
import type { Manifest, ModelClass } from './manifest.ts';

export function computeGeometricMean([min, max]: readonly [number, number]): number {
  return Math.sqrt(min * max);
}

export function isConfident({ score, classIndex }: Candidate, { classes, groups }: Manifest): boolean {
  return score >= groups.find(({ name }) => name === classes[classIndex]!.group)!.confidenceThreshold;
}

/** What an image's georeference says about the size of its pixels. */
export type GroundScale = { getResolution: GroundResolution } & (
  | {
      source: 'mosaic';
      /** A pixel's width on the ground divided by its height. */
      pixelAspectRatio: number;
    }
  | {
      source: 'height-tag';
      /** The true resolution may be this many times as coarse. */
      maxErrorFactor: number;
    }
);

/** Returns the labels whose typical objects are smaller, at this resolution, than any that the model was trained on. */
export function findUnresolvedLabels({ classes, objectSizeRangePixels }: Manifest, metersPerPixel: number): string[] {
  const isUnresolved = ({ sizeRangeMeters }: ModelClass): boolean =>
    !!sizeRangeMeters && computeGeometricMean(sizeRangeMeters) / metersPerPixel < objectSizeRangePixels[0];
  return [...Map.groupBy(classes, ({ label }) => label)].flatMap(([label, members]) =>
    members.every(isUnresolved) ? [label] : [],
  );
}

/** Meters per pixel at the nearest and the farthest part of an image. */
export interface ResolutionRange {
  near: number;
  far: number;
}

export function sampleResolutionRange(
  getResolution: GroundResolution,
  { width, height }: Size,
): ResolutionRange | undefined {
  const fractions = [0.02, 0.25, 0.5, 0.75, 0.98];
  const samples = fractions.flatMap((y) => fractions.map((x) => getResolution({ x: x * width, y: y * height })));
  const validSamples = samples.filter((sample) => sample !== undefined);
  if (validSamples.length === 0) return undefined;
  // A sample with no resolution is above the horizon, so the far side is at infinity.
  return {
    near: Math.min(...validSamples),
    far: validSamples.length < samples.length ? Infinity : Math.max(...validSamples),
  };
}

/** Estimates the resolution from the typical sizes of confident detections. Undefined if there are none. */
export function estimateResolutionRange(
  objects: readonly Candidate[],
  manifest: Manifest,
): ResolutionRange | undefined {
  const samples = objects
    .filter((candidate) => isConfident(candidate, manifest))
    .flatMap(({ w, h, classIndex }) => {
      const { sizeRangeMeters } = manifest.classes[classIndex]!;
      return sizeRangeMeters ? [computeGeometricMean(sizeRangeMeters) / Math.max(w, h)] : [];
    })
    .sort((a, b) => a - b);
  if (samples.length === 0) return undefined;
  return { near: samples[Math.floor(samples.length * 0.1)]!, far: samples[Math.floor(samples.length * 0.9)]! };
}
