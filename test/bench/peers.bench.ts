import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import sharp from 'sharp';
import { ensureBuild } from '../support/build.ts';
import { openHarness } from '../support/harness/open.ts';
import { parseChoiceOption, parseNumberOption, resolveUserPath } from './options.ts';
import { computeMedian } from './statistics.ts';

/** Published for all of VisDrone2019-DET val; docs/performance.md has the sources. */
const PEERS = [
  { fileStem: 'yolo26n-640', label: 'YOLO26n', AP: 19.9 },
  { fileStem: 'yolo11s-640', label: 'YOLO11s', AP: 20.7 },
];
/** Speck scores this much higher on the half of val that it is measured on than on all of it. */
const AP_MARGIN = 1.3;
/** The flag imitates a processor without the instruction. It changes nothing on one that lacks it. */
const PROCESSORS = { 'as it is': [], 'without AVX-VNNI': ['--js-flags=--no-enable-avx-vnni'] };
/** The app's, for both the AP and the time. */
const MIN_SCORE = 0.1;
const PHOTO_COUNT = 3;
const OUTPUT_DIRECTORY = 'test/.output/peers';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    settings: { type: 'string', default: 'fast:896,fast:1024' },
    backend: { type: 'string' },
    threads: { type: 'string' },
    runs: { type: 'string' },
  },
});
if (positionals.length !== 2) throw new Error('npm run bench -- peers PEERS_FOLDER LABELLED_FOLDER');
const [peersDirectory, datasetDirectory] = positionals.map(resolveUserPath) as [string, string];
const backend = parseChoiceOption('backend', values.backend, ['wasm', 'webgpu']) ?? 'wasm';
const threadCount = parseNumberOption('threads', values.threads, 1, 64);
const roundCount = parseNumberOption('runs', values.runs, 1, 99) ?? 4;
const runtimes = backend === 'wasm' ? (['onnx', 'litert'] as const) : (['onnx'] as const);

/** `model` is a bundled model's id, or the directory of an export. */
function readManifestText(model: string): string {
  return readFileSync(join(existsSync(model) ? model : join('models', model), 'manifest.json'), 'utf8');
}

/** Runs `npm run eval`. That takes a minute or two, so the result is cached by manifest, dataset and options. */
function measureAp(model: string, side: number): number {
  const key = createHash('sha256').update([readManifestText(model), datasetDirectory, side, backend].join());
  const stem = join(OUTPUT_DIRECTORY, key.digest('hex').slice(0, 12));
  if (!existsSync(`${stem}.txt`)) {
    const options = ['--out', `${stem}.json`, '--model', model, '--long-side', `${side}`, '--backend', backend];
    options.push('--min-score', `${MIN_SCORE}`, '--no-verifier');
    writeFileSync(`${stem}.txt`, execFileSync(process.execPath, ['test/bench/eval.ts', datasetDirectory, ...options]));
  }
  return JSON.parse(readFileSync(`${stem}.txt`, 'utf8').trim().split('\n').at(-1)!).AP;
}

/** The peers' inputs have a fixed shape, which is that of a 16:9 photo. */
async function selectWidePhotos(): Promise<string[]> {
  const paths = readdirSync(join(datasetDirectory, 'images')).map((name) => join(datasetDirectory, 'images', name));
  const sizes = await Promise.all(paths.map((path) => sharp(path).metadata()));
  const widePaths = paths.filter((_, index) => Math.abs(sizes[index]!.width / sizes[index]!.height - 16 / 9) < 0.01);
  return Array.from(
    { length: PHOTO_COUNT },
    (_, index) => widePaths[Math.floor(((index + 0.5) * widePaths.length) / PHOTO_COUNT)]!,
  );
}

interface Timing {
  ms: number;
  networkMs: number;
}

interface Contender {
  name: string;
  variant: string;
  AP: number;
  runOnPhoto(path: string): Promise<Timing>;
}

