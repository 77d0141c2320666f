import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import sharp from 'sharp';
import { applyNms } from '../../src/detection/nms.ts';
import { DETAIL_LEVELS } from '../../src/detection/settings.ts';
import { createSampleScene } from '../support/sample-scene.ts';
import { openHarness } from '../support/harness/open.ts';
import { parseChoiceOption, parseNumberOption, resolveUserPath, omitUndefined } from './options.ts';
import { computeMedian } from './statistics.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: { type: 'string' },
    backend: { type: 'string' },
    runtime: { type: 'string' },
    detail: { type: 'string' },
    runs: { type: 'string' },
  },
});
const runCount = parseNumberOption('runs', values.runs, 1, 99) ?? 3;
const settings = omitUndefined({ detail: parseChoiceOption('detail', values.detail, DETAIL_LEVELS) });

/** Writes the tiled sample scene, without drone metadata. Noise makes the JPEG as large as a camera's. */
async function writePhoto(directory: string, width: number, height: number): Promise<string> {
  const noise = { type: 'gaussian', mean: 128, sigma: 5 } as const;
  const noiseImage = await sharp({ create: { ...createSampleScene().size, channels: 3, background: '#808080', noise } })
    .png()
    .toBuffer();
  const scene = await sharp(Buffer.from(createSampleScene().svg))
    .composite([{ input: noiseImage, blend: 'overlay' }])
    .png()
    .toBuffer();
  const tile = await sharp(scene)
    .resize({ width: Math.min(width, 2000) })
    .png()
    .toBuffer();
  const path = join(directory, `${Math.round((width * height) / 1e6)} MP.jpg`);
  await sharp({ create: { width, height, channels: 3, background: '#000' } })
    .composite([{ input: tile, tile: true }])
    .jpeg({ quality: 93 })
    .toFile(path);
  return path;
}

/** Times NMS on 100,000 candidates in clusters of `boxesPerObject`, like a network's output. */
function measureNms(boxesPerObject: number): string {
  const candidates = Array.from({ length: 100_000 }, (_, index) => {
    const object = Math.floor(index / boxesPerObject);
    const getJitter = () => 3 * Math.random();
    const [cx, cy] = [(object % 320) * 25 + getJitter(), Math.floor(object / 320) * 25 + getJitter()];
    return { cx, cy, w: 15 + getJitter(), h: 15 + getJitter(), score: Math.random(), classIndex: index % 2 };
  });
  const times = Array.from({ length: 7 }, () => {
    const start = performance.now();
    applyNms(candidates, {
      metric: 'gcd',
      threshold: 0.72,
      classGroups: ['vehicle', 'vehicle'],
      rescoring: { expectedVoteCount: 6, minScore: 0.1 },
    });
    return performance.now() - start;
  });
  return `${computeMedian(times).toFixed(0)} ms at ${boxesPerObject} an object`;
}

const directory = mkdtempSync(join(tmpdir(), 'speck-bench-'));
const paths = positionals.length
  ? positionals.map(resolveUserPath)
  : [
      await writePhoto(directory, 1280, 800),
      await writePhoto(directory, 4000, 3000),
      await writePhoto(directory, 8000, 6000),
    ];
const harness = await openHarness();
try {
  const { manifest, backend } = await harness.loadModel(values.model, {
    backend: parseChoiceOption('backend', values.backend, ['wasm', 'webgpu']),
    runtime: parseChoiceOption('runtime', values.runtime, ['litert', 'onnx']),
  });
  console.log(
    `${manifest.id}, ${backend.precision} on ${backend.kind} (${backend.runtime}), ${backend.threadCount} thread(s); ms, medians of ${runCount}`,
  );
  await harness.detectFile(paths[0]!, settings, true);
  const table: Record<string, Record<string, number>> = {};
  for (const path of paths) {
    const results: Record<string, number>[] = [];
    for (let run = 0; run < runCount; run++) {
      const { timings, ms, rows } = await harness.detectFile(path, settings, true);
      const outsidePerMP = (ms - timings.network - timings.fileDecode) / timings.megapixels;
      results.push({ ...timings, total: ms, outsidePerMP, boxes: rows.length });
    }
    const createMedianEntry = (key: string) => [
      key,
      Number(computeMedian(results.map((result) => result[key]!)).toFixed(1)),
    ];
    table[basename(path)] = Object.fromEntries(Object.keys(results[0]!).map(createMedianEntry));
  }
  console.table(table);
} finally {
  await harness.close();
  rmSync(directory, { recursive: true });
}
console.log(`GCD-NMS of 100,000 boxes: ${measureNms(20)}, ${measureNms(1)}`);
