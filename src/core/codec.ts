import * as z from 'zod';

// The Content-Security-Policy forbids the generated code that zod would try first.
z.config({ jitless: true });

type RenamedKeys<Value, Names> = {
  [Key in keyof Value as Key extends keyof Names ? Names[Key] & string : Key]: Value[Key];
};

function mapKeys<Result>(value: object, names: Map<string, string>): Result {
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [names.get(key) ?? key, each])) as Result;
}

/** A codec for an object. `shape` has the stored keys, and `names` maps those that differ to their in-memory names. */
export function createObjectCodec<Shape extends z.ZodRawShape, const Names extends { [Key in keyof Shape]?: string }>(
  shape: Shape,
  names: Names,
): z.ZodCodec<
  z.ZodObject<Shape>,
  z.ZodCustom<RenamedKeys<z.output<z.ZodObject<Shape>>, Names>, RenamedKeys<z.output<z.ZodObject<Shape>>, Names>>
> {
  const toMemory = new Map(Object.entries(names) as [string, string][]);
  const toStored = new Map(toMemory.entries().map(([stored, inMemory]) => [inMemory, stored]));
  return z.codec(z.object(shape), z.custom<RenamedKeys<z.output<z.ZodObject<Shape>>, Names>>(), {
    decode: (stored) => mapKeys(stored, toMemory),
    encode: (value) => mapKeys(value, toStored),
  });
}

/** Makes every key required at every depth, so that types compare equal only if their optional keys match too. */
type Normalized<Value> = Value extends ArrayBufferView | Blob
  ? Value
  : Value extends object
    ? { -readonly [Key in keyof Value]-?: Normalized<Value[Key]> }
    : Value;

type IsSame<A, B> = [Normalized<A>, Normalized<B>] extends [Normalized<B>, Normalized<A>] ? true : false;

/**
 * `defineCodec<Value>()(schema)` returns `schema`, and compiles only if it decodes to exactly `Value`. A plain
 * annotation would accept a renamed optional field, whose stored value would then be dropped.
 */
export function defineCodec<Value>() {
  return <Schema extends z.ZodType>(
    schema: Schema & (IsSame<z.output<Schema>, Value> extends true ? unknown : 'decodes to another type'),
  ): z.ZodType<Value, z.input<Schema>> => schema as z.ZodType as z.ZodType<Value, z.input<Schema>>;
}
