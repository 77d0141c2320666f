import type { StudyVideo } from '../../src/counting/study/timeline.ts';
import { EMPTY_VIDEO_ANALYSIS, type VideoAnalysis } from '../../src/counting/video-analysis.ts';
import type { Zone } from '../../src/counting/zones.ts';
import { computeDistance, lerp, type Point } from '../../src/core/geometry.ts';
import type { Candidate } from '../../src/detection/detections.ts';
import {
  composeHomographies,
  createTranslation,
  invertHomography,
  projectBox,
  projectPoint,
  type Homography,
} from '../../src/registration/homography.ts';
import { TrackRecorder } from '../../src/tracking/track-recorder.ts';
import { TEST_FRAME_SIZE, TEST_TRACKING_MODEL } from './tracking.ts';
import { createSeededRandom } from './traffic.ts';

// A signalized four-arm junction. Ground coordinates are meters from its center, with y to the south.

export const ARM_NAMES = ['North', 'East', 'South', 'West'];
export const STEPS_PER_SECOND = 10;
export const PIXELS_PER_METER = 5.5;
/** The arms' lines are within the queues: the first waiting vehicle stands on one. */
const ARM_LINE_METERS = 15;
const STOP_LINE_METERS = 12;
const APPROACH_METERS = 110;
const CROSSWALK_METERS = 9;
const PHASE_SECONDS = { green: 12, total: 17 };

const MODEL = {
  ...TEST_TRACKING_MODEL,
  classes: [
    ...TEST_TRACKING_MODEL.classes,
    ...['Truck', 'Bus', 'Bicycle'].map((label) => ({ name: label.toLowerCase(), label, group: 'vehicle' })),
  ],
};
export const JUNCTION_LABELS = MODEL.classes.map(({ label }) => label);
const VEHICLE_TYPES = [
  { label: 'Car', length: 4.4, width: 1.8, cumulativeFraction: 0.78 },
  { label: 'Van', length: 5.2, width: 2, cumulativeFraction: 0.9 },
  { label: 'Truck', length: 8.5, width: 2.4, cumulativeFraction: 0.96 },
  { label: 'Bus', length: 11, width: 2.5, cumulativeFraction: 1 },
];

export interface SimulatedObject extends Point {
  id: number;
  label: string;
  length: number;
  width: number;
  /** In radians. */
  heading: number;
}

/** A vehicle's ground truth. Speeds are in meters per second. */
export interface SimulatedTrip {
  fromArmIndex: number;
  toArmIndex: number;
  label: string;
  entry?: { time: number; speed: number };
  exit?: { time: number; speed: number };
  /** When its center is 0.4 of its length past the entry line. Until then it may be said to stand on the line. */
  clearanceTime?: number;
  /** Its speed at each step between the two lines in which it is not waiting. */
  runningSpeeds: number[];
  waitingSeconds: number;
}

export interface JunctionSimulation {
  /** The objects at each step. */
  frames: SimulatedObject[][];
  trips: SimulatedTrip[];
  /** When each pedestrian passes the center line of an arm. */
  walks: { armIndex: number; time: number; isClockwise: boolean }[];
}

/** Returns the point at `radius` along an arm, and `lateral` to the right of an inbound driver. */
export function locateOnArm(armIndex: number, radius: number, lateral: number): Point {
  const [sin, cos] = [Math.sin((armIndex * Math.PI) / 2), Math.cos((armIndex * Math.PI) / 2)];
  return { x: radius * sin - lateral * cos, y: -radius * cos - lateral * sin };
}

