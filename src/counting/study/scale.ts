import { computeDistance, type Point } from '../../core/geometry.ts';
import { createGroundProjector, MIN_HEIGHT_METERS } from '../../geo/ground-projection.ts';
import { computeFocalLength, findTelemetrySample } from '../../geo/telemetry.ts';
import type { Zone } from '../zones.ts';
import type { Junction } from './junction.ts';
import { computeMean, computeQuantile } from './statistics.ts';
import type { StudyFrame } from './timeline.ts';

export interface StudyScale {
  /** With `nominal`, a typical vehicle is assumed to be `CAR_LENGTH_METERS` long. That only detects waiting. */
  source: 'ruler' | 'telemetry' | 'nominal';
  /** Undefined if the telemetry has none, in which case the view is assumed to be nadir. */
  pitchDegrees?: number;
  /** Returns meters from the junction's center, with x to the right and y up. Undefined near the horizon. */
  projectToMeters(point: Point): Point | undefined;
}

/** Why speeds and trajectories are withheld. */
export type ScaleProblem = { kind: 'missing' | 'tilted' } | { kind: 'implausible'; carLengthMeters: number };

const CAR_LENGTH_METERS = 4.5;
/** The range of a plausible median box length of cars. Boxes of blurred cars are too long. */
const PLAUSIBLE_CAR_METERS = { min: 3.2, max: 7 };
/** The maximum ratio between the arms' median car lengths in a nadir view. */
const MAX_ARM_LENGTH_RATIO = 1.25;
const MIN_CAR_COUNT = 5;

/** `zones` are in the study's frame. A ruler takes precedence over the telemetry's height, but not over its pitch. */
export function createScale(
  { video: { analysis }, time }: StudyFrame,
  zones: readonly Zone[],
  { center }: Junction,
  vehicleLengthPixels: number,
): StudyScale {
  const { size } = analysis.trackingResult!;
  const sample = analysis.telemetry && findTelemetrySample(analysis.telemetry, time);
  const focalLength = sample && computeFocalLength(sample, size);
  const cameraProjector =
    focalLength &&
    createGroundProjector(
      {
        focalLength,
        center: { x: size.width / 2, y: size.height / 2 },
      },
      { yaw: 0, pitch: sample.attitude?.pitch ?? -90, roll: 0 },
    );
  const camera = cameraProjector && cameraProjector(center) ? cameraProjector : undefined;
  const project = camera ?? (({ x, y }: Point): Point => ({ x, y: -y }));
  const origin = project(center)!;
  const createResult = (source: StudyScale['source'], metersPerUnit: number): StudyScale => ({
    source,
    pitchDegrees: camera && sample!.attitude?.pitch,
    projectToMeters(point) {
      const projected = project(point);
      return projected && { x: (projected.x - origin.x) * metersPerUnit, y: (projected.y - origin.y) * metersPerUnit };
    },
  });

  const rulerScales = zones.flatMap(({ role, lengthMeters, points }) => {
    const [a, b] = points.map(project);
    return role === 'ruler' && lengthMeters && a && b ? lengthMeters / computeDistance(a, b) : [];
  });
  if (rulerScales.length > 0) return createResult('ruler', computeMean(rulerScales)!);
  if (camera && (sample!.heightMeters ?? 0) >= MIN_HEIGHT_METERS)
    return createResult('telemetry', sample!.heightMeters!);
  const vehicleEnd = project({ x: center.x + vehicleLengthPixels, y: center.y })!;
  return createResult('nominal', CAR_LENGTH_METERS / computeDistance(origin, vehicleEnd));
}

/** Checks the scale against the lengths, in meters, of the cars that crossed each arm. */
export function findScaleProblem(scale: StudyScale, carLengthsByArm: readonly number[][]): ScaleProblem | undefined {
  if (scale.source === 'nominal') return { kind: 'missing' };
  const medians = carLengthsByArm
    .filter(({ length }) => length >= MIN_CAR_COUNT)
    .map((lengths) => computeQuantile(lengths, 0.5)!);
  if (medians.length === 0) return undefined;
  if (scale.pitchDegrees === undefined && Math.max(...medians) > MAX_ARM_LENGTH_RATIO * Math.min(...medians))
    return { kind: 'tilted' };
  const carLengthMeters = computeMean(medians)!;
  const isPlausible = carLengthMeters >= PLAUSIBLE_CAR_METERS.min && carLengthMeters <= PLAUSIBLE_CAR_METERS.max;
  return isPlausible ? undefined : { kind: 'implausible', carLengthMeters };
}
