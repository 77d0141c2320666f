import { FileUp, Pencil, Trash2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { SurveySession } from '../../app/survey-session.ts';
import type { AreaCount } from '../../geolocation/area-counts.ts';
import { openSurvey } from '../../storage/surveys.ts';
import type { Area } from '../../survey/map-settings.ts';
import { FilePicker } from '../common/FilePickers.tsx';
import { formatArea, formatCount } from '../common/format.ts';
import { ConfirmDialog, NameDialog } from '../common/PromptDialogs.tsx';
import { showUndoToast } from '../common/toasts.ts';
import { importAreas, updateAreas } from '../state/map-settings.ts';
import { showOnMap } from '../state/map-target.ts';
import { useSession } from '../state/session.ts';
import { CoverageSummary } from './CoverageSummary.tsx';
import { MosaicCountList, RegionCounts } from './RegionCounts.tsx';
import type { CoverageState } from './use-coverage.ts';

interface AreaListProps {
  areaCounts: readonly AreaCount[];
  coverage: CoverageState;
  /** False if all images are mosaics, whose coverage does not depend on the terrain. */
  hasPhotos: boolean;
}

const PAGE_SIZE = 30;

function AreaSummary({ areaCount, children }: { areaCount: AreaCount; children: ReactNode }): ReactNode {
  const { coveredFraction, squareMeters, mosaicCounts, isTooComplex } = areaCount;
  if (isTooComplex) return <p className="position-warning">Not counted: its outline crosses itself too often.</p>;
  if (coveredFraction === 0)
    return (
      <>
        <p className="position-warning">Not searched: no picture shows it.</p>
        {children}
      </>
    );
  return (
    <>
      <RegionCounts region={areaCount} />
      <small className="muted">{formatArea(squareMeters)} in all</small>
      {children}
      {mosaicCounts.length > 1 && <MosaicCountList mosaicCounts={mosaicCounts} />}
    </>
  );
}

async function removeAreas(session: SurveySession, removed: Area[]): Promise<void> {
  const surveyId = session.store.getOpenSurveyId();
  const ids = new Set(removed.map(({ id }) => id));
  const omitRemoved = (areas: Area[]): Area[] => areas.filter(({ id }) => !ids.has(id));
  await updateAreas(session, omitRemoved);
  const subject = removed.length > 1 ? formatCount(removed.length, 'area') : `“${removed[0]!.name}”`;
  showUndoToast(`Removed ${subject}.`, async () => {
    if (session.store.state.getState().survey?.id !== surveyId) await openSurvey(session.store, surveyId);
    await updateAreas(session, (areas) => [...omitRemoved(areas), ...removed]);
  });
}

export function AreaList({ areaCounts, coverage, hasPhotos }: AreaListProps): ReactNode {
  const session = useSession();
  const [visibleCount, setVisibleCount] = useState(PAGE_SIZE);
  const [renaming, setRenaming] = useState<Area>();
  const [removing, setRemoving] = useState<Area[]>();
  return (
    <section className="stack panel-section" aria-label="Areas">
      <div className="field">
        <h3>Areas</h3>
        <FilePicker
          onPick={async (picked) => {
            for (const { file } of picked) await importAreas(session, file);
          }}
        >
          <FileUp /> Import areas
        </FilePicker>
      </div>
      {areaCounts.length === 0 && (
        <small className="muted">
          Draw or import polygons to count the finds in each, and to see what is left to search.
        </small>
      )}
      {coverage && 'error' in coverage && <p className="notice error">Coverage is unknown. {coverage.error}</p>}
      {areaCounts.slice(0, visibleCount).map((areaCount) => {
        const { area } = areaCount;
        const areaCoverage = coverage && 'areas' in coverage && coverage.areas.find(({ areaId }) => areaId === area.id);
        return (
          <div key={area.id} className="area" role="group" aria-label={area.name}>
            <button className="plain area-name" title="Show on the map" onClick={() => showOnMap({ areaId: area.id })}>
              <span className="item-name">{area.name}</span>
            </button>
            <button className="plain" aria-label="Rename" title="Rename" onClick={() => setRenaming(area)}>
              <Pencil />
            </button>
            <button className="plain" aria-label="Remove" title="Remove" onClick={() => setRemoving([area])}>
              <Trash2 />
            </button>
            <AreaSummary areaCount={areaCount}>
              {areaCoverage && <CoverageSummary coverage={areaCoverage} hasPhotos={hasPhotos} />}
            </AreaSummary>
          </div>
        );
      })}
      {areaCounts.length > 2 && (
        <div className="row">
          {areaCounts.length > visibleCount && (
            <button onClick={() => setVisibleCount(visibleCount + PAGE_SIZE)}>
              More of {areaCounts.length.toLocaleString()}
            </button>
          )}
          <button onClick={() => setRemoving(areaCounts.map(({ area }) => area))}>Remove all</button>
        </div>
      )}
      {renaming && (
        <NameDialog
          title="Rename area"
          name={renaming.name}
          onName={(name) =>
            updateAreas(session, (areas) => areas.map((area) => (area.id === renaming.id ? { ...area, name } : area)))
          }
          onClose={() => setRenaming(undefined)}
        />
      )}
      {removing && (
        <ConfirmDialog
          title={removing.length > 1 ? 'Remove areas' : 'Remove area'}
          onConfirm={() => removeAreas(session, removing)}
          onClose={() => setRemoving(undefined)}
        >
          {removing.length > 1 ? formatCount(removing.length, 'area') : `“${removing[0]!.name}”`} will leave the map.
          The finds stay.
        </ConfirmDialog>
      )}
    </section>
  );
}
