import { extend, createEmpty } from 'ol/extent.js';
import WKB from 'ol/format/WKB.js';
import type Geometry from 'ol/geom/Geometry.js';
import MultiPolygon from 'ol/geom/MultiPolygon.js';
import PointGeometry from 'ol/geom/Point.js';
import Polygon from 'ol/geom/Polygon.js';
import proj4 from 'proj4';
import type { Database } from 'sql.js';
import { createYieldPoint, type YieldPoint } from '../../core/async.ts';
import { boxToRect, getRectCorners, type Point } from '../../core/geometry.ts';
import { UniquePathAllocator } from '../../core/paths.ts';
import { openSqlite, quoteIdentifier } from '../../core/sqlite.ts';
import { createInverseCrsTransform } from '../../geo/crs.ts';
import type { Crs, GeoLocation } from '../../geo/georeference.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import { getObjectTitle } from '../../geolocation/unique-objects.ts';
import { roundToDecimals } from '../csv-text.ts';
import type { ExportFile, ExportJob } from '../format.ts';
import { getAreaAttributes, getCountAttributes, getMosaicCountRows } from './area-counts.ts';
import { getExportMap, getObjectAttributes, NUMERIC_FIELD, type FeatureAttributes } from './attributes.ts';

interface Layer {
  name: string;
  /** Absent for an attribute table. */
  geometryType?: 'POINT' | 'POLYGON' | 'MULTIPOLYGON';
  /** All have the same attribute names. */
  features: IteratorObject<{ attributes: FeatureAttributes; geometry?: Geometry }>;
}

const WGS84_CODE = 4326;
/** The `srs_id` of a system that has no EPSG code. */
const CUSTOM_SRS_ID = 100_000;
const WGS84_WKT =
  'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],' +
  'UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]]';
const INTEGER_FIELD = /^(count_|finds$|sightings$)/;

/** GeoPackage 1.2. The application ID is "GPKG". */
const SCHEMA = `
  PRAGMA application_id = 0x47504B47;
  PRAGMA user_version = 10200;
  CREATE TABLE gpkg_spatial_ref_sys (
    srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
    organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT);
  CREATE TABLE gpkg_contents (
    table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE, description TEXT DEFAULT '',
    last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER REFERENCES gpkg_spatial_ref_sys (srs_id));
  CREATE TABLE gpkg_geometry_columns (
    table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents (table_name), column_name TEXT NOT NULL,
    geometry_type_name TEXT NOT NULL, srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys (srs_id),
    z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name));
  INSERT INTO gpkg_spatial_ref_sys VALUES
    ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
    ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL),
    ('WGS 84', ${WGS84_CODE}, 'EPSG', ${WGS84_CODE}, '${WGS84_WKT}', NULL);`;

/** Returns the coordinate system of the mosaics, if they all have the same one. */
function findCommonCrs({ mosaicCounts }: SurveyMap): Crs | undefined {
  const systems = mosaicCounts.flatMap(({ photo: { run } }) =>
    run?.georeference?.kind === 'mosaic' ? (run.georeference.crs ?? []) : [],
  );
  const isCommon = new Set(systems.map(({ definition, unitScale }) => `${definition} ${unitScale}`)).size === 1;
  return isCommon && systems[0]!.name !== `EPSG:${WGS84_CODE}` ? systems[0] : undefined;
}

