import { getErrorMessage } from '../core/errors.ts';
import { createStore } from '../core/store.ts';
import type { SurveySession } from './survey-session.ts';
import type { VideoAnalysisStore } from './video-analysis-store.ts';

/** An update that is in progress, or that has failed. */
export interface FindsUpdate {
  /** From 0 to 1. Undefined until it has frames to save. */
  progress?: number;
  error?: string;
}

/** Schedules `updateVideoFinds`: one update at a time for each video, in all tabs together. */
export class VideoFinds {
  /** By analysis key. */
  readonly store = createStore<Record<string, FindsUpdate | undefined>>({});
  readonly #controllersByKey = new Map<string, AbortController>();
  readonly #session: SurveySession;

  constructor(session: SurveySession) {
    this.#session = session;
  }

  /** Replaces the video's update in progress, whose saved frames are kept. Never rejects: `store` gets the error. */
  async updateFinds(analysisStore: VideoAnalysisStore): Promise<void> {
    const { key } = analysisStore;
    const controller = new AbortController();
    this.#controllersByKey.get(key)?.abort();
    this.#controllersByKey.set(key, controller);
    const setUpdate = (update: FindsUpdate | undefined): void =>
      void (controller.signal.aborted || this.store.setState({ [key]: update }));
    setUpdate({ progress: this.store.getState()[key]?.progress });
    const options = { lockName: `speck-finds-${key}`, signal: controller.signal, isBackground: true };
    try {
      await this.#session.scheduler.runJob(options, async (signal) => {
        const { updateVideoFinds } = await import('./update-video-finds.ts');
        await updateVideoFinds(this.#session, analysisStore, signal, (progress) => setUpdate({ progress }));
      });
      setUpdate(undefined);
    } catch (error) {
      setUpdate({ error: getErrorMessage(error) });
    }
  }
}
