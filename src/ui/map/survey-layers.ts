import type { Coordinate } from 'ol/coordinate.js';
import { Circle, LineString, MultiLineString, MultiPoint, MultiPolygon, Point as PointGeometry } from 'ol/geom.js';
import type Layer from 'ol/layer/Layer.js';
import { Circle as CircleStyle, Fill, Stroke, Style } from 'ol/style.js';
import { computeDistance, getLongSide, type Point } from '../../core/geometry.ts';
import type { MapProjection } from '../../geo/map-projection.ts';
import { COVERAGE_CLASSES, type AreaCoverage, type CoverageClass } from '../../geolocation/coverage.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import { formatArea } from '../common/format.ts';
import type { DevicePosition } from './device-position.ts';
import {
  createCachedLayer,
  createFeature,
  createFillStyle,
  createLabelStyle,
  createLineStyles,
  createVectorLayer,
  OUTLINE_COLOR,
} from './layer-style.ts';

export const FLIGHT_COLOR = '#79b8ff';
/** Visible on both dark and light ground with no outline, which would be slow to draw. */
const PATH_COLOR = '#3d8bff';
const AREA_COLOR = '#5ff0a8';
/** Distinguishable with the common color vision deficiencies. */
export const COVERAGE_COLORS: Record<CoverageClass, string> = {
  reviewed: '#009e73',
  unreviewed: '#56b4e9',
  coarse: '#f0e442',
  hidden: '#b565f5',
  unseen: '#f0561d',
};
const DEVICE_COLOR = '#1a73e8';
/** The flight path is broken between photos that are farther apart. */
const MAX_SEGMENT_METERS = 1000;
/** An area that is smaller on screen has no label. */
const MIN_LABELED_PIXELS = 60;

function createDotStyle(color: string, radius: number, outlineColor = OUTLINE_COLOR): Style {
  const stroke = new Stroke({ color: outlineColor, width: radius / 3 });
  return new Style({ image: new CircleStyle({ radius, fill: new Fill({ color }), stroke, declutterMode: 'none' }) });
}

export function toCoordinates(points: readonly Point[], projection: MapProjection): Coordinate[] {
  return points.map((point) => projection.toWebMercator(point));
}

/** Returns a circle of `meters` on the ground. */
export function createGroundCircle(center: Point, meters: number, projection: MapProjection): Circle {
  const coordinate = projection.toWebMercator(center);
  const [east] = projection.toWebMercator({ ...center, x: center.x + meters * projection.getScaleFactor(center) });
  return new Circle(coordinate, east - coordinate[0]);
}

/** Draws the footprints and the flight path. Footprints are filled only if no images are drawn in them. */
export function createFlightLayer({ footprints, projection }: SurveyMap, isFilled: boolean): Layer {
  const rings = footprints
    .filter(({ outline }) => outline.length > 2)
    .map(({ outline }) => toCoordinates([...outline, outline[0]!], projection));
  const cameras = footprints.flatMap(({ cameraPoint }) => cameraPoint ?? []);
  const segments = cameras
    .slice(1)
    .map((camera, index) => [cameras[index]!, camera] as const)
    .filter(([from, to]) => computeDistance(from, to) < MAX_SEGMENT_METERS * projection.getScaleFactor(to))
    .map((segment) => toCoordinates(segment, projection));
  const opacity = Math.min(0.45, 4 / rings.length + 0.1);
  const outlineStyle = new Style({ stroke: new Stroke({ color: `rgb(121 184 255 / ${opacity})` }) });
  const fillStyle = createFillStyle('rgb(121 184 255 / 0.08)');
  return createCachedLayer('flight', [
    ...(isFilled ? [createFeature(new MultiPolygon(rings.map((ring) => [ring])), fillStyle)] : []),
    // Lines are not closed on the canvas, where closing costs time linear in the length of the path.
    createFeature(new MultiLineString(rings), outlineStyle),
    createFeature(new MultiLineString(segments), new Style({ stroke: new Stroke({ color: PATH_COLOR }) })),
    createFeature(new MultiPoint(toCoordinates(cameras, projection)), createDotStyle(FLIGHT_COLOR, 3)),
  ]);
}

export function createAreaLayer({ areaCounts, projection }: SurveyMap): Layer {
  const lineStyles = createLineStyles(AREA_COLOR, 1.5);
  const rings = areaCounts.flatMap(({ polygons }) => polygons.flat());
  const labels = areaCounts.map(({ area, polygons, bounds, squareMeters }) => {
    const top = polygons[0]![0]!.reduce((best, corner) => (corner.y < best.y ? corner : best));
    const style = createLabelStyle(`${area.name}, ${formatArea(squareMeters)}`, AREA_COLOR, 0);
    const feature = createFeature(new PointGeometry(projection.toWebMercator(top)), style);
    const maxResolution = createGroundCircle(top, getLongSide(bounds), projection).getRadius() / MIN_LABELED_PIXELS;
    feature.setStyle((_, resolution) => (resolution < maxResolution ? style : undefined));
    return feature;
  });
  const outlines = new MultiLineString(rings.map((ring) => toCoordinates(ring, projection)));
  return createVectorLayer('areas', [createFeature(outlines, lineStyles), ...labels]);
}

/** Searched ground is faint, so that its images stay legible and the gaps stand out. */
export function createCoverageLayer(areas: AreaCoverage[], projection: MapProjection): Layer {
  return createCachedLayer(
    'coverage',
    areas.flatMap(({ classes }) =>
      COVERAGE_CLASSES.filter((name) => classes[name].fraction > 0).map((name) => {
        const coordinates = classes[name].polygons.map((rings) => rings.map((ring) => toCoordinates(ring, projection)));
        const alpha = name === 'reviewed' || name === 'unreviewed' ? '38' : '80';
        return createFeature(new MultiPolygon(coordinates), createFillStyle(COVERAGE_COLORS[name] + alpha));
      }),
    ),
  );
}

/** Draws the corners of the area that is being drawn. */
export function createDraftLayer(corners: Coordinate[]): Layer {
  return createVectorLayer('tools', [
    createFeature(new MultiLineString([corners]), createLineStyles(AREA_COLOR, 1.5)),
    createFeature(new MultiPoint(corners), createDotStyle(AREA_COLOR, 4)),
  ]);
}

/** Draws the device's position with its accuracy, and a line to `target`. */
export function createDeviceLayer(position: DevicePosition, projection: MapProjection, target?: Point): Layer {
  const point = projection.projectLocation(position);
  const line = target && new LineString(toCoordinates([point, target], projection));
  return createVectorLayer('tools', [
    createFeature(createGroundCircle(point, position.accuracy, projection), createFillStyle('rgb(26 115 232 / 0.2)')),
    ...(line ? [createFeature(line, createLineStyles('#fff', 1.5, [2, 6]))] : []),
    createFeature(new PointGeometry(projection.toWebMercator(point)), createDotStyle(DEVICE_COLOR, 7, '#fff')),
  ]);
}
