import { expect, test } from 'vitest';
import { createSampleScene } from '../support/sample-scene.ts';
import { expectSceneObjects, findSimilarBoxes, renderScene, setUpDetector } from '../support/detector-steps.ts';
import { requireRealFile } from '../support/real-data.ts';
import { createYardScene } from '../support/scenes.ts';

// The default model, with no setting touched.
const detector = setUpDetector(undefined);

test.each([
  ['the sample', createSampleScene()],
  ['a 640-px frame', createYardScene({ width: 640, height: 360 }, { car: 30, person: 12 })],
  ['a 12-MP photo with 250-px cars', createYardScene({ width: 4000, height: 3000 }, { car: 250 })],
  [
    'a 48-MP photo with 250-px cars and 10-px people',
    createYardScene({ width: 8000, height: 6000 }, { car: 250, person: 10 }),
  ],
])('%s', async (_, scene) => {
  const { shown } = await detector.detectFile(await renderScene(scene).jpeg({ quality: 92 }).toBuffer());
  expectSceneObjects(shown, scene.objects, 2);
});

test('small tiles give what one pass gives', async () => {
  const photo = await renderScene(createSampleScene()).png({ compressionLevel: 1 }).toBuffer();
  const { shown } = await detector.detectFile(photo, { longSide: 1280 });
  const tiled = await detector.detectFile(photo, { longSide: 1280, tileSize: 512 });
  expect(shown.length).toBeGreaterThan(30);
  for (const found of shown) expect(findSimilarBoxes(tiled.all, found, 0.9)).toHaveLength(1);
});

test('a real photo from 40 m gives its three parked cars, one box each', async (context) => {
  const { shown } = await detector.detectFile(requireRealFile(context, 'field/flight/DJI_0031.JPG'));
  // Model-labelled: the photo's only other vehicles are the bicycles of a group on the road.
  const isCyclist = ({ cx, cy }) => Math.hypot(cx - 1870, cy - 350) < 130;
  const vehicles = shown.filter((found) => found.group === 'vehicle' && !isCyclist(found));
  expect(vehicles.map(({ w, h }) => Math.max(w, h) > 180)).toEqual([true, true, true]);
});
