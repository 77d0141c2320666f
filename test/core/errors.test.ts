import { globSync, readFileSync } from 'node:fs';
import { MessageChannel } from 'node:worker_threads';
import { expect, onTestFinished, test } from 'vitest';
import { defineErrors, SpeckError, toErrorRecord } from '../../src/core/errors.ts';
import { expose, wrap } from '../../src/core/rpc.ts';

const testErrors = defineErrors('test', {
  empty: 'The file is empty.',
  'too-large': ({ width, cause }: { width: number; cause: string }) => `${width} px is too wide: ${cause}`,
});
const otherErrors = defineErrors('test-other', { empty: 'Nothing.' });

/** Resolves to what the caller catches when a service on the other side of a channel throws `error`. */
function throwAcrossChannel(error: unknown): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  onTestFinished(() => port1.close());
  expose(() => Promise.reject(error), port1);
  return wrap<() => never>(port2)().catch((caught: unknown) => caught);
}

test('an error has its code, parameters, message and cause', () => {
  const cause = new RangeError('over 10');
  const error = testErrors.createError('too-large', { width: 12, cause });
  expect(error.cause).toBe(cause);
  expect(toErrorRecord(error)).toEqual({
    code: 'test/too-large',
    params: { width: 12, cause: 'over 10' },
    message: '12 px is too wide: over 10',
  });
});

test('isError matches one code or a whole catalog', () => {
  const error = testErrors.createError('empty');
  expect([testErrors.isError(error), testErrors.isError(error, 'empty')]).toEqual([true, true]);
  expect(testErrors.isError(error, 'too-large')).toBe(false);
  expect(testErrors.isError(otherErrors.createError('empty'))).toBe(false);
  expect(testErrors.isError(new Error('test/empty'))).toBe(false);
});

test('any other error becomes a record with the unknown code', () => {
  expect(toErrorRecord(new TypeError('x is null'))).toEqual({ code: 'unknown', params: {}, message: 'x is null' });
});

test('a SpeckError keeps its class, code and parameters through Comlink', async () => {
  const error = testErrors.createError('too-large', { width: 12, cause: 'over 10' });
  const caught = await throwAcrossChannel(error);
  expect(caught).toBeInstanceOf(SpeckError);
  expect(toErrorRecord(caught)).toEqual(toErrorRecord(error));
});

test('any other error keeps its name and message through Comlink', async () => {
  expect(await throwAcrossChannel(new RangeError('bad index'))).toMatchObject({
    name: 'RangeError',
    message: 'bad index',
  });
});

test('no two catalogs share a namespace', () => {
  const namespaces = globSync('src/**/*errors.ts').flatMap((path) =>
    Array.from(readFileSync(path, 'utf8').matchAll(/defineErrors\('([^']+)'/g), ([, namespace]) => namespace),
  );
  expect(namespaces.length).toBeGreaterThan(10);
  expect([...new Set(namespaces)]).toEqual(namespaces);
});
