import type { Extent } from 'ol/extent.js';
import { boundingExtent } from 'ol/extent.js';
import Feature from 'ol/Feature.js';
import type Geometry from 'ol/geom/Geometry.js';
import VectorLayer from 'ol/layer/Vector.js';
import VectorImageLayer from 'ol/layer/VectorImage.js';
import VectorSource from 'ol/source/Vector.js';
import { Fill, Stroke, Style, Text } from 'ol/style.js';
import { getRectCorners, type Rect } from '../../core/geometry.ts';
import type { MapProjection } from '../../geo/map-projection.ts';

export const OUTLINE_COLOR = 'rgb(0 0 0 / 0.7)';

/** From the bottom. Where labels collide, that of the higher layer is drawn. */
const LAYER_ORDER = ['base', 'images', 'coverage', 'flight', 'dots', 'objects', 'areas', 'highlight', 'tools'] as const;
type LayerName = (typeof LAYER_ORDER)[number];

export const getZIndex = (name: LayerName): number => LAYER_ORDER.indexOf(name);

export function toExtent(rect: Rect, projection: MapProjection): Extent {
  return boundingExtent(getRectCorners(rect).map((corner) => projection.toWebMercator(corner)));
}

export function createFeature(geometry: Geometry, style: Style | Style[]): Feature {
  const feature = new Feature(geometry);
  feature.setStyle(style);
  return feature;
}

/** Features are drawn in order. Their labels are decluttered together with those of the other layers. */
export function createVectorLayer(name: LayerName, features: Feature[]): VectorLayer {
  const source = new VectorSource({ features, useSpatialIndex: false, wrapX: false });
  return new VectorLayer({ source, zIndex: getZIndex(name), declutter: 'survey' });
}

/** For many shapes with no labels. It is redrawn only when the view changes, and not with the other layers. */
export function createCachedLayer(name: LayerName, features: Feature[]): VectorImageLayer {
  const source = new VectorSource({ features, useSpatialIndex: false, wrapX: false });
  return new VectorImageLayer({ source, zIndex: getZIndex(name) });
}

/** Returns a line with a dark outline, for contrast on any background. */
export function createLineStyles(color: string, width: number, lineDash?: number[]): Style[] {
  // Round joins and caps, the default, are slow to draw with no GPU.
  const shape = { lineJoin: 'bevel', lineCap: 'square', lineDash } as const;
  return [
    new Style({ stroke: new Stroke({ ...shape, color: OUTLINE_COLOR, width: width + 2 }) }),
    new Style({ stroke: new Stroke({ ...shape, color, width }), zIndex: 1 }),
  ];
}

export const createFillStyle = (color: string): Style => new Style({ fill: new Fill({ color }) });

/** Returns a label whose bottom is `offset` pixels above its point. */
export function createLabelStyle(text: string, color: string, offset: number): Style {
  return new Style({
    zIndex: 2,
    text: new Text({
      text,
      font: '12px system-ui, sans-serif',
      textBaseline: 'bottom',
      offsetY: -offset - 4,
      padding: [2, 3, 1, 4],
      fill: new Fill({ color }),
      backgroundFill: new Fill({ color: 'rgb(0 0 0 / 0.75)' }),
    }),
  });
}