function createRoute(from: number, to: number, lane: number) {
  const controlRadius = from === to ? 2 : (to - from + 4) % 4 === (lane > 0 ? 3 : 1) ? 4 : 2.5;
  const controls = [
    locateOnArm(from, 7, lane),
    locateOnArm(from, controlRadius, lane),
    locateOnArm(to, controlRadius, -lane),
    locateOnArm(to, 7, -lane),
  ];
  const curve = Array.from({ length: 41 }, (_, step) => {
    let points = controls;
    while (points.length > 1)
      points = points.slice(1).map(({ x, y }, index) => ({
        x: lerp(points[index]!.x, x, step / 40),
        y: lerp(points[index]!.y, y, step / 40),
      }));
    return points[0]!;
  });
  const points = [locateOnArm(from, APPROACH_METERS, lane), ...curve, locateOnArm(to, APPROACH_METERS, -lane)];
  const distances = [0];
  for (const [index, point] of points.slice(1).entries())
    distances.push(distances[index]! + computeDistance(points[index]!, point));
  const locate = (distance: number) => {
    const index = Math.max(
      1,
      distances.findIndex((each) => each > distance),
    );
    const [a, b] = [points[index - 1]!, points[index]!];
    const fraction = (distance - distances[index - 1]!) / (distances[index]! - distances[index - 1]!);
    return { x: lerp(a.x, b.x, fraction), y: lerp(a.y, b.y, fraction), heading: Math.atan2(b.y - a.y, b.x - a.x) };
  };
  return { meters: distances.at(-1)!, locate };
}

/** Vehicles follow the intelligent driver model, and each arm has a green phase of its own. */
export function simulateJunction(seconds: number, seed: number, drivingSide: 'left' | 'right'): JunctionSimulation {
  const random = createSeededRandom(seed);
  const lane = drivingSide === 'right' ? 1.9 : -1.9;
  const simulation: JunctionSimulation = { frames: [], trips: [], walks: [] };
  const createVehicle = (fromArmIndex: number) => {
    const [turn, typeSample] = [random(), random()];
    const toArmIndex = (fromArmIndex + (turn < 0.25 ? 1 : turn < 0.7 ? 2 : turn < 0.95 ? 3 : 0)) % 4;
    const type = VEHICLE_TYPES.find(
      ({ cumulativeFraction }) => toArmIndex === fromArmIndex || typeSample < cumulativeFraction,
    )!;
    const route = createRoute(fromArmIndex, toArmIndex, lane);
    const trip: SimulatedTrip = { fromArmIndex, toArmIndex, label: type.label, runningSpeeds: [], waitingSeconds: 0 };
    const id = simulation.trips.push(trip);
    return { id, trip, type, route, distance: 0, speed: 8, freeSpeed: 11 + 4 * random() };
  };
  const queues = ARM_NAMES.map((): ReturnType<typeof createVehicle>[] => []);

  for (let step = 0; step <= seconds * STEPS_PER_SECOND; step++) {
    const time = step / STEPS_PER_SECOND;
    const objects: SimulatedObject[] = [];
    queues.forEach((queue, armIndex) => {
      const phaseTime = (time + (4 - armIndex) * PHASE_SECONDS.total) % (4 * PHASE_SECONDS.total);
      if (random() < 1 / 150 && (queue.at(-1)?.distance ?? Infinity) > 25) queue.push(createVehicle(armIndex));
      queue.forEach((vehicle, index) => {
        const { id, trip, type, route, distance, speed } = vehicle;
        objects.push({ id, label: type.label, length: type.length, width: type.width, ...route.locate(distance) });
        const leader = queue[index - 1];
        const obstacles = leader ? [[leader.distance - leader.type.length / 2, leader.speed] as const] : [];
        const stopGap = APPROACH_METERS - STOP_LINE_METERS - distance - type.length / 2;
        if (phaseTime > PHASE_SECONDS.green && stopGap > (speed * speed) / 10)
          obstacles.push([APPROACH_METERS - STOP_LINE_METERS + 1.5, 0]);
        const pressures = obstacles.map(([position, obstacleSpeed]) => {
          const desiredGap = 2 + Math.max(0, speed + (speed * (speed - obstacleSpeed)) / 4);
          return (desiredGap / Math.max(0.3, position - distance - type.length / 2)) ** 2;
        });
        const turnOffset = (trip.toArmIndex - armIndex + 4) % 4;
        const turnSpeed = [3, 5.5, Infinity, 5.5][turnOffset]!;
        const turnDistance = Math.max(0, Math.abs(distance - route.meters / 2) - 6);
        const targetSpeed = Math.min(vehicle.freeSpeed, Math.sqrt(turnSpeed ** 2 + 3 * turnDistance));
        const acceleration = Math.max(-6, 2 * (1 - (speed / targetSpeed) ** 4 - Math.max(0, ...pressures)));
        vehicle.speed = Math.max(0, speed + acceleration / STEPS_PER_SECOND);
        vehicle.distance += vehicle.speed / STEPS_PER_SECOND;
        if (!trip.exit && vehicle.speed < 5 / 3.6) trip.waitingSeconds += 1 / STEPS_PER_SECOND;
        else if (trip.entry && !trip.exit) trip.runningSpeeds.push(vehicle.speed);
        const entryDistance = APPROACH_METERS - ARM_LINE_METERS;
        if (distance > entryDistance + 0.4 * type.length) trip.clearanceTime ??= time;
        for (const [kind, line] of [
          ['entry', entryDistance] as const,
          ['exit', route.meters - entryDistance] as const,
        ]) {
          if (distance < line && vehicle.distance >= line)
            trip[kind] = { time: time + (line - distance) / vehicle.speed, speed: vehicle.speed };
        }
      });
      queues[armIndex] = queue.filter(({ distance, route }) => distance < route.meters);
      if (random() < 1 / 500) simulation.walks.push({ armIndex, time: time + 8, isClockwise: random() < 0.5 });
    });
    for (const [index, walk] of simulation.walks.entries()) {
      if (Math.abs(time - walk.time) > 8) continue;
      const radius = CROSSWALK_METERS + (walk.isClockwise ? 0.8 : -0.8);
      const position = locateOnArm(walk.armIndex, radius, 1.3 * (time - walk.time) * (walk.isClockwise ? -1 : 1));
      objects.push({ id: -1 - index, label: 'Person', length: 1.2, width: 1.2, heading: 0, ...position });
    }
    simulation.frames.push(objects);
  }
  return simulation;
}

