import type OlMap from 'ol/Map.js';
import { useEffectEvent, useLayoutEffect, useRef } from 'react';
import {
  boxToRect,
  computeBounds,
  getLongSide,
  getRectCenter,
  getRectCorners,
  intersectRects,
  type Point,
  type Rect,
} from '../../core/geometry.ts';
import type { BaseMap } from '../../geo/base-map.ts';
import type { MapProjection } from '../../geo/map-projection.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import { useBaseMaps } from '../state/base-maps.ts';
import { useMapTarget } from '../state/map-target.ts';
import { ZOOM_STEP, type ZoomControls } from '../viewer/use-zoom.ts';
import { toExtent } from './layer-style.ts';

const MIN_EXTENT_METERS = 40;
/** The minimum extent of the view after it moves to an object. */
const FOCUS_METERS = 60;
const PAN_PIXELS = 80;
const WORLD_BOUNDS = [-179, -60, 179, 75] as const;

export function padRect(rect: Rect): Rect {
  const { x: cx, y: cy } = getRectCenter(rect);
  const margin = Math.max(0.16 * getLongSide(rect), MIN_EXTENT_METERS - getLongSide(rect));
  return boxToRect({ cx, cy, w: Math.ceil(rect.width + margin), h: Math.ceil(rect.height + margin) });
}

export function getBaseMapRect({ bounds }: Pick<BaseMap, 'bounds'>, projection: MapProjection): Rect {
  const [west, south, east, north] = bounds ?? WORLD_BOUNDS;
  const middle = projection.projectLocation({ longitude: (west + east) / 2, latitude: north });
  const bottom = projection.projectLocation({ longitude: west, latitude: south }).y;
  // Measured by one degree, since a longitude wraps if the map spans the projection's antimeridian.
  const width =
    (east - west) * projection.projectLocation({ longitude: projection.origin.longitude + 1, latitude: 0 }).x;
  return { x: middle.x - width / 2, y: middle.y, width, height: bottom - middle.y };
}

/** Returns the square of `meters` on the ground around a point. */
export function getGroundSquare(point: Point, meters: number, projection: MapProjection): Rect {
  const side = meters * projection.getScaleFactor(point);
  return boxToRect({ cx: point.x, cy: point.y, w: side, h: side });
}

/** Returns the bounds of the survey and of nearby areas. A distant area would make the footprints invisible. */
function computeExtent({ footprints, objects, areaCounts, projection }: SurveyMap, baseMap?: BaseMap): Rect {
  const points = footprints.flatMap(({ bounds }) => getRectCorners(bounds)).concat(objects.map(({ point }) => point));
  const areaBounds = areaCounts.map(({ bounds }) => bounds);
  if (points.length === 0)
    return areaBounds.length > 0
      ? padRect(computeBounds(areaBounds.flatMap(getRectCorners)))
      : getBaseMapRect(baseMap ?? {}, projection);
  const images = computeBounds(points);
  const { x: cx, y: cy } = getRectCenter(images);
  const side = 5 * Math.max(MIN_EXTENT_METERS, getLongSide(images));
  const nearbyAreas = areaBounds.map((bounds) => intersectRects(bounds, boxToRect({ cx, cy, w: side, h: side })));
  return padRect(
    computeBounds([images, ...nearbyAreas.filter(({ width, height }) => width * height > 0)].flatMap(getRectCorners)),
  );
}

/** Controls the view in the survey's map units. It shows everything until the user moves it, and follows `useMapTarget`. */
export function useMapZoom(olMap: OlMap, map: SurveyMap): ZoomControls {
  const view = olMap.getView();
  const baseMap = useBaseMaps(({ baseMaps }) => baseMaps?.findLast(({ bounds, isVisible }) => bounds && isVisible));
  const getViewKey = (): string => `${view.getCenter()} ${view.getResolution()}`;
  const fittedViewKey = useRef<string>(undefined);

  const zoomTo = (rect: Rect): void => view.fit(toExtent(rect, map.projection), { size: olMap.getSize() });
  const zoomToFit = (): void => {
    zoomTo(computeExtent(map, baseMap));
    fittedViewKey.current = getViewKey();
  };
  const zoomBy = (factor: number): void => view.adjustResolution(1 / factor);
  const panBy = (right: number, up: number): void =>
    view.adjustCenter([right, up].map((steps) => steps * PAN_PIXELS * view.getResolution()!));

  const target = useMapTarget();
  const updateView = useEffectEvent(() => {
    if (!olMap.getSize()?.every((side) => side > 0)) return;
    if (!view.isDef() || fittedViewKey.current === getViewKey()) zoomToFit();
    const object = map.objectByObservationId.get(target.observationId!);
    const area = map.areaCounts.find(({ area }) => area.id === target.areaId);
    const meters = Math.max(FOCUS_METERS, 3 * (object?.position.errorRadius ?? 0));
    if (object) zoomTo(getGroundSquare(object.point, meters, map.projection));
    else if (area) zoomTo(padRect(area.bounds));
    else if (target.bounds) zoomTo(getBaseMapRect(target, map.projection));
    if (Object.keys(target).length > 0) useMapTarget.setState({}, true);
  });
  useLayoutEffect(() => updateView(), [map, baseMap, target]);
  useLayoutEffect(() => {
    const onResize = (): void => updateView();
    olMap.on('change:size', onResize);
    return () => olMap.un('change:size', onResize);
  }, [olMap]);

  // OpenLayers' keyboard interactions have neither "=" nor "0", and animate, which would misplace a quick Enter.
  const keyActions: Record<string, () => void> = {
    ArrowLeft: () => panBy(-1, 0),
    ArrowRight: () => panBy(1, 0),
    ArrowUp: () => panBy(0, 1),
    ArrowDown: () => panBy(0, -1),
    '+': () => zoomBy(ZOOM_STEP),
    '=': () => zoomBy(ZOOM_STEP),
    '-': () => zoomBy(1 / ZOOM_STEP),
    '0': zoomToFit,
  };
  return {
    zoomBy,
    zoomTo,
    zoomToFit,
    onKeyDown(event) {
      const action = keyActions[event.key];
      if (!action || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      event.stopPropagation();
      action();
    },
  };
}
