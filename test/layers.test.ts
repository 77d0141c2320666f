import { execFileSync } from 'node:child_process';
import { globSync } from 'node:fs';
import { ESLint } from 'eslint';
import { expect, test } from 'vitest';

const eslint = new ESLint();

async function getViolatedRules(filePath: string, code: string) {
  const [result] = await eslint.lintText(code, { filePath });
  return result.messages.map(({ ruleId }) => ruleId);
}

test.for([
  ['src/core/a.ts', "import '../detection/nms.ts';"],
  ['src/geo/a.ts', "import '../detection/nms.ts';"],
  ['src/export/geo/a.ts', "void import('../../storage/database.ts');"],
  ['src/detection/a.ts', "import 'node:fs';"],
  ['src/app/a.ts', "import 'onnxruntime-web';"],
  ['src/app/a.ts', "import 'zustand/vanilla';"],
  ['src/app/a.ts', "import '../../workers/live-service.ts';"],
  ['src/ui/map/a.ts', "import '../photos/PhotoStage.tsx';"],
  ['src/ui/common/a.ts', "export * from '../state/queue.ts';"],
  ['workers/a.ts', "import '../src/app/detector.ts';"],
])('the linter rejects in %s: %s', async ([filePath, code]) => {
  expect(await getViolatedRules(filePath, code)).toEqual(['speck/layers']);
});

test.for(['document', 'process', 'fetch', 'globalThis.indexedDB'])(
  'the linter rejects %s in a pure module',
  async (name) => {
    expect(await getViolatedRules('src/survey/a.ts', `export const a = ${name};`)).toEqual(['no-restricted-globals']);
  },
);

test('every file of the pure modules loads in plain Node', () => {
  const modules = 'core,detection,registration,geo,tracking,survey,counting,geolocation,ranking,results,export';
  const paths = globSync(`src/{${modules}}/**/*.ts`, { exclude: ['**/*.d.ts'] });
  const script =
    'for (const path of process.argv.slice(1)) await import(`./${path}`); console.log(process.argv.length - 1);';
  expect(paths.length).toBeGreaterThan(50);
  expect(Number(execFileSync(process.execPath, ['--input-type=module', '-e', script, ...paths]))).toBe(paths.length);
});
