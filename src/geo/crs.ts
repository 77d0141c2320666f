import proj4, { type Converter } from 'proj4';
import type { Point } from '../core/geometry.ts';
import { wrapDegrees } from '../core/vector.ts';
import type { AffineTransform, Crs, GeoLocation, MosaicGeoreference } from './georeference.ts';

/** Returns undefined for a point outside the domain of the transformation. */
export type GeoTransform = (point: Point) => GeoLocation | undefined;

type CrsDefinition = Pick<Crs, 'definition' | 'unitScale'>;

/** Returns the converter to WGS 84, and the mapping between the system's axes and east and north, its own inverse. */
function createConverter(definition: string): [Converter, (point: Point) => Point] {
  // proj4js negates axes but does not swap them, so `+axis` is applied here.
  const axes = /\+axis=(\w\w)/.exec(definition)?.[1] ?? 'en';
  const sign = axes === 'en' ? 1 : -1;
  return [
    proj4(definition.replace(/\+axis=\S+/, ''), 'WGS84'),
    ({ x, y }) => (axes === 'sw' ? { x: -y, y: -x } : { x: sign * x, y: sign * y }),
  ];
}

export function createCrsTransform({ definition, unitScale }: CrsDefinition): GeoTransform {
  let converter: ReturnType<typeof createConverter> | undefined;
  return (point) => {
    try {
      const [toWgs84, mapAxes] = (converter ??= createConverter(definition));
      const { x, y } = mapAxes(point);
      const [longitude, latitude] = toWgs84.forward([x * unitScale, y * unitScale]);
      if (Math.abs(latitude!) <= 90 && Math.abs(longitude!) <= 360) {
        return { latitude: latitude!, longitude: wrapDegrees(longitude!) };
      }
    } catch {
      // proj4js throws for an unknown method, and for some points outside a projection's domain.
    }
  };
}

/** Returns the transformation from WGS 84 to the system's coordinates. */
export function createInverseCrsTransform({ definition, unitScale }: CrsDefinition): (location: GeoLocation) => Point {
  const [toWgs84, mapAxes] = createConverter(definition);
  return ({ longitude, latitude }) => {
    const [x, y] = toWgs84.inverse([longitude, latitude]);
    return mapAxes({ x: x! / unitScale, y: y! / unitScale });
  };
}

export function applyAffineTransform([x0, xx, xy, y0, yx, yy]: AffineTransform, pixel: Point): Point {
  return { x: x0 + xx * pixel.x + xy * pixel.y, y: y0 + yx * pixel.x + yy * pixel.y };
}

export function createPixelTransform({ transform, crs }: MosaicGeoreference): GeoTransform | undefined {
  if (!transform || !crs) return;
  const toLocation = createCrsTransform(crs);
  return (pixel) => toLocation(applyAffineTransform(transform, pixel));
}

/** Returns the inverse of `createPixelTransform`. */
export function createLocationTransform({ transform, crs }: MosaicGeoreference): (location: GeoLocation) => Point {
  const [x0, xx, xy, y0, yx, yy] = transform!;
  const determinant = xx * yy - xy * yx;
  const fromWgs84 = createInverseCrsTransform(crs!);
  return (location) => {
    const { x, y } = fromWgs84(location);
    return { x: (yy * (x - x0) - xy * (y - y0)) / determinant, y: (xx * (y - y0) - yx * (x - x0)) / determinant };
  };
}
