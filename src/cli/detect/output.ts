import { access, constants, open, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { SurveySession } from '../../app/survey-session.ts';
import { cocoFormat } from '../../export/coco.ts';
import { csvFormat } from '../../export/csv.ts';
import type { ExportFile, ExportFormat, ExportJob } from '../../export/format.ts';
import { exportGeoPackage, exportGpx, exportKmz, exportObjectsGeoJson } from '../../export/geo/formats.ts';
import { writeSurveyFile } from '../../storage/survey-file.ts';

export interface OutputFormat {
  createFile(session: SurveySession): Promise<Blob>;
  includesCrops?: boolean;
  /** The format omits the detections of a photo that has no position. */
  requiresPositions?: boolean;
}

function wrapExportFormat(format: ExportFormat): OutputFormat {
  return { createFile: (session) => session.exportSurvey(format) };
}

function wrapMapExporter(exportFile: (job: ExportJob) => Promise<ExportFile>): OutputFormat {
  async function* createFiles(job: ExportJob): AsyncGenerator<ExportFile> {
    yield await exportFile(job);
  }
  return { ...wrapExportFormat({ label: 'Map', createFiles }), requiresPositions: true };
}

/** By file extension. */
export const OUTPUT_FORMATS: Partial<Record<string, OutputFormat>> = {
  '.csv': wrapExportFormat(csvFormat),
  '.geojson': wrapMapExporter(exportObjectsGeoJson),
  '.gpkg': wrapMapExporter(exportGeoPackage),
  '.kmz': { ...wrapMapExporter(exportKmz), includesCrops: true },
  '.gpx': wrapMapExporter(exportGpx),
  '.json': wrapExportFormat(cocoFormat),
  '.speck': { createFile: ({ store }) => writeSurveyFile(store, store.state.getState().survey!), includesCrops: true },
};

/** Writes `content` to a file in `temporaryDirectory`, which must be on the same file system, and renames it. */
export async function writeFileAtomically(path: string, content: Blob, temporaryDirectory: string): Promise<void> {
  const temporaryPath = join(temporaryDirectory, `${crypto.randomUUID()}.tmp`);
  try {
    {
      await using file = await open(temporaryPath, 'wx');
      await file.writeFile(content.stream());
      await file.sync();
    }
    await rename(temporaryPath, path);
  } finally {
    await rm(temporaryPath, { force: true });
  }
}

/** Rejects if `path` is a directory or a read-only file. A rename would replace the latter. */
export async function assertOutputWritable(path: string): Promise<void> {
  const stats = await stat(path).catch(() => undefined);
  if (stats && !stats.isFile()) throw new Error('It is not a file.');
  if (stats) await access(path, constants.W_OK);
}

export async function writeOutput(path: string, content: Blob, temporaryDirectory: string): Promise<void> {
  await writeFileAtomically(path, content, temporaryDirectory);
  // SQLite would apply the replaced GeoPackage's log, which a GIS program leaves while it is open, to the new one.
  if (/\.gpkg$/i.test(path))
    for (const suffix of ['-wal', '-shm', '-journal']) await rm(path + suffix, { force: true });
}
