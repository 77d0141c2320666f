import { getErrorMessage } from '../core/errors.ts';
import { createStore, type Store } from '../core/store.ts';
import type { Manifest, ModelSource } from '../detection/manifest.ts';
import { listModels, removeModel, saveModel, type StoredModel } from '../storage/models.ts';
import type { SurveyStore } from '../storage/survey-store.ts';
import type { UserSettings } from './user-settings.ts';

export type ModelRole = NonNullable<Manifest['defaultFor']>;

export interface ModelRegistryState {
  /** The bundled models, then the added ones. */
  models: ModelSource[];
  addedModels: StoredModel[];
  /** Why the added models could not be read. */
  error?: string;
}

/** The bundled and the added models, synchronized across tabs. */
export class ModelRegistry {
  readonly bundledModels: ModelSource[];
  readonly store: Store<ModelRegistryState>;
  readonly #surveyStore: SurveyStore;
  readonly #settings: Store<UserSettings>;
  readonly #notifyOtherTabs: (message: null) => void;

  constructor(bundledModels: ModelSource[], surveyStore: SurveyStore, settings: Store<UserSettings>) {
    this.bundledModels = bundledModels;
    this.store = createStore<ModelRegistryState>({ models: bundledModels, addedModels: [] });
    this.#surveyStore = surveyStore;
    this.#settings = settings;
    this.#notifyOtherTabs = surveyStore.openChannel<null>('models', () => void this.loadAddedModels());
  }

  async loadAddedModels(): Promise<void> {
    try {
      const stored = await listModels(this.#surveyStore.modelDatabase);
      // Detectors are keyed by the identity of their model.
      const previous = this.store.getState().addedModels;
      const addedModels = stored.map((model) => previous.find(({ addedAt }) => addedAt === model.addedAt) ?? model);
      this.store.replaceState({ addedModels, models: [...this.bundledModels, ...addedModels] });
    } catch (error) {
      this.store.setState({ error: `Your models could not be read. ${getErrorMessage(error)}` });
    }
  }

  findModel(id: string | undefined): ModelSource | undefined {
    return this.store.getState().models.find(({ manifest }) => manifest.id === id);
  }

  /** Returns the model that the settings select, or else the bundled default for `role`. */
  getCurrentModel(role: ModelRole): ModelSource {
    return (
      this.findModel(this.#settings.getState().modelId) ??
      this.bundledModels.find(({ manifest }) => manifest.defaultFor === role) ??
      this.bundledModels[0]!
    );
  }

  async saveModel(model: ModelSource): Promise<void> {
    await saveModel(this.#surveyStore.modelDatabase, model);
    await this.#publishChange();
  }

  /** Resolves to the function that restores the model, and selects it again if it was selected. */
  async removeModel(id: string): Promise<() => Promise<void>> {
    const [model, wasSelected] = [this.findModel(id), this.#settings.getState().modelId === id];
    await removeModel(this.#surveyStore.modelDatabase, id);
    if (wasSelected) this.#settings.setState({ modelId: undefined });
    await this.#publishChange();
    return async () => {
      if (model && !this.findModel(id)) await this.saveModel(model);
      if (wasSelected) this.#settings.setState({ modelId: id });
    };
  }

  #publishChange(): Promise<void> {
    this.#notifyOtherTabs(null);
    return this.loadAddedModels();
  }
}
