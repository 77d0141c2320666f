import { expect, test } from 'vitest';
import { FeedMonitor, type FeedStatus } from '../../../src/media/camera/feed-monitor.ts';
import { createGrayImage, getGroundIntensity } from '../../support/gray-scenes.ts';
import { createSeededRandom } from '../../support/traffic.ts';

type Scene = (x: number, y: number, time: number) => number;

const random = createSeededRandom(1);
const movingGround: Scene = (x, y, time) => getGroundIntensity(x + 20 * time, y);
const frozenGround: Scene = (x, y) => getGroundIntensity(x, y);

/** Plays each scene for its duration at 4 frames a second, and returns the times at which the status changes. */
function getStatusChanges(...parts: [seconds: number, scene: Scene][]): [number, FeedStatus][] {
  const monitor = new FeedMonitor();
  const statuses = parts
    .flatMap(([seconds, scene]) => Array<Scene>(4 * seconds).fill(scene))
    .map((scene, index) =>
      monitor.addFrame(
        index / 4,
        createGrayImage((x, y) => scene(x, y, index / 4)),
      ),
    );
  return statuses.flatMap((status, index) => (status === (statuses[index - 1] ?? 'ok') ? [] : [[index / 4, status]]));
}

test.each<[string, Scene, FeedStatus]>([
  ['a frozen image', frozenGround, 'frozen'],
  [
    'a frozen image with a running clock',
    (x, y, time) => (x < 80 && y < 20 ? 50 * time : frozenGround(x, y, 0)),
    'frozen',
  ],
  ['a blue screen', () => 64, 'no-signal'],
  [
    'a black screen with a moving logo',
    (x, y, time) => (Math.hypot(x - 60 * time, y - 99) < 35 ? 255 : 0),
    'no-signal',
  ],
  ['analog noise', () => 255 * random(), 'no-signal'],
])('%s is reported within 2 s, and cleared when the image returns', (_, scene, status) => {
  const changes = getStatusChanges([1, movingGround], [3, scene], [1, movingGround]);
  expect(changes.map(([, each]) => each)).toEqual([status, 'ok']);
  expect(changes[0]![0]).toBeLessThanOrEqual(3);
  expect(changes[1]![0]).toBe(4);
});

test('a frozen image under receiver noise is reported as motionless, and a slow drift is not', () => {
  const addNoise =
    (scene: Scene): Scene =>
    (x, y, time) =>
      scene(x, y, time) + 20 * random();
  expect(getStatusChanges([11, addNoise(frozenGround)], [1, addNoise(movingGround)])).toEqual([
    [10, 'motionless'],
    [11, 'ok'],
  ]);
  expect(getStatusChanges([11, addNoise((x, y, time) => getGroundIntensity(x + 0.5 * time, y))])).toEqual([]);
});

test('the alarm has no gap when a frozen image turns blank', () => {
  expect(getStatusChanges([3, frozenGround], [3, () => 64]).map(([, status]) => status)).toEqual([
    'frozen',
    'no-signal',
  ]);
});

test.each<[string, Scene]>([
  ['a hover with only sensor noise', (x, y) => getGroundIntensity(x, y) + 2 * random()],
  ['a noise-free drift of 0.2 px a second', (x, y, time) => getGroundIntensity(x + 0.2 * time, y)],
  ['calm water at night', () => 20 + 6 * random()],
  ['a calibration pause of 1 s', (x, y, time) => movingGround(x, y, time > 1 && time <= 2 ? 1 : time)],
  ['a small window on a static desktop', (x, y, time) => (x < 200 && y < 110 ? movingGround(x, y, time) : 30)],
])('%s raises no alarm', (_, scene) => expect(getStatusChanges([4, scene])).toEqual([]));
