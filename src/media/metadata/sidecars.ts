import { splitExtension } from '../../core/paths.ts';
import type { Sidecars } from '../../geo/georeference.ts';

/** Returns the sidecars of the image at `path`, or undefined if it has none. */
export type SidecarLookup = (path: string) => Sidecars | undefined;

/** Matches "a.tfw", "a.tifw", "a.tif.wld", "a.prj" and "a.tif.aux.xml", and captures the stem and the extension. */
const SIDECAR_PATH =
  /^(.*?)(?:\.(?:tiff?|jpe?g|png|webp|bmp|gif))?\.(tfw|tiff?w|jgw|jpe?gw|pgw|pngw|bpw|gfw|wld|prj|aux\.xml)$/;
/** An .aux.xml file may hold histograms. */
const MAX_SIDECAR_BYTES = 1e6;
const MAX_TEXT_LENGTH = 10_000;

function normalizePath(path: string): string {
  return path.normalize().toLowerCase();
}

/** Converts GDAL's geotransform, which is from pixel corners, to a world file, which is from pixel centers. */
function formatWorldFile(geoTransform: string): string {
  const [x0 = NaN, xx = NaN, xy = NaN, y0 = NaN, yx = NaN, yy = NaN] = geoTransform.split(',', 6).map(Number);
  return [xx, yx, xy, yy, x0 + (xx + xy) / 2, y0 + (yx + yy) / 2].join('\n');
}

/** Reads the world files and coordinate system files among `files`. */
export async function readSidecars(files: readonly { path: string; file: File }[]): Promise<SidecarLookup> {
  const sidecarsByStem = new Map<string, Sidecars>();
  for (const { path, file } of files) {
    const [, stem, extension] = SIDECAR_PATH.exec(normalizePath(path)) ?? [];
    if (!stem) continue;
    // An unreadable file is treated as empty, which gives the image a warning.
    const text = await file
      .slice(0, MAX_SIDECAR_BYTES)
      .text()
      .catch(() => '');
    const sidecars = sidecarsByStem.get(stem) ?? {};
    if (extension === 'aux.xml') {
      const wkt = /<(?:SRS|WKT)\b[^>]*>([^<]+)/.exec(text)?.[1];
      const geoTransform = /<GeoTransform>([^<]+)/.exec(text)?.[1];
      if (!wkt && !geoTransform) continue;
      if (wkt) sidecars.wkt ??= wkt.replaceAll('&quot;', '"').slice(0, MAX_TEXT_LENGTH);
      // As in GDAL, it overrides a world file.
      if (geoTransform) sidecars.worldFile = formatWorldFile(geoTransform);
    } else if (extension === 'prj') sidecars.wkt = text.slice(0, MAX_TEXT_LENGTH);
    else sidecars.worldFile ??= text.slice(0, MAX_TEXT_LENGTH);
    sidecarsByStem.set(stem, sidecars);
  }
  return (path) => sidecarsByStem.get(splitExtension(normalizePath(path))[0]);
}
