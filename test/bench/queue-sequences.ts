import { join } from 'node:path';
import sharp from 'sharp';
import { boxToRect, clamp, lerp, type Box } from '../../src/core/geometry.ts';
import { REAL_DATA_DIRECTORY } from '../support/real-data.ts';
import { createSeededRandom, isCenterInFrame } from '../support/traffic.ts';
import { readLabels, type Sequence } from './sequences.ts';

/** A photo of a horizontal road. Lengths are in its pixels. A lane is its center row and its direction. */
const SITES = {
  minsk: {
    imageName: 'DJI_0762-00001',
    rows: { top: 250, height: 400 },
    carLength: 60,
    lanes: [335, 375].map((y) => ({ y, direction: -1 })).concat([520, 560].map((y) => ({ y, direction: 1 }))),
    shadowOffset: { x: -14, y: -12 },
  },
  munich: {
    imageName: 'MunichStreet02-MOS74',
    rows: { top: 30, height: 280 },
    carLength: 41,
    lanes: [118, 146].map((y) => ({ y, direction: -1 })).concat([176, 204].map((y) => ({ y, direction: 1 }))),
    shadowOffset: { x: 5, y: -4 },
  },
};
export type SiteName = keyof typeof SITES;

const DURATION_SECONDS = 16;
const STEPS_PER_SECOND = 10;
const RED_LIGHT_SECONDS = { start: -2, end: 9 };

/**
 * Simulates one lane with the intelligent driver model, in car lengths. The stop line is in the middle of the road.
 * Returns the position of each car at each step.
 */
function simulateLane(roadLength: number, random: () => number): number[][] {
  const freeSpeed = 2.2 + random();
  const cars = [{ position: roadLength, speed: freeSpeed }];
  while (cars.length < 30) cars.push({ position: cars.at(-1)!.position - 5 - 5 * random(), speed: freeSpeed });
  const steps: number[][] = [];
  for (let step = RED_LIGHT_SECONDS.start * STEPS_PER_SECOND; step <= DURATION_SECONDS * STEPS_PER_SECOND; step++) {
    if (step >= 0) steps.push(cars.map(({ position }) => position));
    cars.forEach((car, index) => {
      const stopLineGap = roadLength / 2 - car.position;
      const mustStop = step < RED_LIGHT_SECONDS.end * STEPS_PER_SECOND && stopLineGap > car.speed ** 2 / 2.5;
      const obstacles = [cars[index - 1], mustStop ? { position: roadLength / 2 + 0.5, speed: 0 } : undefined];
      const brakingTerms = obstacles.map((obstacle) => {
        if (!obstacle) return 0;
        const desiredGap = 0.35 + Math.max(0, car.speed * (0.8 + (car.speed - obstacle.speed) / 1.5));
        return (desiredGap / Math.max(0.05, obstacle.position - car.position - 1)) ** 2;
      });
      const acceleration = 0.7 * (1 - (car.speed / freeSpeed) ** 4 - Math.max(...brakingTerms));
      car.speed = Math.max(0, car.speed + Math.max(acceleration, -1.6) / STEPS_PER_SECOND);
      car.position += car.speed / STEPS_PER_SECOND;
    });
  }
  return steps;
}

/**
 * Real cars, cut from an overhead photo, brake for a red light on that photo's road, queue and pull away. They cast
 * shadows, the camera drifts, and the frames are scaled so that a car is `carPixels` long.
 */
