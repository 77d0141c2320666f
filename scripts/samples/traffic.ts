import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { computeDistance, type Point } from '../../src/core/geometry.ts';
import type { SceneObject } from './figures.ts';
import {
  createCar,
  createRandomRange,
  drawGrass,
  drawGrove,
  drawObjects,
  renderDrawing,
  repeatSvg,
  UNITS_PER_METER,
} from './drawing.ts';

const GROUND_SIZE = { width: 640, height: 480 };
const CENTER = { x: GROUND_SIZE.width / 2, y: GROUND_SIZE.height / 2 };
const DURATION_SECONDS = 15;
const FRAME_RATE = 10;
/** In units per second, which is 32 km/h. */
const SPEED = 90;
const LANE_OFFSET = 22;
/** The distance from the center at which a turn starts. */
const TURN_DISTANCE = 70;
const ARM_DISTANCE = 125;
const MIN_CAR_SEPARATION = 43;
/** Clockwise. */
const ARM_NAMES = ['North', 'East', 'South', 'West'];

interface Trip {
  fromArmIndex: number;
  toArmIndex: number;
  /** When the car reaches the start of the turn. */
  entryTime: number;
}

/** Returns the point at `distance` along an arm, and `offset` to the right of an outbound driver. */
function getArmPoint(armIndex: number, distance: number, offset: number): Point {
  const [sin, cos] = [Math.sin((armIndex * Math.PI) / 2), Math.cos((armIndex * Math.PI) / 2)];
  return { x: CENTER.x + distance * sin + offset * cos, y: CENTER.y - distance * cos + offset * sin };
}

