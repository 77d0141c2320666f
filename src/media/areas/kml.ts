import { DOMParser, type Document, type Element } from '@xmldom/xmldom';
import { areaErrors } from './errors.ts';
import type { AreaLayer, PolygonCoordinates } from './layer.ts';

type Ring = PolygonCoordinates[number];

const MAX_QUOTED_LENGTH = 60;

function findElements(parent: Document | Element, localName: string): Element[] {
  return Array.from(parent.getElementsByTagNameNS('*', localName));
}

/** Accepts the malformed XML that field apps write: undeclared prefixes, bare ampersands and HTML descriptions. */
function parseXml(text: string): Document {
  const prefixes = new Set(text.match(/(?<=[<\s])[a-z][\w.-]{0,40}(?=:[a-z])/gi)).difference(new Set(['xml', 'xmlns']));
  const xmlns = Object.fromEntries(prefixes.values().map((prefix) => [prefix, `urn:${prefix}`]));
  const withoutDescriptions = text.trim().replace(/<description>.*?(<\/description>|$)/gs, '');
  try {
    return new DOMParser({ xmlns, onError: () => {} }).parseFromString(withoutDescriptions, 'text/xml');
  } catch (cause) {
    throw areaErrors.createError('damaged', { format: 'XML', cause });
  }
}

/** Like Google Earth, this allows whitespace around the commas. */
function parseRing({ textContent }: Element): Ring {
  const tuples = textContent!.replace(/\s+/g, ' ').replace(/ ?, ?/g, ',').trim().split(' ');
  return tuples.filter(Boolean).map((tuple) => {
    const values = tuple.split(',').map((value) => (value ? Number(value) : NaN));
    if (values.length >= 2 && values.length <= 3 && values.slice(0, 2).every(Number.isFinite)) return values as Ring[0];
    throw areaErrors.createError('invalid-kml-coordinates', { tuple: tuple.slice(0, MAX_QUOTED_LENGTH) });
  });
}

function parseRings(parents: Element[]): Ring[] {
  return parents.flatMap((parent) => findElements(parent, 'coordinates')).map(parseRing);
}

function parsePolygons(placemark: Element): PolygonCoordinates[] {
  const polygons = findElements(placemark, 'Polygon').map((polygon) =>
    parseRings([...findElements(polygon, 'outerBoundaryIs'), ...findElements(polygon, 'innerBoundaryIs')]),
  );
  const bareRings = polygons.length > 0 ? [] : parseRings(findElements(placemark, 'LinearRing'));
  return [...polygons, ...bareRings.map((ring) => [ring])].filter(([exterior]) => exterior?.length);
}

function parseClosedLines(placemark: Element): PolygonCoordinates[] {
  return parseRings(findElements(placemark, 'LineString'))
    .filter((line) => line.length > 3 && line[0]![0] === line.at(-1)![0] && line[0]![1] === line.at(-1)![1])
    .map((ring) => [ring]);
}

function parseProperties(placemark: Element): Record<string, unknown> {
  const fields = [...findElements(placemark, 'SimpleData'), ...findElements(placemark, 'Data')];
  const name = findElements(placemark, 'name').find(({ parentNode }) => parentNode === placemark)?.textContent;
  return {
    ...Object.fromEntries(
      fields.map((field) => [field.getAttribute('name'), (findElements(field, 'value')[0] ?? field).textContent]),
    ),
    ...(name?.trim() && { name }),
  };
}

/** In a document with no polygons, closed lines are the areas. Network links are never fetched. */
export function parseKml(text: string): AreaLayer {
  const document = parseXml(text);
  if (document.documentElement?.localName === 'gpx') throw areaErrors.createError('gpx-file');
  const placemarks = findElements(document, 'Placemark');
  let polygons = placemarks.map(parsePolygons);
  if (polygons.every(({ length }) => length === 0)) polygons = placemarks.map(parseClosedLines);
  return {
    features: placemarks.map((placemark, index) => ({
      properties: parseProperties(placemark),
      polygons: polygons[index]!,
    })),
    hasNetworkLinks: findElements(document, 'NetworkLink').length > 0,
  };
}
