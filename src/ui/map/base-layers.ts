import { PMTilesVectorSource } from 'ol-pmtiles';
import { getIntersection, getWidth, isEmpty, type Extent } from 'ol/extent.js';
import type Layer from 'ol/layer/Layer.js';
import TileLayer from 'ol/layer/Tile.js';
import VectorTileLayer from 'ol/layer/VectorTile.js';
import { toLonLat, transformExtent } from 'ol/proj.js';
import ImageTileSource from 'ol/source/ImageTile.js';
import { createXYZ } from 'ol/tilegrid.js';
import { renderXYZTemplate } from 'ol/uri.js';
import { FileSource, PMTiles } from 'pmtiles';
import { openImage } from '../../app/image-handle.ts';
import { startTileWorker } from '../../app/map-workers.ts';
import { computeBounds, computeDistance, intersectRects, scaleSize, sizeToRect } from '../../core/geometry.ts';
import { addVectors, subtractVectors } from '../../core/vector.ts';
import type { BaseMap } from '../../geo/base-map.ts';
import { createLocationTransform } from '../../geo/crs.ts';
import type { MosaicGeoreference } from '../../geo/georeference.ts';
import { setBaseMapFailed } from '../state/base-maps.ts';
import { getVectorTileStyle, PAPER_COLOR } from './vector-tile-style.ts';

/** Resolves to undefined where there is no tile. */
type TileLoader = (z: number, x: number, y: number) => Promise<ImageBitmap | undefined>;

const TILE_SIZE = 256;
const TILE_GRID = createXYZ();
const MAX_ONLINE_ZOOM = 19;
/** Every tile server is assumed to reach this level. */
const MIN_SERVER_MAX_ZOOM = 14;
/** Zoomed out by more levels than this from its coarsest, an archive would need too many tiles. */
const MAX_UNDERZOOM = 3;

export function getBaseMapExtent({ bounds }: BaseMap): Extent | undefined {
  return bounds && transformExtent(bounds, 'EPSG:4326', 'EPSG:3857');
}

/** Warps a GeoTIFF with an affine transform for each tile, so that it needs no WebGL and reads only what is in view. */
function createGeoTiffLoader(
  file: Blob,
  georeference: MosaicGeoreference,
  extent: Extent,
  signal: AbortSignal,
): TileLoader {
  const pendingImage = openImage(file, signal);
  pendingImage.then(
    (image) => (signal.aborted ? image.close() : signal.addEventListener('abort', () => image.close())),
    // Each tile reports the rejection.
    () => undefined,
  );
  const locationToPixel = createLocationTransform(georeference);
  return async (z, x, y) => {
    const tileExtent = TILE_GRID.getTileCoordExtent([z, x, y]);
    // Far outside the image, its projection may be undefined.
    const region = getIntersection(tileExtent, extent);
    if (isEmpty(region)) return;
    const [west, south, east, north] = region as [number, number, number, number];
    const [origin, right, below] = [
      [west, north],
      [east, north],
      [west, south],
    ].map((coordinate) => {
      const [longitude, latitude] = toLonLat(coordinate);
      return locationToPixel({ longitude: longitude!, latitude: latitude! });
    });
    const [across, down] = [subtractVectors(right!, origin!), subtractVectors(below!, origin!)];
    const bounds = computeBounds([origin!, right!, below!, addVectors(right!, down)]);
    const resolution = TILE_GRID.getResolution(z);
    const scale = Math.min(1, (east - west) / resolution / computeDistance(origin!, right!));
    const margin = Math.ceil(2 / scale);
    const window = intersectRects(sizeToRect(georeference.size), {
      x: Math.floor(bounds.x) - margin,
      y: Math.floor(bounds.y) - margin,
      width: Math.ceil(bounds.width) + 2 * margin,
      height: Math.ceil(bounds.height) + 2 * margin,
    });
    if (!(window.width * window.height > 0)) return;
    const bitmap = await (await pendingImage).renderWindow(window, scaleSize(window, scale));
    const context = new OffscreenCanvas(TILE_SIZE, TILE_SIZE).getContext('2d')!;
    context.setTransform(
      new DOMMatrix()
        .scale(1 / resolution)
        .translate(west - tileExtent[0]!, tileExtent[3]! - north)
        .scale(east - west, north - south)
        .multiply(new DOMMatrix([across.x, across.y, down.x, down.y, origin!.x, origin!.y]).inverse()),
    );
    context.drawImage(bitmap, window.x, window.y, window.width, window.height);
    bitmap.close();
    return context.canvas.transferToImageBitmap();
  };
}

