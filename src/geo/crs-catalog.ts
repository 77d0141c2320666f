import type { Point } from '../core/geometry.ts';
import { GEOGRAPHIC_PROJECTION, type CrsDeclaration } from './crs-definition.ts';
import { CRS_TABLE, DATUM_TABLE } from './crs-table.ts';
import { createCrsTransform } from './crs.ts';
import type { Crs, GeoLocation } from './georeference.ts';

/** A Helmert transformation to WGS 84, with its area of use in degrees and its accuracy in meters. */
type DatumShift = [west: number, south: number, east: number, north: number, accuracy: number, towgs84: string];
type Datum = [names: string[], semiMajorAxis: number, inverseFlattening: number, primeMeridian: number, DatumShift[]];

type DeclaredDatum = NonNullable<CrsDeclaration['datum']>;

const WGS84_DATUM_CODE = 6326;
const WGS84_SEMI_MAJOR_AXIS = 6378137;
/** The error in meters assumed for a transformation that the file supplies. */
const DECLARED_SHIFT_ERROR = 15;
/** Published accuracies are standard deviations, and an error radius has to contain the position. */
const ACCURACY_FACTOR = 2;
const MIN_SHIFT_ERROR = 3;

const datums = new Map(
  DATUM_TABLE.trim()
    .split('\n')
    .map((line) => line.split(' '))
    .map(([code, json]) => [Number(code), JSON.parse(json!) as Datum]),
);

function findCrsByCode(code: number | undefined): Required<Omit<CrsDeclaration, 'code'>> | undefined {
  const match = code && new RegExp(` ${code}:(\\d+)`).exec(CRS_TABLE);
  if (!match) return;
  const line = CRS_TABLE.slice(CRS_TABLE.lastIndexOf('\n', match.index) + 1, match.index);
  const [projection, unitScale = 1] = line.split('|')[0]!.split(' +to_meter=');
  return {
    name: `EPSG:${code}`,
    projection: projection!,
    unitScale: Number(unitScale),
    datum: { code: Number(match[1]) },
  };
}

/** Returns undefined if the name is also an alias of a datum with other transformations. */
function findDatumByName({ name = '', semiMajorAxis = NaN, primeMeridian = 0 }: DeclaredDatum): Datum | undefined {
  const named = [...datums.values()].filter(
    ([names, axis]) => names.includes(name) && Math.abs(axis - semiMajorAxis) < 1,
  );
  // Esri names "Monte Mario (Rome)" as "Monte Mario", but EPSG gives the two different transformations.
  const onMeridian = [...datums.values()].filter(
    ([names, axis, , meridian, shifts]) =>
      names.some(
        (each) => each === name || (meridian !== 0 && named.length > 0 && shifts.length > 0 && each.startsWith(name)),
      ) &&
      Math.abs(axis - semiMajorAxis) < 1 &&
      Math.abs(meridian - primeMeridian) < 1e-3,
  );
  const candidates = onMeridian.length > 0 ? onMeridian : named;
  return new Set(candidates.map((datum) => String(datum[4]))).size === 1 ? candidates[0] : undefined;
}

function findDatum(declared: DeclaredDatum): Datum | undefined {
  const { code, geographicCrsCode, name = '', semiMajorAxis = NaN, inverseFlattening = 0, towgs84 } = declared;
  const listed = datums.get(code ?? findCrsByCode(geographicCrsCode)?.datum.code ?? 0) ?? findDatumByName(declared);
  if (listed?.[4].length) return listed;
  if (towgs84?.some(Boolean) && inverseFlattening > 0) {
    const shift: DatumShift = [-180, -90, 180, 90, DECLARED_SHIFT_ERROR / ACCURACY_FACTOR, towgs84.join()];
    return [[], semiMajorAxis, inverseFlattening, 0, [shift]];
  }
  // A PROJ string such as `+ellps=GRS80` names no datum, and is taken to mean WGS 84.
  const isUnnamed = !listed && !code && !geographicCrsCode && /^$|unknown|unnamed|wgs(19)?84|grs(19)?80/.test(name);
  if (isUnnamed && semiMajorAxis === WGS84_SEMI_MAJOR_AXIS && Math.abs(inverseFlattening - 298.257) < 0.001) {
    return datums.get(WGS84_DATUM_CODE);
  }
}

function containsLocation([west, south, east, north]: DatumShift, { longitude, latitude }: GeoLocation): boolean {
  const isWithinLongitudes = (longitude - west + 360) % 360 <= (east > west ? east - west : east - west + 360);
  return isWithinLongitudes && latitude >= south && latitude <= north;
}

/**
 * Resolves a system with the most accurate datum transformation whose area of use contains `samplePoint`, which is in
 * the system's coordinates. Returns undefined if there is none, or if the system's method or datum is not supported.
 */
export function resolveCrs(declaration: CrsDeclaration, samplePoint: Point): Crs | undefined {
  const listed = findCrsByCode(declaration.code);
  const { name, projection, datum: declaredDatum } = listed ?? declaration;
  const unitScale = declaration.unitScale ?? listed?.unitScale;
  const datum = declaredDatum && findDatum(declaredDatum);
  if (!projection || !datum || !unitScale) return;

  const [, semiMajorAxis, inverseFlattening, listedMeridian, shifts] = datum;
  const primeMeridian = declaredDatum.primeMeridian ?? listedMeridian;
  // Web Mercator has its own sphere.
  const ellipsoid = projection.includes('+a=') ? '' : ` +a=${semiMajorAxis} +rf=${inverseFlattening}`;
  const unshifted = projection + ellipsoid + (primeMeridian ? ` +pm=${primeMeridian}` : '');
  const location = createCrsTransform({ definition: unshifted, unitScale })(samplePoint);
  const shift = location && shifts.find((candidate) => containsLocation(candidate, location));
  if (!shift) return;

  const [, , , , accuracy, towgs84] = shift;
  const isIdentity = accuracy === 0 && towgs84 === '0,0,0';
  const hasOtherUnit =
    listed && projection !== GEOGRAPHIC_PROJECTION && Math.abs(unitScale / listed.unitScale - 1) > 1e-9;
  return {
    name: hasOtherUnit ? `${name} in units of ${unitScale.toFixed(4)} m` : name,
    definition: isIdentity ? unshifted : `${unshifted} +towgs84=${towgs84}`,
    unitScale,
    datumError: isIdentity ? 0 : Math.max(MIN_SHIFT_ERROR, ACCURACY_FACTOR * accuracy),
  };
}
