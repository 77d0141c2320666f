import type { Coordinate } from 'ol/coordinate.js';
import type OlMap from 'ol/Map.js';
import { computeBounds, type Point, type Rect, type Size } from '../../core/geometry.ts';
import type { MapProjection } from '../../geo/map-projection.ts';

/** A snapshot of an OpenLayers view, in EPSG:3857 and CSS pixels. */
export interface MapViewport extends Size {
  center: Coordinate;
  resolution: number;
}

/** Returns undefined until the map has a size and a position. */
export function readViewport(olMap: OlMap): MapViewport | undefined {
  const [width = 0, height = 0] = olMap.getSize() ?? [];
  const [center, resolution] = [olMap.getView().getCenter(), olMap.getView().getResolution()];
  return center && resolution && width * height > 0 ? { center, resolution, width, height } : undefined;
}

export function toScreenPoint({ center, resolution, width, height }: MapViewport, [x, y]: Coordinate): Point {
  return { x: width / 2 + (x! - center[0]!) / resolution, y: height / 2 - (y! - center[1]!) / resolution };
}

/** Returns the pixels per unit of `projection`. */
export function getPixelsPerUnit({ resolution }: MapViewport, projection: MapProjection): number {
  return (projection.toWebMercator({ x: 1, y: 0 })[0] - projection.toWebMercator({ x: 0, y: 0 })[0]) / resolution;
}

/** Returns the viewport in `projection`, extended beyond each edge by `marginFraction` of its size. */
export function getVisibleRect(viewport: MapViewport, projection: MapProjection, marginFraction = 0): Rect {
  const { center, resolution, width, height } = viewport;
  const reach = (0.5 + marginFraction) * resolution;
  return computeBounds(
    [-reach, reach].map((offset) =>
      projection.fromWebMercator([center[0]! + offset * width, center[1]! + offset * height]),
    ),
  );
}