function createArchiveLoader(file: Blob): TileLoader {
  const archive = new PMTiles(new FileSource(new File([file], '')));
  return async (z, x, y) => {
    const tile = await archive.getZxy(z, x, y);
    return tile && createImageBitmap(new Blob([tile.data]));
  };
}

function createOnlineLoader(urlTemplate: string, signal: AbortSignal): TileLoader {
  const client = startTileWorker();
  signal.addEventListener('abort', () => client.terminate(signal.reason));
  return async (z, x, y) => {
    const url = renderXYZTemplate(urlTemplate, z, x, y, 2 ** z - 1);
    const blob = await client.callService((service) => service.fetchTile(url));
    return blob && createImageBitmap(blob);
  };
}

/** Where a tile is missing, as beyond a server's finest level, enlarges a part of the nearest coarser one. */
function withOverzoom(loadTile: TileLoader): TileLoader {
  const loadOrEnlarge: TileLoader = async (z, x, y) => {
    // A 404 response often lacks the CORS header, and then rejects.
    const tile = await loadTile(z, x, y).catch((error: unknown) =>
      z > MIN_SERVER_MAX_ZOOM ? undefined : Promise.reject(error),
    );
    const parent = !tile && z > 0 && (await loadOrEnlarge(z - 1, x >> 1, y >> 1));
    if (!parent) return tile;
    const side = Math.max(1, parent.width >> 1);
    const size = { resizeWidth: parent.width, resizeHeight: parent.height };
    return createImageBitmap(parent, (x % 2) * side, (y % 2) * side, side, side, size);
  };
  return loadOrEnlarge;
}

/** Aborting `signal` ends the layer's worker. */
export function createBaseLayer(baseMap: BaseMap, signal: AbortSignal): Layer {
  const { name, source } = baseMap;
  const extent = getBaseMapExtent(baseMap);
  const createTileLayer = (loadTile: TileLoader, minZoom: number, maxZoom: number): Layer => {
    const loader = async (z: number, x: number, y: number): Promise<ImageBitmap> => {
      const tile = await loadTile(z, x, y).catch((error: unknown) => {
        if (!signal.aborted) setBaseMapFailed(name, true);
        throw error;
      });
      // A server that has no tile at any level has a wrong address.
      setBaseMapFailed(name, !tile && source.kind === 'online');
      return tile ?? createImageBitmap(new ImageData(TILE_SIZE, TILE_SIZE));
    };
    const tiles = new ImageTileSource({ loader, minZoom, maxZoom, transition: 0, wrapX: true });
    if (source.kind === 'online') addEventListener('online', () => tiles.refresh(), { signal });
    return new TileLayer({ source: tiles, extent, minZoom: minZoom - MAX_UNDERZOOM, className: 'base-map' });
  };
  if (source.kind === 'online')
    return createTileLayer(withOverzoom(createOnlineLoader(source.urlTemplate, signal)), 0, MAX_ONLINE_ZOOM);
  if (source.kind === 'geotiff') {
    const { file, georeference } = source;
    const maxZoom = TILE_GRID.getZForResolution(getWidth(extent!) / georeference.size.width, -1);
    return createTileLayer(createGeoTiffLoader(file, georeference, extent!, signal), 0, maxZoom);
  }
  const { file, minZoom, maxZoom } = source;
  if (source.kind === 'raster-tiles') return createTileLayer(createArchiveLoader(file), minZoom, maxZoom);
  const tiles = new PMTilesVectorSource({ url: new FileSource(new File([file], '')) as never, transition: 0 });
  tiles.on('tileloaderror', () => setBaseMapFailed(name, true));
  return new VectorTileLayer({
    source: tiles,
    extent,
    minZoom: minZoom - MAX_UNDERZOOM,
    style: getVectorTileStyle,
    background: PAPER_COLOR,
    className: 'base-map vector-tiles',
    declutter: 'base',
  });
}
