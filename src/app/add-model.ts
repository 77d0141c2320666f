import type { Manifest, ModelSource } from '../detection/manifest.ts';
import { modelErrors } from './model-errors.ts';
import type { ModelRegistry } from './model-registry.ts';
import { readModelFiles } from './read-model-files.ts';
import { validateModel } from './validate-model.ts';

/** Validates and stores a model. Stores nothing if validation fails. */
export async function addModel(registry: ModelRegistry, files: File[]): Promise<Manifest> {
  const model = await readModelFiles(files);
  const { id } = model.manifest;
  const hasId = ({ manifest }: ModelSource): boolean => manifest.id === id;
  if (registry.bundledModels.some(hasId)) {
    throw modelErrors.createError('reserved-id', { id });
  }
  const added = registry.findModel(id);
  // An Ultralytics model's ID includes its checksum, so this is the same file.
  if (added?.manifest.format === 'ultralytics') return added.manifest;
  if (added) {
    throw modelErrors.createError('duplicate-id', { name: added.manifest.name, id });
  }
  await validateModel(model);
  await registry.saveModel(model);
  return model.manifest;
}
