import { readdirSync, readFileSync } from 'node:fs';
import { join, parse } from 'node:path';
import sharp, { type Sharp } from 'sharp';
import type { Size } from '../../src/core/geometry.ts';
import { sampleBilinear } from '../../src/registration/grayscale.ts';
import {
  composeHomographies,
  createTranslation,
  invertHomography,
  projectBox,
  projectPoint,
} from '../../src/registration/homography.ts';
import { REAL_DATA_DIRECTORY } from '../support/real-data.ts';
import {
  createDroneMotion,
  createRoute,
  createSeededRandom,
  getGroundTruth,
  isCenterInFrame,
  renderFrame,
  type GroundTruthObject,
  type TrafficScene,
} from '../support/traffic.ts';
import { parseLabels } from './average-precision.ts';

/** A synthetic video with ground truth. */
export interface Sequence {
  kind: 'photos' | 'traffic' | 'queues';
  name: string;
  size: Size;
  durationSeconds: number;
  renderFrame(time: number): Sharp;
  getGroundTruth(time: number): GroundTruthObject[];
}

const FRAME_SIZE = { width: 640, height: 360 };
const DURATION_SECONDS = 4;
const VISDRONE_CLASS_COUNT = 10;

export function readLabels(directory: string, imageName: string): ReturnType<typeof parseLabels> {
  return parseLabels(readFileSync(join(directory, 'annotations', `${imageName}.txt`), 'utf8'), VISDRONE_CLASS_COUNT);
}

/** A viewport that pans, shakes and rotates over the validation photo at `quantile` of the sorted file names. */
export async function createPhotoSequence(quantile: number): Promise<Sequence> {
  const directory = join(REAL_DATA_DIRECTORY, 'visdrone-val');
  const fileNames = readdirSync(join(directory, 'images')).sort();
  const fileName = fileNames[Math.floor(quantile * fileNames.length)]!;
  const { name } = parse(fileName);
  const labels = readLabels(directory, name);
  const photo = sharp(join(directory, 'images', fileName));
  const { width, height } = await photo.metadata();
  const planes = await Promise.all(
    ([0, 1, 2] as const).map(async (channel) => ({
      width,
      height,
      data: await photo.clone().extractChannel(channel).raw().toBuffer(),
    })),
  );
  const pan = { x: 90, y: 10 };
  const initialPose = createTranslation(
    (FRAME_SIZE.width - width + pan.x * DURATION_SECONDS) / 2,
    (FRAME_SIZE.height - height + pan.y * DURATION_SECONDS) / 2,
  );
  const getCameraPose = (time: number) =>
    composeHomographies(initialPose, createDroneMotion(FRAME_SIZE, { pan, turn: 3, shake: 6 })(time));
  return {
    kind: 'photos',
    name,
    size: FRAME_SIZE,
    durationSeconds: DURATION_SECONDS,
    renderFrame(time) {
      const frameToPhoto = invertHomography(getCameraPose(time));
      const pixels = new Uint8ClampedArray(3 * FRAME_SIZE.width * FRAME_SIZE.height);
      for (let index = 0; index < pixels.length / 3; index++) {
        const center = { x: (index % FRAME_SIZE.width) + 0.5, y: Math.floor(index / FRAME_SIZE.width) + 0.5 };
        const { x, y } = projectPoint(frameToPhoto, center);
        for (let channel = 0; channel < 3; channel++)
          pixels[3 * index + channel] = sampleBilinear(planes[channel]!, x, y);
      }
      return sharp(pixels, { raw: { ...FRAME_SIZE, channels: 3 } });
    },
    getGroundTruth: (time) =>
      labels
        .map(({ box }, id) => ({ id, box: projectBox(getCameraPose(time), box) }))
        .filter(({ box }) => isCenterInFrame(box, FRAME_SIZE)),
  };
}

/** Six lanes of drawn cars. Each lane's speed is within 20% of `lengthsPerSecond`. */
function createTrafficSequence(carLength: number, lengthsPerSecond: number): Sequence {
  const random = createSeededRandom(carLength);
  const trips = [-30, -18, -6, 6, 18, 30].flatMap((offset) => {
    const y = FRAME_SIZE.height / 2 + offset;
    const route = offset > 0 ? createRoute(-100, y, 800, y) : createRoute(800, y, -100, y);
    const speed = carLength * lengthsPerSecond * (0.8 + 0.4 * random());
    const laneTrips = [];
    for (
      let departureTime = -900 / speed;
      departureTime < DURATION_SECONDS;
      departureTime += (carLength * (3 + 6 * random())) / speed
    ) {
      laneTrips.push({ route, speed, departureTime });
    }
    return laneTrips;
  });
  const scene: TrafficScene = {
    size: FRAME_SIZE,
    carLength,
    trips,
    getCameraPose: createDroneMotion(FRAME_SIZE, { pan: { x: 8, y: 3 }, turn: 1, shake: 2 }),
  };
  return {
    kind: 'traffic',
    name: `cars-${carLength}px`,
    size: FRAME_SIZE,
    durationSeconds: DURATION_SECONDS,
    renderFrame: (time) => renderFrame(scene, time),
    getGroundTruth: (time) => getGroundTruth(scene, time),
  };
}

/** Four evenly spaced photos, and cars at about 30, 55 and 80 km/h. */
export async function createSequences(): Promise<Sequence[]> {
  const photos = await Promise.all([1 / 8, 3 / 8, 5 / 8, 7 / 8].map(createPhotoSequence));
  return [...photos, createTrafficSequence(20, 2), createTrafficSequence(16, 3.5), createTrafficSequence(12, 5)];
}
