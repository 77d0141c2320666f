import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, parse } from 'node:path';
import { parseArgs } from 'node:util';
import { DETAIL_LEVELS } from '../../src/detection/settings.ts';
import { ensureBuild } from '../support/build.ts';
import { openHarness, type DetectionRow } from '../support/harness/open.ts';
import { computeAveragePrecision, parseLabels, DEFAULT_MIN_SCORE } from './average-precision.ts';
import { parseChoiceOption, parseNumberOption, formatPageError, resolveUserPath, omitUndefined } from './options.ts';

const USAGE = `npm run eval -- FOLDER --out FILE [options]

Runs every file in FOLDER/images through the app's worker, and scores it if FOLDER/annotations exists.

  --model ID|FOLDER   --backend wasm|webgpu   --precision int8|float16|float32   --threads N
  --runtime litert|onnx   --no-verifier
  --detail quick|standard|thorough   --long-side N   --tile N
  --nms gcd|iou   --nms-threshold T   --min-score S
  --one-row           one row for each object, as the app shows it, not one for each of its classes`;

const SYSTEM_FILE_PATTERN = /^(\..*|thumbs\.db|desktop\.ini)$/i;

function parseOptions() {
  const names = 'out model backend runtime precision threads detail long-side tile nms nms-threshold min-score'.split(
    ' ',
  );
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      ...Object.fromEntries(names.map((name) => [name, { type: 'string' }])),
      'one-row': { type: 'boolean' },
      'no-verifier': { type: 'boolean' },
      help: { type: 'boolean' },
    },
  });
  const flags = values as unknown as Record<string, string | undefined>;
  if (positionals.length !== 1 || !flags.out) throw new Error(USAGE);
  return {
    directory: resolveUserPath(positionals[0]!),
    outputPath: resolveUserPath(flags.out),
    model:
      flags.model && existsSync(join(resolveUserPath(flags.model), 'manifest.json'))
        ? resolveUserPath(flags.model)
        : flags.model,
    request: {
      backend: parseChoiceOption('backend', flags.backend, ['wasm', 'webgpu']),
      runtime: parseChoiceOption('runtime', flags.runtime, ['litert', 'onnx']),
      precision: parseChoiceOption('precision', flags.precision, ['int8', 'float16', 'float32']),
      usesVerifier: !values['no-verifier'],
      threadCount: parseNumberOption('threads', flags.threads, 1, 64),
    },
    settings: omitUndefined({
      detail: parseChoiceOption('detail', flags.detail, DETAIL_LEVELS),
      longSide: parseNumberOption('long-side', flags['long-side'], 32, 65536),
      tileSize: parseNumberOption('tile', flags.tile, 128, 3968),
      nmsMetric: parseChoiceOption('nms', flags.nms, ['gcd', 'iou']),
      nmsThreshold: parseNumberOption('nms-threshold', flags['nms-threshold'], 0.05, 0.99),
      minScore: parseNumberOption('min-score', flags['min-score'], 0.001, 0.99) ?? DEFAULT_MIN_SCORE,
      emitsAllClasses: !values['one-row'],
    }),
  };
}

function listImages(directory: string): string[] {
  const names = readdirSync(directory, { withFileTypes: true })
    .filter((entry) => !entry.isDirectory() && !SYSTEM_FILE_PATTERN.test(entry.name))
    .map(({ name }) => name)
    .sort();
  if (names.length === 0) throw new Error(`${directory} contains no files.`);
  const stems = new Set<string>();
  for (const name of names) {
    if (stems.has(parse(name).name))
      throw new Error(`Results are keyed by file stem, and ${name} has the same stem as another file.`);
    stems.add(parse(name).name);
  }
  return names;
}

async function main() {
  const { directory, outputPath, model, request, settings } = parseOptions();
  const names = listImages(join(directory, 'images'));
  mkdirSync(dirname(outputPath), { recursive: true });
  const harness = await openHarness(join(ensureBuild('bundled', ['harness']), 'harness'));
  try {
    const { manifest, backend } = await harness.loadModel(model, request);
    if (request.backend && backend.kind !== request.backend) throw new Error(backend.fallbackReason);
    console.log(
      `${manifest.id}, ${backend.precision} on ${backend.kind} (${backend.runtime}), ${backend.threadCount} thread(s), ${names.length} files`,
    );
    const hasLabels = existsSync(join(directory, 'annotations'));
    const truth = (hasLabels ? names : []).map((name) =>
      parseLabels(
        readFileSync(join(directory, 'annotations', `${parse(name).name}.txt`), 'utf8'),
        manifest.classes.length,
      ),
    );

    const rowsByStem = new Map<string, DetectionRow[]>();
    const failedNames: string[] = [];
    let totalMilliseconds = 0;
    for (const name of names) {
      try {
        const result = await harness.detectFile(join(directory, 'images', name), settings);
        rowsByStem.set(parse(name).name, result.rows);
        totalMilliseconds += result.ms;
      } catch (error) {
        console.error(`${name} failed: ${formatPageError(error)}`);
        failedNames.push(name);
        process.exitCode = 1;
      }
    }
    writeFileSync(outputPath, JSON.stringify(Object.fromEntries(rowsByStem)));

    const photos = truth.map((truth, index) => ({ truth, rows: rowsByStem.get(parse(names[index]!).name) ?? [] }));
    const scores = hasLabels ? computeAveragePrecision(photos, manifest.classes.length) : undefined;
    if (scores) {
      const { AP, AP50, APvt, APt, APs, APm } = scores;
      console.log(`AP ${AP}  AP50 ${AP50}  very tiny ${APvt}  tiny ${APt}  small ${APs}  medium ${APm}`);
    }
    const detectionCount = [...rowsByStem.values()].reduce((sum, rows) => sum + rows.length, 0);
    const msPerImage = Number((totalMilliseconds / rowsByStem.size).toFixed(1));
    console.log(
      JSON.stringify({
        model: manifest.id,
        backend: backend.kind,
        images: rowsByStem.size,
        failed: failedNames,
        detections: detectionCount,
        ...scores,
        msPerImage,
      }),
    );
  } finally {
    await harness.close();
  }
}

await main().catch((error: unknown) => {
  console.error(formatPageError(error));
  process.exitCode = 1;
});
