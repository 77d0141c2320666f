import { importLiteRt, loadRuntime } from '#inference-runtime';
import type { Pixels } from '../core/raster.ts';
import { backendErrors } from '../detection/errors.ts';
import type { VerifierSource } from '../detection/manifest.ts';
import type { Verifier } from '../ranking/verification.ts';
import type { Backend } from './backend.ts';
import { readCheckedFile } from './model-file.ts';
import { runExclusive } from './network.ts';
import { createSession } from './session.ts';

export interface LoadedVerifier extends Verifier {
  release(): Promise<void>;
}

export type VerifierModel = Pick<LoadedVerifier, 'run' | 'release'>;

async function loadOnnxVerifier({ url, file }: VerifierSource, backend: Backend): Promise<VerifierModel> {
  const [ort, bytes] = await Promise.all([loadRuntime(backend), readCheckedFile(url, file)]);
  const kind = backend.kind === 'webgpu' ? 'wasm' : backend.kind;
  const session = await createSession(ort, bytes, { ...backend, kind }, true);
  return {
    async run({ data, width, height }: Pixels) {
      const crop = new ort.Tensor('uint8', new Uint8Array(data), [1, height, width, 4]);
      const { logit, embedding } = await session.run({ crop });
      return { logit: logit!.data[0] as number, embedding: embedding!.data as Float32Array };
    },
    release: () => session.release(),
  };
}

/** The model loads on the first run, since video and photos without people never need it. It runs on the CPU. */
export function createVerifier(source: VerifierSource, backend: Backend): LoadedVerifier {
  let model: VerifierModel | undefined;
  return {
    cropSize: source.cropSize,
    contextFactor: source.contextFactor,
    run: (crop) =>
      runExclusive(async () => {
        model ??= await (backend.runtime === 'litert'
          ? (await importLiteRt()).loadLiteRtVerifier(source, backend.threadCount)
          : loadOnnxVerifier(source, backend));
        const output = await model.run(crop).catch((cause: unknown) => {
          throw backendErrors.createError('run-failed', { cause });
        });
        // The embedding is a unit vector, unless the runtime has failed silently.
        if (!(Math.abs(Math.hypot(...output.embedding) - 1) < 0.01 && Number.isFinite(output.logit)))
          throw backendErrors.createError('implausible-output');
        return output;
      }),
    release: async () => model?.release(),
  };
}
