import * as z from 'zod';
import { getErrorMessage } from '../../core/errors.ts';
import type { CrsDeclaration } from '../../geo/crs-definition.ts';
import { areaErrors } from './errors.ts';
import type { AreaLayer, PolygonCoordinates } from './layer.ts';

const polygonsSchema = z.array(z.array(z.array(z.tuple([z.number(), z.number()], z.unknown()))));
const objectSchema = z.looseObject({
  type: z.enum([
    'FeatureCollection',
    'Feature',
    'GeometryCollection',
    'Polygon',
    'MultiPolygon',
    'LineString',
    'MultiLineString',
    'Point',
    'MultiPoint',
  ]),
  id: z.unknown().optional(),
  properties: z.record(z.string(), z.unknown()).nullish(),
  crs: z.object({ properties: z.object({ name: z.string().optional(), code: z.unknown().optional() }) }).nullish(),
});

/** Validates a GeoJSON feature or geometry, and returns its non-empty polygons. */
export function extractPolygons(value: unknown): PolygonCoordinates[] {
  if (value === null || value === undefined) return [];
  const { type, coordinates, geometry, geometries } = objectSchema.parse(value);
  if (type === 'Feature') return extractPolygons(geometry);
  if (type === 'GeometryCollection') return z.array(z.unknown()).parse(geometries).flatMap(extractPolygons);
  const polygons = type === 'Polygon' ? [coordinates] : type === 'MultiPolygon' ? coordinates : [];
  return polygonsSchema.parse(polygons).filter((polygon) => polygon.length > 0);
}

/** RFC 7946 allows only WGS 84, but GIS programs write other systems and name them in `crs`. */
function parseCrsMember({ crs }: z.infer<typeof objectSchema>): CrsDeclaration | undefined {
  const name = crs?.properties.name ?? `EPSG:${crs?.properties.code ?? 4326}`;
  const code = /CRS:?8[34]$/i.test(name) ? 4326 : Number(/EPSG.*\D(\d+)$/i.exec(name)?.[1]);
  return code === 4326 ? undefined : { name, code };
}

export function parseGeoJson(text: string): AreaLayer {
  try {
    const root = objectSchema.parse(JSON.parse(text));
    const features = root.type === 'FeatureCollection' ? z.array(objectSchema).parse(root.features) : [root];
    return {
      features: features.map((feature) => ({
        properties: { id: feature.id, ...feature.properties },
        polygons: extractPolygons(feature),
      })),
      crs: parseCrsMember(root),
    };
  } catch (cause) {
    const issue = cause instanceof z.ZodError ? cause.issues[0] : undefined;
    const location = issue?.path.length ? `, at ${issue.path.join('.')}` : '';
    throw areaErrors.createError('invalid-geojson', {
      detail: getErrorMessage(issue?.message ?? cause) + location,
      cause,
    });
  }
}
