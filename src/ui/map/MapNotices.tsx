import type { ReactNode } from 'react';
import { useStore } from 'zustand';
import { getFileName } from '../../core/paths.ts';
import { getMissingPositionReason } from '../../geo/position-problems.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import type { Photo } from '../../survey/survey.ts';
import { formatCount, formatTruncatedList } from '../common/format.ts';
import { useSession } from '../state/session.ts';
import { updateCorrections } from './CorrectionsForm.tsx';

const formatFileNames = (photos: readonly Photo[]): string =>
  formatTruncatedList(photos.map(({ path }) => getFileName(path)));

/** Lists the images with no position, grouped by reason. */
export function UnlocatedPhotosNotice({ map: { unlocatedPhotos } }: { map: SurveyMap }): ReactNode {
  return [...Map.groupBy(unlocatedPhotos, ({ photo }) => getMissingPositionReason(photo.run!.georeference))]
    .slice(0, 5)
    .map(([cause, results]) => {
      const detectionCount = results.reduce((sum, { observations }) => sum + observations.length, 0);
      return (
        <p key={cause} className="notice">
          Not on the map: {formatFileNames(results.map(({ photo }) => photo))}, with{' '}
          {formatCount(detectionCount, 'detection')}. {cause}
        </p>
      );
    });
}

/** Summarizes the heading checks, and offers the height correction that the overlaps imply. */
export function HeadingCheckSummary({ map: { flight, footprints } }: { map: SurveyMap }): ReactNode {
  const session = useSession();
  const errorMessage = useStore(session.flight.store, (state) => state.error);
  const { poses, pendingPairs, suggestedHeightCorrection } = flight;
  const pendingIds = new Set(pendingPairs.map(({ second }) => second.photo.id));
  const projectedPhotos = footprints.map(({ photo }) => photo).filter(({ id }) => poses.has(id) && !pendingIds.has(id));
  const {
    confirmed = [],
    corrected = [],
    doubted = [],
    unchecked = [],
  } = Object.groupBy(projectedPhotos, ({ id }) => poses.get(id)!.heading.status);
  if (poses.size === 0 && suggestedHeightCorrection === undefined) return null;
  return (
    <section
      className="stack panel-section tag-checks"
      aria-label="Tag checks"
      aria-busy={pendingIds.size > 0 && !errorMessage}
    >
      <h3>Headings, checked by overlap</h3>
      {errorMessage && (
        <p className="notice error">Some could not be checked, and keep a wide radius. {errorMessage}</p>
      )}
      <ul>
        {pendingIds.size > 0 && !errorMessage && <li>Checking {formatCount(pendingIds.size, 'photo')}…</li>}
        {confirmed.length > 0 && <li>{confirmed.length.toLocaleString()} confirmed</li>}
        {corrected.length > 0 && (
          <li>
            {corrected.length.toLocaleString()} corrected: {formatFileNames(corrected)}
          </li>
        )}
        {doubted.length > 0 && (
          <li>
            {doubted.length.toLocaleString()} in doubt, with a wider radius: {formatFileNames(doubted)}
          </li>
        )}
        {unchecked.length > 0 && <li>{unchecked.length.toLocaleString()} unchecked, for lack of an overlap</li>}
      </ul>
      {suggestedHeightCorrection !== undefined && (
        <div className="notice stack">
          The overlaps put the ground about {Math.abs(suggestedHeightCorrection)} m{' '}
          {suggestedHeightCorrection < 0 ? 'above' : 'below'} the take-off point.
          <button onClick={() => updateCorrections(session, { height: suggestedHeightCorrection })}>
            Use this height
          </button>
        </div>
      )}
    </section>
  );
}
