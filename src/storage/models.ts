import { Dexie, type DexieOptions, type Table } from 'dexie';
import * as z from 'zod';
import { defineCodec } from '../core/codec.ts';
import { manifestCodec, PRECISIONS, type ModelSource } from '../detection/manifest.ts';
import { storageErrors } from './errors.ts';

export interface StoredModel extends Pick<ModelSource, 'manifest' | 'files'> {
  /** Distinguishes a model from a removed one with the same ID. */
  addedAt: number;
}

const modelCodec = defineCodec<StoredModel>()(
  z.object({
    manifest: manifestCodec,
    files: z.partialRecord(z.enum(PRECISIONS), z.union([z.string(), z.instanceof(Blob)])),
    addedAt: z.number(),
  }),
);

export type ModelDatabase = Dexie & { models: Table<z.input<typeof modelCodec>, string> };

export function createModelDatabase(name: string, options: DexieOptions): ModelDatabase {
  const database = new Dexie(name, options) as ModelDatabase;
  database.version(1).stores({ models: 'manifest.id' });
  return database;
}

export async function listModels(database: ModelDatabase): Promise<StoredModel[]> {
  const rows = await database.models.toCollection().sortBy('addedAt');
  return rows.map((row) => modelCodec.decode(row));
}

export async function saveModel(database: ModelDatabase, model: ModelSource): Promise<void> {
  await database.models
    .add(modelCodec.encode({ ...model, addedAt: Date.now() }))
    .catch(Dexie.errnames.Unknown, (cause: unknown) => {
      throw storageErrors.createError('model-not-stored', { cause });
    });
}

export function removeModel(database: ModelDatabase, id: string): Promise<void> {
  return database.models.delete(id);
}
