import { asArray } from 'ol/color.js';
import type { Coordinate } from 'ol/coordinate.js';
import type Feature from 'ol/Feature.js';
import { Circle, LineString, Point as PointGeometry } from 'ol/geom.js';
import ImageLayer from 'ol/layer/Image.js';
import type Layer from 'ol/layer/Layer.js';
import ImageCanvasSource from 'ol/source/ImageCanvas.js';
import { Circle as CircleStyle, Fill, RegularShape, Stroke, Style } from 'ol/style.js';
import { boxToRect, computeBounds, getLongSide, getRectCorners, type Point, type Rect } from '../../core/geometry.ts';
import { createRotation, multiplyComplex } from '../../core/vector.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import type { UniqueObject } from '../../geolocation/unique-objects.ts';
import { getLabelColor } from '../common/colors.ts';
import {
  createFeature,
  createFillStyle,
  createLabelStyle,
  createLineStyles,
  createVectorLayer,
  getZIndex,
  OUTLINE_COLOR,
} from './layer-style.ts';
import { getPixelsPerUnit, getVisibleRect, type MapViewport } from './map-viewport.ts';
import { createGroundCircle, FLIGHT_COLOR, toCoordinates } from './survey-layers.ts';

const FLAG_COLOR = '#ff5a4d';
const HIGHLIGHT_COLOR = '#fff';
const DOT_RADIUS = 5;
/** The padding between an object and its box, in pixels. */
const BOX_PADDING = 2;
/** Above this many objects in view, they are rasterized into cells of `CELL_PIXELS`. */
const MAX_MARKER_COUNT = 1000;
const CELL_PIXELS = 3;
const MAX_LABEL_COUNT = 120;
/** Above this many markers, only people and flagged objects have labels. */
const MAX_FULLY_LABELED_COUNT = 12;
/** Markers are prepared this fraction of the viewport beyond each edge, so that they show during a drag. */
const MARGIN_FRACTION = 0.2;

const packedPointsCache = new WeakMap<readonly UniqueObject[], Float64Array>();
const styleCache = new Map<string, Style[]>();

function getCachedStyles(key: string, createStyles: () => Style[]): Style[] {
  if (!styleCache.has(key)) styleCache.set(key, createStyles());
  return styleCache.get(key)!;
}

/** A symbol is never decluttered, and displaces the labels that would cover it, since either would hide an object. */
function createSymbolStyles(color: string, isTriangle: boolean): Style[] {
  const common = { stroke: new Stroke({ color: OUTLINE_COLOR, width: 1.5 }), declutterMode: 'obstacle' as const };
  const fill = new Fill({ color });
  const image = isTriangle
    ? new RegularShape({ ...common, fill, points: 3, radius: 2 * DOT_RADIUS })
    : new CircleStyle({ ...common, fill, radius: DOT_RADIUS });
  return [new Style({ image, zIndex: 3 })];
}

function isFlagged({ observation }: UniqueObject): boolean {
  return observation.reviewStatus === 'confirmed' || observation.reviewStatus === 'maybe';
}

/** Returns half of the object's box in pixels, or `DOT_RADIUS` if the box is too small to draw. */
function getMarkerRadius({ position, point }: UniqueObject, { projection }: SurveyMap, viewport: MapViewport): number {
  const pixelsPerMeter = projection.getScaleFactor(point) * getPixelsPerUnit(viewport, projection);
  const radius = position.size ? (getLongSide(position.size) * pixelsPerMeter) / 2 + BOX_PADDING : 0;
  return radius > 2 * DOT_RADIUS ? radius : DOT_RADIUS;
}

