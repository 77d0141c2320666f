import type { CompiledModel } from '@litertjs/core';
import type { Size } from '../../core/geometry.ts';
import type { ModelSource, VerifierSource } from '../../detection/manifest.ts';
import { backendErrors } from '../../detection/errors.ts';
import { prepareInput } from '../input.ts';
import { readCheckedFile } from '../model-file.ts';
import { createNetwork, type LoadedNetwork, type SessionEvents } from '../network.ts';
import { assertPlausibleLogits } from '../output-checks.ts';
import type { VerifierModel } from '../verifier.ts';
import { resizeDetectorFile } from './flatbuffer.ts';
import { compileModel, loadRuntime, runModel } from './runtime.ts';

/** Loads a bundled model's LiteRT file. Only the latest input size stays compiled, which bounds the memory. */
export async function loadLiteRtNetwork(
  { manifest, litertUrl }: ModelSource,
  threadCount: number,
  events: SessionEvents,
): Promise<LoadedNetwork> {
  const [template] = await Promise.all([readCheckedFile(litertUrl!, manifest.litertFile!), loadRuntime(threadCount)]);
  let compiled: (Size & { model: CompiledModel }) | undefined;
  const release = async (): Promise<void> => {
    compiled?.model.delete();
    compiled = undefined;
  };
  const network = createNetwork(manifest, events, {
    prepareInput: (pixels) => prepareInput(pixels, manifest.input),
    async runInference({ data, paddedSize }) {
      if (compiled?.width !== paddedSize.width || compiled.height !== paddedSize.height) {
        await release();
        compiled = { ...paddedSize, model: await compileModel(resizeDetectorFile(template, paddedSize), threadCount) };
      }
      return runModel(compiled.model, data as Uint8Array);
    },
    readOutputs([logits, deltas], { paddedSize }) {
      assertPlausibleLogits(logits!);
      return { logits: logits!, deltas: deltas!, paddedSize };
    },
  });
  return { ...network, release };
}

/** Call it after `loadLiteRtNetwork`. Any failure is the backend's, so that ONNX Runtime takes over. */
export async function loadLiteRtVerifier({ litert }: VerifierSource, threadCount: number): Promise<VerifierModel> {
  const model = await readCheckedFile(litert.url, litert.file)
    .then((bytes) => compileModel(bytes, threadCount))
    .catch((cause: unknown) => {
      throw backendErrors.createError('start-failed', { cause });
    });
  return {
    async run({ data }) {
      const [logits, embedding] = await runModel(model, new Uint8Array(data));
      return { logit: logits![0]!, embedding: embedding! };
    },
    release: async () => model.delete(),
  };
}
