import { extname } from 'node:path';
import { parseArgs } from 'node:util';
import type { ColorBands } from '../../core/raster.ts';
import type { Manifest } from '../../detection/manifest.ts';
import { DETAIL_LEVELS, type DetailLevel } from '../../detection/settings.ts';
import type { RuntimeName } from '../../inference/backend.ts';
import { parseCorrection } from '../../survey/map-settings.ts';
import type { DetectionFilter } from '../../survey/survey.ts';
import { cliErrors } from '../errors.ts';
import { OUTPUT_FORMATS, type OutputFormat } from './output.ts';

const MAX_THREAD_COUNT = 256;

export const DETECT_HELP_TEXT = `Finds people and vehicles in photos, folders, mosaics and survey files, as the app does.

Usage: speck detect INPUT... --out FILE [options]

  -o, --out <file>          Its extension chooses the format: ${Object.keys(OUTPUT_FORMATS).join(' ')}
      --model <model>       accurate (default), fast, an Ultralytics .onnx file, or a manifest.json
      --detail <level>      quick, standard (default) or thorough
      --confidence <score>  From 0 to 1, for all classes (0.5) or for groups (person=0.2,vehicle=0.5)
      --classes <names>     Keep only these classes or groups (person,car)
      --areas <file>        Count inside these polygons: GeoJSON, KML, KMZ, GeoPackage or a shapefile
      --bands <numbers>     The bands of a TIFF to take as red, green and blue (3,2,1)
      --terrain <file>      Place finds on this elevation model: a GeoTIFF or an SRTM .hgt tile
      --launch-elevation <metres>  The ground at take-off, in that model's heights
      --threads <count>     Processor threads for the model
      --backend <name>      auto (default: onnxruntime-node if it is installed) or wasm
      --runtime <name>      On WASM, for a bundled model: onnx or litert (default: the faster one here)
      --json                Print a summary as JSON
  -h, --help                Print this help

Repeat an interrupted command to go on from where it was. The exit status is 1 if any input failed.`;

export interface DetectOptions {
  inputPaths: string[];
  outputPath: string;
  outputFormat: OutputFormat;
  model?: string;
  detail?: DetailLevel;
  /** The items of `--confidence`. They are validated against the model. */
  confidences: string[];
  classNames: string[];
  areaPaths: string[];
  terrain?: { path: string; launchElevation: number };
  bands?: ColorBands;
  threadCount?: number;
  backend: 'auto' | 'wasm';
  runtime?: RuntimeName;
  printsJson: boolean;
}

function splitLists(lists: string[] = []): string[] {
  return lists.flatMap((list) => list.split(',').map((item) => item.trim()));
}

function parseChoice<Choice extends string>(option: string, value: string, choices: readonly Choice[]): Choice {
  const choice = choices.find((each) => each === value.toLowerCase());
  if (choice) return choice;
  throw cliErrors.createError('invalid-option', { option, expected: `one of ${choices.join(', ')}`, value });
}

function parseThreadCount(value: string): number {
  if (/^\d+$/.test(value) && Number(value) >= 1 && Number(value) <= MAX_THREAD_COUNT) return Number(value);
  const expected = `a whole number from 1 to ${MAX_THREAD_COUNT}`;
  throw cliErrors.createError('invalid-option', { option: 'threads', expected, value });
}

function parseBands(value: string): ColorBands {
  const numbers = splitLists([value]).map(Number);
  if (numbers.length === 3 && numbers.every((each) => Number.isInteger(each) && each >= 1))
    return numbers.map((each) => each - 1) as ColorBands;
  throw cliErrors.createError('invalid-option', { option: 'bands', expected: 'three band numbers, from 1', value });
}

function parseTerrain(path: string | undefined, value = ''): DetectOptions['terrain'] {
  if (path === undefined && value === '') return;
  const launchElevation = value.trim() ? parseCorrection('launchElevation', value) : undefined;
  if (path !== undefined && launchElevation !== undefined) return { path, launchElevation };
  const expected = 'a number of metres, given together with --terrain';
  throw cliErrors.createError('invalid-option', { option: 'launch-elevation', expected, value });
}

