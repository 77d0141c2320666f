import { describe, expect, test } from 'vitest';
import { readAreas } from '../../../src/media/areas/read-areas.ts';

describe('GeoJSON', () => {
  const ring = [
    [8, 47],
    [8.1, 47],
    [8.1, 47.1],
    [8, 47],
  ];
  const createPolygon = (outline = ring) => ({ type: 'Polygon', coordinates: [outline] });
  const createFeature = (geometry, properties = null) => ({ type: 'Feature', properties, geometry });
  const readContent = (content) =>
    readAreas(new File([content.type ? JSON.stringify(content) : content], 'Plots.geojson'));
  const createLayerInCrs = (name, outline) => ({
    type: 'FeatureCollection',
    crs: { type: 'name', properties: { name } },
    features: [createFeature(createPolygon(outline))],
  });

  test.for([
    ['a bare polygon', createPolygon()],
    [
      'a byte-order mark and CRLF',
      `\uFEFF${JSON.stringify(createFeature(createPolygon()), null, 1).replaceAll('\n', '\r\n')}`,
    ],
    ['heights', createPolygon(ring.map((corner) => [...corner, 412, null]))],
    ['an open ring', createPolygon(ring.slice(0, 3))],
    [
      'a collection of geometries',
      { type: 'GeometryCollection', geometries: [{ type: 'Point', coordinates: [1, 2] }, createPolygon()] },
    ],
    ['UTF-16', Buffer.from(`\uFEFF${JSON.stringify(createPolygon())}`, 'utf16le')],
    ['CRS84', createLayerInCrs('urn:ogc:def:crs:OGC:1.3:CRS84')],
  ])('%s', async ([, content]) => {
    expect((await readContent(content)).areas).toMatchObject([{ name: 'Plots', polygons: [[ring]] }]);
  });

  test('rejects a misspelled geometry type instead of skipping it', async () => {
    const features = [createFeature(createPolygon()), createFeature({ ...createPolygon(), type: 'polygon' })];
    await expect(readContent({ type: 'FeatureCollection', features })).rejects.toThrow(/"Polygon".*at type/);
  });

  test('reads names from the common properties, and counts skipped features', async () => {
    const properties = [{ NAME: 'Süd <1>', id: 4 }, { title: 'Segment A' }, { name: ' ', id: 7 }, {}];
    const features = [
      ...properties.map((each) => createFeature(createPolygon(), each)),
      createFeature(null),
      createFeature({ type: 'Point', coordinates: [1, 2] }),
    ];
    const { areas, skippedCount } = await readContent({ type: 'FeatureCollection', features });
    expect(areas.map(({ name }) => name)).toEqual(['Süd <1>', 'Segment A', '7', 'Plots 4']);
    expect(skippedCount).toBe(2);
  });

  test.for([
    [32632, [500000, 0], [9, 0]],
    [7855, [500000, 10000000], [147, 0]],
    [4258, [9, 47], [9, 47]],
    [7844, [147, -37], [147, -37]],
  ])('a layer in EPSG:%i is converted', async ([code, [x, y], expected]) => {
    const { areas } = await readContent(
      createLayerInCrs(`urn:ogc:def:crs:EPSG::${code}`, [
        [x, y],
        [x + 1, y],
        [x, y + 1],
      ]),
    );
    expect(areas[0].polygons[0][0][0]).toEqual(expected.map((degrees) => expect.closeTo(degrees, 7)));
  });

  test.for([
    [
      'meters',
      createPolygon([
        [500000, 5e6],
        [500010, 5e6],
        [500000, 5000010],
      ]),
      /500000, 5000000 in "Plots" is not a longitude/,
    ],
    ['an unknown system', createLayerInCrs('EPSG:99999'), /EPSG:99999\) is unknown/],
    ['points only', createFeature({ type: 'Point', coordinates: [1, 2] }), /no polygons/],
    ['a line for a ring', createPolygon([ring[0], ring[1], ring[0]]), /fewer than three corners/],
    ['numbers as text', createPolygon(ring.map((corner) => corner.map(String))), /not valid GeoJSON.*expected number/],
    ['a truncated file', JSON.stringify(createPolygon()).slice(0, -9), /not valid GeoJSON/],
    [
      'Windows-1252',
      Buffer.from(JSON.stringify(createFeature(createPolygon(), { name: 'Süd' })), 'latin1'),
      /not valid UTF-8/,
    ],
    ['an empty file', '', /is empty/],
    ['a CSV file', 'x,y', /not GeoJSON, KML/],
    [
      'a ring with millions of self-intersections',
      createPolygon(Array.from({ length: 10_000 }, (_, index) => [Math.cos(3 * index), Math.sin(3 * index)])),
      /crosses itself/,
    ],
    ['too many vertices', createPolygon(Array(50_001).fill([8, 47])), /limit is 50000/],
  ])('%s is rejected with the cause', async ([, content, message]) => {
    await expect(readContent(content)).rejects.toThrow(message);
  });
});