/** Follows the inbound lane, a quadratic Bézier curve, and the outbound lane. */
function getTripPoint({ fromArmIndex, toArmIndex, entryTime }: Trip, time: number): Point {
  const start = getArmPoint(fromArmIndex, TURN_DISTANCE, -LANE_OFFSET);
  const end = getArmPoint(toArmIndex, TURN_DISTANCE, LANE_OFFSET);
  const controlDistance = [0, -LANE_OFFSET, 0, LANE_OFFSET][(toArmIndex - fromArmIndex + 4) % 4]!;
  const control = getArmPoint(fromArmIndex, controlDistance, -LANE_OFFSET);
  const curveLength = computeDistance(start, control) + computeDistance(control, end);
  const distance = SPEED * (time - entryTime);
  if (distance < 0) return getArmPoint(fromArmIndex, TURN_DISTANCE - distance, -LANE_OFFSET);
  if (distance > curveLength) return getArmPoint(toArmIndex, TURN_DISTANCE + distance - curveLength, LANE_OFFSET);
  const t = distance / curveLength;
  const interpolate = (axis: 'x' | 'y'): number =>
    (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * control[axis] + t ** 2 * end[axis];
  return { x: interpolate('x'), y: interpolate('y') };
}

const FRAME_TIMES = Array.from({ length: DURATION_SECONDS * FRAME_RATE }, (_, index) => index / FRAME_RATE);

/** Rejection-samples trips that never collide, and that cross both of their arms' lines within the video. */
function scheduleTrips(): Trip[] {
  const random = createRandomRange(5);
  const trips: Trip[] = [];
  for (let attempt = 0; attempt < 150; attempt++) {
    const fromArmIndex = Math.floor(random(0, 4));
    const toArmIndex = (fromArmIndex + [1, 2, 2, 2, 3][Math.floor(random(0, 5))]!) % 4;
    const trip = { fromArmIndex, toArmIndex, entryTime: random(1.5, DURATION_SECONDS - 3.6) };
    const collidesWith = (other: Trip): boolean => {
      const sharesLane = other.fromArmIndex === fromArmIndex || other.toArmIndex === toArmIndex;
      const separation = (sharesLane ? 2 : 1) * MIN_CAR_SEPARATION;
      return FRAME_TIMES.some(
        (time) => computeDistance(getTripPoint(trip, time), getTripPoint(other, time)) < separation,
      );
    };
    if (!trips.some(collidesWith)) trips.push(trip);
  }
  return trips;
}

const TRIPS = scheduleTrips();

/** The ground truth: the names of each car's two arms. */
export const TRAFFIC_MOVEMENTS = TRIPS.map((trip) => [ARM_NAMES[trip.fromArmIndex]!, ARM_NAMES[trip.toArmIndex]!]);

function getCars(time: number): SceneObject[] {
  return TRIPS.map((trip, index) => {
    const [point, next] = [getTripPoint(trip, time), getTripPoint(trip, time + 0.01)];
    return createCar(point, (Math.atan2(next.y - point.y, next.x - point.x) * 180) / Math.PI, index);
  });
}

function drawGround(): string {
  const drawArms = (content: string): string =>
    repeatSvg(4, (index) => `<g transform="translate(${CENTER.x} ${CENTER.y}) rotate(${90 * index})">${content}</g>`);
  const drawRoad = (color: string, halfWidth: number): string =>
    drawArms(
      `<path d="M${-halfWidth}-400H${halfWidth}V-90Q${halfWidth} ${-halfWidth} 90 ${-halfWidth}V0H${-halfWidth}z" fill="${color}"/>`,
    );
  const corners = [0, GROUND_SIZE.width].flatMap((x) => [0, GROUND_SIZE.height].map((y) => ({ x, y })));
  return `${drawGrass(GROUND_SIZE)}${drawRoad('#a9a79f', 64)}${drawRoad('#62666a', 46)}
    ${drawArms('<g stroke="#dfdfd8" stroke-width="1.5"><path d="M0-95V-400" stroke-dasharray="24 22"/><path d="M-44-95H0"/></g>')}
    ${corners.map((corner, index) => drawGrove(corner, 26, 100 * (index + 1))).join('')}`;
}

/** Writes a hover video of a crossroads at one pixel per unit, its subtitles, and a line across each arm. Needs FFmpeg. */
export async function writeTrafficSample(outputDirectory: string): Promise<void> {
  const ground = await renderDrawing(GROUND_SIZE, 1, drawGround()).png({ compressionLevel: 1 }).toBuffer();
  const frames: Buffer[] = [];
  for (const time of FRAME_TIMES) {
    const input = await renderDrawing(GROUND_SIZE, 1, drawObjects(getCars(time)))
      .png({ compressionLevel: 1 })
      .toBuffer();
    frames.push(await sharp(ground).composite([{ input }]).raw().toBuffer());
  }
  const inputOptions = `-f rawvideo -pix_fmt rgba -s ${GROUND_SIZE.width}x${GROUND_SIZE.height} -r ${FRAME_RATE} -i -`;
  const outputOptions = '-c:v libx264 -crf 25 -g 50 -pix_fmt yuv420p -movflags +faststart -bitexact';
  const options = `-v error -y ${inputOptions} ${outputOptions}`.split(' ');
  execFileSync('ffmpeg', [...options, join(outputDirectory, 'crossroads.mp4')], { input: Buffer.concat(frames) });

  // At this focal length, the frame is as wide as the camera is high.
  const telemetry = `[focal_len: 34.60] [rel_alt: ${(GROUND_SIZE.width / UNITS_PER_METER).toFixed(1)}]`;
  const cue = `1\n00:00:00,000 --> 00:00:${DURATION_SECONDS},000\n2026-05-27 08:00:00.000\n${telemetry}\n`;
  writeFileSync(join(outputDirectory, 'crossroads.srt'), cue);

  const arms = ARM_NAMES.map((name, index) => {
    const points = [-56, 56].map((offset) => getArmPoint(index, ARM_DISTANCE, offset));
    const rounded = points.map(({ x, y }) => ({ x: Math.round(x), y: Math.round(y) }));
    return { id: `arm${index + 1}`, kind: 'gate', name, frameTime: 0, points: rounded };
  });
  writeFileSync(join(outputDirectory, 'arms.json'), JSON.stringify(arms));
}