/** Returns WKT 1 with GDAL's PROJ4 extension. Other readers use the EPSG code that is stored with it. */
function formatWkt({ name, definition, unitScale }: Crs): string {
  const { a, b } = new proj4.Proj(definition) as unknown as { a: number; b: number };
  const towgs84 = /\+towgs84=(\S+)/.exec(definition)?.[1];
  const label = name.replaceAll('"', '');
  const datum = `DATUM["unknown",SPHEROID["unknown",${a},${a === b ? 0 : a / (a - b)}]${towgs84 ? `,TOWGS84[${towgs84}]` : ''}]`;
  const isGeographic = definition.includes('+proj=longlat');
  const meridian = `PRIMEM["unknown",${parseFloat(/\+pm=(\S+)/.exec(definition)?.[1] ?? '') || 0}]`;
  const radians = ((isGeographic ? unitScale : 1) * Math.PI) / 180;
  const geographic = `GEOGCS["${label}",${datum},${meridian},UNIT["unknown",${radians}]]`;
  const extension = `EXTENSION["PROJ4","${definition}${unitScale === 1 ? '' : ` +to_meter=${unitScale}`}"]`;
  return isGeographic
    ? geographic
    : `PROJCS["${label}",${geographic},PROJECTION["custom_proj4"],UNIT["unknown",${unitScale}],${extension}]`;
}

/** Returns the `srs_id`. */
function insertCrs(database: Database, crs: Crs): number {
  const code = Number(/^EPSG:(\d+)$/.exec(crs.name)?.[1]);
  const srsId = code || CUSTOM_SRS_ID;
  const row = [crs.name, srsId, code ? 'EPSG' : 'NONE', srsId, formatWkt(crs)];
  database.run('INSERT INTO gpkg_spatial_ref_sys VALUES (?, ?, ?, ?, ?, NULL)', row);
  return srsId;
}

/** Returns WKB after a GeoPackage header: "GP", version 0, little-endian with no envelope, and the `srs_id`. */
function encodeGeometry(geometry: Geometry, srsId: number): Uint8Array {
  const wkb = new WKB({ hex: false, ewkb: false }).writeGeometry(geometry) as ArrayBuffer;
  const blob = new Uint8Array(8 + wkb.byteLength);
  blob.set([0x47, 0x50, 0, 1]);
  new DataView(blob.buffer).setInt32(4, srsId, true);
  blob.set(new Uint8Array(wkb), 8);
  return blob;
}

function formatColumns(attributeNames: string[]): string[] {
  // SQL names are case-insensitive, and class labels are not.
  const names = new UniquePathAllocator();
  return attributeNames.map((name) => {
    const type = INTEGER_FIELD.test(name) ? 'INTEGER' : NUMERIC_FIELD.test(name) ? 'REAL' : 'TEXT';
    return `${quoteIdentifier(names.allocatePath(name, ''))} ${type}`;
  });
}

async function writeLayer(
  database: Database,
  { name, geometryType, features }: Layer,
  { srsId, description, yieldPoint }: { srsId: number; description: string; yieldPoint: YieldPoint },
): Promise<void> {
  let next = features.next();
  const columns = [
    ...(geometryType ? [`geom ${geometryType}`] : []),
    ...formatColumns(next.done ? ['name'] : Object.keys(next.value.attributes)),
  ];
  database.run(`CREATE TABLE ${name} (fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, ${columns.join(', ')})`);
  const insert = database.prepare(`INSERT INTO ${name} VALUES (NULL${', ?'.repeat(columns.length)})`);
  const extent = createEmpty();
  for (; !next.done; next = features.next()) {
    const { attributes, geometry } = next.value;
    const values = Object.values(attributes).map((value) => value ?? null);
    insert.run(geometry ? [encodeGeometry(geometry, srsId), ...values] : values);
    if (geometry) extend(extent, geometry.getExtent());
    await yieldPoint();
  }
  insert.free();
  database.run(
    `INSERT INTO gpkg_contents (table_name, identifier, data_type, description, min_x, min_y, max_x, max_y, srs_id)
     VALUES (?1, ?1, ?, ?, ?, ?, ?, ?, ?)`,
    [
      name,
      geometryType ? 'features' : 'attributes',
      description,
      ...extent.map((value) => (Number.isFinite(value) ? value : null)),
      geometryType ? srsId : null,
    ],
  );
  if (geometryType)
    database.run("INSERT INTO gpkg_geometry_columns VALUES (?, 'geom', ?, ?, 0, 0)", [name, geometryType, srsId]);
}

