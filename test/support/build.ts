import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { writeTinyModels } from './tiny-model.ts';

const ROOT = resolve(import.meta.dirname, '../..');
const SOURCE_PATTERNS = [
  '{src,workers}/**',
  '{index.html,vite.config.ts,package.json,package-lock.json}',
  'test/support/{build.ts,tiny-model.ts,harness/*}',
  'test/bench/peers/worker.ts',
  'models/*/manifest.json',
];

export type ModelSet = 'tiny' | 'bundled';

const VITE_ARGUMENTS = {
  app: [],
  cli: ['--ssr'],
  harness: ['--config', 'test/support/harness/vite.config.ts'],
};
export type BuildTarget = keyof typeof VITE_ARGUMENTS;

/** Returns the directory of a set of models, after writing the tiny ones. */
export function prepareModels(models: ModelSet): string {
  if (models === 'bundled') return join(ROOT, 'models');
  const directory = join(ROOT, 'test/.output/tiny-models');
  writeTinyModels(directory);
  return directory;
}

/** Makes a production build of `target` in `outputDirectory`. */
export function runBuild(target: BuildTarget, models: ModelSet, outputDirectory: string): void {
  const options = [...VITE_ARGUMENTS[target], '--outDir', outputDirectory, '--emptyOutDir', '--logLevel', 'error'];
  execFileSync(process.execPath, ['node_modules/vite/bin/vite.js', 'build', ...options], {
    cwd: ROOT,
    stdio: ['ignore', 'ignore', 'inherit'],
    // Vitest sets NODE_ENV to "test", which would give a development build of React.
    env: { ...process.env, NODE_ENV: 'production', SPECK_MODELS: prepareModels(models) },
  });
}

function hashSources(): string {
  const hash = createHash('sha256');
  for (const path of globSync(SOURCE_PATTERNS, { cwd: ROOT }).sort()) {
    if (statSync(join(ROOT, path)).isFile()) hash.update(path).update(readFileSync(join(ROOT, path)));
  }
  return hash.digest('hex');
}

/** Builds each of `targets` whose sources have changed, and returns the directory that holds them, by name. */
export function ensureBuild(models: ModelSet, targets: BuildTarget[]): string {
  const directory = join(ROOT, 'test/.output/builds', models);
  const sourceHash = hashSources();
  mkdirSync(directory, { recursive: true });
  for (const target of targets) {
    const hashPath = join(directory, `${target}.sha256`);
    if (existsSync(hashPath) && readFileSync(hashPath, 'utf8') === sourceHash) continue;
    rmSync(hashPath, { force: true });
    runBuild(target, models, join(directory, target));
    writeFileSync(hashPath, sourceHash);
  }
  return directory;
}
