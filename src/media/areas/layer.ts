import type { CrsDeclaration } from '../../geo/crs-definition.ts';
import { areaErrors } from './errors.ts';

/** The rings of a polygon. A position may have values after x and y. */
export type PolygonCoordinates = [x: number, y: number, ...unknown[]][][];

export interface AreaFeature {
  properties: Record<string, unknown>;
  /** Empty for a point, a line or a null geometry. */
  polygons: PolygonCoordinates[];
}

/** The result of each format's reader. */
export interface AreaLayer {
  features: AreaFeature[];
  /** Absent for WGS 84 longitudes and latitudes. */
  crs?: CrsDeclaration;
  hasNetworkLinks?: boolean;
}

/** Decodes by the byte order mark, else by the XML declaration, else as UTF-8. */
export function decodeText(bytes: Uint8Array): string {
  const head = String.fromCharCode(...bytes.subarray(0, 200));
  // A declaration that is legible as ASCII cannot be in UTF-16, whatever it says.
  const declared = /^\s*<\?xml[^>]*encoding\s*=\s*["'](?!utf-?16)([^"']+)/i.exec(head)?.[1];
  const isLittleEndian = head.startsWith('\xff\xfe') || head[1] === '\0';
  const isBigEndian = head.startsWith('\xfe\xff') || head[0] === '\0';
  const encoding = isLittleEndian ? 'UTF-16LE' : isBigEndian ? 'UTF-16BE' : (declared ?? 'UTF-8');
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (cause) {
    throw areaErrors.createError('invalid-encoding', { encoding, cause });
  }
}
