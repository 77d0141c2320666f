import { Printer } from 'lucide-react';
import { Dialog } from 'radix-ui';
import { useLayoutEffect, useMemo, useRef, type ReactNode } from 'react';
import { getLongSide } from '../../core/geometry.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import { getObjectNotes, getObjectTitle, type UniqueObject } from '../../geolocation/unique-objects.ts';
import { formatCount, formatScore } from '../common/format.ts';
import { useObjectUrl } from '../common/use-object-url.ts';
import { useBaseMaps } from '../state/base-maps.ts';
import { usePreview, useSurvey } from '../state/use-survey.ts';
import { ObservationCrop } from '../survey/ObservationCrop.tsx';
import { PositionDetails } from '../survey/PositionDetails.tsx';
import { PrintablePage } from '../survey/PrintablePage.tsx';
import { toExtent } from './layer-style.ts';
import { MapLayers } from './MapLayers.tsx';
import { getGroundSquare } from './use-map-zoom.ts';
import { useOlMap } from './use-ol-map.ts';

interface ObjectSheetProps {
  map: SurveyMap;
  object: UniqueObject;
}

/** The side of each figure in a row of two or three. It is fixed, so that printing does not resize a canvas. */
const FIGURE_PIXELS = { two: 288, three: 220 };
const MIN_MAP_METERS = 80;
/** The base map shows the way to the object. */
const MIN_BASE_MAP_METERS = 1000;
const PRINT_PIXEL_RATIO = 2;
const STATUS_TEXTS = { confirmed: 'Confirmed', maybe: 'Maybe', unreviewed: 'Not reviewed', rejected: 'Rejected' };

function LocatorMap({
  map,
  object,
  meters,
  side,
  showsImages,
}: ObjectSheetProps & { meters: number; side: number; showsImages: boolean }): ReactNode {
  const target = useRef<HTMLDivElement>(null);
  const { olMap, viewport } = useOlMap(target, () => ({ interactions: [], pixelRatio: PRINT_PIXEL_RATIO }));
  const mapWithoutObjects = useMemo(() => ({ ...map, objects: [] }), [map]);
  useLayoutEffect(() => {
    const extent = toExtent(getGroundSquare(object.point, meters, map.projection), map.projection);
    olMap.getView().fit(extent, { size: [side, side] });
  }, [olMap, map, object, meters, side]);
  const label = showsImages ? 'Map around the find' : 'Base map around the find';
  return (
    <div className="sheet-map" role="group" aria-label={label}>
      <div ref={target} style={{ width: side, height: side }} />
      {viewport && <MapLayers {...{ olMap, viewport, showsImages }} map={mapWithoutObjects} selected={object} />}
    </div>
  );
}

function SheetContent({ map, object }: ObjectSheetProps): ReactNode {
  const { photo, observation, observations, position, areaNames } = object;
  const { size, georeference } = photo.run!;
  const surveyName = useSurvey(({ survey }) => survey?.name);
  const previewUrl = useObjectUrl(usePreview(photo));
  const capturedAt = georeference?.kind === 'camera' && georeference.capturedAt;
  const hasBaseMap = useBaseMaps(({ baseMaps }) => baseMaps?.some(({ isVisible }) => isVisible));
  const side = FIGURE_PIXELS[hasBaseMap ? 'three' : 'two'];
  const errorMeters = 3 * (position.errorRadius ?? 0);
  const facts = [
    STATUS_TEXTS[observation.reviewStatus],
    observation.score !== undefined && `confidence ${formatScore(observation)}`,
    formatCount(observations.length, 'sighting'),
    areaNames.length > 0 && `in ${areaNames.join(', ')}`,
  ];
  return (
    <>
      <p>{facts.filter(Boolean).join(', ')}</p>
      <p className="report-note">{getObjectNotes(object)}</p>
      <div className="sheet-figures">
        <div style={{ width: side }}>
          <ObservationCrop observation={observation} />
        </div>
        <LocatorMap {...{ map, object, side }} meters={Math.max(MIN_MAP_METERS, errorMeters)} showsImages />
        {hasBaseMap && (
          <LocatorMap
            {...{ map, object, side }}
            meters={Math.max(MIN_BASE_MAP_METERS, errorMeters)}
            showsImages={false}
          />
        )}
      </div>
      <PositionDetails position={position} />
      <svg
        className="sheet-photo"
        viewBox={`0 0 ${size.width} ${size.height}`}
        role="img"
        aria-label="Where it is in the photo"
      >
        <image href={previewUrl} {...size} />
        <circle cx={observation.cx} cy={observation.cy} r={getLongSide(size) / 25} />
      </svg>
      <p className="muted">
        {surveyName}: {photo.path}
        {capturedAt && `, taken ${capturedAt.replace('T', ' ')} by the camera's clock`}. Coordinates are WGS 84.
      </p>
    </>
  );
}

/** A button that opens one printable page for an object. */
export function ObjectSheet(props: ObjectSheetProps): ReactNode {
  return (
    <Dialog.Root>
      <Dialog.Trigger>
        <Printer /> Hand-over page
      </Dialog.Trigger>
      <PrintablePage title={getObjectTitle(props.object)}>
        <SheetContent {...props} />
      </PrintablePage>
    </Dialog.Root>
  );
}
