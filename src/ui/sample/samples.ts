import type { Zone } from '../../counting/zones.ts';
import type { InputFile } from '../../storage/originals.ts';
import type { Area } from '../../survey/map-settings.ts';
import type { Workflow } from '../../survey/survey.ts';
import areas from './files/areas.json';
import arms from './files/arms.json';

/** The inputs of a sample. It has no results: the model computes them. */
interface Sample {
  files: InputFile[];
  /** The lines on its video. */
  zones?: Zone[];
  areas?: Area[];
}

/** By source path. scripts/samples/generate.ts writes these files. */
const FILE_URLS = import.meta.glob<string>('./files/*.{jpg,tif,mp4,srt}', {
  query: '?url&no-inline',
  import: 'default',
  eager: true,
});

const SAMPLES: Record<Workflow, Omit<Sample, 'files'> & { fileNamePrefix: string }> = {
  search: { fileNamePrefix: 'moor' },
  traffic: { fileNamePrefix: 'crossroads', zones: arms as Zone[] },
  mapping: { fileNamePrefix: 'car-parks', areas: areas as Area[] },
};

async function fetchFile([sourcePath, url]: [string, string]): Promise<InputFile> {
  const response = await fetch(url).catch(() => undefined);
  if (!response?.ok) throw new Error('The sample could not be fetched. Check the connection and try again.');
  const path = sourcePath.replace('./files/', '');
  return { path, file: new File([await response.blob()], path, { lastModified: 0 }) };
}

export async function loadSample(workflow: Workflow): Promise<Sample> {
  const { fileNamePrefix, ...shapes } = SAMPLES[workflow];
  const entries = Object.entries(FILE_URLS).filter(([sourcePath]) =>
    sourcePath.startsWith(`./files/${fileNamePrefix}`),
  );
  return { ...shapes, files: await Promise.all(entries.map(fetchFile)) };
}
