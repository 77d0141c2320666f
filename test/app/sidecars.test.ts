import { expect, test } from 'vitest';
import { createBlockPhoto } from '../support/block-photos.ts';
import { openNodeSession } from '../support/node-session.ts';

const WKT =
  'PROJCS["WGS_1984_UTM_Zone_13N",GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]],' +
  'PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],' +
  'PARAMETER["False_Easting",500000.0],PARAMETER["Central_Meridian",-105.0],PARAMETER["Scale_Factor",0.9996],UNIT["Meter",1.0]]';
const createInput = (path, content) => ({ path, file: new File([content], path) });

test('a world file and a .prj georeference their image, whether they are added with it or later', async () => {
  await using session = await openNodeSession();
  const addAndGetGeoreference = async (...inputs) => {
    await session.addFiles(inputs);
    await session.photoQueue.waitUntilIdle();
    return session.store.state.getState().photos[0].run.georeference;
  };
  const image = createInput('Site.png', await createBlockPhoto(1));
  const worldFile = createInput('SITE.PGW', '0.1\r\n0\r\n0\r\n-0.1\r\n519000.05\r\n4311027.95\r\n');
  expect((await addAndGetGeoreference(worldFile, image)).warning.code).toBe('georeference/missing-crs');
  expect(await addAndGetGeoreference(createInput('site.prj', `\uFEFF${WKT}\r\n`))).toMatchObject({
    crs: { name: 'WGS_1984_UTM_Zone_13N' },
    transform: [expect.closeTo(519000), 0.1, 0, expect.closeTo(4311028), 0, -0.1],
  });
});
