import { formatProjection, GEOGRAPHIC_PROJECTION, normalizeName, parseWkt } from './crs-definition.ts';
import type { CrsDeclaration } from './crs-definition.ts';

/** By key name, such as `ProjectedCSTypeGeoKey`. */
export type GeoKeys = Record<string, unknown>;

const USER_DEFINED = 32767;
const GEOGRAPHIC_MODEL = 2;
const GEOCENTRIC_MODEL = 3;
const DEGREE_CODES = [9102, 9122];
/** By EPSG code: the meter, the foot, the US survey foot and the kilometer. */
const METERS_PER_UNIT: Record<number, number> = { 9001: 1, 9002: 0.3048, 9003: 1200 / 3937, 9036: 1000 };
/** The semi-major axis and inverse flattening of GRS 1980 and WGS 84, by EPSG code. */
const ELLIPSOIDS: Record<number, [number, number]> = { 7019: [6378137, 298.257222101], 7030: [6378137, 298.257223563] };
/** WKT method names by `ProjCoordTransGeoKey`. */
const METHODS: Record<number, string> = {
  1: 'transversemercator',
  3: 'hotineobliquemercator',
  7: 'mercator',
  8: 'lambertconformalconic2sp',
  9: 'lambertconformalconic1sp',
  10: 'lambertazimuthalequalarea',
  11: 'albers',
  14: 'stereographic',
  15: 'polarstereographic',
  16: 'obliquestereographic',
  18: 'cassini',
  22: 'polyconic',
  26: 'newzealandmapgrid',
  27: 'transversemercatorsouthorientated',
  9815: 'hotineobliquemercatorazimuthcenter',
};

/** Returns the coordinate system that a GeoTIFF's keys declare, or undefined if they declare none. */
export function parseGeoKeys(keys: GeoKeys): CrsDeclaration | undefined {
  const getNumber = (...names: string[]): number | undefined =>
    names.map((name) => keys[`${name}GeoKey`]).find((value) => typeof value === 'number');
  const getCode = (name: string): number | undefined =>
    (getNumber(name) !== USER_DEFINED && getNumber(name)) || undefined;

  const model = getNumber('GTModelType');
  const isProjected = model !== GEOGRAPHIC_MODEL && getNumber('ProjectedCSType', 'ProjCoordTrans') !== undefined;
  const isGeographic = !isProjected && (model ?? GEOGRAPHIC_MODEL) === GEOGRAPHIC_MODEL;
  const unitScale = METERS_PER_UNIT[getCode('ProjLinearUnits') ?? 0] ?? getNumber('ProjLinearUnitSize');
  const code = isProjected ? getCode('ProjectedCSType') : isGeographic ? getCode('GeographicType') : undefined;
  if (code) return { name: `EPSG:${code}`, code, unitScale: isProjected ? unitScale : undefined };

  const citations = ['PCSCitation', 'GTCitation', 'GeogCitation'].map((name) => keys[`${name}GeoKey`] ?? '').join('|');
  const esriWkt = /ESRI PE String = (.*\])/s.exec(citations)?.[1];
  if (esriWkt) return parseWkt(esriWkt);
  if (model === GEOCENTRIC_MODEL || (!isProjected && getNumber('GeographicType') === undefined)) return;

  const name = 'user-defined';
  if (!DEGREE_CODES.includes(getNumber('GeogAngularUnits') ?? DEGREE_CODES[0]!)) return { name };
  const ellipsoid = ELLIPSOIDS[getCode('GeogEllipsoid') ?? 0];
  const semiMajorAxis = getNumber('GeogSemiMajorAxis') ?? ellipsoid?.[0] ?? NaN;
  const flattening = 1 - (getNumber('GeogSemiMinorAxis') ?? NaN) / semiMajorAxis;
  const datum = {
    code: getCode('GeogGeodeticDatum'),
    geographicCrsCode: getCode('GeographicType'),
    name: normalizeName(/Datum = ([^|]*)/.exec(citations)?.[1] ?? ''),
    semiMajorAxis,
    inverseFlattening: getNumber('GeogInvFlattening') ?? ellipsoid?.[1] ?? 1 / flattening,
    primeMeridian: getNumber('GeogPrimeMeridianLong'),
    towgs84: keys.GeogTOWGS84GeoKey ? Array.from(keys.GeogTOWGS84GeoKey as ArrayLike<number>) : undefined,
  };
  if (!isProjected) return isGeographic ? { name, projection: GEOGRAPHIC_PROJECTION, unitScale: 1, datum } : { name };

  const utm = /^16([01])(0[1-9]|[1-5]\d|60)$/.exec(String(getCode('Projection')));
  const projection = utm
    ? `+proj=utm +zone=${Number(utm[2])}${utm[1] === '1' ? ' +south' : ''}`
    : formatProjection(METHODS[getCode('ProjCoordTrans') ?? 0] ?? '', {
        latitude: getNumber('ProjNatOriginLat', 'ProjFalseOriginLat', 'ProjCenterLat'),
        longitude: getNumber('ProjStraightVertPoleLong', 'ProjNatOriginLong', 'ProjFalseOriginLong', 'ProjCenterLong'),
        parallel1: getNumber('ProjStdParallel1'),
        parallel2: getNumber('ProjStdParallel2'),
        scale: getNumber('ProjScaleAtNatOrigin', 'ProjScaleAtCenter'),
        azimuth: getNumber('ProjAzimuthAngle'),
        gridAngle: getNumber('ProjRectifiedGridAngle'),
        easting: (getNumber('ProjFalseEasting', 'ProjFalseOriginEasting', 'ProjCenterEasting') ?? 0) * unitScale!,
        northing: (getNumber('ProjFalseNorthing', 'ProjFalseOriginNorthing', 'ProjCenterNorthing') ?? 0) * unitScale!,
      });
  return { name, projection, unitScale, datum };
}
