import { getRectCenter, sizeToRect, type Size } from '../core/geometry.ts';
import { computeCrossProduct } from '../core/vector.ts';
import { resolveCrs } from './crs-catalog.ts';
import { parseWkt, type CrsDeclaration } from './crs-definition.ts';
import { applyAffineTransform, createPixelTransform } from './crs.ts';
import { computeOffsetMeters } from './ellipsoid.ts';
import type { AffineTransform, MosaicGeoreference, Sidecars } from './georeference.ts';
import { createWarning } from './position-problems.ts';

/** What an image file itself declares. `transform` may be non-finite or singular. */
export interface EmbeddedGeoreference {
  transform?: AffineTransform;
  crs?: CrsDeclaration;
}

/** Converts a transform from pixel centers to one from pixel corners. */
export function shiftToPixelCorner([x0, xx, xy, y0, yx, yy]: AffineTransform): AffineTransform {
  return [x0 - (xx + xy) / 2, xx, xy, y0 - (yx + yy) / 2, yx, yy];
}

function parseWorldFile(text: string): AffineTransform {
  const values = text.replaceAll(',', '.').trim().split(/\s+/).map(Number);
  return shiftToPixelCorner([4, 0, 2, 5, 1, 3].map((index) => values[index] ?? NaN) as AffineTransform);
}

function isInvertible(transform: AffineTransform): boolean {
  const [, xx, xy, , yx, yy] = transform;
  return transform.every(Number.isFinite) && xx * yy !== xy * yx;
}

/** Measures on the ellipsoid, since map units such as degrees and Web Mercator meters are not ground meters. */
function computeMetersPerPixel(georeference: MosaicGeoreference): number | undefined {
  const { x, y } = getRectCenter(sizeToRect(georeference.size));
  const toLocation = createPixelTransform(georeference);
  const [center, right, below] = [toLocation?.({ x, y }), toLocation?.({ x: x + 1, y }), toLocation?.({ x, y: y + 1 })];
  if (!center || !right || !below) return;
  const pixelArea = computeCrossProduct(computeOffsetMeters(center, right), computeOffsetMeters(center, below));
  return Math.sqrt(Math.abs(pixelArea));
}

/** `sidecars` supply whichever of the transform and the coordinate system `embedded` lacks. */
export function createMosaicGeoreference(
  size: Size,
  embedded: EmbeddedGeoreference,
  { worldFile = '', wkt }: Sidecars,
): MosaicGeoreference {
  const base = { kind: 'mosaic', size } as const;
  const transform = embedded.transform ?? parseWorldFile(worldFile);
  if (!isInvertible(transform)) {
    return { ...base, warning: createWarning(embedded.transform ? 'irregular-grid' : 'invalid-world-file') };
  }
  const declaration = embedded.crs ?? (wkt === undefined ? undefined : parseWkt(wkt));
  if (!declaration) return { ...base, warning: createWarning('missing-crs') };
  const crs = resolveCrs(declaration, applyAffineTransform(transform, getRectCenter(sizeToRect(size))));
  const metersPerPixel = computeMetersPerPixel({ ...base, transform, crs });
  if (metersPerPixel) return { ...base, transform, crs, metersPerPixel };
  return { ...base, warning: createWarning('unsupported-crs', { crsName: declaration.name }) };
}
