import { DropdownMenu as Menu } from 'radix-ui';
import type { ReactNode } from 'react';
import type { ExportFormat } from '../../export/format.ts';
import type * as formats from '../../export/geo/formats.ts';
import { getMissingPositionReason } from '../../geo/position-problems.ts';
import { getMapSettings } from '../../survey/map-settings.ts';
import type { Photo } from '../../survey/survey.ts';
import { formatCount } from '../common/format.ts';
import { useSurvey } from '../state/use-survey.ts';

interface MapFormatsProps {
  photos: readonly Photo[];
  isListed: (format: ExportFormat) => boolean;
  onSelect: (format: ExportFormat) => unknown;
}

/** The format's module, which includes proj4, is loaded on first use. */
function createLazyFormat(label: string, name: keyof typeof formats): ExportFormat {
  return {
    label,
    async *createFiles(job) {
      yield await (await import('../../export/geo/formats.ts'))[name](job);
    },
  };
}

const OBJECT_FORMATS = [
  createLazyFormat('GeoJSON', 'exportObjectsGeoJson'),
  createLazyFormat('GeoPackage', 'exportGeoPackage'),
  createLazyFormat('KMZ with crops', 'exportKmz'),
  createLazyFormat('GPX waypoints', 'exportGpx'),
  createLazyFormat('CalTopo', 'exportCalTopoGeoJson'),
  createLazyFormat('Footprints (GeoJSON)', 'exportFootprintsGeoJson'),
];
const AREA_FORMATS = [
  createLazyFormat('Area counts (CSV)', 'exportAreasCsv'),
  createLazyFormat('Area counts (GeoJSON)', 'exportAreasGeoJson'),
  createLazyFormat('Coverage (CSV)', 'exportCoverageCsv'),
  createLazyFormat('Coverage (GeoJSON)', 'exportCoverageGeoJson'),
  createLazyFormat('Gaps (GeoJSON)', 'exportGapsGeoJson'),
  createLazyFormat('Gaps (KML)', 'exportGapsKml'),
];

const MOSAIC_FORMAT = createLazyFormat('Mosaic counts (CSV)', 'exportMosaicsCsv');

/** The Export menu's items that need georeferenced images. */
export function MapFormatMenuItems({ photos, isListed, onSelect }: MapFormatsProps): ReactNode {
  const hasAreas = useSurvey(({ survey }) => getMapSettings(survey).areas.length > 0);
  const processed = photos.filter(({ run }) => run);
  const unlocatedCount = processed.filter(({ run }) => getMissingPositionReason(run!.georeference)).length;
  const hasMosaics = processed.some(({ run }) => run!.georeference?.kind === 'mosaic' && run!.georeference.crs);
  const isEmpty = unlocatedCount === processed.length;
  return (
    <>
      <Menu.Separator className="menu-separator" />
      <Menu.Label className="menu-note muted">
        {isEmpty ? 'Map formats need photos with a position.' : 'For maps, each object once.'}
        {!isEmpty && unlocatedCount > 0 && ` Left out: ${formatCount(unlocatedCount, 'photo')} with no position.`}
      </Menu.Label>
      {!isEmpty &&
        [...OBJECT_FORMATS, ...(hasAreas ? AREA_FORMATS : []), ...(hasMosaics ? [MOSAIC_FORMAT] : [])]
          .filter(isListed)
          .map((format) => (
            <Menu.Item key={format.label} onSelect={() => onSelect(format)}>
              {format.label}
            </Menu.Item>
          ))}
    </>
  );
}