function createLayers(job: ExportJob, map: SurveyMap, crs: Crs | undefined): Layer[] {
  const fromWgs84 = crs ? createInverseCrsTransform(crs) : undefined;
  const toCoordinates = (location: GeoLocation): number[] => {
    const { x, y } = fromWgs84?.(location) ?? { x: location.longitude, y: location.latitude };
    return [x, y];
  };
  const toRing = (points: Point[]): number[][] =>
    points.map((point) => toCoordinates(map.projection.unprojectPoint(point)));
  const createPolygon = (outline: Point[]): Polygon => new Polygon([toRing([...outline, outline[0]!])]);
  const footprints = new Map(map.footprints.map((footprint) => [footprint.photo.id, footprint]));
  const mosaicCounts = new Map(map.mosaicCounts.map((count) => [count.photo.id, count]));
  const noCounts = Object.fromEntries(
    Object.keys(
      getCountAttributes(job, { countsByLabel: new Map(), coveredSquareMeters: 0, unresolvedLabels: [] }),
    ).map((key) => [key, undefined]),
  );

  const finds = map.objects.values().map((object) => ({
    attributes: { name: getObjectTitle(object), find_id: object.id, ...getObjectAttributes(job.survey, object) },
    geometry: new PointGeometry(toCoordinates(object.position)),
  }));
  const boxes = map.objects.values().flatMap((object) =>
    object.observations.flatMap(({ photo, observation, position }) => {
      const { projectPixel } = footprints.get(photo.id)!;
      const corners = (observation.corners ?? getRectCorners(boxToRect(observation))).flatMap(
        (pixel) => projectPixel(pixel) ?? [],
      );
      if (position.source === 'drone' || corners.length < 4) return [];
      const attributes = {
        name: object.name,
        find_id: object.id,
        class: observation.label,
        score: observation.score && roundToDecimals(observation.score, 3),
        review: observation.reviewStatus,
        photo: photo.path,
      };
      return { attributes, geometry: createPolygon(corners) };
    }),
  );
  const areas = map.areaCounts.values().map((areaCount) => ({
    attributes: getAreaAttributes(job, areaCount),
    geometry: new MultiPolygon(areaCount.polygons.map((rings) => rings.map(toRing))),
  }));
  const outlines = map.footprints
    .values()
    .filter(({ outline }) => outline.length > 2)
    .map(({ photo, outline }) => {
      const count = mosaicCounts.get(photo.id);
      const attributes = {
        photo: photo.path,
        heading: map.flight.poses.get(photo.id)?.heading.status,
        ...(mosaicCounts.size > 0 && (count ? getCountAttributes(job, count) : noCounts)),
      };
      return { attributes, geometry: createPolygon(outline) };
    });
  const countRows = getMosaicCountRows(job, map).map((attributes) => ({ attributes }));
  return [
    { name: 'finds', geometryType: 'POINT', features: finds },
    { name: 'boxes', geometryType: 'POLYGON', features: boxes },
    { name: 'areas', geometryType: 'MULTIPOLYGON', features: areas },
    { name: 'footprints', geometryType: 'POLYGON', features: outlines },
    ...(countRows.length > 0 ? [{ name: 'mosaic_counts', features: countRows.values() }] : []),
  ];
}

export async function createGeoPackage(job: ExportJob): Promise<ExportFile> {
  const { map, summary } = await getExportMap(job);
  const crs = findCommonCrs(map);
  using database = await openSqlite();
  database.run(`${SCHEMA} BEGIN;`);
  const srsId = crs ? insertCrs(database, crs) : WGS84_CODE;
  const options = { srsId, description: summary, yieldPoint: createYieldPoint(job.signal) };
  for (const layer of createLayers(job, map, crs)) await writeLayer(database, layer, options);
  database.run('COMMIT');
  return { path: `${job.fileStem}.gpkg`, chunks: [database.export() as Uint8Array<ArrayBuffer>] };
}
