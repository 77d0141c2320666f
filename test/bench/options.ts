import { resolve } from 'node:path';
import { getErrorMessage } from '../../src/core/errors.ts';

export function parseNumberOption(
  name: string,
  value: string | undefined,
  min: number,
  max: number,
): number | undefined {
  if (value === undefined) return undefined;
  if (Number(value) >= min && Number(value) <= max) return Number(value);
  throw new Error(`--${name} must be a number from ${min} to ${max}, not "${value}".`);
}

export function parseChoiceOption<T extends string>(name: string, value: string | undefined, choices: readonly T[]) {
  if (value === undefined || choices.includes(value as T)) return value as T | undefined;
  throw new Error(`--${name} must be one of ${choices.join(', ')}, not "${value}".`);
}

/** Resolves `path` against the user's working directory, because npm runs scripts in the project's root. */
export function resolveUserPath(path: string): string {
  return resolve(process.env.INIT_CWD ?? '.', path);
}

export function omitUndefined<T extends object>(object: T): Partial<T> {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as Partial<T>;
}

/** Returns the message of an error from the page, without Playwright's prefix and the stack. */
export function formatPageError(error: unknown): string {
  return getErrorMessage(error)
    .replace(/^page\.evaluate: (\w+: )?/, '')
    .split('\n    at ')[0]!;
}
