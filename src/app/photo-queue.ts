import { waitForAbort } from '../core/async.ts';
import { getErrorMessage, toErrorRecord } from '../core/errors.ts';
import { createStore } from '../core/store.ts';
import type { Manifest } from '../detection/manifest.ts';
import { saveRun, updatePhotos } from '../storage/photos.ts';
import type { SurveyStore } from '../storage/survey-store.ts';
import { updateSurvey } from '../storage/surveys.ts';
import type { Photo, PhotoItem } from '../survey/survey.ts';
import { detectPhoto, type DetectionConfig } from './detect-photo.ts';
import type { DetectionProgress } from './detector.ts';
import { appErrors } from './errors.ts';
import { EtaEstimator } from './eta-estimator.ts';
import type { SurveySession } from './survey-session.ts';

/** One photo is decoded during the other's inference, or each uses one detector of a pair. */
const PHOTO_CONCURRENCY = 2;
const MAX_INTERRUPTED_RUN_COUNT = 3;

export interface RunningJob {
  model?: Manifest;
  progress?: DetectionProgress;
}

export interface QueueState {
  /** Whether this tab is processing photos. */
  isActive: boolean;
  isRunningInOtherTab: boolean;
  /** By photo ID. */
  runningJobs: Record<string, RunningJob>;
  /** Waiting photos whose originals are inaccessible. */
  missingPhotoIds: ReadonlySet<string>;
  /** A failure that stopped the queue and is not specific to a photo, such as a full disk. */
  error?: string;
  millisecondsPerPhoto?: number;
}

/** One scheduler job, which lasts until this tab has no runnable photo in the survey. */
interface Batch {
  surveyId: string;
  signal: AbortSignal;
  etaEstimator: EtaEstimator;
}

const IDLE_STATE: QueueState = {
  isActive: false,
  isRunningInOtherTab: false,
  runningJobs: {},
  missingPhotoIds: new Set(),
  error: undefined,
};

/**
 * Runs detection on the open survey's waiting photos and mosaics. The queue is the photos' stored state: a photo is
 * `waiting` until its run is saved, and changing its state or removing it aborts the run.
 */
export class PhotoQueue {
  readonly store = createStore<QueueState>(IDLE_STATE);
  readonly #session: SurveySession;
  readonly #surveyStore: SurveyStore;
  readonly #controllersByPhotoId = new Map<string, AbortController>();
  #batch?: { controller: AbortController; completion: Promise<void> };
  #surveyId?: string;
  #notifyBatch = (): void => {};

