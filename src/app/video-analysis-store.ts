import { createStore, type Store } from '../core/store.ts';
import type { VideoAnalysis } from '../counting/video-analysis.ts';
import { loadVideoAnalysis, saveVideoAnalysis } from '../storage/analyses.ts';
import type { Platform } from './platform.ts';

type Change = (stored: VideoAnalysis) => Partial<VideoAnalysis>;

interface AnalysisContext extends Pick<Platform, 'surveyStore' | 'lockManager'> {
  notifyOtherTabs(key: string): void;
}

export function getAnalysisKey(surveyId: string, videoId: string): string {
  return `${surveyId}/${videoId}`;
}

/** An in-memory mirror of one video's analysis. Updates are optimistic, and reach other tabs once saved. */
export class VideoAnalysisStore {
  readonly surveyId: string;
  readonly videoId: string;
  readonly store: Store<VideoAnalysis>;
  readonly #context: AnalysisContext;
  #unsavedChanges: Change[] = [];

  constructor(context: AnalysisContext, surveyId: string, videoId: string, analysis: VideoAnalysis) {
    this.#context = context;
    this.surveyId = surveyId;
    this.videoId = videoId;
    this.store = createStore(analysis);
  }

  get key(): string {
    return getAnalysisKey(this.surveyId, this.videoId);
  }

  /** Resolves once saved. If saving fails, the change stays in `store` and is retried with the next one. */
  updateAnalysis(change: Partial<VideoAnalysis> | Change): Promise<void> {
    const applyChange = typeof change === 'function' ? change : () => change;
    this.store.setState(applyChange);
    this.#unsavedChanges.push(applyChange);
    return this.#runExclusive(async () => {
      const changes = [...this.#unsavedChanges];
      if (changes.length === 0) return;
      await saveVideoAnalysis(this.#context.surveyStore, this.surveyId, this.videoId, await this.#rebase(changes));
      this.#unsavedChanges = this.#unsavedChanges.slice(changes.length);
      this.#context.notifyOtherTabs(this.key);
    });
  }

  reloadAnalysis(): Promise<void> {
    return this.#runExclusive(async () => this.store.replaceState(await this.#rebase(this.#unsavedChanges)));
  }

  #runExclusive(callback: () => Promise<void>): Promise<void> {
    return this.#context.lockManager.request(`speck-analysis-${this.key}`, {}, callback);
  }

  /** Applies `changes` to the stored analysis, so that one tab's write does not revert another's. */
  async #rebase(changes: readonly Change[]): Promise<VideoAnalysis> {
    const stored = await loadVideoAnalysis(this.#context.surveyStore, this.surveyId, this.videoId);
    return changes.reduce((analysis, change) => ({ ...analysis, ...change(analysis) }), stored);
  }
}

/** Gives all users of a video in a session the same `VideoAnalysisStore`, without retaining it. */
export class VideoAnalysisRegistry {
  readonly #storesByKey = new Map<string, WeakRef<VideoAnalysisStore>>();
  readonly #context: AnalysisContext;

  constructor({ surveyStore, lockManager }: Platform) {
    const notifyOtherTabs = surveyStore.openChannel<string>(
      'analyses',
      (key) => void this.#storesByKey.get(key)?.deref()?.reloadAnalysis(),
    );
    this.#context = { surveyStore, lockManager, notifyOtherTabs };
  }

  async openAnalysis(surveyId: string, videoId: string): Promise<VideoAnalysisStore> {
    const analysis = await loadVideoAnalysis(this.#context.surveyStore, surveyId, videoId);
    const key = getAnalysisKey(surveyId, videoId);
    const analysisStore =
      this.#storesByKey.get(key)?.deref() ?? new VideoAnalysisStore(this.#context, surveyId, videoId, analysis);
    this.#storesByKey.set(key, new WeakRef(analysisStore));
    return analysisStore;
  }
}
