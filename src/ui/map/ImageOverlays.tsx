import Layer from 'ol/layer/Layer.js';
import type OlMap from 'ol/Map.js';
import { memo, useLayoutEffect, useMemo, useRef, useState, type CSSProperties, type ReactNode } from 'react';
import { createPortal } from 'react-dom';
import {
  computeBounds,
  computeDistance,
  getLongSide,
  getRectCenter,
  getRectCorners,
  intersectRects,
  scaleSize,
  sizeToRect,
  type Point,
  type Size,
} from '../../core/geometry.ts';
import { addVectors, computeCrossProduct, subtractVectors } from '../../core/vector.ts';
import type { MapProjection } from '../../geo/map-projection.ts';
import type { Footprint } from '../../geolocation/footprints.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import type { UniqueObject } from '../../geolocation/unique-objects.ts';
import { useObjectUrl } from '../common/use-object-url.ts';
import { useOriginalFile, usePreview } from '../state/use-survey.ts';
import { ImageBackdrop } from '../viewer/ImageBackdrop.tsx';
import { useImage } from '../viewer/use-image.ts';
import { getZIndex } from './layer-style.ts';
import { getPixelsPerUnit, getVisibleRect, readViewport, toScreenPoint, type MapViewport } from './map-viewport.ts';
import { useLayer } from './use-ol-map.ts';
import { useStaggeredMount } from './use-staggered-mount.ts';

interface OverlayProps {
  footprint: Footprint;
  viewport: MapViewport;
  projection: MapProjection;
}

interface ImageOverlaysProps extends Omit<OverlayProps, 'footprint'> {
  olMap: OlMap;
  footprints: Footprint[];
  topId?: string;
}

const MAX_OVERLAY_COUNT = 60;
/** Each holds a worker and a decoded image. */
const MAX_ORIGINAL_COUNT = 4;
/** The on-screen size in pixels above which the original replaces the preview. */
const MIN_ORIGINAL_PIXELS = 600;
/** With no GPU, an affine transform is drawn several times as fast as a perspective one. */
const MAX_AFFINE_ERROR_PIXELS = 2;
const PREVIEW_ELEMENT_SIZE = { width: 512, height: 512 };

/** Returns the homography from a rectangle's corners, clockwise from the top left, to `corners`. */
function computeHomography({ width, height }: Size, corners: readonly Point[]): DOMMatrix {
  const [a, b, c, d] = corners as [Point, Point, Point, Point];
  const [right, down, skew] = [
    subtractVectors(b, c),
    subtractVectors(d, c),
    subtractVectors(addVectors(a, c), addVectors(b, d)),
  ];
  const [g, h] = [
    computeCrossProduct(skew, down) / computeCrossProduct(right, down),
    computeCrossProduct(right, skew) / computeCrossProduct(right, down),
  ];
  const createColumn = (to: Point, perspective: number, side: number): number[] =>
    [to.x * (1 + perspective) - a.x, to.y * (1 + perspective) - a.y, 0, perspective].map((value) => value / side);
  return new DOMMatrix([...createColumn(b, g, width), ...createColumn(d, h, height), 0, 0, 1, 0, a.x, a.y, 0, 1]);
}

function createOverlayStyle(size: Size, corners: readonly Point[]): CSSProperties {
  const [a, b, c, d] = corners as [Point, Point, Point, Point];
  const affineCorner = subtractVectors(addVectors(b, d), a);
  const isAffine = computeDistance(c, affineCorner) < MAX_AFFINE_ERROR_PIXELS;
  if (isAffine) {
    const columns = [
      (b.x - a.x) / size.width,
      (b.y - a.y) / size.width,
      (d.x - a.x) / size.height,
      (d.y - a.y) / size.height,
    ];
    return { ...size, transform: `matrix(${columns}, ${a.x}, ${a.y})` };
  }
  const matrix = computeHomography(size, corners).toFloat64Array();
  return { ...size, transform: `matrix3d(${matrix.join()})` };
}

function toScreenPoints(points: Point[], viewport: MapViewport, projection: MapProjection): Point[] {
  return points.map((point) => toScreenPoint(viewport, projection.toWebMercator(point)));
}

function PreviewOverlay({ footprint, viewport, projection }: OverlayProps): ReactNode {
  const url = useObjectUrl(usePreview(useStaggeredMount() ? footprint.photo : undefined));
  const corners = toScreenPoints(footprint.corners!, viewport, projection);
  return (
    url && (
      <img
        className="ground-picture"
        src={url}
        alt=""
        draggable={false}
        decoding="async"
        style={createOverlayStyle(PREVIEW_ELEMENT_SIZE, corners)}
      />
    )
  );
}

