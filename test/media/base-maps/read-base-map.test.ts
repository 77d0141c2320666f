import { TileType } from 'pmtiles';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { createOnlineBaseMap, readBaseMap } from '../../../src/media/base-maps/read-base-map.ts';
import { createPmtiles, createVectorTile } from '../../support/pmtiles.ts';

const BOUNDS = [-93, 46, -91, 47];
const metadata = { attribution: '<a href="https://example.org">&copy; Survey &amp; Co</a>' };
const archive = createPmtiles(createVectorTile('water'), TileType.Mvt, 10, BOUNDS, metadata);
const plainTiff = await sharp({ create: { width: 8, height: 8, channels: 3, background: '#fff' } })
  .tiff()
  .toBuffer();

test('reads an archive by its content, with its attribution as plain text', async () => {
  expect(await readBaseMap(new File([archive], 'hills.bin'))).toMatchObject({
    bounds: BOUNDS,
    attribution: '© Survey & Co',
    source: { kind: 'vector-tiles', minZoom: 10, maxZoom: 10 },
  });
});

test.for([
  ['damaged', archive.subarray(0, -1)],
  ['damaged', archive.subarray(0, 20)],
  ['unsupported-tiles', createPmtiles(Buffer.alloc(1), TileType.Unknown, 0, BOUNDS)],
  ['mbtiles', Buffer.from('SQLite format 3\0')],
  ['unknown-format', Buffer.alloc(0)],
  ['no-georeference', plainTiff],
])('rejects a file with %s', async ([name, bytes]) => {
  await expect(readBaseMap(new File([bytes], 'map'))).rejects.toMatchObject({ code: `base-map/${name}` });
});

test.for([
  ' https://a.example.org/{z}/{x}/{y}.png\n',
  'https://{s}.example.org/{z}/{x}/{y}{r}.png',
  'https://{switch:a,b,c}.example.org/{zoom}/{x}/{y}.png',
  'a.example.org/%7Bz%7D/%7Bx%7D/%7By%7D.png',
  'https://a.example.org/${Z}/${X}/${Y}.png',
])('normalizes the tile address %j', (address) => {
  expect(createOnlineBaseMap(address).source.urlTemplate).toBe('https://a.example.org/{z}/{x}/{y}.png');
});

test.for([
  ['invalid-address', ''],
  ['invalid-address', 'https://example.org/12/34/56.png'],
  ['invalid-address', 'ftp://example.org/{z}/{x}/{y}.png'],
  ['insecure-address', 'http://example.org/{z}/{x}/{y}.png'],
])('rejects with %s the address %j', ([name, address]) => {
  expect(() => createOnlineBaseMap(address)).toThrow(expect.objectContaining({ code: `base-map/${name}` }));
});
