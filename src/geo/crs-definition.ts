import { RADIANS_PER_DEGREE } from '../core/vector.ts';

/** A coordinate system as a file declares it: by an EPSG code, by its parameters, or both. */
export interface CrsDeclaration {
  name: string;
  code?: number;
  /** A PROJ string without its datum and unit. Absent if the method is not supported. */
  projection?: string;
  /** Meters per unit, or degrees per unit in a geographic system. */
  unitScale?: number;
  datum?: {
    code?: number;
    geographicCrsCode?: number;
    /** The result of `normalizeName`. */
    name?: string;
    semiMajorAxis?: number;
    inverseFlattening?: number;
    primeMeridian?: number;
    towgs84?: number[];
  };
}

/** In degrees and meters. */
interface ProjectionParameters {
  latitude?: number;
  longitude?: number;
  parallel1?: number;
  parallel2?: number;
  scale?: number;
  azimuth?: number;
  gridAngle?: number;
  easting?: number;
  northing?: number;
}

export const GEOGRAPHIC_PROJECTION = '+proj=longlat';
const WEB_MERCATOR_CODE = 3857;

export function normalizeName(name: string): string {
  return name.toLowerCase().replace(/^d_|ensemble$|[^a-z0-9]/g, '');
}

/** `method` is a normalized OGC or Esri name. Returns undefined for a method that is not verified against PROJ. */
export function formatProjection(method: string, parameters: ProjectionParameters): string | undefined {
  const { latitude = 0, longitude = 0, scale = 1, easting = 0, northing = 0, parallel1, parallel2 } = parameters;
  const { azimuth = 0, gridAngle = azimuth } = parameters;
  const offset = `+lon_0=${longitude} +x_0=${easting} +y_0=${northing}`;
  const origin = `+lat_0=${latitude} ${offset}`;
  const parallels = `+lat_1=${parallel1 ?? latitude} +lat_2=${parallel2 ?? parallel1 ?? latitude}`;
  const scaled = `${origin} +k_0=${Math.abs(scale)}`;
  // Esri expresses westing and southing as a scale factor of -1.
  if (/^(transversemercator(southorien\w+)?|gausskruger)$/.test(method)) {
    return `+proj=tmerc ${scaled}${scale < 0 || method.includes('south') ? ' +axis=wsu' : ''}`;
  }
  if (/^lambertconformalconic([12]sp)?$/.test(method)) return `+proj=lcc ${parallels} ${scaled}`;
  if (/^albers(conicequalarea)?$/.test(method)) return `+proj=aea ${parallels} ${origin}`;
  if (/^mercator([12]sp)?$/.test(method) && (latitude === 0 || parallel1 !== undefined)) {
    return `+proj=merc ${offset} ${parallel1 ? `+lat_ts=${parallel1}` : `+k_0=${scale}`}`;
  }
  const isPolar = method === 'stereographic' && Math.abs(latitude) === 90;
  if (isPolar || /^(polarstereographic|stereographic(north|south)pole)$/.test(method)) {
    const trueScaleLatitude = parallel1 ?? latitude;
    const scaling = Math.abs(trueScaleLatitude) === 90 ? `+k_0=${scale}` : `+lat_ts=${trueScaleLatitude}`;
    return `+proj=stere +lat_0=${90 * Math.sign(trueScaleLatitude)} ${scaling} ${offset}`;
  }
  if (/^(hotineobliquemercator(azimuth|$)|rectifiedskeworthomorphic)/.test(method)) {
    const isCentered = method.endsWith('center');
    if (azimuth === 90) return isCentered && gridAngle === 90 ? `+proj=somerc ${scaled}` : undefined;
    const line = `+lonc=${longitude} +alpha=${azimuth} +gamma=${gridAngle}`;
    return `+proj=omerc ${line} ${scaled}${isCentered ? '' : ' +no_uoff'}`;
  }
  if (/^(oblique|double)stereographic$/.test(method)) return `+proj=sterea ${scaled}`;
  // Esri's east-north variant.
  if (method === 'krovak' && gridAngle === 90) return `+proj=krovak ${scaled}`;
  if (method === 'lambertazimuthalequalarea') return `+proj=laea ${origin}`;
  if (/^cassini(soldner)?$/.test(method) && scale === 1) return `+proj=cass ${origin}`;
  if (method === 'polyconic') return `+proj=poly ${origin}`;
  if (method === 'newzealandmapgrid') return `+proj=nzmg ${origin}`;
}

type WktNode = [keyword: string, ...values: (string | number | WktNode)[]];

