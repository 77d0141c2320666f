import { expect, test } from 'vitest';
import { readTerrain } from '../../src/media/terrain/read-terrain.ts';
import { createSurvey, updateSurvey } from '../../src/storage/surveys.ts';
import { getMapSettings } from '../../src/survey/map-settings.ts';
import { hasStaleHeight } from '../../src/survey/terrain.ts';
import { createTaggedPhoto } from '../support/meadow.ts';
import { openNodeSession } from '../support/node-session.ts';

test("a photo's first run takes its height from terrain that was added before it", async () => {
  const { name, buffer } = await createTaggedPhoto('a.jpg', { x: 0, y: 0, yaw: 0 }, 0, []);
  const file = new File([buffer], name);
  // A level SRTM tile at 257 m, which is 20 m below the launch site.
  const grid = await readTerrain(new File([Buffer.alloc(2 * 1201 ** 2, 1)], 'N46W092.hgt'), [file]);
  const corrections = { ...getMapSettings().corrections, terrain: { name: '', grid, launchElevation: 277 } };
  await using session = await openNodeSession();
  await createSurvey(session.store);
  await updateSurvey(session.store, { mapSettings: { corrections, areas: [] } });
  await session.addFiles([{ file, path: name }]);
  await session.photoQueue.waitUntilIdle();
  const [photo] = session.store.state.getState().photos;
  expect(photo.run.settings.heightCorrection).toBe(20);
  expect(hasStaleHeight(photo, corrections)).toBe(false);
});
