import type { ReactNode } from 'react';
import { getFileName } from '../../core/paths.ts';
import { computeDensity, type MosaicCount, type RegionCount } from '../../geolocation/area-counts.ts';
import { getLabelColor } from '../common/colors.ts';
import { formatArea } from '../common/format.ts';

const densityFormat = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });

/** Shows each label's count and density. */
export function RegionCounts({ region }: { region: RegionCount }): ReactNode {
  return (
    <p className="row area-counts">
      {region.countsByLabel.size === 0 && 'No finds at these settings'}
      {[...region.countsByLabel].map(([label, count]) => (
        <span key={label}>
          <span className="swatch" style={{ background: getLabelColor(label) }} /> {label}{' '}
          <b>{count.toLocaleString()}</b>{' '}
          <small className="muted">({densityFormat.format(computeDensity(count, region) ?? 0)}/ha)</small>{' '}
        </span>
      ))}
      {region.unresolvedLabels.length > 0 && (
        <small>Too coarse to search for: {region.unresolvedLabels.join(', ')}</small>
      )}
    </p>
  );
}

export function MosaicCountList({ mosaicCounts }: { mosaicCounts: readonly MosaicCount[] }): ReactNode {
  return (
    <ul className="mosaic-counts">
      {mosaicCounts.map((count) => (
        <li key={count.photo.id}>
          <div className="field">
            <span className="item-name" title={count.photo.path}>
              {getFileName(count.photo.path)}
            </span>
            <small className="muted">{formatArea(count.coveredSquareMeters)}</small>
          </div>
          <RegionCounts region={count} />
        </li>
      ))}
    </ul>
  );
}
