import WKB from 'ol/format/WKB.js';
import type GeometryCollection from 'ol/geom/GeometryCollection.js';
import type Geometry from 'ol/geom/Geometry.js';
import type Polygon from 'ol/geom/Polygon.js';
import { openSqlite, quoteIdentifier } from '../../core/sqlite.ts';
import { parseWkt } from '../../geo/crs-definition.ts';
import { areaErrors } from './errors.ts';
import { extractPolygons } from './geojson.ts';
import type { AreaLayer, PolygonCoordinates } from './layer.ts';

const LAYERS_QUERY = `
  SELECT table_name, column_name, srs_id, organization, organization_coordsys_id, definition
  FROM gpkg_geometry_columns JOIN gpkg_spatial_ref_sys USING (srs_id)
  WHERE table_name IN (SELECT name FROM sqlite_master WHERE type = 'table')`;
const HEADER_BYTES = 8;
/** By the envelope indicator in a geometry's flags. */
const ENVELOPE_BYTES = [0, 32, 48, 48, 64];
const EMPTY_FLAG = 0x10;
/** The offset of the SQLite header's write and read versions, which are 2 in WAL mode. */
const VERSION_OFFSET = 18;

function collectPolygons(geometry: Geometry): PolygonCoordinates[] {
  const type = geometry.getType();
  if (type === 'GeometryCollection') return (geometry as GeometryCollection).getGeometries().flatMap(collectPolygons);
  return extractPolygons({ type, coordinates: (geometry as Polygon).getCoordinates() });
}

function parseGeometry(blob: unknown, layerName: string): PolygonCoordinates[] {
  if (!(blob instanceof Uint8Array) || blob[3]! & EMPTY_FLAG) return [];
  try {
    return collectPolygons(new WKB().readGeometry(blob.subarray(HEADER_BYTES + ENVELOPE_BYTES[(blob[3]! >> 1) & 7]!))!);
  } catch (cause) {
    throw /Unsupported WKB/.test(String(cause)) ? areaErrors.createError('curved-geometry', { layerName }) : cause;
  }
}

/** Resolves to every feature table. It modifies `bytes`. */
export async function readGeoPackage(bytes: Uint8Array): Promise<AreaLayer[]> {
  using database = await openSqlite(bytes.fill(1, VERSION_OFFSET, VERSION_OFFSET + 2));
  try {
    if (database.exec("SELECT 1 FROM sqlite_master WHERE name = 'gpkg_geometry_columns'").length === 0) return [];
    return (database.exec(LAYERS_QUERY)[0]?.values ?? []).map((row) => {
      const [table, geometryColumn, srsId, organization, code, wkt] = row.map(String) as [string, ...string[]];
      const { columns = [], values = [] } = database.exec(`SELECT * FROM ${quoteIdentifier(table)}`)[0] ?? {};
      const geometryIndex = columns.findIndex((column) => column.toLowerCase() === geometryColumn!.toLowerCase());
      const features = values.map((record) => ({
        properties: Object.fromEntries(columns.map((column, index) => [column, record[index]])),
        polygons: parseGeometry(record[geometryIndex], table),
      }));
      const epsgCode = /^epsg$/i.test(organization!) ? { code: Number(code) } : {};
      // The IDs 0 and -1 mean an undefined system.
      return { features, crs: Number(srsId) > 0 ? { ...parseWkt(wkt!), ...epsgCode } : undefined };
    });
  } catch (cause) {
    throw areaErrors.isError(cause) ? cause : areaErrors.createError('damaged', { format: 'GeoPackage', cause });
  }
}
