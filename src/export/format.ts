import type { SurveyMap } from '../geolocation/survey-map.ts';
import type { Observation, SurveyResults } from '../survey/observations.ts';
import type { ObjectClass, Photo } from '../survey/survey.ts';

export type FileChunk = string | Blob | Uint8Array<ArrayBuffer>;

export interface ExportFile {
  /** Sanitized, and unique within the export. */
  path: string;
  /** Large text should be a generator, since the writer yields to the event loop between chunks. */
  chunks: Iterable<FileChunk> | AsyncIterable<FileChunk>;
}

/** Supplies JPEG images to the formats that embed them. */
export interface ExportImageSource {
  getCrop(observation: Observation): Promise<Uint8Array>;
  getAnnotatedPhoto(photo: Photo, observations: readonly Observation[]): Promise<Blob>;
}

export interface ExportJob extends SurveyResults {
  /** A sanitized file name with no extension: the photo's in a single-photo export, else the survey's. */
  fileStem: string;
  /** The classes of the whole survey, so that a class has the same index in every export. */
  classes: ObjectClass[];
  images: ExportImageSource;
  /** Aborts work that a format does before it yields a file. */
  signal?: AbortSignal;
  /** Resolves to the geolocated results. */
  getSurveyMap(): Promise<SurveyMap>;
  /** Returns each object's 1-based rank in the whole survey's review queue, by object ID. */
  getRanks?(): ReadonlyMap<string, number>;
}

/** A single file is saved directly, and several as a ZIP. */
export interface ExportFormat {
  label: string;
  createFiles(job: ExportJob): Iterable<ExportFile> | AsyncIterable<ExportFile>;
}
