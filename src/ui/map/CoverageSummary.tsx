import type { ReactNode } from 'react';
import { COVERAGE_CLASSES, type AreaCoverage, type CoverageClass } from '../../geolocation/coverage.ts';
import { MAX_PERSON_METERS_PER_PIXEL } from '../../geolocation/visibility.ts';
import { formatArea, formatLength } from '../common/format.ts';
import { COVERAGE_COLORS } from './survey-layers.ts';

const CLASS_TITLES: Record<CoverageClass, string> = {
  reviewed: 'Searched and reviewed',
  unreviewed: 'Searched, hits to review',
  coarse: 'Too coarse for a person',
  hidden: 'Hidden by terrain',
  unseen: 'Not seen',
};
const TERRAIN_NOTES: Record<AreaCoverage['terrainUse'], string> = {
  none: 'Assumes flat ground.',
  partial: 'Assumes flat ground where the terrain has no heights.',
  full: '',
};

/** Never rounds to 0% or 100%, which would hide a gap. */
function formatFraction(fraction: number): string {
  if (fraction < 0.01) return '<1%';
  return fraction > 0.99 && fraction < 1 - 1e-6 ? '>99%' : `${Math.round(100 * fraction)}%`;
}

/** Shows the share of each class in an area. It is also the map's legend. */
export function CoverageSummary({
  coverage: { classes, terrainUse },
  hasPhotos,
}: {
  coverage: AreaCoverage;
  hasPhotos: boolean;
}): ReactNode {
  const names = COVERAGE_CLASSES.filter((name) => classes[name].fraction > 0);
  return (
    <>
      <div className="coverage-bar" aria-hidden>
        {names.map((name) => (
          <span key={name} style={{ flexGrow: 100 * classes[name].fraction, background: COVERAGE_COLORS[name] }} />
        ))}
      </div>
      <ul className="coverage-classes" aria-label="Coverage">
        {names.map((name) => (
          <li key={name}>
            <span className="swatch" style={{ background: COVERAGE_COLORS[name] }} /> <span>{CLASS_TITLES[name]}</span>{' '}
            <small className="muted">{formatArea(classes[name].squareMeters)}</small>{' '}
            <b>{formatFraction(classes[name].fraction)}</b>
          </li>
        ))}
      </ul>
      <small className="muted">
        {names.includes('coarse') &&
          `A person needs ${formatLength(MAX_PERSON_METERS_PER_PIXEL)} a pixel or finer, and a model that knows people. `}
        {hasPhotos && TERRAIN_NOTES[terrainUse]}
      </small>
    </>
  );
}
