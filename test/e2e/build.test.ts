import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { APP_DIRECTORY } from '../support/offline-steps.ts';

test("no script imports a worker's first file, which WebKit would then run twice", () => {
  const scripts = readdirSync(`${APP_DIRECTORY}/assets`)
    .filter((name) => name.endsWith('.js'))
    .map((name) => readFileSync(`${APP_DIRECTORY}/assets/${name}`, 'utf8'));
  const named = (pattern) => scripts.flatMap((script) => Array.from(script.matchAll(pattern), ([, name]) => name));
  const workers = new Set(named(/new Worker\(new URL\([^)]*?([\w.-]+\.js)/g));
  const imported = named(/(?:from|import)\s*\(?["'`]\.\/([\w.-]+\.js)/g);
  expect(workers.size).toBe(readdirSync('workers').filter((name) => name.endsWith('.worker.ts')).length);
  expect(imported.length).toBeGreaterThan(workers.size);
  expect(imported.filter((name) => workers.has(name))).toEqual([]);
});
