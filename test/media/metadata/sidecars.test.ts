import { expect, test } from 'vitest';
import { readSidecars } from '../../../src/media/metadata/sidecars.ts';

test('the transform in an .aux.xml file overrides a world file, in either order', async () => {
  const files = Object.entries({
    'site.png.aux.xml': '<PAMDataset><GeoTransform> 5.0e+05, 2, 0.5, 4.0e+06, 0.25, -2</GeoTransform></PAMDataset>',
    'site.pgw': '1 0 0 -1 0 0',
  }).map(([path, text]) => ({ path, file: new File([text], path) }));
  for (const ordered of [files, files.toReversed()]) {
    const { worldFile } = (await readSidecars(ordered))('site.png');
    expect(worldFile.split('\n').map(Number)).toEqual([2, 0.25, 0.5, -2, 500_001.25, 3_999_999.125]);
  }
});
