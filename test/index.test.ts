import sharp from 'sharp';
import { expect, test } from 'vitest';
import { applyGcdNms, computeGcd, computeGcdSimilarity, createDetector, createTracker } from '../src/index.ts';
import { createBlockPhoto } from './support/block-photos.ts';
import { createTinyModelFiles } from './support/node-session.ts';

const car = { label: 'Car', group: 'vehicle', score: 0.9, cx: 100, cy: 100, w: 20, h: 10 };

test('detectFile and detectImage return the same labeled boxes', async () => {
  const detector = await createDetector({ model: createTinyModelFiles(), threadCount: 1 });
  const photo = await createBlockPhoto(1);
  const { data, info } = await sharp(photo).ensureAlpha().raw().toBuffer({ resolveWithObject: true });
  const detections = await detector.detectFile(new Blob([photo]));
  expect(detections.find(({ label }) => label === 'Car')).toMatchObject({
    cx: expect.closeTo(60, -0.5),
    cy: expect.closeTo(60, -0.5),
  });
  expect(detections).toHaveLength(2);
  expect(await detector.detectImage({ ...info, data })).toEqual(detections);
  await expect(detector.detectImage({ ...info, data: data.subarray(4) })).rejects.toThrow('RGBA');
  await expect(detector.detectFile(new Blob([photo]), { signal: AbortSignal.abort() })).rejects.toThrow('aborted');
  await detector.dispose();
});

test('a shift of half a width has a GCD of 0.5', () => {
  expect(computeGcd(car, { ...car, cx: 110 })).toBe(0.5);
  expect(computeGcdSimilarity(car, { ...car, cx: 110 })).toBe(Math.exp(-0.5));
});

test('applyGcdNms merges boxes within a group only', () => {
  const [van, person] = [
    { ...car, label: 'Van', score: 0.5 },
    { ...car, label: 'Person', group: 'person', score: 0.4 },
  ];
  expect(applyGcdNms([person, van, { ...car, score: 0.3 }, car])).toEqual([car, person]);
});

test('a tracker keeps the IDs of two objects that pass each other', () => {
  const tracker = createTracker({
    width: 400,
    height: 200,
    classes: [{ label: 'Car', group: 'vehicle', confidence: 0.3 }],
  });
  const frames = Array.from({ length: 20 }, (_, index) =>
    tracker.update(
      [
        { ...car, cx: 50 + 5 * index },
        { ...car, cx: 150 - 5 * index, cy: 112 },
      ],
      index / 10,
    ),
  );
  expect(frames.slice(0, 2)).toEqual([[], []]);
  expect(new Set(frames.flat().map(({ id, cy }) => `${id} at ${cy}`))).toEqual(new Set(['1 at 100', '2 at 112']));
  expect(frames.at(-1)).toHaveLength(2);
});
