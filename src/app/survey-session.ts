import '../core/disposable.ts';
import { createStore, type Store } from '../core/store.ts';
import { DEFAULT_DETECTION_SETTINGS, type DetectionSettings } from '../detection/settings.ts';
import type { ExportFormat } from '../export/format.ts';
import { purgeExpiredDeletions } from '../storage/deletion.ts';
import type { InputFile } from '../storage/originals.ts';
import type { SurveyStore } from '../storage/survey-store.ts';
import { addFiles, type AddFilesOptions, type AddFilesResult } from './add-files.ts';
import { CropCache } from './crops.ts';
import { DetectorPool } from './detector-pool.ts';
import { exportSurvey, type ExportOptions } from './export-survey.ts';
import { FlightSolver } from './flight-solver.ts';
import { JobScheduler } from './job-scheduler.ts';
import { ModelRegistry } from './model-registry.ts';
import { ObjectLinker } from './object-linker.ts';
import { PhotoQueue } from './photo-queue.ts';
import type { Platform } from './platform.ts';
import { ReviewHistory } from './review-history.ts';
import { TrackingRuns } from './tracking-runs.ts';
import { DEFAULT_USER_SETTINGS, type UserSettings } from './user-settings.ts';
import { VideoAnalysisRegistry } from './video-analysis-store.ts';
import { VideoFinds } from './video-finds.ts';

export interface SessionOptions {
  settings?: Partial<UserSettings>;
  /** Receives the failures that no caller awaits, such as a checkpoint or a review that cannot be saved. */
  onError(error: unknown): void;
}

/** The application's root object. It owns the platform's adapters and all that it opens through them. */
export class SurveySession implements AsyncDisposable {
  readonly platform: Platform;
  readonly store: SurveyStore;
  readonly settings: Store<UserSettings>;
  readonly scheduler: JobScheduler;
  readonly models: ModelRegistry;
  readonly detectors: DetectorPool;
  readonly crops: CropCache;
  readonly photoQueue: PhotoQueue;
  readonly flight: FlightSolver;
  readonly objectLinker: ObjectLinker;
  readonly reviews: ReviewHistory;
  readonly videoAnalyses: VideoAnalysisRegistry;
  readonly trackingRuns: TrackingRuns;
  readonly videoFinds: VideoFinds;
  /** Forwards to `onError`, until the session is disposed. */
  readonly reportError: (error: unknown) => void;
  #initialLoad = Promise.resolve();

  private constructor(platform: Platform, { settings, onError }: SessionOptions) {
    this.platform = platform;
    this.store = platform.surveyStore;
    this.settings = createStore({ ...DEFAULT_USER_SETTINGS, ...settings });
    this.scheduler = new JobScheduler(platform);
    this.reportError = (error) => void (this.scheduler.signal.aborted || onError(error));
    this.models = new ModelRegistry(platform.modelLoader.bundledModels, this.store, this.settings);
    this.detectors = new DetectorPool(platform.modelLoader, this.models, this.settings);
    this.crops = new CropCache(this.store, platform.imageDecoder);
    this.photoQueue = new PhotoQueue(this);
    this.flight = new FlightSolver(this);
    this.objectLinker = new ObjectLinker(this);
    this.reviews = new ReviewHistory(this);
    this.videoAnalyses = new VideoAnalysisRegistry(platform);
    this.trackingRuns = new TrackingRuns(this);
    this.videoFinds = new VideoFinds(this);
  }

  /** Opens the storage, then loads the most recent survey in the background and resumes its waiting photos. */
  static async open(platform: Platform, options: SessionOptions): Promise<SurveySession> {
    const session = new SurveySession(platform, options);
    try {
      // The added models load first, or a resumed photo could run with the wrong model.
      await Promise.all([session.store.database.open(), session.models.loadAddedModels()]);
    } catch (error) {
      await session[Symbol.asyncDispose]();
      throw error;
    }
    session.#initialLoad = session.store.loadSurvey().catch(session.reportError);
    session.scheduler
      .runJob({ isBackground: true }, () => session.#initialLoad.then(() => purgeExpiredDeletions(session.store)))
      .catch(session.reportError);
    return session;
  }

  /** Resolves once `store` mirrors the most recent survey. */
  waitUntilLoaded(): Promise<void> {
    return this.#initialLoad;
  }

  getDetectionSettings(): DetectionSettings {
    const { detail, nmsMetric } = this.settings.getState();
    return { ...DEFAULT_DETECTION_SETTINGS, detail, nmsMetric };
  }

  /** Adds photos and videos to the open survey or a new one. Detection starts on the photos at once. */
  async addFiles(inputFiles: InputFile[], options?: AddFilesOptions): Promise<AddFilesResult> {
    await this.#initialLoad;
    return addFiles(this.store, this.platform.lockManager, inputFiles, options);
  }

  exportSurvey(format: ExportFormat, options?: ExportOptions): Promise<File> {
    return exportSurvey(this, format, options);
  }

  /** Cancels all jobs and waits for their checkpoints, then frees the detectors and closes the storage. */
  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([this.scheduler[Symbol.asyncDispose](), this.#initialLoad]);
    for (const resource of [this.detectors, this.platform.imageDecoder, this.store]) resource[Symbol.dispose]();
  }
}
