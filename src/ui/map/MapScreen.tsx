import { useMemo, useState, type ReactNode } from 'react';
import type { SurveySession } from '../../app/survey-session.ts';
import { countBy } from '../../core/collections.ts';
import type { Point } from '../../core/geometry.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import type { UniqueObject } from '../../geolocation/unique-objects.ts';
import type { Area } from '../../survey/map-settings.ts';
import { generateId, type Photo, type Survey } from '../../survey/survey.ts';
import { formatCount, generateUniqueName } from '../common/format.ts';
import { showScreen } from '../common/navigation.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useBaseMaps } from '../state/base-maps.ts';
import { updateAreas } from '../state/map-settings.ts';
import { showOnMap } from '../state/map-target.ts';
import { useSelectedObservation, useSelection } from '../state/selection.ts';
import { useSession } from '../state/session.ts';
import { useSurvey } from '../state/use-survey.ts';
import { ExportMenu } from '../survey/ExportMenu.tsx';
import { QueueStatus } from '../survey/QueueStatus.tsx';
import { SurveyFilter } from '../survey/SurveyFilter.tsx';
import { AreaList } from './AreaList.tsx';
import { BaseMapSection } from './BaseMapSection.tsx';
import { CorrectionsForm } from './CorrectionsForm.tsx';
import './map.css';
import { HeadingCheckSummary, UnlocatedPhotosNotice } from './MapNotices.tsx';
import { MapView } from './MapView.tsx';
import { ObjectList } from './ObjectList.tsx';
import { ObjectPanel } from './ObjectPanel.tsx';
import { MosaicCountList } from './RegionCounts.tsx';
import { TerrainSection, type LocationCallback } from './TerrainSection.tsx';
import { useCoverage } from './use-coverage.ts';
import { useSurveyMap } from './use-survey-map.ts';

export function MapScreen(): ReactNode {
  const isLoaded = useSurvey((state) => state.isLoaded);
  const survey = useSurvey((state) => state.survey);
  const photos = useSurvey((state) => state.photos);
  if (!survey) return isLoaded && <EmptyMap />;
  return <MapWorkspace key={survey.id} survey={survey} photos={photos} />;
}

function EmptyMap({ children }: { children?: ReactNode }): ReactNode {
  return (
    <div className="empty-state map-empty">
      <h2>Nothing on the map yet</h2>
      <p className="muted">Finds get a position from a drone photo's own tags, or from a GeoTIFF's coordinates.</p>
      {children}
      <button onClick={() => showScreen('photos')}>Add photos</button>
      <BaseMapSection />
    </div>
  );
}

function selectObject(object: UniqueObject | undefined): void {
  useSelection.setState(
    object ? { photoId: object.photo.id, observationId: object.observation.id } : { observationId: undefined },
  );
}

function addArea(session: SurveySession, { projection }: SurveyMap, corners: Point[]): void {
  const ring = [...corners, corners[0]!].map((corner) => projection.unprojectPoint(corner));
  const polygons: Area['polygons'] = [[ring.map(({ longitude, latitude }) => [longitude, latitude])]];
  const id = generateId();
  updateAreas(session, (areas) => [
    ...areas,
    { id, name: generateUniqueName('Area', areas, areas.length + 1), polygons },
  ]).catch(showErrorToast);
}

function MapWorkspace({ survey, photos }: { survey: Survey; photos: Photo[] }): ReactNode {
  const session = useSession();
  const map = useSurveyMap(survey, photos);
  const coverage = useCoverage(map, survey.filter);
  const counts = useMemo(() => map && countBy(map.objects, ({ observation }) => observation.label), [map]);
  const { photo, observation } = useSelectedObservation();
  const [onPickLocation, setOnPickLocation] = useState<LocationCallback>();
  const baseMapCount = useBaseMaps(({ baseMaps }) => baseMaps?.length);
  if (!map || baseMapCount === undefined) return <p className="empty-state muted">Drawing the map…</p>;
  const isEmpty = map.footprints.length + map.objects.length === 0;
  if (isEmpty && baseMapCount === 0) {
    return (
      <EmptyMap>
        <QueueStatus />
        <UnlocatedPhotosNotice map={map} />
      </EmptyMap>
    );
  }
  const selected = map.objectByObservationId.get(observation?.id ?? '');
  const pickPoint = (point: Point | undefined): void => {
    setOnPickLocation(undefined);
    if (point) onPickLocation!(map.projection.unprojectPoint(point));
  };
  const hasPhotos = map.footprints.some(({ cameraPoint }) => cameraPoint);
  return (
    <div className="workspace map">
      {!isEmpty && (
        <ObjectList
          objects={map.objects}
          selected={selected}
          onSelect={(object) => {
            selectObject(object);
            showOnMap({ observationId: object.observation.id });
          }}
        />
      )}
      <div className="stage">
        <MapView
          map={map}
          coverage={coverage}
          selected={selected}
          onSelect={selectObject}
          onPickPoint={onPickLocation && pickPoint}
          onDrawn={(corners) => addArea(session, map, corners)}
        />
      </div>
      <div className="panel">
        <div className="field map-actions">
          <span>{formatCount(map.footprints.length, 'picture')} on the map</span>
          <ExportMenu />
        </div>
        {photos.some(({ state }) => state !== 'done') && <QueueStatus />}
        {photo && observation && <ObjectPanel map={map} object={selected} photo={photo} observation={observation} />}
        <UnlocatedPhotosNotice map={map} />
        {!isEmpty && (
          <section className="stack panel-section" aria-label="Counts of finds">
            <SurveyFilter countedPhotos={photos} counts={counts} />
            {hasPhotos && <small className="muted">A still object in overlapping photos counts once here.</small>}
          </section>
        )}
        <AreaList areaCounts={map.areaCounts} coverage={coverage} hasPhotos={hasPhotos} />
        {map.mosaicCounts.length > 0 && (
          <section className="stack panel-section" aria-label="Mosaics">
            <h3>Mosaics</h3>
            <MosaicCountList mosaicCounts={map.mosaicCounts} />
          </section>
        )}
        <BaseMapSection map={map} />
        <HeadingCheckSummary map={map} />
        {hasPhotos && (
          <TerrainSection
            survey={survey}
            photos={photos}
            isPicking={onPickLocation !== undefined}
            onPickRequest={(onPick) => setOnPickLocation(() => onPick)}
          />
        )}
        {hasPhotos && <CorrectionsForm survey={survey} photos={photos} />}
      </div>
    </div>
  );
}
