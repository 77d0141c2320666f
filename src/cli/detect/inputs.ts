import { existsSync, openAsBlob } from 'node:fs';
import { access, constants, glob, readdir, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { readModelFiles } from '../../app/read-model-files.ts';
import { splitExtension } from '../../core/paths.ts';
import type { ModelSource } from '../../detection/manifest.ts';
import type { InputFile } from '../../storage/originals.ts';
import { getFileKind } from '../../survey/file-kinds.ts';
import { cliErrors, describeFileError } from '../errors.ts';

export interface InputProblem {
  path: string;
  message: string;
}

export interface Inputs {
  files: InputFile[];
  surveyFiles: File[];
  /** The paths in `files` that the user named, and that were not found by listing a directory. */
  namedPaths: Set<string>;
  failures: InputProblem[];
  warnings: InputProblem[];
}

const VIDEO_MESSAGE = 'This is a video. Track it in the app.';
/** Rasters that GDAL reads and Speck does not. */
const GDAL_RASTER_PATTERN = /\.(vrt|ecw|sid|img|mbtiles|ntf|pix)$/i;
const GDAL_RASTER_MESSAGE = 'This format cannot be read. Convert it: gdal_translate -of COG INPUT OUTPUT.tif';
const AREAS_MESSAGE = 'This is not a photo or a TIFF mosaic. To count inside its polygons, give it with --areas.';

/** Returns a `File` that reads from disk on demand. */
export async function openFile(path: string): Promise<File> {
  try {
    await access(path, constants.R_OK);
    const stats = await stat(path);
    if (!stats.isFile()) throw new Error('It is not a file.');
    return new File([await openAsBlob(path)], basename(path), { lastModified: stats.mtimeMs });
  } catch (error) {
    throw cliErrors.createError('unreadable-file', { path, cause: describeFileError(error) });
  }
}

/** Opens a file of areas. A shapefile is zipped with the files of the same stem, which is how the app reads one. */
export async function openAreaFile(path: string): Promise<File> {
  const file = await openFile(path);
  const [stem, extension] = splitExtension(file.name);
  if (extension.toLowerCase() !== '.shp') return file;
  const names = (await readdir(dirname(path))).filter((name) => splitExtension(name)[0] === stem);
  const parts = names
    .filter((name) => /\.(shp|dbf|prj|cpg)$/i.test(name))
    .map(async (name) => ({ path: name, bytes: await (await openFile(join(dirname(path), name))).bytes() }));
  const { createZip } = await import('../../core/zip.ts');
  return new File([await createZip(await Promise.all(parts))], file.name);
}

/** Windows shells pass wildcards unexpanded. A pattern without a match is kept, and then fails as a missing file. */
async function expandPattern(pattern: string): Promise<string[]> {
  if (existsSync(pattern)) return [pattern];
  // The directories that exist are taken literally, since a name such as "site [2024]" is also a pattern.
  let cwd = resolve(pattern);
  while (!existsSync(cwd) && cwd !== dirname(cwd)) cwd = dirname(cwd);
  const matches = await Array.fromAsync(glob(relative(cwd, pattern), { cwd }));
  return matches.length > 0 ? matches.map((match) => join(cwd, match)) : [pattern];
}

function findCommonAncestor(paths: string[]): string {
  let ancestor = dirname(paths[0]!);
  const isOutside = (path: string): boolean => relative(ancestor, dirname(path)).split(sep)[0] === '..';
  while (paths.some(isOutside)) ancestor = dirname(ancestor);
  return ancestor;
}

/** Lists and opens the inputs. Their paths are relative to their common ancestor, so equal names stay distinct. */
export async function collectInputs(patterns: string[]): Promise<Inputs> {
  const inputs: Inputs = { files: [], surveyFiles: [], namedPaths: new Set(), failures: [], warnings: [] };
  const roots = (await Promise.all(patterns.map(expandPattern))).flat().map((path) => resolve(path));
  const mediaRoots = roots.filter((root) => existsSync(root) && getFileKind(basename(root)) !== 'survey');
  const ancestor = mediaRoots.length > 0 ? findCommonAncestor(mediaRoots) : process.cwd();
  const visitedPaths = new Set<string>();

  async function addFile(diskPath: string, path: string, isNamed: boolean): Promise<void> {
    const kind = getFileKind(isNamed ? basename(diskPath) : path);
    const problems = isNamed ? inputs.failures : inputs.warnings;
    if (kind === 'video') problems.push({ path, message: VIDEO_MESSAGE });
    else if (GDAL_RASTER_PATTERN.test(path)) problems.push({ path, message: GDAL_RASTER_MESSAGE });
    else if (kind === 'areas' && isNamed) problems.push({ path, message: AREAS_MESSAGE });
    else if (kind === 'survey') inputs.surveyFiles.push(await openFile(diskPath));
    else if (isNamed || kind !== 'other') inputs.files.push({ path, file: await openFile(diskPath) });
    if (isNamed) inputs.namedPaths.add(path);
  }

  /** A directory's sidecars are listed with it. Those of a named file have its name before the extension. */
  async function addSidecars(diskPath: string): Promise<void> {
    const prefix = `${splitExtension(basename(diskPath))[0]}.`;
    for (const name of await readdir(dirname(diskPath)).catch(() => []))
      if (name.startsWith(prefix) && getFileKind(name) === 'sidecar') await visitPath(join(dirname(diskPath), name));
  }

  async function visitPath(diskPath: string, isNamed = false): Promise<void> {
    const path = relative(ancestor, diskPath).replaceAll(sep, '/');
    try {
      // Skips an input that is named twice, and ends a cycle of symbolic links.
      const canonicalPath = await realpath(diskPath);
      if (visitedPaths.has(canonicalPath)) return;
      visitedPaths.add(canonicalPath);
      if (!(await stat(diskPath)).isDirectory()) {
        await addFile(diskPath, path, isNamed);
        if (isNamed) await addSidecars(diskPath);
      } else if (isNamed || getFileKind(`${path}/`) !== 'sidecar') {
        const previousCount = inputs.files.length;
        for (const name of await readdir(diskPath)) await visitPath(join(diskPath, name));
        if (isNamed && inputs.files.length === previousCount)
          inputs.warnings.push({ path, message: 'This folder adds no photo or mosaic.' });
      }
    } catch (error) {
      const message = cliErrors.isError(error, 'unreadable-file') ? error.params.cause : describeFileError(error);
      inputs.failures.push({ path: isNamed ? relative('.', diskPath) : path, message });
    }
  }

  for (const root of roots) await visitPath(root, true);
  return inputs;
}

/** Resolves `--model`: a bundled model's ID, an ONNX file, or a manifest with the ONNX files that it lists. */
export async function resolveModel(name: string | undefined, bundledModels: ModelSource[]): Promise<ModelSource> {
  const bundled = bundledModels.find(({ manifest }) =>
    name === undefined ? manifest.defaultFor === 'photos' : manifest.id === name.toLowerCase(),
  );
  if (bundled) return bundled;
  if (/\.pt$/i.test(name!)) throw cliErrors.createError('pytorch-model', { path: name! });
  if (!/\.(onnx|json)$/i.test(name!)) {
    const expected = `${bundledModels.map(({ manifest }) => manifest.id).join(', ')}, an .onnx file or a manifest.json`;
    throw cliErrors.createError('invalid-option', { option: 'model', expected, value: name! });
  }
  const file = await openFile(name!);
  const isManifest = /\.json$/i.test(name!);
  const text = isManifest ? await file.text() : '';
  const onnxNames = isManifest
    ? (await readdir(dirname(name!))).filter((each) => /\.onnx$/i.test(each) && text.includes(JSON.stringify(each)))
    : [];
  return readModelFiles([file, ...(await Promise.all(onnxNames.map((each) => openFile(join(dirname(name!), each)))))]);
}