function createMarkerFeatures(
  object: UniqueObject,
  map: SurveyMap,
  viewport: MapViewport,
  { color = getLabelColor(object.observation.label), hasLabel = true },
): Feature[] {
  const { position, point, observation } = object;
  const { projection } = map;
  const center = new PointGeometry(projection.toWebMercator(point));
  const radius = getMarkerRadius(object, map, viewport);
  const isDrone = position.source === 'drone';
  const features: Feature[] = [];
  if (radius > DOT_RADIUS) {
    const padding = (2 * BOX_PADDING) / getPixelsPerUnit(viewport, projection);
    const [w, h] = [position.size!.width, position.size!.height].map(
      (side) => side * projection.getScaleFactor(point) + padding,
    );
    // Map points have y to the south, which reverses the rotation.
    const rotation = createRotation(-(position.bearing ?? 0));
    const corners = getRectCorners(boxToRect({ cx: 0, cy: 0, w: w!, h: h! }))
      .map((corner) => multiplyComplex(corner, rotation))
      .map(({ x, y }) => ({ x: point.x + x, y: point.y + y }));
    const box = new LineString(toCoordinates([...corners, corners[0]!], projection));
    features.push(
      createFeature(
        box,
        getCachedStyles(`box ${color}`, () => createLineStyles(color, 1.5)),
      ),
    );
  } else {
    features.push(
      createFeature(
        center,
        getCachedStyles(`${isDrone} ${color}`, () => createSymbolStyles(color, isDrone)),
      ),
    );
  }
  const ringRadius = isFlagged(object) ? Math.round(1.3 * radius + (isDrone ? 8 : 4)) : 0;
  if (ringRadius > 0) {
    const isDashed = observation.reviewStatus === 'maybe';
    const styles = getCachedStyles(`ring ${isDashed}`, () =>
      createLineStyles(FLAG_COLOR, 2.5, isDashed ? [4, 6] : undefined),
    );
    features.push(createFeature(new Circle(center.getCoordinates(), ringRadius * viewport.resolution), styles));
  }
  if (!hasLabel) return features;
  // An unlinked object's name is provisional.
  const name = observation.link ? object.name : observation.label;
  const label = createLabelStyle(isDrone ? 'Drone position' : name, color, Math.max(radius, ringRadius));
  return [...features, createFeature(center, label)];
}

/** Returns x and y of each object. Scanning these is ten times as fast as scanning the objects. */
function getPackedPoints(objects: readonly UniqueObject[]): Float64Array {
  if (!packedPointsCache.has(objects)) {
    const points = new Float64Array(2 * objects.length);
    objects.forEach(({ point }, index) => ([points[2 * index], points[2 * index + 1]] = [point.x, point.y]));
    packedPointsCache.set(objects, points);
  }
  return packedPointsCache.get(objects)!;
}

/** Returns the indices of the first `maxCount` objects in a rectangle. */
function findIndicesInRect(
  objects: readonly UniqueObject[],
  { x, y, width, height }: Rect,
  maxCount = Infinity,
): number[] {
  const points = getPackedPoints(objects);
  const indices: number[] = [];
  for (let index = 0; index < objects.length && indices.length < maxCount; index++) {
    const right = points[2 * index]! - x;
    const down = points[2 * index + 1]! - y;
    if (right >= 0 && right < width && down >= 0 && down < height) indices.push(index);
  }
  return indices;
}

/** Draws all objects as cells of one small image, which is far faster than a feature for each. */
export function createDotLayer({ objects, projection }: SurveyMap): Layer {
  const points = getPackedPoints(objects);
  const colorsByLabel = new Map<string, number>();
  const colors = Uint32Array.from(objects, ({ observation: { label } }) => {
    if (!colorsByLabel.has(label))
      colorsByLabel.set(label, new Uint32Array(Uint8Array.from(asArray(getLabelColor(label)).with(3, 255)).buffer)[0]!);
    return colorsByLabel.get(label)!;
  });
  const [cellCanvas, canvas] = [document.createElement('canvas'), document.createElement('canvas')];
  const source = new ImageCanvasSource({
    ratio: 1,
    interpolate: false,
    canvasFunction(extent, _, pixelRatio, [width, height]) {
      const bounds = computeBounds([extent, extent.slice(2)].map((corner) => projection.fromWebMercator(corner)));
      const [columnCount, rowCount] = [width!, height!].map((side) => Math.ceil(side / pixelRatio / CELL_PIXELS));
      const image = new ImageData(columnCount!, rowCount!);
      const cells = new Uint32Array(image.data.buffer);
      for (const index of findIndicesInRect(objects, bounds)) {
        const column = Math.floor(((points[2 * index]! - bounds.x) / bounds.width) * image.width);
        const row = Math.floor(((points[2 * index + 1]! - bounds.y) / bounds.height) * image.height);
        cells[row * image.width + column] ||= colors[index]!;
      }
      Object.assign(cellCanvas, { width: columnCount, height: rowCount }).getContext('2d')!.putImageData(image, 0, 0);
      const context = Object.assign(canvas, { width, height }).getContext('2d')!;
      context.imageSmoothingEnabled = false;
      context.drawImage(cellCanvas, 0, 0, canvas.width, canvas.height);
      return canvas;
    },
  });
  return new ImageLayer({ source, zIndex: getZIndex('dots') });
}