/** Returns the homography from the ground to the frame of a drone that drifts, yaws, bobs and shakes. */
export function createHoverCamera(degrees: number, zoom: number): (time: number) => Homography {
  return (time) => {
    const angle = ((degrees + 4 * Math.sin(time / 37)) * Math.PI) / 180;
    const scale = PIXELS_PER_METER * zoom * (1 + 0.03 * Math.sin(time / 23));
    const [cos, sin] = [scale * Math.cos(angle), scale * Math.sin(angle)];
    const x = TEST_FRAME_SIZE.width / 2 + 30 * Math.sin(time / 51) + Math.sin(11 * time);
    const y = TEST_FRAME_SIZE.height / 2 + 20 * Math.sin(time / 29) + Math.sin(7 * time);
    return [cos, -sin, x, sin, cos, y, 0, 0, 1];
  };
}

/** Returns the four arms and a ruler of 40 m, drawn on the frame at time 0 that `view` gives. */
export function createJunctionZones(view: Homography): Zone[] {
  const createLine = (name: string, ends: Point[]): Zone => {
    return { id: name, name, kind: 'gate', frameTime: 0, points: ends.map((point) => projectPoint(view, point)) };
  };
  return [
    ...ARM_NAMES.map((name, index) =>
      createLine(
        name,
        [-6, 6].map((lateral) => locateOnArm(index, ARM_LINE_METERS, lateral)),
      ),
    ),
    { ...createLine('Ruler', [locateOnArm(1, 20, 7), locateOnArm(1, 60, 7)]), role: 'ruler', lengthMeters: 40 },
  ];
}

export interface FilmingOptions {
  /** In simulation time, and multiples of a step. */
  start: number;
  end: number;
  camera(time: number): Homography;
  /** Whether an object is hidden from the detector. */
  isOccluded?(object: SimulatedObject, time: number): boolean;
}

