import { readdirSync } from 'node:fs';

const SUFFIX = '.bench.ts';
const names = readdirSync(import.meta.dirname).flatMap((file) =>
  file.endsWith(SUFFIX) ? file.slice(0, -SUFFIX.length) : [],
);

// Removes the name from `process.argv`, so that the benchmark parses only its own options.
const hasName = process.argv[2] !== undefined && !process.argv[2].startsWith('-');
const name = hasName ? process.argv.splice(2, 1)[0]! : 'stages';
if (names.includes(name) && !process.argv.includes('--help')) {
  await import(`./${name}${SUFFIX}`);
} else {
  console.error(`npm run bench -- [${names.join('|')}] [options]\nThe options are in docs/performance.md.`);
  process.exitCode = 1;
}