/** Returns undefined for `--help`. */
export function parseDetectOptions(args: string[]): DetectOptions | undefined {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      out: { type: 'string', short: 'o', default: '' },
      model: { type: 'string' },
      detail: { type: 'string' },
      confidence: { type: 'string', multiple: true },
      classes: { type: 'string', multiple: true },
      areas: { type: 'string', multiple: true },
      bands: { type: 'string' },
      terrain: { type: 'string' },
      'launch-elevation': { type: 'string' },
      threads: { type: 'string' },
      backend: { type: 'string', default: 'auto' },
      runtime: { type: 'string' },
      json: { type: 'boolean', default: false },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) return;
  if (positionals.length === 0) throw cliErrors.createError('missing-input');
  const outputFormat = OUTPUT_FORMATS[extname(values.out).toLowerCase()];
  if (!outputFormat)
    throw cliErrors.createError('invalid-output', { extensions: Object.keys(OUTPUT_FORMATS).join(', ') });
  return {
    inputPaths: positionals,
    outputPath: values.out,
    outputFormat,
    model: values.model,
    detail: values.detail === undefined ? undefined : parseChoice('detail', values.detail, DETAIL_LEVELS),
    confidences: splitLists(values.confidence),
    classNames: splitLists(values.classes),
    areaPaths: values.areas ?? [],
    bands: values.bands === undefined ? undefined : parseBands(values.bands),
    terrain: parseTerrain(values.terrain, values['launch-elevation']),
    threadCount: values.threads === undefined ? undefined : parseThreadCount(values.threads),
    backend: parseChoice('backend', values.backend, ['auto', 'wasm']),
    runtime: values.runtime === undefined ? undefined : parseChoice('runtime', values.runtime, ['onnx', 'litert']),
    printsJson: values.json,
  };
}

type LabelMap = Pick<Manifest, 'groups' | 'classes'>;

function matchesName(name: string, ...candidates: string[]): boolean {
  return candidates.some((candidate) => candidate.toLowerCase() === name.toLowerCase());
}

function parseThresholds(items: string[], { groups }: LabelMap, minScore: number): Record<string, number> {
  const thresholds: Record<string, number> = {};
  // A threshold for a group overrides one for all groups, in whichever order they are given.
  for (const item of items.toSorted((a, b) => Number(a.includes('=')) - Number(b.includes('=')))) {
    const [scoreText, groupName] = item.split('=', 2).reverse();
    const score = Number(scoreText);
    const selected = groups.filter(({ name, label }) => groupName === undefined || matchesName(groupName, name, label));
    if (selected.length === 0 || !(score >= minScore && score <= 1)) {
      const names = groups.map(({ name }) => name).join(', ');
      const expected = `SCORE or GROUP=SCORE, with a score from ${minScore} to 1 and a group among ${names}`;
      throw cliErrors.createError('invalid-option', { option: 'confidence', expected, value: item });
    }
    for (const { name } of selected) thresholds[name] = score;
  }
  return thresholds;
}

function parseHiddenLabels(names: string[], { groups, classes }: LabelMap): string[] {
  const hiddenLabels = new Set(classes.map(({ label }) => label));
  const expected = `names among ${[...hiddenLabels, ...groups.map(({ label }) => label)].join(', ')}`;
  for (const value of names) {
    const group = groups.find(({ name, label }) => matchesName(value, name, label));
    const selected = classes.filter((each) => each.group === group?.name || matchesName(value, each.name, each.label));
    if (selected.length === 0) throw cliErrors.createError('invalid-option', { option: 'classes', expected, value });
    for (const { label } of selected) hiddenLabels.delete(label);
  }
  return [...hiddenLabels];
}

/** Returns `filter` with `--confidence` and `--classes` applied. Throws if they do not fit `labelMap`. */
export function applyFilterOptions(
  filter: DetectionFilter,
  { confidences, classNames }: DetectOptions,
  labelMap: LabelMap,
  minScore: number,
): DetectionFilter {
  return {
    ...filter,
    confidenceThresholds: { ...filter.confidenceThresholds, ...parseThresholds(confidences, labelMap, minScore) },
    hiddenLabels: classNames.length > 0 ? parseHiddenLabels(classNames, labelMap) : filter.hiddenLabels,
  };
}
