import type OlMap from 'ol/Map.js';
import { useEffect, useEffectEvent, useMemo, type ReactNode } from 'react';
import type { BaseMap } from '../../geo/base-map.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import type { UniqueObject } from '../../geolocation/unique-objects.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useBaseMaps } from '../state/base-maps.ts';
import { getPositionPhotoId, ImageOverlays, selectOverlayFootprints } from './ImageOverlays.tsx';
import { getZIndex } from './layer-style.ts';
import type { MapViewport } from './map-viewport.ts';
import { createDotLayer, createHighlightLayer, createMarkerLayer } from './object-layers.ts';
import { createAreaLayer, createFlightLayer } from './survey-layers.ts';
import { useLayer } from './use-ol-map.ts';

interface MapLayersProps {
  olMap: OlMap;
  viewport: MapViewport;
  map: SurveyMap;
  selected?: UniqueObject;
  hovered?: UniqueObject;
  showsImages: boolean;
}

function BaseMapLayer({ olMap, baseMap }: { olMap: OlMap; baseMap: BaseMap }): ReactNode {
  const addLayer = useEffectEvent(async (signal: AbortSignal) => {
    const { createBaseLayer } = await import('./base-layers.ts');
    if (signal.aborted) return;
    const layer = createBaseLayer(baseMap, signal);
    // A smaller map lies above a larger one, and a tile server below all files.
    const [west, south, east, north] = baseMap.bounds ?? [-180, -90, 180, 90];
    layer.setZIndex(getZIndex('base') - (east - west) * (north - south));
    olMap.addLayer(layer);
    signal.addEventListener('abort', () => olMap.removeLayer(layer)?.dispose());
  });
  useEffect(() => {
    const controller = new AbortController();
    addLayer(controller.signal).catch(showErrorToast);
    return () => controller.abort();
  }, []);
  return null;
}

/** Adds the base maps and the survey's layers to `olMap`, and renders the base maps' credits. */
export function MapLayers({ olMap, viewport, map, selected, hovered, showsImages }: MapLayersProps): ReactNode {
  const baseMaps = useBaseMaps((state) => state.baseMaps)?.filter(({ isVisible }) => isVisible) ?? [];
  const attributions = [...new Set(baseMaps.flatMap(({ attribution }) => attribution || []))];
  const topId = selected && getPositionPhotoId(selected);
  const footprints = useMemo(
    () => (showsImages ? selectOverlayFootprints(map, viewport, topId) : []),
    [showsImages, map, viewport, topId],
  );
  const hasImages = footprints.length > 0;
  const { layer: markerLayer, isCrowded } = useMemo(() => createMarkerLayer(map, viewport), [map, viewport]);
  useLayer(
    olMap,
    useMemo(() => createFlightLayer(map, !hasImages), [map, hasImages]),
  );
  useLayer(
    olMap,
    useMemo(() => createAreaLayer(map), [map]),
  );
  useLayer(
    olMap,
    useMemo(() => isCrowded && createDotLayer(map), [map, isCrowded]),
  );
  useLayer(olMap, markerLayer);
  useLayer(
    olMap,
    useMemo(() => createHighlightLayer(map, viewport, selected, hovered), [map, viewport, selected, hovered]),
  );
  return (
    <>
      {baseMaps.map((baseMap) => (
        <BaseMapLayer key={`${baseMap.addedAt} ${baseMap.name}`} {...{ olMap, baseMap }} />
      ))}
      <ImageOverlays {...{ olMap, viewport, footprints, topId }} projection={map.projection} />
      {attributions.length > 0 && <small className="map-credits">{attributions.join(' · ')}</small>}
    </>
  );
}