/** Creates markers for the objects in view. If `isCrowded`, only flagged ones have one, and the dot layer is needed. */
export function createMarkerLayer(map: SurveyMap, viewport: MapViewport): { layer: Layer; isCrowded: boolean } {
  const rect = getVisibleRect(viewport, map.projection, MARGIN_FRACTION);
  const visible = findIndicesInRect(map.objects, rect, MAX_MARKER_COUNT + 1).map((index) => map.objects[index]!);
  const isCrowded = visible.length > MAX_MARKER_COUNT;
  const marked = isCrowded ? visible.filter(isFlagged) : visible;
  // Objects are sorted by rank, and the first of two colliding labels is drawn.
  const features = marked.flatMap((object, index) => {
    const isNotable = isFlagged(object) || (object.observation.group === 'person' && marked.length <= MAX_LABEL_COUNT);
    const hasLabel = index < MAX_LABEL_COUNT && (isNotable || marked.length <= MAX_FULLY_LABELED_COUNT);
    return createMarkerFeatures(object, map, viewport, { hasLabel });
  });
  return { layer: createVectorLayer('objects', features), isCrowded };
}

/** Draws the selected object with its error radius and its photo's footprint, and the hovered one. */
export function createHighlightLayer(
  map: SurveyMap,
  viewport: MapViewport,
  selected: UniqueObject | undefined,
  hovered: UniqueObject | undefined,
): Layer {
  const { projection, footprints } = map;
  const features: Feature[] = [];
  const outline = footprints.find(({ photo }) => photo.id === selected?.photo.id)?.outline ?? [];
  if (outline.length > 2) {
    const ring = new LineString(toCoordinates([...outline, outline[0]!], projection));
    features.push(createFeature(ring, createLineStyles(FLIGHT_COLOR, 1.5)));
  }
  if (selected?.position.errorRadius) {
    const styles = [createFillStyle('rgb(255 255 255 / 0.12)'), ...createLineStyles(HIGHLIGHT_COLOR, 1.5, [6, 7])];
    features.push(createFeature(createGroundCircle(selected.point, selected.position.errorRadius, projection), styles));
  }
  for (const object of new Set([selected, hovered]))
    if (object) features.push(...createMarkerFeatures(object, map, viewport, { color: HIGHLIGHT_COLOR }));
  return createVectorLayer('highlight', features);
}

/** Returns the object nearest to `coordinate`, if its marker is within `tolerance` pixels. A dot has no feature to hit. */
export function findObjectAt(
  map: SurveyMap,
  viewport: MapViewport,
  coordinate: Coordinate,
  tolerance: number,
): UniqueObject | undefined {
  const { x, y }: Point = map.projection.fromWebMercator(coordinate);
  let nearest: UniqueObject | undefined;
  let minSquaredDistance = Infinity;
  const points = getPackedPoints(map.objects);
  for (let index = 0; index < map.objects.length; index++) {
    const squaredDistance = (points[2 * index]! - x) ** 2 + (points[2 * index + 1]! - y) ** 2;
    if (squaredDistance >= minSquaredDistance) continue;
    nearest = map.objects[index];
    minSquaredDistance = squaredDistance;
  }
  const distancePixels = Math.sqrt(minSquaredDistance) * getPixelsPerUnit(viewport, map.projection);
  return nearest && distancePixels <= getMarkerRadius(nearest, map, viewport) + tolerance ? nearest : undefined;
}