/** Runs the tracker on noisy detections and poses: 5% of the boxes are missing, and 5% have a wrong class. */
export function filmJunction(
  { frames }: JunctionSimulation,
  id: string,
  { start, end, camera, isOccluded }: FilmingOptions,
  analysis: Partial<VideoAnalysis> = {},
): StudyVideo {
  const random = createSeededRandom(Math.round(start) + 1);
  const sampleNoise = (amplitude: number): number => amplitude * (random() + random() - 1);
  const range = { start: 0, end: end - start };
  const size = TEST_FRAME_SIZE;
  const plan = { detectionRange: range, registrationRange: range, frameRate: STEPS_PER_SECOND, longSide: size.width };
  const recorder = new TrackRecorder({ size, model: MODEL, plan });
  const firstStep = Math.round(start * STEPS_PER_SECOND);
  let previousView = camera(start);
  for (let step = firstStep; step < end * STEPS_PER_SECOND; step++) {
    const time = step / STEPS_PER_SECOND;
    const view = camera(time);
    const viewAngle = Math.atan2(view[3], view[0]);
    const detections = frames[step]!.flatMap((object): Candidate | [] => {
      const { x, y, length, width, heading, label } = object;
      const [cos, sin] = [Math.abs(Math.cos(heading + viewAngle)), Math.abs(Math.sin(heading + viewAngle))];
      const box = projectBox(view, { cx: x, cy: y, w: length * cos + width * sin, h: length * sin + width * cos });
      const isInFrame = box.cx > 0 && box.cy > 0 && box.cx < size.width && box.cy < size.height;
      if (!isInFrame || random() < 0.05 || isOccluded?.(object, time)) return [];
      const [cx, cy] = [box.cx + sampleNoise(1.2), box.cy + sampleNoise(1.2)];
      const [w, h] = [box.w * (1 + sampleNoise(0.1)), box.h * (1 + sampleNoise(0.1))];
      const detectedLabel = label !== 'Person' && random() < 0.05 ? 'Van' : label;
      return { cx, cy, w, h, score: 0.65 + sampleNoise(0.25), classIndex: JUNCTION_LABELS.indexOf(detectedLabel) };
    });
    const estimatedView = composeHomographies(view, createTranslation(sampleNoise(0.4), sampleNoise(0.4)));
    recorder.addFrame(
      (step - firstStep) / STEPS_PER_SECOND,
      detections.sort((a, b) => b.score - a.score),
      {
        pose: composeHomographies(invertHomography(estimatedView), camera(start)),
        frameMotion: composeHomographies(invertHomography(previousView), estimatedView),
        isLost: false,
      },
    );
    previousView = estimatedView;
  }
  const videoInfo = { size, duration: range.end, frameRate: STEPS_PER_SECOND };
  return {
    id,
    path: `${id}.mp4`,
    analysis: { ...EMPTY_VIDEO_ANALYSIS, videoInfo, trackingResult: recorder.getResult(true), ...analysis },
  };
}

/** The clock time of the simulation's time 0. */
export const SIMULATION_CLOCK_TIME = Date.UTC(2026, 4, 27, 7, 52, 0) / 1000;

/** Films a first flight that is cut into two files, and after a gap a second one that is turned and higher. */
export function filmThreeFiles(simulation: JunctionSimulation, ranges: [start: number, end: number][]): StudyVideo[] {
  const cameras = [createHoverCamera(10, 1), createHoverCamera(10, 1), createHoverCamera(160, 0.85)];
  const referenceView = cameras[0]!(ranges[0]![0]);
  // Feature matching is accurate to a pixel or two.
  const homography = [invertHomography(referenceView), cameras[2]!(ranges[2]![0]), createTranslation(1.5, -1)].reduce(
    composeHomographies,
  );
  const analyses: Partial<VideoAnalysis>[] = [
    { zones: createJunctionZones(referenceView) },
    {},
    { alignments: [{ referenceVideoId: 'part 1', referenceTime: 0, time: 0, homography }] },
  ];
  return ranges.map(([start, end], index) =>
    filmJunction(
      simulation,
      `part ${index + 1}`,
      { start, end, camera: cameras[index]! },
      { ...analyses[index], taggedStartTime: Math.floor(SIMULATION_CLOCK_TIME + start) },
    ),
  );
}
