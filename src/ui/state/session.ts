import { createContext, use } from 'react';
import { useStore } from 'zustand';
import type { ModelRegistryState, ModelRole } from '../../app/model-registry.ts';
import type { QueueState } from '../../app/photo-queue.ts';
import type { SurveySession } from '../../app/survey-session.ts';
import type { TrackingRun } from '../../app/tracking-runs.ts';
import type { UserSettings } from '../../app/user-settings.ts';
import type { ModelSource } from '../../detection/manifest.ts';
import type { Backend } from '../../inference/backend.ts';

export const SessionContext = createContext<SurveySession | undefined>(undefined);

export function useSession(): SurveySession {
  return use(SessionContext)!;
}

/** To change them, call `session.settings.setState`. */
export function useSettings<Slice>(select: (settings: UserSettings) => Slice): Slice {
  return useStore(useSession().settings, select);
}

export function useModels(): ModelRegistryState {
  return useStore(useSession().models.store);
}

export function useModel(role: ModelRole): ModelSource {
  useSettings(({ modelId }) => modelId);
  useModels();
  return useSession().models.getCurrentModel(role);
}

/** Returns the backend of the model for `role`, or its load error. Neither is set while it loads. */
export function useBackendState(role: ModelRole): { backend?: Backend; error?: string } {
  const { id } = useModel(role).manifest;
  return useStore(useSession().detectors.store, (backends) => backends[id]) ?? {};
}

export function useQueue<Slice>(select: (state: QueueState) => Slice): Slice {
  return useStore(useSession().photoQueue.store, select);
}

export function useTrackingRuns<Slice>(select: (runs: Record<string, TrackingRun | undefined>) => Slice): Slice {
  return useStore(useSession().trackingRuns.store, select);
}