const WKT_TOKEN = /"(?:[^"]|"")*"|([a-z]\w*)\s*([[(])?|([-+.\d][\w.+:-]*)|\)/gi;
const WKT_PARAMETERS: Record<keyof ProjectionParameters, RegExp> = {
  latitude: /^latitudeof(origin|center)$/,
  longitude: /^(centralmeridian|longitudeof(origin|center))$/,
  parallel1: /^standardparallel1$/,
  parallel2: /^standardparallel2$/,
  scale: /^scalefactor$/,
  azimuth: /^azimuth$/,
  gridAngle: /^(rectifiedgridangle|xyplanerotation)$/,
  easting: /^falseeasting$/,
  northing: /^falsenorthing$/,
};

/** Rewrites `KEYWORD[a, b]` as the JSON array `["KEYWORD", a, b]`. Returns undefined for invalid syntax. */
function parseWktTree(wkt: string): WktNode | undefined {
  const json = wkt.replace(WKT_TOKEN, (token, word?: string, bracket?: string, number?: string) => {
    if (word) return bracket ? `["${word.toUpperCase()}",` : `"${word}"`;
    return token === ')' ? ']' : JSON.stringify(number ? Number(number) : token.slice(1, -1));
  });
  try {
    const tree: unknown = JSON.parse(json);
    return Array.isArray(tree) ? (tree as WktNode) : undefined;
  } catch {
    return undefined;
  }
}

function getChildren(node: WktNode | undefined, keyword: RegExp): WktNode[] {
  const values: WktNode[number][] = node ?? [];
  return values.filter((child): child is WktNode => Array.isArray(child) && keyword.test(child[0]));
}

function getNumber(node: WktNode | undefined, index = 2): number | undefined {
  return node && Number(node[index]);
}

function getEpsgCode(node: WktNode | undefined): number | undefined {
  return getNumber(getChildren(node, /^(AUTHORITY|ID)$/).find(([, authority]) => authority === 'EPSG'));
}

/** Parses OGC or Esri WKT 1. Of WKT 2, it reads only the EPSG code. */
export function parseWkt(wkt: string): CrsDeclaration {
  const tree = parseWktTree(wkt.trim());
  if (!tree) return { name: 'unreadable WKT' };
  const root = /^COMP/.test(tree[0]) ? (getChildren(tree, /^(PROJ|GEOG)/)[0] ?? tree) : tree;
  const identity = { name: String(root[1]), code: getEpsgCode(root) };
  const geographic = root[0] === 'GEOGCS' ? root : getChildren(root, /^GEOGCS$/)[0];
  if (!geographic) return identity;

  const [datumNode] = getChildren(geographic, /^DATUM$/);
  const [spheroid] = getChildren(datumNode, /^SPHEROID$/);
  const datum = {
    code: getEpsgCode(datumNode),
    name: normalizeName(String(datumNode?.[1])),
    semiMajorAxis: getNumber(spheroid),
    inverseFlattening: getNumber(spheroid, 3),
    primeMeridian: getNumber(getChildren(geographic, /^PRIMEM$/)[0]),
    towgs84: getChildren(datumNode, /^TOWGS84$/)[0]
      ?.slice(1)
      .map(Number),
  };
  const getUnit = (node: WktNode): number => getNumber(getChildren(node, /^UNIT$/)[0]) ?? NaN;
  // WKT gives the degree in rounded radians.
  const degreesPerUnit = Number((getUnit(geographic) / RADIANS_PER_DEGREE).toPrecision(7));
  if (root === geographic) return { ...identity, projection: GEOGRAPHIC_PROJECTION, unitScale: degreesPerUnit, datum };

  const unitScale = getUnit(root);
  const parameters: ProjectionParameters = {};
  for (const [key, pattern] of Object.entries(WKT_PARAMETERS)) {
    const value = getNumber(
      getChildren(root, /^PARAMETER$/).find(([, name]) => pattern.test(normalizeName(`${name}`))),
    );
    const unit = key === 'scale' ? 1 : /easting|northing/.test(key) ? unitScale : degreesPerUnit;
    if (value !== undefined) parameters[key as keyof ProjectionParameters] = value * unit;
  }
  const method = normalizeName(String(getChildren(root, /^PROJECTION$/)[0]?.[1]));
  if (method === 'mercatorauxiliarysphere' || wkt.includes('+nadgrids=@null')) {
    const isWebMercator = unitScale === 1 && datum.name === 'wgs1984' && !parameters.longitude && !parameters.parallel1;
    return { ...identity, code: isWebMercator ? WEB_MERCATOR_CODE : identity.code };
  }
  const hasReversedAxis = getChildren(root, /^AXIS$/).some(([, , direction]) => /south|west/i.test(`${direction}`));
  const isSupported = !hasReversedAxis || /south|polar/.test(method);
  return { ...identity, projection: isSupported ? formatProjection(method, parameters) : undefined, unitScale, datum };
}
