import { Check, Grid2x2Check, Images, LocateFixed, Pentagon, X } from 'lucide-react';
import type { Coordinate } from 'ol/coordinate.js';
import { defaults as createDefaultInteractions } from 'ol/interaction/defaults.js';
import type MapBrowserEvent from 'ol/MapBrowserEvent.js';
import { unByKey } from 'ol/Observable.js';
import { useEffect, useEffectEvent, useMemo, useRef, useState, type KeyboardEvent, type ReactNode } from 'react';
import { computeBounds, type Point } from '../../core/geometry.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import type { UniqueObject } from '../../geolocation/unique-objects.ts';
import { useWorkflow } from '../state/use-survey.ts';
import { ZoomButtons } from '../viewer/ZoomButtons.tsx';
import { useDevicePosition, watchDevicePosition } from './device-position.ts';
import { DeviceNotice } from './DeviceNotice.tsx';
import { MapLayers } from './MapLayers.tsx';
import { findObjectAt } from './object-layers.ts';
import { createCoverageLayer, createDeviceLayer, createDraftLayer } from './survey-layers.ts';
import type { CoverageState } from './use-coverage.ts';
import { getGroundSquare, padRect, useMapZoom } from './use-map-zoom.ts';
import { useLayer, useOlMap } from './use-ol-map.ts';

interface MapViewProps {
  map: SurveyMap;
  coverage: CoverageState;
  selected?: UniqueObject;
  onSelect: (object: UniqueObject | undefined) => void;
  onDrawn: (corners: Point[]) => void;
  /** While set, it receives the next clicked map point, or undefined on Escape. */
  onPickPoint?: (point: Point | undefined) => void;
}

/** The hit-test tolerance, in screen pixels. */
const HIT_TOLERANCE = 10;
/** The extent of the view around the device, if the survey has nothing to show with it. */
const DEVICE_VIEW_METERS = 1000;

