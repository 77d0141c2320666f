import type { ReactNode } from 'react';
import type { ModelRole } from '../../app/model-registry.ts';
import type { Backend } from '../../inference/backend.ts';
import { useBackendState, useModel } from '../state/session.ts';

function describeBackend({ kind, runtime, isSoftwareAdapter, threadCount }: Backend): string {
  if (kind === 'webgpu')
    return isSoftwareAdapter ? 'WebGPU, emulated on the processor' : 'WebGPU, on the graphics card';
  return `WASM (${runtime === 'litert' ? 'LiteRT.js' : 'ONNX Runtime'}), on ${threadCount === 1 ? 'one thread' : `${threadCount} threads`} of the processor`;
}

/** Describes the backend and precision of the model for `role`, and any failure. */
export function BackendDetails({ role }: { role: ModelRole }): ReactNode {
  const { name } = useModel(role).manifest;
  const { backend, error } = useBackendState(role);
  return (
    <>
      {backend && (
        <p className="muted">
          The model “{name}” runs in {backend.precision} with {describeBackend(backend)}.
        </p>
      )}
      {backend?.fallbackReason && <p className="notice">{backend.fallbackReason}</p>}
      {error && <p className="notice error">{error}</p>}
      {!backend && !error && <p className="muted">The model “{name}” is loading.</p>}
    </>
  );
}
