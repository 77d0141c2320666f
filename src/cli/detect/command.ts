import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { createNodePlatform } from '../../app/node/platform.ts';
import { SurveySession } from '../../app/survey-session.ts';
import { getErrorMessage } from '../../core/errors.ts';
import { splitExtension } from '../../core/paths.ts';
import type { ModelSource } from '../../detection/manifest.ts';
import { chooseBackend, type RuntimeName } from '../../inference/backend.ts';
import { bundledModels } from '../../inference/bundled-models.ts';
import { readAreas } from '../../media/areas/read-areas.ts';
import { collectLabelMap } from '../../results/survey-results.ts';
import { mergeSurveyFile, openSurveyFile } from '../../storage/survey-import.ts';
import { createSurvey, updateSurvey } from '../../storage/surveys.ts';
import { getMapSettings } from '../../survey/map-settings.ts';
import { cliErrors, describeFileError } from '../errors.ts';
import { CheckpointingDetector } from './checkpoints.ts';
import { collectInputs, openAreaFile, openFile, resolveModel, type Inputs } from './inputs.ts';
import { applyFilterOptions, DETECT_HELP_TEXT, parseDetectOptions, type DetectOptions } from './options.ts';
import { assertOutputWritable, writeOutput } from './output.ts';
import { escapeControlCharacters, ProgressReporter, type TextStream } from './progress.ts';
import { formatSummary, summarizeSurvey, type DetectSummary } from './summary.ts';
import { loadWorkerPipeline, runRuntimeTrial } from './worker-pipeline.ts';

/** After a run this long in which an input failed, the checkpoints are kept for a retry. */
const MIN_RETAINED_RUN_MILLISECONDS = 60_000;

/** Merges the survey files or creates a survey, paused and with the options' filter and areas. */
async function prepareSurvey(
  { store }: SurveySession,
  options: DetectOptions,
  { manifest }: ModelSource,
  surveyFiles: File[],
): Promise<void> {
  if (surveyFiles[0]) await openSurveyFile(store, surveyFiles[0]);
  else await createSurvey(store, { name: splitExtension(basename(options.outputPath))[0] });
  for (const file of surveyFiles.slice(1)) await mergeSurveyFile(store, file);

  const { survey, photos } = store.state.getState();
  const stored = collectLabelMap(photos);
  const labelMap = {
    groups: [...manifest.groups, ...stored.groups],
    classes: [...manifest.classes, ...stored.classes],
  };
  const filter = applyFilterOptions(survey!.filter, options, labelMap, manifest.thresholds.minScore);
  const mapSettings = getMapSettings(survey);
  const areas = [...mapSettings.areas];
  for (const path of options.areaPaths) areas.push(...(await readAreas(await openAreaFile(path), areas)).areas);
  await updateSurvey(store, { filter, mapSettings: { ...mapSettings, areas }, isPaused: true });
}

/** Adds the input files, and resumes the queue. A survey file's photo reruns if it has no run, or an option changes it. */
async function addInputs(session: SurveySession, options: DetectOptions, inputs: Inputs): Promise<void> {
  const storedIds = new Set(session.store.state.getState().photos.map(({ id }) => id));
  const { existingItems, ignoredPaths, unreadablePaths } = await session.addFiles(inputs.files, {
    bands: options.bands,
  });
  for (const path of unreadablePaths) inputs.failures.push({ path, message: 'It could not be read.' });
  for (const path of ignoredPaths.filter((each) => inputs.namedPaths.has(each)))
    inputs.failures.push({ path, message: 'It is not a photo, a TIFF mosaic or a survey file.' });
  for (const { path } of existingItems.filter(({ id }) => !storedIds.has(id)))
    inputs.warnings.push({ path, message: 'Another input has the same content, and was not searched again.' });

  const rerunsAll = options.model !== undefined || options.detail !== undefined;
  const rerunPhotos = existingItems
    .filter((item) => item.kind === 'photo')
    .filter(({ state }) => rerunsAll || state !== 'done');
  await session.photoQueue.enqueuePhotos(rerunPhotos);
}

/** Runs before detection, whose scale follows the terrain. */
async function applyTerrain({ store }: SurveySession, options: DetectOptions, { files }: Inputs): Promise<void> {
  if (!options.terrain) return;
  const { path, launchElevation } = options.terrain;
  const { survey, photos } = store.state.getState();
  const { readTerrain } = await import('../../media/terrain/read-terrain.ts');
  const sources = [...photos, ...files.map(({ file }) => file)];
  const terrain = { name: basename(path), grid: await readTerrain(await openFile(path), sources), launchElevation };
  const mapSettings = getMapSettings(survey);
  await updateSurvey(store, { mapSettings: { ...mapSettings, corrections: { ...mapSettings.corrections, terrain } } });
}

