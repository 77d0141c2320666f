/** Plain JSON, so that it can be posted and stored. */
export type ErrorParams = Record<string, string | number | boolean | string[]>;

/** An error as plain data. */
export interface ErrorRecord {
  /** `namespace/name`, such as `image/too-large`. Codes are stored, so a released one is never renamed. */
  code: string;
  params: ErrorParams;
  /** For the user. It is kept with the code, so that a record from any release can be shown. */
  message: string;
}

/** The code of a record that was made from any other error, or from stored text. */
export const UNKNOWN_ERROR_CODE = 'unknown';

/** A failure that is reported to the user. Create one through a catalog from `defineErrors`. */
export class SpeckError<Params = ErrorParams> extends Error {
  override readonly name = 'SpeckError';
  readonly code: string;
  readonly params: Params;

  constructor({ code, params, message }: ErrorRecord, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.params = params as Params;
  }
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function toErrorRecord(error: unknown): ErrorRecord {
  const { code, params } =
    error instanceof SpeckError ? (error as SpeckError) : { code: UNKNOWN_ERROR_CODE, params: {} };
  return { code, params, message: getErrorMessage(error) };
}

type Wording = string | ((params: never) => string);
type WordingParams<Entry> = Entry extends (params: infer Params) => string ? Params : object;
type CreateOptions<Entry> = Omit<WordingParams<Entry>, 'cause'> & { cause?: unknown };

export interface ErrorCatalog<Entries> {
  /** `options` holds the parameters of the wording. Its `cause` becomes the error's cause, and as text a parameter. */
  createError<Name extends keyof Entries>(
    name: Name,
    ...options: Entries[Name] extends string ? [CreateOptions<Entries[Name]>?] : [CreateOptions<Entries[Name]>]
  ): SpeckError<WordingParams<Entries[Name]>>;
  /** Whether `error` has the code `name`, or without `name` any code of this catalog. */
  isError<Name extends keyof Entries>(error: unknown, name?: Name): error is SpeckError<WordingParams<Entries[Name]>>;
}

/** Declares the codes `namespace/name`. Each entry is the user's message, or a function of typed parameters to it. */
export function defineErrors<Entries extends Record<string, Wording>>(
  namespace: string,
  entries: Entries,
): ErrorCatalog<Entries> {
  const createError = (name: string, { cause, ...otherParams }: { cause?: unknown } = {}): SpeckError => {
    const params: ErrorParams = cause === undefined ? otherParams : { ...otherParams, cause: getErrorMessage(cause) };
    const wording = entries[name]!;
    const message = typeof wording === 'string' ? wording : wording(params as never);
    return new SpeckError({ code: `${namespace}/${name}`, params, message }, cause === undefined ? {} : { cause });
  };
  const isError = (error: unknown, name?: string): boolean =>
    error instanceof SpeckError &&
    (name === undefined ? error.code.startsWith(`${namespace}/`) : error.code === `${namespace}/${name}`);
  return { createError, isError } as unknown as ErrorCatalog<Entries>;
}
