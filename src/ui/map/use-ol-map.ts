import ScaleLine from 'ol/control/ScaleLine.js';
import type { MapOptions } from 'ol/Map.js';
import type BaseLayer from 'ol/layer/Base.js';
import OlMap from 'ol/Map.js';
import View from 'ol/View.js';
import { useEffect, useLayoutEffect, useState, type RefObject } from 'react';
import { readViewport, type MapViewport } from './map-viewport.ts';

export interface OlMapState {
  olMap: OlMap;
  /** The view when it last came to rest. */
  viewport?: MapViewport;
}

/** In EPSG:3857 units per pixel. */
const MIN_RESOLUTION = 0.003;
/** A pointer that moves fewer pixels than this clicks. */
const MOVE_TOLERANCE = 4;

/** Creates a north-up OpenLayers map in `target`, for the lifetime of the component. */
export function useOlMap(
  target: RefObject<HTMLElement | null>,
  createOptions: () => Pick<MapOptions, 'interactions' | 'pixelRatio'>,
): OlMapState {
  const [olMap] = useState(
    () =>
      new OlMap({
        ...createOptions(),
        controls: [new ScaleLine({ className: 'scale-bar', minWidth: 56, maxWidth: 140 })],
        // `multiWorld` lets a survey cross the antimeridian, or lie beyond 85° of latitude.
        view: new View({ enableRotation: false, multiWorld: true, minResolution: MIN_RESOLUTION }),
        moveTolerance: MOVE_TOLERANCE,
      }),
  );
  const [viewport, setViewport] = useState<MapViewport>();
  useLayoutEffect(() => {
    let lastKey: string | undefined;
    // The first frame has no "moveend" event.
    const updateViewport = (): void => {
      const current = readViewport(olMap);
      const key = JSON.stringify(current);
      if (!current || key === lastKey || olMap.getView().getAnimating() || olMap.getView().getInteracting()) return;
      lastKey = key;
      setViewport(current);
    };
    olMap.on('postrender', updateViewport);
    olMap.setTarget(target.current!);
    return () => {
      olMap.un('postrender', updateViewport);
      olMap.setTarget(undefined);
    };
  }, [olMap, target]);
  return { olMap, viewport };
}

/** Keeps `layer` on the map while it is the current value. */
export function useLayer(olMap: OlMap, layer: BaseLayer | undefined | false): void {
  useEffect(() => {
    if (!layer) return;
    olMap.addLayer(layer);
    return () => void olMap.removeLayer(layer);
  }, [olMap, layer]);
}
