import { parseDbf, parseShp } from 'shpjs';
import { parseWkt } from '../../geo/crs-definition.ts';
import { areaErrors } from './errors.ts';
import { extractPolygons } from './geojson.ts';
import type { AreaFeature, AreaLayer } from './layer.ts';

/** By extension. */
export type ShapefileParts = { shp: Uint8Array } & Partial<Record<'dbf' | 'prj' | 'cpg', Uint8Array>>;

const LENGTH_OFFSET = 24;
const LANGUAGE_DRIVER_OFFSET = 29;
/** By the dBASE language driver ID, which applies if there is no .cpg file. */
const ENCODINGS: Record<number, string> = {
  0x03: 'windows-1252',
  0x13: 'shift_jis',
  0x4d: 'gbk',
  0x57: 'windows-1252',
  0xc8: 'windows-1250',
  0xc9: 'windows-1251',
};

function parseFeatures({ shp, dbf, cpg }: ShapefileParts): AreaFeature[] {
  // shpjs would return the records before a truncation. The header has the length in 16-bit words.
  if (2 * new DataView(shp.buffer, shp.byteOffset).getInt32(LENGTH_OFFSET) > shp.length)
    throw new Error('The .shp file is shorter than its header declares.');
  const codePage =
    cpg &&
    new TextDecoder()
      .decode(cpg)
      .trim()
      .replace(/^8859-?/, 'iso-8859-');
  const records = dbf ? parseDbf(dbf, codePage ?? ENCODINGS[dbf[LANGUAGE_DRIVER_OFFSET]!]) : [];
  return parseShp(shp).map((geometry, index) => ({
    properties: records[index] ?? {},
    polygons: extractPolygons(geometry),
  }));
}

export function parseShapefile(layerName: string, parts: ShapefileParts): AreaLayer {
  let features: AreaFeature[];
  try {
    features = parseFeatures(parts);
  } catch (cause) {
    throw areaErrors.createError('damaged', { format: 'shapefile', cause });
  }
  if (parts.prj) return { features, crs: parseWkt(new TextDecoder().decode(parts.prj)) };
  const isProjected = features.some(({ polygons }) => polygons.flat(2).some(([x]) => Math.abs(x) > 180));
  if (isProjected) throw areaErrors.createError('missing-prj', { layerName });
  return { features };
}
