import { Compression, FileSource, PMTiles, TileType } from 'pmtiles';
import { makeDisposable } from '../../core/disposable.ts';
import { computeBounds, getRectCenter, sizeToRect } from '../../core/geometry.ts';
import { wrapDegrees } from '../../core/vector.ts';
import type { BaseMap } from '../../geo/base-map.ts';
import { createPixelTransform } from '../../geo/crs.ts';
import { createMosaicGeoreference } from '../../geo/mosaic-georeference.ts';
import { isTiff } from '../image/header.ts';
import { openRaster } from '../image/open-raster.ts';
import { baseMapErrors } from './errors.ts';

type BaseMapContent = Pick<BaseMap, 'source' | 'bounds' | 'attribution'>;

const TILE_TYPES = [TileType.Mvt, TileType.Png, TileType.Jpeg, TileType.Webp, TileType.Avif];
const COMPRESSIONS = [Compression.Unknown, Compression.None, Compression.Gzip];
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])$/;
const MAX_ATTRIBUTION_LENGTH = 200;
/** A sheet's edges are curved in degrees, so its bounds are those of a grid of pixels. */
const GRID_FRACTIONS = [0, 0.25, 0.5, 0.75, 1];

/** An archive's attribution is HTML. */
function toPlainText(html: string): string {
  const text = html.replace(/<[^<>]*>/g, '').replaceAll('&copy;', '©');
  return text.replaceAll('&amp;', '&').trim().slice(0, MAX_ATTRIBUTION_LENGTH);
}

async function readPmtiles(file: File): Promise<BaseMapContent> {
  const { name } = file;
  const throwDamaged = (cause?: unknown): never => {
    throw baseMapErrors.createError('damaged', { name, cause });
  };
  const archive = new PMTiles(new FileSource(file));
  const header = await archive.getHeader().catch(throwDamaged);
  if (header.tileDataOffset + (header.tileDataLength ?? 0) > file.size) throwDamaged();
  if (!TILE_TYPES.includes(header.tileType) || !COMPRESSIONS.includes(header.tileCompression))
    throw baseMapErrors.createError('unsupported-tiles', { name });
  const metadata = (await archive.getMetadata().catch(throwDamaged)) as { attribution?: unknown } | null;
  const { minZoom, maxZoom, minLon, minLat, maxLon, maxLat } = header;
  return {
    source: { kind: header.tileType === TileType.Mvt ? 'vector-tiles' : 'raster-tiles', file, minZoom, maxZoom },
    bounds: minLon < maxLon && minLat < maxLat ? [minLon, minLat, maxLon, maxLat] : undefined,
    attribution: toPlainText(String(metadata?.attribution ?? '')),
  };
}

async function readGeoTiff(file: File): Promise<BaseMapContent> {
  using raster = makeDisposable(await openRaster(file));
  const size = { width: raster.width, height: raster.height };
  const { readEmbeddedGeoreference } = await import('../tiff/georeference.ts');
  const georeference = createMosaicGeoreference(size, await readEmbeddedGeoreference(file), {});
  const toLocation = createPixelTransform(georeference);
  const center = toLocation?.(getRectCenter(sizeToRect(size)));
  if (!center) throw baseMapErrors.createError('no-georeference', { name: file.name });
  // Rejects an encoding that only a read reveals, and a truncated file.
  await raster.readWindow({ x: size.width - 1, y: size.height - 1, width: 1, height: 1 }, { width: 1, height: 1 });
  const { x, y, width, height } = computeBounds(
    GRID_FRACTIONS.flatMap((v) =>
      GRID_FRACTIONS.flatMap((u) => toLocation!({ x: u * size.width, y: v * size.height }) ?? []),
    ).map(({ longitude, latitude }) => ({
      x: center.longitude + wrapDegrees(longitude - center.longitude),
      y: latitude,
    })),
  );
  return { source: { kind: 'geotiff', file, georeference }, bounds: [x, y, x + width, y + height], attribution: '' };
}

/** Validates a PMTiles archive or a GeoTIFF, which it recognizes by content. */
export async function readBaseMap(file: File): Promise<BaseMap> {
  const { name } = file;
  const signature = await file.slice(0, 7).text();
  const isPmtiles = signature === 'PMTiles';
  if (!isPmtiles && !(await isTiff(file)))
    throw baseMapErrors.createError(signature === 'SQLite ' ? 'mbtiles' : 'unknown-format', { name });
  return { name, addedAt: Date.now(), isVisible: true, ...(await (isPmtiles ? readPmtiles : readGeoTiff)(file)) };
}

/** Accepts an XYZ template as Leaflet, QGIS or JOSM writes it, or as an address bar encodes it. */
export function createOnlineBaseMap(address: string): BaseMap {
  const urlTemplate = address
    .trim()
    .replace(/(?:\$?\{|%7B)(-?\w+)(?:\}|%7D)/gi, (_, key: string) => `{${key.toLowerCase()}}`)
    .replace('{zoom}', '{z}')
    .replace(/\{s\}|\{switch:(\w+)[^}]*\}/, (_, first?: string) => first ?? 'a')
    .replace('{r}', '')
    .replace(/^(?![a-z]+:\/\/)/i, 'https://');
  const url = URL.parse(urlTemplate.replace(/\{([xyz]|-y)\}/g, '0'));
  const hasPlaceholders = [/\{z\}/, /\{x\}/, /\{-?y\}/].every((pattern) => pattern.test(urlTemplate));
  if (!url || !/^https?:$/.test(url.protocol) || !hasPlaceholders) throw baseMapErrors.createError('invalid-address');
  if (url.protocol === 'http:' && !LOOPBACK_HOST.test(url.hostname))
    throw baseMapErrors.createError('insecure-address');
  return {
    name: urlTemplate,
    addedAt: Date.now(),
    isVisible: true,
    attribution: url.host,
    source: { kind: 'online', urlTemplate },
  };
}
