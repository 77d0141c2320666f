import type { CoverageService } from '../../workers/coverage-service.ts';
import type { TileService } from '../../workers/tile-service.ts';
import { WorkerClient } from './worker-client.ts';

export function startCoverageWorker(): WorkerClient<CoverageService> {
  return new WorkerClient(new Worker(new URL('../../workers/coverage.worker.ts', import.meta.url), { type: 'module' }));
}

export function startTileWorker(): WorkerClient<TileService> {
  return new WorkerClient(new Worker(new URL('../../workers/tile.worker.ts', import.meta.url), { type: 'module' }));
}