/** Renders the visible window from the original. It has its own homography, so it is accurate at any zoom. */
function OriginalOverlay({
  footprint: { photo, corners, projectPixel },
  viewport,
  projection,
}: OverlayProps): ReactNode {
  const { image } = useImage(useOriginalFile(photo) ?? undefined, photo.run!.settings.bands);
  const preview = usePreview(photo);
  const { size } = photo.run!;
  const toPixels = computeHomography(size, toScreenPoints(corners!, viewport, projection)).inverse();
  const viewportCorners = getRectCorners(sizeToRect(viewport)).map((corner) => toPixels.transformPoint(corner));
  const isBelowHorizon = viewportCorners.every(({ w }) => w > 0);
  const { x, y, width, height } = isBelowHorizon
    ? computeBounds(viewportCorners.map(({ x, y, w }) => ({ x: x / w, y: y / w })))
    : sizeToRect(size);
  // The margin allows for lens and projection distortion, which the whole image's homography omits.
  const window = intersectRects(sizeToRect(size), {
    x: x - width / 8,
    y: y - height / 8,
    width: 1.25 * width,
    height: 1.25 * height,
  });
  const screenCorners = toScreenPoints(
    getRectCorners(window).flatMap((corner) => projectPixel(corner) ?? []),
    viewport,
    projection,
  );
  if (screenCorners.length < 4 || window.width * window.height < 1) return null;

  const scale = computeDistance(screenCorners[2]!, screenCorners[3]!) / window.width;
  const elementSize = scaleSize(window, scale);
  return (
    <div className="ground-picture" style={createOverlayStyle(elementSize, screenCorners)}>
      <ImageBackdrop
        {...{ size, image, preview }}
        view={{ scale, x: -window.x * scale, y: -window.y * scale }}
        viewportSize={elementSize}
      />
    </div>
  );
}

/** Returns the ID of the photo that gave `object` its position. Drawn on top, it agrees with the marker. */
export function getPositionPhotoId(object: UniqueObject): string {
  return object.observations.find(({ position }) => position === object.position)!.photo.id;
}

/** Returns the images to draw, in z-order. In a crowded view, it keeps one photo for each grid cell. */
export function selectOverlayFootprints(map: SurveyMap, viewport: MapViewport, topId: string | undefined): Footprint[] {
  const visibleRect = getVisibleRect(viewport, map.projection);
  const visible = map.footprints.filter(({ corners, bounds }) => {
    const { width, height } = intersectRects(bounds, visibleRect);
    return corners && width * height > 0;
  });
  const byCell = Map.groupBy(visible, ({ photo, cameraPoint, bounds }) => {
    if (!cameraPoint || photo.id === topId || visible.length <= MAX_OVERLAY_COUNT / 2) return photo.id;
    const side = 2 ** Math.floor(Math.log2(Math.min(bounds.width, bounds.height) / 2));
    const { x, y } = getRectCenter(bounds);
    return `${side} ${Math.floor(x / side)} ${Math.floor(y / side)}`;
  });
  const selected = byCell
    .values()
    .map(([first]) => first!)
    .toArray();
  const mosaics = selected.filter(({ cameraPoint }) => !cameraPoint).slice(0, MAX_OVERLAY_COUNT);
  const getZOrder = ({ photo, bounds }: Footprint): number => (photo.id === topId ? 0 : -getLongSide(bounds));
  return (selected.length <= MAX_OVERLAY_COUNT ? selected : mosaics).sort((a, b) => getZOrder(a) - getZOrder(b));
}

/**
 * A layer of DOM elements, since OpenLayers cannot draw an image in perspective. They are laid out for `viewport`, and
 * their container is transformed to follow the view while it moves.
 */
export const ImageOverlays = memo(function ImageOverlays({
  olMap,
  footprints,
  topId,
  viewport,
  projection,
}: ImageOverlaysProps): ReactNode {
  const [container] = useState(() => Object.assign(document.createElement('div'), { className: 'ground-pictures' }));
  const layoutViewport = useRef(viewport);
  const layer = useMemo(() => {
    const render = (): HTMLElement => {
      const { center, resolution, width, height } = layoutViewport.current;
      const current = readViewport(olMap) ?? layoutViewport.current;
      const { x, y } = toScreenPoint(current, center);
      const scale = resolution / current.resolution;
      container.style.transform = `translate(${x}px, ${y}px) scale(${scale}) translate(${-width / 2}px, ${-height / 2}px)`;
      return container;
    };
    return new Layer({ render, zIndex: getZIndex('images') });
  }, [olMap, container]);
  useLayer(olMap, layer);
  useLayoutEffect(() => {
    layoutViewport.current = viewport;
    // The elements have just moved, so the transform cannot wait for the map's next frame.
    layer.render(null, container);
  }, [layer, container, viewport]);

  const originals = footprints
    .filter(
      ({ photo, cameraPoint, bounds }) =>
        (!cameraPoint || photo.id === topId) &&
        getLongSide(bounds) * getPixelsPerUnit(viewport, projection) > MIN_ORIGINAL_PIXELS,
    )
    .slice(-MAX_ORIGINAL_COUNT);
  return createPortal(
    footprints.map((footprint) => {
      const Overlay = originals.includes(footprint) ? OriginalOverlay : PreviewOverlay;
      return <Overlay key={footprint.photo.id} {...{ footprint, viewport, projection }} />;
    }),
    container,
  );
});
