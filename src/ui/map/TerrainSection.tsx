import { Crosshair, Mountain, Trash2 } from 'lucide-react';
import { useMemo, useState, type ReactNode } from 'react';
import { getFileName } from '../../core/paths.ts';
import { getElevationModel } from '../../geo/elevation-model.ts';
import type { GeoLocation } from '../../geo/georeference.ts';
import { getMapSettings, type Terrain } from '../../survey/map-settings.ts';
import type { Photo, Survey } from '../../survey/survey.ts';
import { getLaunchElevation, getTakeOffCamera, groupPhotosByFlight, setLaunchElevation } from '../../survey/terrain.ts';
import { FilePicker } from '../common/FilePickers.tsx';
import { formatCount } from '../common/format.ts';
import { showErrorToast, showUndoToast } from '../common/toasts.ts';
import { importTerrain, updateTerrain } from '../state/map-settings.ts';
import { useSession } from '../state/session.ts';
import { CorrectionField } from './CorrectionsForm.tsx';

export type LocationCallback = (location: GeoLocation) => void;

interface TerrainSectionProps {
  survey: Survey;
  photos: readonly Photo[];
  isPicking: boolean;
  /** Lets the user point at the map for `onPick`, or with undefined cancels that. */
  onPickRequest: (onPick: LocationCallback | undefined) => void;
}

function describeFlight(flight: Photo[]): string {
  const time = getTakeOffCamera(flight[0]!)!.capturedAt?.slice(11, 16);
  return `${time ? `${time}, ` : ''}${formatCount(flight.length, 'photo')} from ${getFileName(flight[0]!.path)}`;
}

function LaunchForm({
  terrain,
  survey,
  photos,
  isPicking,
  onPickRequest,
}: TerrainSectionProps & { terrain: Terrain }): ReactNode {
  const session = useSession();
  const flights = useMemo(() => groupPhotosByFlight(photos), [photos]);
  const [firstPhotoId, setFirstPhotoId] = useState('');
  if (flights.length === 0) return null;
  const flight = flights.find(([first]) => first!.id === firstPhotoId);
  const unsetCount = flights.flat().filter((photo) => getLaunchElevation(terrain, photo) === undefined).length;
  const setElevation = (elevation: number): void =>
    void updateTerrain(
      session,
      survey.id,
      (current) => current && setLaunchElevation(current, elevation, flight),
    ).catch(showErrorToast);
  const setLocation: LocationCallback = (location) => {
    const elevation = getElevationModel(terrain.grid).getElevation(location);
    if (elevation === undefined) showErrorToast('The terrain has no height there. Type the launch elevation instead.');
    else setElevation(Number(elevation.toFixed(1)));
  };
  return (
    <>
      {unsetCount > 0 && (
        <p className="notice">
          Not in use yet for {formatCount(unsetCount, 'photo')}. Say where the drone took off, on the map or as an
          elevation.
        </p>
      )}
      {flights.length > 1 && (
        <label className="stack">
          These look like {flights.length} flights. Set the launch site of
          <select
            value={flight ? firstPhotoId : ''}
            onChange={({ target }) => (setFirstPhotoId(target.value), onPickRequest(undefined))}
          >
            <option value="">Every flight without its own</option>
            {flights.map((each) => (
              <option key={each[0]!.id} value={each[0]!.id}>
                {describeFlight(each)}
              </option>
            ))}
          </select>
        </label>
      )}
      <CorrectionField
        key={firstPhotoId}
        name="launchElevation"
        value={flight ? getLaunchElevation(terrain, flight[0]!) : terrain.launchElevation}
        onChange={setElevation}
      />
      <button aria-pressed={isPicking} onClick={() => onPickRequest(isPicking ? undefined : setLocation)}>
        <Crosshair /> Point at the launch site
      </button>
    </>
  );
}

/** Names the photos that are over a hole in the terrain, or beyond its edge. */
function MissingTerrainNotice({ terrain, photos }: { terrain: Terrain; photos: readonly Photo[] }): ReactNode {
  const model = getElevationModel(terrain.grid);
  const count = photos.filter(({ run }) => {
    const location = run?.georeference?.kind === 'camera' && run.georeference.location;
    return location && model.getElevation(location) === undefined;
  }).length;
  return (
    count > 0 && (
      <p className="notice">
        It has no height under {formatCount(count, 'photo')}, so the ground there is taken to be flat. If they were
        added later, add the terrain again.
      </p>
    )
  );
}

export function TerrainSection(props: TerrainSectionProps): ReactNode {
  const { survey, photos, onPickRequest } = props;
  const session = useSession();
  const { terrain } = getMapSettings(survey).corrections;
  const removeTerrain = (): void => {
    onPickRequest(undefined);
    updateTerrain(session, survey.id, () => undefined).catch(showErrorToast);
    showUndoToast('Removed the terrain.', () => updateTerrain(session, survey.id, () => terrain));
  };
  return (
    <section className="stack panel-section" aria-label="Terrain">
      <div className="field">
        <h3>Terrain</h3>
        <FilePicker onPick={([picked]) => picked && importTerrain(session, picked.file)}>
          <Mountain /> {terrain ? 'Replace terrain' : 'Add terrain'}
        </FilePicker>
      </div>
      {terrain ? (
        <>
          <div className="field">
            <span className="item-name">{terrain.name}</span>
            <button className="plain" aria-label="Remove terrain" title="Remove terrain" onClick={removeTerrain}>
              <Trash2 />
            </button>
          </div>
          <MissingTerrainNotice {...{ terrain, photos }} />
          <LaunchForm {...props} terrain={terrain} />
        </>
      ) : (
        <small className="muted">In hills, an elevation model (GeoTIFF or SRTM .hgt) places finds better.</small>
      )}
    </section>
  );
}
