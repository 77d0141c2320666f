import { computeDensity, getTotalCount, type AreaCount, type RegionCount } from '../../geolocation/area-counts.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import { formatCsvFile, roundToDecimals } from '../csv-text.ts';
import type { ExportFile, ExportJob } from '../format.ts';
import { getExportMap, type FeatureAttributes } from './attributes.ts';

/** A count is empty if it was not searched for, and a hidden class has no column, since 0 would mean "none there". */
export function getCountAttributes({ classes, survey }: ExportJob, region: RegionCount): FeatureAttributes {
  const labels = [...new Set(classes.map(({ label }) => label)).difference(new Set(survey.filter.hiddenLabels))];
  const isCovered = region.coveredSquareMeters > 0;
  const getCount = (label: string): number | undefined =>
    region.countsByLabel.get(label) ?? (isCovered && !region.unresolvedLabels.includes(label) ? 0 : undefined);
  const getDensity = (count: number | undefined): number | undefined =>
    count && Number(computeDensity(count, region)?.toPrecision(4));
  const totalCount = isCovered ? getTotalCount(region) : undefined;
  return {
    finds: totalCount,
    ...Object.fromEntries(labels.map((label) => [`count_${label}`, getCount(label)])),
    covered_m2: roundToDecimals(region.coveredSquareMeters, 1),
    finds_per_ha: getDensity(totalCount),
    ...Object.fromEntries(labels.map((label) => [`per_ha_${label}`, getDensity(getCount(label))])),
  };
}

export function getAreaAttributes(job: ExportJob, areaCount: AreaCount): FeatureAttributes {
  return {
    name: areaCount.area.name,
    area_m2: roundToDecimals(areaCount.squareMeters, 1),
    covered: roundToDecimals(areaCount.coveredFraction, 3),
    ...getCountAttributes(job, areaCount),
  };
}

/** Returns a row for each whole mosaic, with no `area`, and then one for each mosaic in each area. */
export function getMosaicCountRows(job: ExportJob, map: SurveyMap): FeatureAttributes[] {
  return [{ area: undefined, mosaicCounts: map.mosaicCounts }, ...map.areaCounts].flatMap(({ area, mosaicCounts }) =>
    mosaicCounts.map((count) => ({ area: area?.name, mosaic: count.photo.path, ...getCountAttributes(job, count) })),
  );
}

export function createCsvFile(path: string, rows: FeatureAttributes[]): ExportFile {
  return { path, chunks: [formatCsvFile(Object.keys(rows[0] ?? {}), rows.map(Object.values))] };
}

export async function exportAreasCsv(job: ExportJob): Promise<ExportFile> {
  const { map } = await getExportMap(job);
  const rows = map.areaCounts.map((areaCount) => getAreaAttributes(job, areaCount));
  return createCsvFile(`${job.fileStem} areas.csv`, rows);
}

export async function exportMosaicsCsv(job: ExportJob): Promise<ExportFile> {
  return createCsvFile(`${job.fileStem} mosaics.csv`, getMosaicCountRows(job, (await getExportMap(job)).map));
}
