import { expect, test } from 'vitest';
import { readAreas } from '../../../src/media/areas/read-areas.ts';
import { createTextZip } from '../../support/zip.ts';

const OUTLINE = [
  [8, 47],
  [8.1, 47],
  [8.1, 47.1],
  [8, 47],
];
const HOLE = [
  [8.06, 47.01],
  [8.08, 47.01],
  [8.08, 47.03],
  [8.06, 47.01],
];

const formatRing = (ring, comma = ',', gap = ' ') => ring.map((corner) => corner.join(comma)).join(gap);
const formatBoundary = (side, text) =>
  `<${side}BoundaryIs><LinearRing><coordinates>${text}</coordinates></LinearRing></${side}BoundaryIs>`;
const formatPolygon = (text = formatRing(OUTLINE), more = '') =>
  `<Polygon>${more}${formatBoundary('outer', text)}</Polygon>`;
const formatKml = (...placemarks) =>
  `<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2"><Document><name>All</name>
  <Folder>${placemarks.map((content) => `<Placemark>${content}</Placemark>`).join('')}</Folder></Document></kml>`;
const readContent = (content) => readAreas(new File([content], 'Plots.kml'));

const plain = formatKml(formatPolygon());

test.for([
  ['plain', plain],
  ['a byte-order mark, a blank first line and CRLF', `\uFEFF\n${plain}`.replaceAll('\n', '\r\n')],
  ['heights, one vertex per line', formatKml(formatPolygon(`\n\t${formatRing(OUTLINE, ',', ',0\n\t')},0 \n`))],
  ['spaces after commas', formatKml(formatPolygon(formatRing(OUTLINE, ', ')))],
  ['an open ring', formatKml(formatPolygon(formatRing(OUTLINE.slice(0, 3))))],
  ['a prefix on every element', plain.replace(/<(\/?)(?=\w)/g, '<$1k:').replace('xmlns=', 'xmlns:k=')],
  ['an undeclared prefix', plain.replace('<Document>', '<Document xsi:schemaLocation="a b"><gx:Tour/>')],
  ['a bare ampersand and an HTML entity', plain.replace('All', 'Search & rescue&nbsp;')],
  ['HTML in a description', formatKml(`<description>a<br>b < c</description>${formatPolygon()}`)],
  ['a closed line', formatKml(`<LineString><coordinates>${formatRing(OUTLINE)}</coordinates></LineString>`)],
  ['a bare ring', formatKml(`<LinearRing><coordinates>${formatRing(OUTLINE)}</coordinates></LinearRing>`)],
  ['no namespace', plain.replace(/ xmlns="[^"]*"/, '')],
  [
    'a KMZ',
    await createTextZip({
      '__MACOSX/._doc.kml': '\0',
      'icon.png': 'x',
      'Doc.KML': plain,
      'files/other.kml': formatKml(),
    }),
  ],
])('%s', async ([, content]) => {
  expect(await readContent(content)).toMatchObject({
    areas: [{ name: 'Plots', polygons: [[OUTLINE]] }],
    skippedCount: 0,
  });
});

const formatNamedKml = (encoding) => formatKml(`<name>Forêt</name>${formatPolygon()}`).replace('UTF-8', encoding);

test.for([
  ['ISO-8859-1', Buffer.from(formatNamedKml('ISO-8859-1'), 'latin1')],
  ['UTF-16LE', Buffer.from(`\uFEFF${formatNamedKml('UTF-16')}`, 'utf16le')],
  ['UTF-16BE with no byte order mark', Buffer.from(formatNamedKml('UTF-16'), 'utf16le').swap16()],
  ['UTF-8 that is declared as UTF-16', Buffer.from(formatNamedKml('utf-16'))],
])('decodes %s', async ([, content]) => {
  expect((await readContent(content)).areas).toMatchObject([{ name: 'Forêt' }]);
});

test('reads every layer of a KMZ', async () => {
  const root = '<kml><NetworkLink><Link><href>layers/a.kml</href></Link></NetworkLink></kml>';
  const archive = await createTextZip({
    'doc.kml': root,
    'layers/a.kml': formatNamedKml('UTF-8'),
    'layers/b.kml': plain,
  });
  expect((await readContent(archive)).areas).toMatchObject([{ name: 'Forêt' }, { name: 'Plots 2' }]);
});

test('keeps names, holes and parts, and counts skipped placemarks', async () => {
  const { areas, skippedCount } = await readContent(
    formatKml(
      `<name><![CDATA[Süd <b>]]></name>${formatPolygon(formatRing(OUTLINE), formatBoundary('inner', formatRing(HOLE)))}`,
      `<ExtendedData><SchemaData><SimpleData name="FID">7</SimpleData></SchemaData></ExtendedData>
      <MultiGeometry><Point><coordinates>1,2</coordinates></Point>${formatPolygon()}${formatPolygon(formatRing(HOLE))}</MultiGeometry>`,
      `<name/><ExtendedData><Data name="label"><displayName>Label</displayName><value>B</value></Data></ExtendedData>${formatPolygon()}`,
      `<name>Track</name><LineString><coordinates>${formatRing(OUTLINE)}</coordinates></LineString>`,
    ),
  );
  expect(areas).toMatchObject([
    { name: 'Süd <b>', polygons: [[OUTLINE, HOLE]] },
    { name: '7', polygons: [[OUTLINE], [HOLE]] },
    { name: 'B' },
  ]);
  expect(skippedCount).toBe(1);
});

test.for([
  ['a truncated file', plain.slice(0, -30), /damaged or cut short/],
  ['a non-numeric coordinate', formatKml(formatPolygon('8,47 8.1,4x 8.1,47.1 8,47.1')), /not two or three numbers/],
  ['a missing latitude', formatKml(formatPolygon('8,47 8.1,,0 8.1,47.1 8,47.1')), /not two or three numbers/],
  ['decimal commas', formatKml(formatPolygon('8,01,47,02,0 8,11,47,02,0 8,11,47,12,0')), /decimal points/],
  ['points only', formatKml('<Point><coordinates>1,2</coordinates></Point>'), /no polygons/],
  ['a ZIP with no layers', await createTextZip({ 'notes.txt': 'x' }), /holds no KML/],
  ['a truncated ZIP', 'PK\x03\x04', /ZIP is damaged/],
  ['GPX', '<gpx/>', /GPX/],
  [
    'a network link',
    '<kml><NetworkLink><Link><href>other.kml</href></Link></NetworkLink></kml>',
    /only links to other files/,
  ],
  ['an unknown encoding', plain.replace('UTF-8', 'x-none'), /x-none/],
  [
    'a KMZ that decompresses past the limit',
    await createTextZip({ 'doc.kml': ' '.repeat(20e6 + 1) }),
    /larger than 20 MB/,
  ],
])('%s is rejected with the cause', async ([, content, message]) => {
  await expect(readContent(content)).rejects.toThrow(message);
});
