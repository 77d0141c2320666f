import { areaD } from 'clipper2-ts';
import { splitIntoBatches } from '../../core/collections.ts';
import type { Point } from '../../core/geometry.ts';
import type { MapProjection } from '../../geo/map-projection.ts';
import { getObjectTitle } from '../../geolocation/unique-objects.ts';
import { roundToDecimals } from '../csv-text.ts';
import type { ExportFile, ExportJob } from '../format.ts';
import { getAreaAttributes } from './area-counts.ts';
import {
  COORDINATE_DECIMALS,
  describeObject,
  getExportMap,
  getMarkerStyle,
  MARKER_COLORS,
  getObjectAttributes,
  type FeatureAttributes,
} from './attributes.ts';

interface Feature {
  properties: FeatureAttributes;
  geometry: GeoJSON.Geometry;
}

export function* generateFeatureCollection<Item>(
  description: string,
  items: Item[],
  createFeature: (item: Item) => Feature,
): Generator<string> {
  // Undefined becomes null, so that every feature has every field.
  const serializeItem = (item: Item): string =>
    JSON.stringify({ type: 'Feature', ...createFeature(item) }, (_, value) => value ?? null);
  yield `{"type":"FeatureCollection","description":${JSON.stringify(description)},"features":[`;
  let separator = '\n';
  for (const batch of splitIntoBatches(items, 200)) {
    yield separator + batch.map(serializeItem).join(',\n');
    separator = ',\n';
  }
  yield '\n]}\n';
}

/** RFC 7946 requires counterclockwise exterior rings and clockwise holes. */
export function toPolygonCoordinates(rings: Point[][], projection: MapProjection): GeoJSON.Position[][] {
  return rings.map((ring, index) =>
    (areaD(ring) > 0 === (index === 0) ? ring.toReversed() : ring)
      .map((point) => projection.unprojectPoint(point))
      .map(({ longitude, latitude }) => [
        roundToDecimals(longitude, COORDINATE_DECIMALS),
        roundToDecimals(latitude, COORDINATE_DECIMALS),
      ]),
  );
}

export async function exportObjectsGeoJson(job: ExportJob): Promise<ExportFile> {
  const { map, summary } = await getExportMap(job);
  const chunks = generateFeatureCollection(summary, map.objects, (object) => {
    const properties: FeatureAttributes = { name: getObjectTitle(object), ...getObjectAttributes(job.survey, object) };
    const coordinates = [properties.longitude, properties.latitude] as number[];
    return { properties, geometry: { type: 'Point', coordinates } };
  });
  return { path: `${job.fileStem}.geojson`, chunks };
}

/** CalTopo reads simplestyle properties, and uses `class` for its own object types. Each part of an area is a shape. */
export async function exportCalTopoGeoJson(job: ExportJob): Promise<ExportFile> {
  const { map, summary } = await getExportMap(job);
  const shapes = map.areaCounts.flatMap(({ area, polygons }) => polygons.map((rings) => ({ title: area.name, rings })));
  const chunks = generateFeatureCollection(summary, [...map.objects, ...shapes], (item) => {
    if ('rings' in item) {
      return {
        properties: { class: 'Shape', title: item.title, stroke: '#00a050', fill: '#00a050', 'fill-opacity': 0.1 },
        geometry: { type: 'Polygon', coordinates: toPolygonCoordinates(item.rings, map.projection) },
      };
    }
    const attributes = getObjectAttributes(job.survey, item);
    const properties = {
      class: 'Marker',
      title: getObjectTitle(item),
      description: describeObject(attributes).join('\n'),
      'marker-symbol': 'point',
      'marker-color': `#${MARKER_COLORS[getMarkerStyle(item)]}`,
    };
    return {
      properties,
      geometry: { type: 'Point', coordinates: [attributes.longitude, attributes.latitude] as number[] },
    };
  });
  return { path: `${job.fileStem} CalTopo.json`, chunks };
}

export async function exportFootprintsGeoJson(job: ExportJob): Promise<ExportFile> {
  const { map, summary } = await getExportMap(job);
  const footprints = map.footprints.filter(({ outline }) => outline.length > 2);
  const chunks = generateFeatureCollection(summary, footprints, ({ photo, outline }) => ({
    properties: { photo: photo.path, heading: map.flight.poses.get(photo.id)?.heading.status },
    geometry: { type: 'Polygon', coordinates: toPolygonCoordinates([[...outline, outline[0]!]], map.projection) },
  }));
  return { path: `${job.fileStem} footprints.geojson`, chunks };
}

export async function exportAreasGeoJson(job: ExportJob): Promise<ExportFile> {
  const { map, summary } = await getExportMap(job);
  const chunks = generateFeatureCollection(summary, map.areaCounts, (areaCount) => ({
    properties: getAreaAttributes(job, areaCount),
    geometry: {
      type: 'MultiPolygon',
      coordinates: areaCount.polygons.map((rings) => toPolygonCoordinates(rings, map.projection)),
    },
  }));
  return { path: `${job.fileStem} areas.geojson`, chunks };
}