/** A repeated command keeps the runtime in `directory`, since the checkpoints of the other one would not apply. */
async function chooseRuntime(options: DetectOptions, model: ModelSource, directory: string): Promise<RuntimeName> {
  if (!model.litertUrl || (await chooseBackend(options, ['int8'])).kind === 'native') return 'onnx';
  if (options.runtime) return options.runtime;
  const path = join(directory, 'runtime');
  const stored = await readFile(path, 'utf8').catch(() => '');
  const runtime = stored === 'onnx' || stored === 'litert' ? stored : await runRuntimeTrial(model);
  await writeFile(path, runtime);
  return runtime;
}

async function runDetection(options: DetectOptions, progress: ProgressReporter): Promise<DetectSummary> {
  const { outputPath, outputFormat, threadCount, backend, detail } = options;
  const overwrittenPath = [...options.areaPaths, options.model ?? ''].find(
    (path) => resolve(path) === resolve(outputPath),
  );
  if (overwrittenPath) throw cliErrors.createError('output-is-input', { path: overwrittenPath });
  const [model, inputs] = await Promise.all([
    resolveModel(options.model, bundledModels),
    collectInputs(options.inputPaths),
  ]);
  const checkpoints = {
    directory: join(dirname(outputPath), `${basename(outputPath)}.speck-partial`),
    includesCrops: outputFormat.includesCrops ?? false,
    onRestore: (fingerprint: string, fraction: number) => progress.markRestored(fingerprint, fraction),
  };
  // A worker thread can load only the built modules.
  const loadPipeline = import.meta.env.PROD ? loadWorkerPipeline : undefined;
  let runtime: RuntimeName | undefined = undefined;
  const platform = createNodePlatform({
    models: [model],
    createDetector: (detectorOptions) =>
      new CheckpointingDetector({ ...detectorOptions, threadCount, runtime, loadPipeline }, checkpoints),
  });
  await using session = await SurveySession.open(platform, {
    settings: { backend, ...(detail && { detail }) },
    onError: (error) => progress.printLine(getErrorMessage(error)),
  });
  await session.waitUntilLoaded();
  await prepareSurvey(session, options, model, inputs.surveyFiles);
  await applyTerrain(session, options, inputs);
  const throwWriteError = (cause: unknown): never => {
    throw cliErrors.createError('unwritable-output', { path: outputPath, cause: describeFileError(cause) });
  };
  await assertOutputWritable(outputPath).catch(throwWriteError);
  // Also fails before the run if the output's directory is read-only.
  await mkdir(checkpoints.directory, { recursive: true }).catch(throwWriteError);
  // The first detector is created when the queue starts.
  if (inputs.files.length > 0) runtime = await chooseRuntime(options, model, checkpoints.directory);

  await addInputs(session, options, inputs);
  const startTime = performance.now();
  const stopProgress = progress.watchQueue(session);
  await session.photoQueue.waitUntilIdle();
  stopProgress();
  const { error } = session.photoQueue.store.getState();
  if (error) throw new Error(error);

  const summary = await summarizeSurvey(session, outputFormat.requiresPositions);
  summary.failures.unshift(...inputs.failures);
  summary.warnings.unshift(...inputs.warnings);
  for (const { path, message } of summary.warnings) progress.printLine(`Warning: ${path}: ${message}`);
  for (const { path, message } of summary.failures) progress.printLine(`Failed: ${path}: ${message}`);
  if (session.store.state.getState().photos.some(({ run }) => run)) {
    const file = await outputFormat.createFile(session);
    await writeOutput(outputPath, file, checkpoints.directory).catch(throwWriteError);
    summary.output = outputPath;
  } else progress.printLine(cliErrors.createError('no-results').message);
  if (summary.output && summary.failures.length > 0 && performance.now() - startTime > MIN_RETAINED_RUN_MILLISECONDS)
    progress.printLine(`Repeat the command to retry only what failed, or delete ${checkpoints.directory}.`);
  else await rm(checkpoints.directory, { recursive: true, force: true });
  return summary;
}

/** Runs `speck detect`, and resolves to its exit code. The summary goes to `stdout`, and the rest to `stderr`. */
export async function runDetectCommand(
  args: string[],
  { stdout, stderr }: Record<'stdout' | 'stderr', TextStream> = process,
): Promise<number> {
  const options = parseDetectOptions(args);
  if (!options) return (stdout.write(`${DETECT_HELP_TEXT}\n`), 0);
  const progress = new ProgressReporter(stderr);
  // The signal is raised again, so that a shell's loop over several commands also ends.
  const onInterrupt = (): void => {
    progress.printLine('Interrupted. Repeat the command to go on from here.');
    process.kill(process.pid, 'SIGINT');
  };
  process.once('SIGINT', onInterrupt);
  const summary = await runDetection(options, progress).finally(() => process.off('SIGINT', onInterrupt));
  const lines = options.printsJson ? [JSON.stringify(summary)] : formatSummary(summary).map(escapeControlCharacters);
  for (const line of lines) stdout.write(`${line}\n`);
  return summary.output && summary.failures.length === 0 ? 0 : 1;
}
