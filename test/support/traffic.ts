import sharp from 'sharp';
import type { Box, Point, Size } from '../../src/core/geometry.ts';
import {
  composeHomographies,
  createTranslation,
  IDENTITY_HOMOGRAPHY,
  projectBox,
  type Homography,
} from '../../src/registration/homography.ts';
import { drawSceneObject, getSceneObjectBox } from '../../scripts/samples/figures.ts';
import { drawSolidObject } from './scenes.ts';

/** A car that follows `route` at `speed` pixels per second from `departureTime`. At speed 0 it is parked. */
export interface Trip {
  route: Point[];
  speed: number;
  departureTime: number;
}

/** Synthetic traffic at a crossroads in the center of the frame, with ground truth. */
export interface TrafficScene {
  size: Size;
  carLength: number;
  trips: Trip[];
  /** Draws solid cars, for the tiny model. */
  isSolid?: boolean;
  /** From the ground to the frame. */
  getCameraPose?: (time: number) => Homography;
}

export interface GroundTruthObject {
  id: number;
  box: Box;
}

const CAR_COLORS = ['#e9ebec', '#a9231f', '#27508f', '#f1f1ee', '#d2a31c', '#b3b9bf'];

/** Returns a deterministic generator of numbers in [0, 1). */
export function createSeededRandom(seed: number): () => number {
  let state = seed;
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/** A drone that drifts by `pan` pixels and turns by `turn` degrees a second, and shakes by up to `shake` pixels. */
export function createDroneMotion({ width, height }: Size, { pan = { x: 0, y: 0 }, turn = 0, shake = 0 }) {
  return (time: number): Homography => {
    const getShakeOffset = (phase: number) =>
      (shake * (Math.sin(time * 11 + phase) + Math.sin(time * 23 + 2 * phase))) / 2;
    const angle = (turn * time * Math.PI) / 180;
    const rotation: Homography = [Math.cos(angle), -Math.sin(angle), 0, Math.sin(angle), Math.cos(angle), 0, 0, 0, 1];
    const centering = createTranslation(-width / 2 - pan.x * time, -height / 2 - pan.y * time);
    return composeHomographies(
      composeHomographies(centering, rotation),
      createTranslation(width / 2 + getShakeOffset(0), height / 2 + getShakeOffset(Math.PI)),
    );
  };
}

function getCarsAt({ trips, carLength: length }: TrafficScene, time: number) {
  return trips.flatMap(({ route, speed, departureTime }, id) => {
    let remainingDistance = speed * (time - departureTime);
    for (let leg = 1; leg < route.length && remainingDistance >= 0; leg++) {
      const [from, to] = [route[leg - 1]!, route[leg]!];
      const angle = Math.atan2(to.y - from.y, to.x - from.x);
      const [x, y] = [from.x + remainingDistance * Math.cos(angle), from.y + remainingDistance * Math.sin(angle)];
      remainingDistance -= Math.hypot(to.x - from.x, to.y - from.y);
      const color = CAR_COLORS[id % CAR_COLORS.length]!;
      if (remainingDistance < 0)
        return [{ id, kind: 'car' as const, x, y, length, heading: (angle * 180) / Math.PI, color }];
    }
    return [];
  });
}

export function isCenterInFrame({ cx, cy }: Box, { width, height }: Size): boolean {
  return cx >= 0 && cy >= 0 && cx < width && cy < height;
}

export function getGroundTruth(scene: TrafficScene, time: number): GroundTruthObject[] {
  const view = scene.getCameraPose?.(time) ?? IDENTITY_HOMOGRAPHY;
  const rotationDegrees = (Math.atan2(view[3], view[0]) * 180) / Math.PI;
  return getCarsAt(scene, time)
    .map((car) => ({
      id: car.id,
      box: projectBox(view, getSceneObjectBox({ ...car, heading: car.heading + rotationDegrees })),
    }))
    .filter(({ box }) => isCenterInFrame(box, scene.size));
}

function drawGround({ size: { width, height }, carLength }: TrafficScene): string {
  const random = createSeededRandom(7);
  const patches = Array.from({ length: 700 }, () => {
    const [x, y] = [width * (1.6 * random() - 0.3), height * (2 * random() - 0.5)];
    const fill = `hsl(${80 + 30 * random()},30%,${28 + 16 * random()}%)`;
    return `<circle cx="${x}" cy="${y}" r="${(width / 640) * (6 + 16 * random())}" fill="${fill}"/>`;
  });
  const roads = `M${-width} ${height / 2}H${2 * width}M${width / 2} ${-height}V${2 * height}`;
  const road = Math.max(3 * carLength, 72);
  return `<rect x="-100%" y="-100%" width="300%" height="300%" fill="#6a8049"/>${patches.join('')}
    <path d="${roads}" stroke="#a9a79f" stroke-width="${road * 1.2}"/><path d="${roads}" stroke="#62666a" stroke-width="${road}"/>
    <path d="${roads}" stroke="#dfdfd8" stroke-width="${carLength / 30}" stroke-dasharray="${carLength / 2}"/>`;
}

export function renderFrame(scene: TrafficScene, time: number): sharp.Sharp {
  const [a, c, e, b, d, f] = scene.getCameraPose?.(time) ?? IDENTITY_HOMOGRAPHY;
  const { width, height } = scene.size;
  const cars = getCarsAt(scene, time).map((car) =>
    scene.isSolid ? drawSolidObject(car, car.id) : drawSceneObject(car),
  );
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">
    <g transform="matrix(${[a, b, c, d, e, f]})">${drawGround(scene)}${cars.join('')}</g></svg>`;
  return sharp(Buffer.from(svg)).removeAlpha();
}

export async function renderJpegFrames(scene: TrafficScene, seconds: number, rate: number): Promise<Buffer[]> {
  const times = Array.from({ length: Math.round(seconds * rate) }, (_, frame) => frame / rate);
  return Promise.all(times.map((time) => renderFrame(scene, time).jpeg({ quality: 90 }).toBuffer()));
}

export function createRoute(...numbers: number[]): Point[] {
  return numbers.flatMap((x, index) => (index % 2 ? [] : [{ x, y: numbers[index + 1]! }]));
}

const FRAME_SIZE = { width: 640, height: 360 };
const EASTBOUND_ROUTE = createRoute(-40, 210, 700, 210);
const WESTBOUND_ROUTE = createRoute(680, 150, -60, 150);

/**
 * In its first 4 seconds, three cars pass the west arm (x = 180) eastward and two westward. Of those three, two go
 * on past the east arm (x = 460), as the two from the east did, and one turns south past y = 300.
 */
export const JUNCTION_SCENE: TrafficScene = {
  size: FRAME_SIZE,
  carLength: 44,
  getCameraPose: createDroneMotion(FRAME_SIZE, { pan: { x: 8, y: 3 }, turn: 2, shake: 2 }),
  trips: [
    { route: EASTBOUND_ROUTE, speed: 160, departureTime: -0.9 },
    { route: createRoute(-40, 210, 250, 210, 280, 225, 292, 255, 292, 420), speed: 150, departureTime: -0.2 },
    { route: EASTBOUND_ROUTE, speed: 170, departureTime: 0.6 },
    { route: WESTBOUND_ROUTE, speed: 160, departureTime: -0.8 },
    { route: WESTBOUND_ROUTE, speed: 160, departureTime: 0.1 },
    { route: createRoute(350, 50, 350, 0), speed: 0, departureTime: 0 },
  ],
};

/** Returns a camera pose over the junction, rotated by `degrees` and scaled by `zoom`. */
export function createRotatedPose(degrees: number, zoom = 1): Homography {
  const scaling: Homography = [
    zoom,
    0,
    (FRAME_SIZE.width * (1 - zoom)) / 2,
    0,
    zoom,
    (FRAME_SIZE.height * (1 - zoom)) / 2,
    0,
    0,
    1,
  ];
  return composeHomographies(createDroneMotion(FRAME_SIZE, { turn: degrees })(1), scaling);
}

/** Shows the same roads on mirrored ground, which no rotation can match. */
export const MIRRORED_POSE: Homography = [-1, 0, FRAME_SIZE.width, 0, 1, 0, 0, 0, 1];

/** `LOOP_SCENE` loops seamlessly at this period, as a fake camera's file must. */
export const LOOP_SECONDS = 4;
export const LOOP_SCENE: TrafficScene = {
  size: FRAME_SIZE,
  carLength: 44,
  getCameraPose: (time) => createTranslation(14 * Math.sin((time * Math.PI) / 2), 8 * Math.cos((time * Math.PI) / 2)),
  trips: [
    ...[-6, -4, -2, 0, 2].flatMap((departureTime) =>
      [EASTBOUND_ROUTE, WESTBOUND_ROUTE].map((route) => ({ route, speed: 130, departureTime })),
    ),
    { route: createRoute(350, 50, 350, 0), speed: 0, departureTime: 0 },
  ],
};
