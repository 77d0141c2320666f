import { getErrorMessage } from '../../core/errors.ts';
import { getFileName, splitExtension } from '../../core/paths.ts';
import { createCrsTransform, type GeoTransform } from '../../geo/crs.ts';
import { isPolygonTooComplex } from '../../geolocation/polygon-complexity.ts';
import type { Area } from '../../survey/map-settings.ts';
import { generateId } from '../../survey/survey.ts';
import { areaErrors } from './errors.ts';
import { parseGeoJson } from './geojson.ts';
import { decodeText, type AreaFeature, type AreaLayer, type PolygonCoordinates } from './layer.ts';

export interface AreaImportResult {
  areas: Area[];
  /** The number of features that are points or lines, or have no geometry. */
  skippedCount: number;
}

const MAX_MEGABYTES = 20;
/** Areas are rewritten at each change to the survey record. */
const MAX_VERTEX_COUNT = 50_000;
const MAX_NAME_LENGTH = 100;
/** The properties that may hold a name, by descending priority. */
const NAME_KEYS = ['name', 'title', 'label', 'id', 'fid'];
const SIGNATURES = { zip: 'PK', sqlite: 'SQLite format 3', shapefile: "\0\0'\n" };

function hasSignature(bytes: Uint8Array, format: keyof typeof SIGNATURES): boolean {
  return String.fromCharCode(...bytes.subarray(0, SIGNATURES[format].length)) === SIGNATURES[format];
}

/** Detects the format from the content, and loads only that format's reader. */
async function readLayers(bytes: Uint8Array): Promise<AreaLayer[]> {
  if (hasSignature(bytes, 'sqlite')) return (await import('./geopackage.ts')).readGeoPackage(bytes);
  if (hasSignature(bytes, 'shapefile')) throw areaErrors.createError('bare-shapefile');
  // This skips a byte order mark, and the zero bytes of UTF-16.
  const firstCharacter = String.fromCharCode(...bytes.subarray(0, 1000)).replace(/[\s\0\xef\xbb\xbf\xfe\xff]/g, '')[0];
  if (firstCharacter === '<') return [(await import('./kml.ts')).parseKml(decodeText(bytes))];
  if (firstCharacter === '{') return [parseGeoJson(decodeText(bytes))];
  throw areaErrors.createError(firstCharacter ? 'unknown-format' : 'empty-file');
}

/** Reads every layer of a KMZ or a ZIP. */
async function readArchiveLayers(archive: Blob): Promise<AreaLayer[]> {
  const rethrowAsDamaged = (cause: unknown): never => {
    throw areaErrors.createError('damaged', { format: 'ZIP', cause });
  };
  const allEntries = await (await import('../../core/zip.ts')).openZip(archive).catch(rethrowAsDamaged);
  const entries = new Map(
    allEntries
      .entries()
      .filter(([path]) => /\.(kml|geojson|gpkg|shp|dbf|prj|cpg)$/i.test(path) && !getFileName(path).startsWith('._'))
      .map(([path, entry]) => [path.toLowerCase(), entry]),
  );
  if (entries.values().reduce((sum, { sizeBytes }) => sum + sizeBytes, 0) > MAX_MEGABYTES * 1e6)
    throw areaErrors.createError('archive-too-large', { maxMegabytes: MAX_MEGABYTES });
  const readEntry = async (path: string): Promise<Uint8Array | undefined> =>
    entries.get(path)?.readBytes().catch(rethrowAsDamaged);

  const layers: AreaLayer[] = [];
  const layerPaths = [...entries.keys()].filter((path) => !/\.(dbf|prj|cpg)$/.test(path));
  if (layerPaths.length === 0) throw areaErrors.createError('empty-archive');
  for (const path of layerPaths) {
    const [stem, extension] = splitExtension(path);
    const bytes = (await readEntry(path))!;
    if (extension === '.shp') {
      const [dbf, prj, cpg] = await Promise.all(['dbf', 'prj', 'cpg'].map((part) => readEntry(`${stem}.${part}`)));
      layers.push((await import('./shapefile.ts')).parseShapefile(getFileName(stem), { shp: bytes, dbf, prj, cpg }));
    } else layers.push(...(await readLayers(bytes)));
  }
  return layers;
}

