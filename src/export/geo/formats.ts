import type { ExportFile, ExportJob } from '../format.ts';

export { exportAreasCsv, exportMosaicsCsv } from './area-counts.ts';
export { exportCoverageCsv, exportCoverageGeoJson, exportGapsGeoJson, exportGapsKml } from './coverage.ts';
export { exportAreasGeoJson, exportCalTopoGeoJson, exportFootprintsGeoJson, exportObjectsGeoJson } from './geojson.ts';
export { exportGpx } from './gpx.ts';
export { exportKmz } from './kmz.ts';

/** Loads SQLite, which the other formats do not need. */
export async function exportGeoPackage(job: ExportJob): Promise<ExportFile> {
  return (await import('./geopackage.ts')).createGeoPackage(job);
}
