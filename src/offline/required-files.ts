import { PRECISIONS, type Precision } from '../detection/manifest.ts';
import { chooseBackend, type Backend } from '../inference/backend.ts';
import { loadRuntimeWinner } from '../inference/runtime-record.ts';
import type { BuildFile } from './protocol.ts';

/** Each backend that this device may use, with its preferred precision. Stored as JSON, so the keys are frozen. */
export type SupportedBackends = (Pick<Backend, 'kind' | 'precision'> & { excludesLiteRt?: boolean })[];

const BACKENDS_RECORD = { cache: 'speck-machine-1', key: 'machine.json' };

export async function probeBackends(): Promise<SupportedBackends> {
  const choices = ['wasm', 'webgpu'] as const;
  const backends = await Promise.all(choices.map((backend) => chooseBackend({ backend }, PRECISIONS)));
  const excludesLiteRt = loadRuntimeWinner() === 'onnx';
  return backends.map(({ kind, precision }) => ({ kind, precision, excludesLiteRt }));
}

/** Stored for the service worker, which may have no GPU adapter even where the page has one. */
export async function saveSupportedBackends(backends: SupportedBackends): Promise<void> {
  await (await caches.open(BACKENDS_RECORD.cache)).put(BACKENDS_RECORD.key, Response.json(backends));
}

export async function loadSupportedBackends(): Promise<SupportedBackends | undefined> {
  return (await caches.match(BACKENDS_RECORD.key, { cacheName: BACKENDS_RECORD.cache }))?.json();
}

export function isAppShellFile(file: BuildFile): boolean {
  return !file.model && !file.runtime;
}

/**
 * Returns the app shell, and for each backend its runtime and one file of every model. LiteRT.js is required unless it
 * has lost the device's trial. ONNX Runtime always is, as the fallback and for added models.
 */
export function selectRequiredFiles<File extends BuildFile>(files: File[], backends: SupportedBackends): File[] {
  const hasModelFile = (id: string, precision: Precision): boolean =>
    files.some(({ model }) => model?.id === id && model.precision === precision);
  return files.filter(({ model, runtime }) => {
    if (runtime === 'litert') return !backends.some(({ excludesLiteRt }) => excludesLiteRt);
    if (runtime) return backends.some(({ kind }) => kind === runtime);
    // A model that lacks the preferred precision may run in any of its others.
    return (
      !model || backends.some(({ precision }) => precision === model.precision || !hasModelFile(model.id, precision))
    );
  });
}