function getFeatureName({ properties }: AreaFeature): string | undefined {
  const values = new Map(Object.entries(properties).map(([key, value]) => [key.toLowerCase(), value]));
  return NAME_KEYS.map((key) => values.get(key))
    .map((value) => (typeof value === 'string' || typeof value === 'number' ? String(value).trim() : ''))
    .find(Boolean)
    ?.slice(0, MAX_NAME_LENGTH);
}

/** The datum transformation is chosen by the layer's first vertex. */
async function createLayerTransform({ crs, features }: AreaLayer): Promise<GeoTransform> {
  const vertex = features.find(({ polygons }) => polygons.length > 0)?.polygons[0]![0]![0];
  if (!crs || !vertex) {
    return ({ x, y }) => (Math.abs(x) <= 180 && Math.abs(y) <= 90 ? { longitude: x, latitude: y } : undefined);
  }
  const resolved = (await import('../../geo/crs-catalog.ts')).resolveCrs(crs, { x: vertex[0], y: vertex[1] });
  if (!resolved) throw areaErrors.createError('unknown-crs', { crsName: crs.name });
  return createCrsTransform(resolved);
}

function convertRing(positions: PolygonCoordinates[0], toLocation: GeoTransform, areaName: string): [number, number][] {
  const ring = positions.map(([x, y]): [number, number] => {
    const location = toLocation({ x, y });
    if (location) return [location.longitude, location.latitude];
    throw areaErrors.createError('invalid-coordinates', { x, y, areaName });
  });
  if (new Set(ring.map(String)).size < 3) throw areaErrors.createError('degenerate-ring', { areaName });
  return String(ring[0]) === String(ring.at(-1)) ? ring : [...ring, ring[0]!];
}

async function parseAreas(file: File, existingAreas: readonly Area[]): Promise<AreaImportResult> {
  if (file.size > MAX_MEGABYTES * 1e6) throw areaErrors.createError('file-too-large', { maxMegabytes: MAX_MEGABYTES });
  const bytes = new Uint8Array(await file.arrayBuffer());
  const layers = hasSignature(bytes, 'zip') ? await readArchiveLayers(file) : await readLayers(bytes);
  const features = layers.flatMap((layer) => layer.features);
  const areaCount = features.filter(({ polygons }) => polygons.length > 0).length;
  if (areaCount === 0) {
    const isLinkOnly = features.length === 0 && layers.some(({ hasNetworkLinks }) => hasNetworkLinks);
    throw areaErrors.createError(isLinkOnly ? 'network-links-only' : 'no-polygons');
  }
  const count = [...existingAreas, ...features].flatMap(({ polygons }) => polygons.flat(2)).length;
  if (count > MAX_VERTEX_COUNT)
    throw areaErrors.createError('too-many-vertices', { count, maxCount: MAX_VERTEX_COUNT });

  const stem = splitExtension(file.name)[0].replace(/\.shp$/i, '');
  const areas: Area[] = [];
  for (const layer of layers) {
    const toLocation = await createLayerTransform(layer);
    for (const feature of layer.features.filter(({ polygons }) => polygons.length > 0)) {
      const name = getFeatureName(feature) ?? (areaCount > 1 ? `${stem} ${areas.length + 1}` : stem);
      const polygons = feature.polygons.map((rings) => rings.map((ring) => convertRing(ring, toLocation, name)));
      if (isPolygonTooComplex(polygons)) throw areaErrors.createError('too-complex', { areaName: name });
      areas.push({ id: generateId(), name, polygons });
    }
  }
  return { areas, skippedCount: features.length - areas.length };
}

/** Reads all polygons of a GeoJSON, KML, KMZ, zipped shapefile or GeoPackage, or rejects and reads none. */
export function readAreas(file: File, existingAreas: readonly Area[] = []): Promise<AreaImportResult> {
  return parseAreas(file, existingAreas).catch((cause: unknown) => {
    throw areaErrors.createError('import-failed', { fileName: file.name, reason: getErrorMessage(cause), cause });
  });
}