export async function createQueueSequence(siteName: SiteName, carPixels: number): Promise<Sequence> {
  const { imageName, rows, carLength, lanes, shadowOffset } = SITES[siteName];
  const directory = join(REAL_DATA_DIRECTORY, 'overhead-cars');
  const { data: photo, info } = await sharp(join(directory, 'images', `${imageName}.jpg`))
    .raw()
    .toBuffer({ resolveWithObject: true });
  const { width } = info;
  const getOffset = (x: number, y: number): number => 3 * (Math.round(y) * width + clamp(Math.round(x), 0, width - 1));
  const labeledBoxes = readLabels(directory, imageName).map(({ box }) => box);
  const sprites = labeledBoxes.filter(({ w, h }) => w > 1.8 * h && Math.abs(w / carLength - 1) < 0.25);

  // Each vehicle in the lanes is replaced by interpolating the road on its left and right.
  const background = Uint8ClampedArray.from(photo);
  for (const box of labeledBoxes.filter(({ cy, h }) =>
    lanes.some(({ y }) => Math.abs(cy - y) < h / 2 + carLength / 4),
  )) {
    const rect = boxToRect({ ...box, w: box.w + 12, h: box.h + 8 });
    for (let y = rect.y; y < rect.y + rect.height; y++) {
      const [left, right] = [getOffset(rect.x, y), getOffset(rect.x + rect.width, y)];
      for (let offset = left; offset < right; offset++)
        background[offset] = lerp(
          photo[left + (offset % 3)]!,
          photo[right + (offset % 3)]!,
          (offset - left) / (right - left),
        );
    }
  }

  const random = createSeededRandom(carPixels + width);
  const simulations = lanes.map(() => simulateLane(width / carLength, random));
  const getCars = (time: number) =>
    lanes.flatMap(({ y, direction }, laneIndex) =>
      simulations[laneIndex]![Math.round(time * STEPS_PER_SECOND)]!.map((position, index) => {
        const id = 100 * laneIndex + index;
        const sprite = sprites[(7 * laneIndex + index + carPixels) % sprites.length]!;
        const cx = direction > 0 ? position * carLength : width - position * carLength;
        return { id, sprite, box: { ...sprite, cx: Math.round(cx), cy: y } };
      }),
    );
  /** Calls `blend` for each pixel of a rounded rectangle, with its opacity. */
  const forEachPixel = (
    { cx, cy, w, h }: Box,
    blend: (dx: number, dy: number, offset: number, alpha: number) => void,
  ) => {
    for (let dy = -(h >> 1); dy <= h / 2; dy++) {
      for (let dx = Math.max(-(w >> 1), -cx); dx <= w / 2 && cx + dx < width; dx++) {
        const alpha = clamp(3 * (1.05 - ((2 * dx) / w) ** 6 - ((2 * dy) / h) ** 4), 0, 1);
        blend(dx, dy, getOffset(cx + dx, cy + dy), alpha);
      }
    }
  };

  const scale = carPixels / carLength;
  const margin = 16;
  const size = { width: Math.round((width - 2 * margin) * scale), height: Math.round(rows.height * scale) };
  const getViewport = (time: number) => ({
    left: Math.round(margin * (1 + Math.sin(time / 3))),
    top: Math.round(rows.top + margin * Math.sin(time / 2)),
    width: width - 2 * margin,
    height: rows.height,
  });
  return {
    kind: 'queues',
    name: `${siteName}-${carPixels}px`,
    size,
    durationSeconds: DURATION_SECONDS,
    renderFrame(time) {
      const pixels = background.slice();
      for (const { box } of getCars(time))
        forEachPixel({ ...box, cx: box.cx + shadowOffset.x, cy: box.cy + shadowOffset.y }, (_, __, offset, alpha) => {
          for (let channel = 0; channel < 3; channel++) pixels[offset + channel]! *= 1 - 0.5 * alpha;
        });
      for (const { box, sprite } of getCars(time))
        forEachPixel(box, (dx, dy, offset, alpha) => {
          const source = getOffset(sprite.cx + dx, sprite.cy + dy);
          for (let channel = 0; channel < 3; channel++)
            pixels[offset + channel] = lerp(pixels[offset + channel]!, photo[source + channel]!, alpha);
        });
      return sharp(pixels, { raw: { width, height: info.height, channels: 3 } })
        .extract(getViewport(time))
        .resize(size.width, size.height, { fit: 'fill' })
        .blur(0.6);
    },
    getGroundTruth(time) {
      const { left, top } = getViewport(time);
      return getCars(time)
        .map(({ id, box: { cx, cy, w, h } }) => ({
          id,
          box: { cx: (cx - left) * scale, cy: (cy - top) * scale, w: w * scale, h: h * scale },
        }))
        .filter(({ box }) => isCenterInFrame(box, size));
    },
  };
}