export function MapView({ map, coverage, selected, onSelect, onDrawn, onPickPoint }: MapViewProps): ReactNode {
  const { projection } = map;
  const surface = useRef<HTMLDivElement>(null);
  const { olMap, viewport } = useOlMap(surface, () => ({
    interactions: createDefaultInteractions({
      keyboard: false,
      altShiftDragRotate: false,
      pinchRotate: false,
      shiftDragZoom: false,
    }),
  }));
  const zoom = useMapZoom(olMap, map);
  const [hoveredId, setHoveredId] = useState<string>();
  const [showsImages, setShowsImages] = useState(true);
  const [draft, setDraft] = useState<Coordinate[]>();
  const hovered = map.objectByObservationId.get(hoveredId!);
  useLayer(
    olMap,
    useMemo(() => draft && createDraftLayer(draft), [draft]),
  );

  const workflow = useWorkflow();
  const [coverageChoice, setShowsCoverage] = useState<boolean>();
  // Coverage is about people, whom a survey of mosaics is seldom for.
  const showsCoverage =
    coverageChoice ?? (workflow ? workflow === 'search' : map.footprints.some(({ cameraPoint }) => cameraPoint));
  useLayer(
    olMap,
    useMemo(
      () =>
        showsCoverage && coverage && 'areas' in coverage && createCoverageLayer(coverage.areas, coverage.projection),
      [showsCoverage, coverage],
    ),
  );

  const { isEnabled: showsDevice, position } = useDevicePosition();
  useEffect(() => (showsDevice ? watchDevicePosition() : undefined), [showsDevice]);
  useLayer(
    olMap,
    useMemo(
      () => position && createDeviceLayer(position, projection, selected?.point),
      [position, projection, selected],
    ),
  );
  const isAwaitingFix = useRef(false);
  const showDevice = useEffectEvent(() => {
    if (!position || !isAwaitingFix.current) return;
    isAwaitingFix.current = false;
    const point = projection.projectLocation(position);
    const others = selected ? [selected.point] : map.footprints.flatMap(({ outline }) => outline);
    zoom.zoomTo(
      others.length > 0
        ? padRect(computeBounds([point, ...others]))
        : getGroundSquare(point, DEVICE_VIEW_METERS, projection),
    );
  });
  useEffect(() => showDevice(), [position]);
  const toggleDevice = (): void => {
    isAwaitingFix.current = !showsDevice;
    useDevicePosition.setState({ isEnabled: !showsDevice });
  };

  const isPicking = onPickPoint !== undefined;
  useEffect(() => {
    if (isPicking) surface.current!.focus();
  }, [isPicking]);

  const updateDraft = (corners: Coordinate[] | undefined): void => {
    setDraft(corners);
    surface.current!.focus();
  };
  const finishDraft = (): void => {
    if (!draft || draft.length < 3) return;
    onDrawn(draft.map((corner) => projection.fromWebMercator(corner)));
    updateDraft(undefined);
  };
  /** Passes a point to the active tool. One on the first or the last corner closes the polygon. */
  const applyTool = (coordinate: Coordinate): void => {
    if (onPickPoint) return onPickPoint(projection.fromWebMercator(coordinate));
    const maxDistance = HIT_TOLERANCE * olMap.getView().getResolution()!;
    const isNear = (corner?: Coordinate): boolean =>
      !!corner && Math.hypot(corner[0]! - coordinate[0]!, corner[1]! - coordinate[1]!) < maxDistance;
    if (isNear(draft![0]) || isNear(draft!.at(-1))) finishDraft();
    else setDraft([...draft!, coordinate]);
  };
  const hasTool = isPicking || draft !== undefined;
  const onKeyDown = (event: KeyboardEvent): void => {
    if (hasTool && event.key === 'Enter') applyTool(olMap.getView().getCenter()!);
    else if (onPickPoint && event.key === 'Escape') onPickPoint(undefined);
    else if (draft && event.key === 'Backspace') setDraft(draft.slice(0, -1));
    else if (event.key === 'Escape') (draft ? updateDraft : onSelect)(undefined);
    else zoom.onKeyDown(event);
  };

  const lastToolClickTime = useRef(-Infinity);
  /** Returning false keeps the event from the map's interactions. */
  const onPointerEvent = useEffectEvent(({ type, coordinate, dragging, originalEvent }: MapBrowserEvent): boolean => {
    const findObject = (): UniqueObject | undefined =>
      viewport && findObjectAt(map, viewport, coordinate, HIT_TOLERANCE);
    // The double click that closes a polygon must not zoom.
    if (type === 'dblclick') return lastToolClickTime.current !== originalEvent.timeStamp;
    if (type === 'pointermove') {
      if (!dragging && !hasTool) setHoveredId(findObject()?.observation.id);
    } else if (hasTool) {
      lastToolClickTime.current = originalEvent.timeStamp;
      applyTool(coordinate);
    } else onSelect(findObject());
    return true;
  });
  useEffect(() => {
    const keys = olMap.on(['click', 'dblclick', 'pointermove'], (event) => onPointerEvent(event as MapBrowserEvent));
    return () => unByKey(keys);
  }, [olMap]);

  return (
    <div className="viewer map-view">
      <div
        ref={surface}
        className="viewer-surface"
        role="application"
        aria-label="Map. North is up. Arrow keys move, plus and minus zoom, 0 shows all."
        tabIndex={0}
        style={{ cursor: hasTool ? 'crosshair' : hovered ? 'pointer' : 'grab' }}
        onKeyDown={onKeyDown}
        onPointerDown={({ currentTarget }) => currentTarget.focus({ preventScroll: true })}
        onPointerLeave={() => setHoveredId(undefined)}
      />
      {viewport && <MapLayers {...{ olMap, viewport, map, selected, hovered, showsImages }} />}
      {hasTool && <span className="photo-cross" />}
      <div className="photo-tools">
        {draft ? (
          <>
            <button className="primary" disabled={draft.length < 3} onClick={finishDraft}>
              <Check /> Finish area
            </button>
            <button onClick={() => updateDraft(undefined)}>
              <X /> Cancel
            </button>
          </>
        ) : (
          <>
            <button onClick={() => updateDraft([])}>
              <Pentagon /> Draw area
            </button>
            <button aria-pressed={showsImages} onClick={() => setShowsImages(!showsImages)}>
              <Images /> <span>Pictures</span>
            </button>
            {map.areaCounts.length > 0 && (
              <button aria-pressed={showsCoverage} onClick={() => setShowsCoverage(!showsCoverage)}>
                <Grid2x2Check /> <span>Coverage</span>
              </button>
            )}
            <button aria-pressed={showsDevice} onClick={toggleDevice}>
              <LocateFixed /> <span>My position</span>
            </button>
          </>
        )}
      </div>
      <div className="photo-hint map-hint" aria-live="polite">
        {isPicking && <p className="notice">Point at the launch site, or bring it to the cross and press Enter.</p>}
        {draft && (
          <p className="notice">
            Point at each corner, or bring it to the cross and press Enter. Backspace takes one back.
            <span className="visually-hidden"> {draft.length} so far.</span>
          </p>
        )}
        {showsDevice && !hasTool && <DeviceNotice target={selected} />}
      </div>
      <ZoomButtons zoom={zoom} />
    </div>
  );
}