/** Interleaving the contenders on each photo spreads system noise evenly. Round 0 is a warm-up. */
async function timeContenders(contenders: Contender[]): Promise<(Omit<Contender, 'runOnPhoto'> & Timing)[]> {
  const timings = contenders.map((): Timing[] => []);
  for (let round = 0; round <= roundCount; round++) {
    for (const photo of photos) {
      for (const [index, { runOnPhoto }] of contenders.entries()) {
        const timing = await runOnPhoto(photo);
        if (round > 0) timings[index]!.push(timing);
      }
    }
  }
  return contenders.map(({ name, variant, AP }, index) => {
    const getMedian = (key: keyof Timing): number =>
      Math.round(computeMedian(timings[index]!.map((each) => each[key])));
    return { name, variant, AP, ms: getMedian('ms'), networkMs: getMedian('networkMs') };
  });
}

async function compareWithPeers(chromiumArgs: string[]): Promise<void> {
  await using cleanup = new AsyncDisposableStack();
  const speck: Contender[] = [];
  const harnesses = [];
  // Each model keeps its worker, as the peers do: a new one is slow until its WebAssembly has been optimized.
  for (const [model, configs] of Map.groupBy(speckConfigs, ({ model }) => model)) {
    for (const runtime of runtimes) {
      const harness = cleanup.adopt(await openHarness(harnessDirectory, chromiumArgs), (each) => each.close());
      harnesses.push(harness);
      const { manifest, backend: loaded } = await harness.loadModel(model, {
        backend,
        runtime,
        threadCount,
        usesVerifier: false,
      });
      if (loaded.runtime !== runtime) throw new Error(`${model} did not load on ${runtime}.`);
      for (const { side: longSide, AP } of configs) {
        const runOnPhoto = async (path: string): Promise<Timing> => {
          const { ms, timings } = await harness.detectFile(path, {
            longSide,
            minScore: MIN_SCORE,
            emitsAllClasses: true,
          });
          return { ms, networkMs: timings.network };
        };
        speck.push({ name: `Speck ${manifest.id} ${longSide}`, variant: runtime, AP, runOnPhoto });
      }
    }
  }
  const peers = PEERS.flatMap(({ fileStem, label, AP }) =>
    readdirSync(peersDirectory)
      .filter((name) => name.startsWith(`${fileStem}.`) && (backend === 'wasm' || !name.includes('int8')))
      .map((name) => ({
        name: label,
        variant: name.slice(fileStem.length + 1),
        AP,
        runOnPhoto: (path: string) => harnesses[0]!.runPeer(join(peersDirectory, name), path),
      })),
  );
  const results = await timeContenders([...speck, ...peers]);
  console.table(results);
  const byTime = results.toSorted((a, b) => a.ms - b.ms);
  for (const { label, AP } of PEERS) {
    const peer = byTime.find(({ name }) => name === label)!;
    const match = byTime.find((each) => each.name.startsWith('Speck') && each.AP >= AP + AP_MARGIN);
    const formatRatio = (key: keyof Timing): string => (peer[key] / match![key]).toFixed(2);
    console.log(
      match
        ? `${match.name} (${match.variant}) has ${formatRatio('ms')} times the speed of ${label} (${peer.variant}), and ${formatRatio('networkMs')} in the network alone.`
        : `No setting reaches the AP of ${label}, ${(AP + AP_MARGIN).toFixed(1)}.`,
    );
  }
}

mkdirSync(OUTPUT_DIRECTORY, { recursive: true });
const harnessDirectory = join(ensureBuild('bundled', ['harness']), 'harness');
const speckConfigs = values.settings.split(',').map((setting) => {
  const [model, side, knownAp] = setting.split(':') as [string, string, string?];
  return { model, side: Number(side), AP: knownAp ? Number(knownAp) : measureAp(model, Number(side)) };
});
const photos = await selectWidePhotos();
for (const [name, chromiumArgs] of Object.entries(PROCESSORS).slice(0, backend === 'wasm' ? 2 : 1)) {
  console.log(`The processor ${name}:`);
  await compareWithPeers(chromiumArgs);
}