  constructor(session: SurveySession) {
    this.#session = session;
    this.#surveyStore = session.store;
    session.store.state.subscribe(() => this.#reconcile());
    session.store.originals.versionStore.subscribe(() => this.#updateState({ missingPhotoIds: new Set() }));
  }

  /** Resolves once no photo is runnable: each is finished, paused or missing, or the queue has an error. */
  async waitUntilIdle(): Promise<void> {
    while (this.#batch) await this.#batch.completion;
  }

  /** Each photo keeps its previous run until the new one is saved. Video frames are skipped. */
  async enqueuePhotos(photos: readonly PhotoItem[]): Promise<void> {
    const ids = photos.filter(({ frame }) => !frame).map(({ id }) => id);
    const surveyId = this.#surveyStore.getOpenSurveyId();
    await updatePhotos(this.#surveyStore, surveyId, ids, () => ({ state: 'waiting', error: undefined }));
    await this.resume();
  }

  async cancelWaitingPhotos(): Promise<void> {
    const { photos } = this.#surveyStore.state.getState();
    const idsWithRun = new Set(photos.filter(({ run }) => run).map(({ id }) => id));
    const ids = photos.filter(({ state }) => state === 'waiting').map(({ id }) => id);
    await updatePhotos(this.#surveyStore, this.#surveyStore.getOpenSurveyId(), ids, ({ id, state }) =>
      state === 'waiting' ? { state: idsWithRun.has(id) ? 'done' : 'cancelled', interruptedRunCount: 0 } : undefined,
    );
    await this.resume();
  }

  /** A photo whose inference has started still finishes. */
  pause(): Promise<void> {
    return updateSurvey(this.#surveyStore, { isPaused: true });
  }

  /** Also clears the queue's error. */
  async resume(): Promise<void> {
    if (this.#surveyStore.state.getState().survey?.isPaused) await updateSurvey(this.#surveyStore, { isPaused: false });
    this.#updateState({ error: undefined });
  }

  #updateState(state: Partial<QueueState>): void {
    this.store.setState(state);
    this.#reconcile();
  }

  /** Aborts the runs that the stored state no longer calls for, and starts a batch if a photo is runnable. */
  #reconcile(): void {
    const { survey, photos } = this.#surveyStore.state.getState();
    if (survey?.id !== this.#surveyId) {
      this.#surveyId = survey?.id;
      this.#batch?.controller.abort();
      this.store.setState(IDLE_STATE);
    }
    for (const [id, controller] of this.#controllersByPhotoId) {
      const isWaiting = photos.find((photo) => photo.id === id)?.state === 'waiting';
      const isPaused = survey?.isPaused && !this.store.getState().runningJobs[id]?.progress;
      if (!isWaiting || isPaused) controller.abort();
    }
    if (!this.#batch && !this.#session.scheduler.signal.aborted && this.#findRunnablePhoto()) {
      const controller = new AbortController();
      this.#batch = { controller, completion: this.#scheduleBatch(survey!.id, controller.signal) };
    }
    this.#notifyBatch();
  }

  #findRunnablePhoto(): Photo | undefined {
    const { survey, photos } = this.#surveyStore.state.getState();
    const { missingPhotoIds, error } = this.store.getState();
    if (!survey || survey.id !== this.#surveyId || survey.isPaused || error) return;
    return photos.find(
      ({ id, state }) => state === 'waiting' && !missingPhotoIds.has(id) && !this.#controllersByPhotoId.has(id),
    );
  }

  async #scheduleBatch(surveyId: string, signal: AbortSignal): Promise<void> {
    const { scheduler, detectors } = this.#session;
    try {
      await scheduler.runJob(
        {
          lockName: `speck-queue-${surveyId}`,
          signal,
          onBlocked: () => this.store.setState({ isRunningInOtherTab: true }),
        },
        (signal) => this.#runBatch({ surveyId, signal, etaEstimator: new EtaEstimator(performance.now()) }),
      );
    } catch (error) {
      if (!signal.aborted && !scheduler.signal.aborted) this.store.setState({ error: getErrorMessage(error) });
    }
    this.#batch = undefined;
    detectors.releaseBatchDetector();
    this.#updateState({ isActive: false, isRunningInOtherTab: false, millisecondsPerPhoto: undefined });
  }

  async #runBatch(batch: Batch): Promise<void> {
    this.store.setState({ isRunningInOtherTab: false });
    let isExclusive = false;
    for (;;) {
      const photo = batch.signal.aborted ? undefined : this.#findRunnablePhoto();
      if (!photo && this.#controllersByPhotoId.size === 0) return;
      // A photo that was running during a crash runs exclusively, so that another crash is attributed correctly.
      const wasInterrupted = photo !== undefined && photo.interruptedRunCount > 0;
      if (!photo || this.#controllersByPhotoId.size >= (isExclusive || wasInterrupted ? 1 : PHOTO_CONCURRENCY)) {
        await new Promise<void>((resolve) => (this.#notifyBatch = resolve));
        continue;
      }
      isExclusive = wasInterrupted;
      const controller = new AbortController();
      this.#controllersByPhotoId.set(photo.id, controller);
      void this.#processPhoto(batch, photo, AbortSignal.any([controller.signal, batch.signal]))
        .catch((error: unknown) => batch.signal.aborted || this.store.setState({ error: getErrorMessage(error) }))
        .finally(() => {
          this.#controllersByPhotoId.delete(photo.id);
          this.#setRunningJob(photo.id, undefined);
          this.#notifyBatch();
        });
    }
  }

  #getDetectionConfig(): DetectionConfig {
    const { photos } = this.#surveyStore.state.getState();
    return {
      detector: this.#session.detectors.getBatchDetector(photos.filter(({ state }) => state === 'waiting').length),
      settings: this.#session.getDetectionSettings(),
    };
  }

  /** Rejects only on a failure that would also affect the next photo. */
  async #processPhoto({ surveyId, etaEstimator }: Batch, photo: Photo, signal: AbortSignal): Promise<void> {
    const { id } = photo;
    const updateIfWaiting = (getChanges: (stored: PhotoItem) => Partial<PhotoItem>): Promise<PhotoItem[]> =>
      updatePhotos(this.#surveyStore, surveyId, [id], (stored) =>
        stored.state === 'waiting' ? getChanges(stored) : undefined,
      );
    const markFailed = (error: unknown): Promise<unknown> =>
      updateIfWaiting(() => ({ state: 'failed', error: toErrorRecord(error), interruptedRunCount: 0 }));

    const file = await this.#findOriginal(surveyId, photo);
    if (!file || signal.aborted) return;
    this.store.setState({ isActive: true });
    this.#setRunningJob(id, {});
    const config = this.#getDetectionConfig();
    await Promise.race([config.detector.waitUntilReady(), waitForAbort(signal)]);
    if (signal.aborted) return;

    const [started] = await updateIfWaiting(({ interruptedRunCount }) => ({
      interruptedRunCount: interruptedRunCount + 1,
    }));
    if (!started) return;
    if (started.interruptedRunCount > MAX_INTERRUPTED_RUN_COUNT)
      return void (await markFailed(appErrors.createError('repeated-crash')));
    try {
      const onProgress = (progress: DetectionProgress): void => {
        etaEstimator.recordProgress(progress.fraction, performance.now());
        this.store.setState({ millisecondsPerPhoto: etaEstimator.getMillisecondsPerPhoto() });
        this.#setRunningJob(id, { model: config.detector.manifest, progress });
      };
      const completedRun = await detectPhoto(this.#session.platform, id, file, config, { signal, onProgress }).catch(
        async (error: unknown) => {
          // A photo whose file became inaccessible keeps waiting.
          if (!signal.aborted && (await this.#findOriginal(surveyId, photo))) await markFailed(error);
        },
      );
      if (!completedRun) return;
      await saveRun(this.#surveyStore, surveyId, id, completedRun);
      etaEstimator.recordCompletion(performance.now());
      this.store.setState({ millisecondsPerPhoto: etaEstimator.getMillisecondsPerPhoto() });
    } finally {
      await updateIfWaiting(() => ({ interruptedRunCount: 0 }));
    }
  }

  /** Adds the photo to `missingPhotoIds` if its original is inaccessible. */
  async #findOriginal(surveyId: string, photo: Photo): Promise<File | undefined> {
    const { originals } = this.#surveyStore;
    const { version } = originals.versionStore.getState();
    const file = await originals.findFile(photo, surveyId);
    if (!file && version === originals.versionStore.getState().version) {
      this.store.setState(({ missingPhotoIds }) => ({ missingPhotoIds: new Set(missingPhotoIds).add(photo.id) }));
    }
    return file;
  }

  #setRunningJob(id: string, job: RunningJob | undefined): void {
    const { [id]: previous, ...others } = this.store.getState().runningJobs;
    if (job || previous) this.store.setState({ runningJobs: job ? { ...others, [id]: job } : others });
  }
}
