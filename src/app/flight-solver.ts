import type { OverlapInput } from '../pipeline/overlap-matcher.ts';
import { createYieldPoint } from '../core/async.ts';
import { getErrorMessage } from '../core/errors.ts';
import { createStore } from '../core/store.ts';
import { computeFlight, type Flight } from '../geolocation/flight.ts';
import type { OverlapsByPairKey } from '../geolocation/overlaps.ts';
import {
  findPhotoNeighbors,
  getOrientedPhotos,
  type OrientedPhoto,
  type PhotoPair,
} from '../geolocation/photo-pairs.ts';
import { loadOverlaps, saveOverlaps } from '../storage/analyses.ts';
import type { SurveyState } from '../storage/survey-store.ts';
import { getMapSettings, type GeoCorrections } from '../survey/map-settings.ts';
import type { DetectionRun, Photo } from '../survey/survey.ts';
import { appErrors } from './errors.ts';
import type { QueueState } from './photo-queue.ts';
import type { SurveySession } from './survey-session.ts';

export interface FlightState {
  surveyId?: string;
  flight?: Flight;
  /** Why some headings could not be checked. Those photos keep their wide error radius. */
  error?: string;
}

/** The overlap results of one survey. */
interface OverlapCache {
  surveyId: string;
  overlaps: OverlapsByPairKey;
  /** Photos whose stored overlaps are in `overlaps`. */
  loadedPhotoIds: Set<string>;
  /** Photos whose comparison failed. They are retried when the survey is reopened. */
  failedPhotoIds: Set<string>;
  /** Photos that had no pending pair when they were last examined. */
  checkedPhotoIds: Set<string>;
}

/** The flight is recomputed at this interval while photos are being compared. */
const UPDATE_INTERVAL_MILLISECONDS = 3000;

/** A solve is linear in the survey's size, so a larger survey is solved only on demand. Its overlaps are still checked. */
const MAX_EAGER_PHOTO_COUNT = 300;
/** While photos arrive, a larger survey is solved each time this fraction of it is new, at a fixed cost per photo. */
const MAX_UNSOLVED_FRACTION = 0.02;
/** The idle time after a background computation over the whole survey, as a multiple of its duration. */
export const IDLE_TIME_FACTOR = 4;

function hasSameFlightInputs({ survey, photos }: SurveyState, previous: SurveyState): boolean {
  const [searched, previousSearched] = [photos, previous.photos].map((each) => each.filter(({ run }) => run)) as [
    Photo[],
    Photo[],
  ];
  return (
    survey?.id === previous.survey?.id &&
    getMapSettings(survey).corrections === getMapSettings(previous.survey).corrections &&
    searched.length === previousSearched.length &&
    searched.every(({ run }, index) => run === previousSearched[index]!.run)
  );
}

function isQueueRunning({ isActive, isRunningInOtherTab }: QueueState): boolean {
  return isActive || isRunningInOtherTab;
}

/** Computes the open survey's flight, and schedules the overlap checks that verify its headings. */
export class FlightSolver {
  /** Lags behind the survey until `updateFlight` resolves. */
  readonly store = createStore<FlightState>({});
  readonly #session: SurveySession;
  #cache?: OverlapCache;
  #isStale = false;
  #pendingUpdate?: Promise<void>;
  /** Whether a caller awaits the pending update, which must then solve the flight. */
  #isAwaited = false;
  #isSolveDeferred = false;
  /** The inputs of the last solve. */
  #solved?: { surveyId: string; corrections: GeoCorrections; runs: WeakSet<DetectionRun> };
  #nextSolveTime = 0;
  #solveTimer?: ReturnType<typeof setTimeout>;
  #subscriberCount = 0;

  constructor(session: SurveySession) {
    this.#session = session;
  }

  /** Keeps `store` up to date until the returned function is called. */
  watchSurvey(): () => void {
    const { store, photoQueue, reportError } = this.#session;
    this.#startUpdate().catch(reportError);
    const unsubscribers = [
      store.state.subscribe((state, previous) => {
        if (!hasSameFlightInputs(state, previous)) this.#startUpdate().catch(reportError);
      }),
      photoQueue.store.subscribe((state, previous) => {
        if (isQueueRunning(previous) && !isQueueRunning(state)) this.#scheduleDeferredSolve();
      }),
    ];
    return () => unsubscribers.forEach((unsubscribe) => unsubscribe());
  }

  /** Whether results that are derived from the whole survey are kept up to date in the background. */
  get isEager(): boolean {
    return this.#subscriberCount > 0 || this.#session.store.state.getState().photos.length <= MAX_EAGER_PHOTO_COUNT;
  }

  /** Whether whole-survey results should wait, since the queue is adding to a large survey and has added little yet. */
  get isBatching(): boolean {
    return isQueueRunning(this.#session.photoQueue.store.getState()) && this.#hasFewUnsolvedRuns();
  }

  /** Makes the solver eager for a survey of any size, until the returned function is called. */
  addSubscriber(): () => void {
    this.#subscriberCount++;
    this.#scheduleDeferredSolve();
    return () => void this.#subscriberCount--;
  }

  /** Resolves once `store` holds the open survey's flight, and no overlap check is pending. */
  updateFlight(): Promise<void> {
    this.#isAwaited = true;
    return this.#startUpdate();
  }

  #hasFewUnsolvedRuns(): boolean {
    const { survey, photos } = this.#session.store.state.getState();
    const solved = this.#solved;
    if (!solved || photos.length <= MAX_EAGER_PHOTO_COUNT || solved.surveyId !== survey?.id) return false;
    if (solved.corrections !== getMapSettings(survey).corrections) return false;
    const unsolvedCount = photos.filter(({ run }) => run && !solved.runs.has(run)).length;
    return unsolvedCount > 0 && unsolvedCount < MAX_UNSOLVED_FRACTION * photos.length;
  }

  #scheduleDeferredSolve(): void {
    clearTimeout(this.#solveTimer);
    if (!this.#isSolveDeferred || !this.isEager || this.isBatching) return;
    const delay = Math.max(0, this.#nextSolveTime - performance.now());
    this.#solveTimer = setTimeout(() => void this.#startUpdate().catch(this.#session.reportError), delay);
  }

  #startUpdate(): Promise<void> {
    this.#isStale = true;
    return (this.#pendingUpdate ??= this.#session.scheduler.runJob({ isBackground: true }, async (signal) => {
      try {
        while (this.#isStale) {
          this.#isStale = false;
          await this.#runIteration(this.#session.store.state.getState(), signal);
        }
        this.#scheduleDeferredSolve();
      } finally {
        this.#pendingUpdate = undefined;
        this.#isAwaited = false;
      }
    }));
  }

  /** Computes the flight from the known overlaps unless that is deferred, then compares photos for one update interval. */
  async #runIteration({ survey, photos }: SurveyState, signal: AbortSignal): Promise<void> {
    if (!survey) return;
    if (this.#cache?.surveyId !== survey.id) {
      this.#cache = {
        surveyId: survey.id,
        overlaps: {},
        loadedPhotoIds: new Set(),
        failedPhotoIds: new Set(),
        checkedPhotoIds: new Set(),
      };
      this.store.replaceState({ surveyId: survey.id });
    }
    const cache = this.#cache;
    const { overlaps, loadedPhotoIds, failedPhotoIds, checkedPhotoIds } = cache;
    const unloadedPhotos = photos.filter(({ id, run }) => run?.georeference && !loadedPhotoIds.has(id));
    await Promise.all(unloadedPhotos.map(({ id }) => this.#loadStoredOverlaps(cache, id)));

    const startTime = performance.now();
    const yieldPoint = createYieldPoint(signal);
    let pendingPairs: PhotoPair[] = [];
    this.#isSolveDeferred = !this.#isAwaited && (!this.isEager || startTime < this.#nextSolveTime || this.isBatching);
    if (this.#isSolveDeferred || (!this.#isAwaited && this.#hasFewUnsolvedRuns())) {
      const { pairs } = await findPhotoNeighbors(getOrientedPhotos(photos), yieldPoint, checkedPhotoIds);
      pendingPairs = pairs.filter(({ key }) => overlaps[key] === undefined);
      // Comparing the few new photos first saves a second solve.
      this.#isSolveDeferred ||= pendingPairs.some(({ second }) => !failedPhotoIds.has(second.photo.id));
    }
    if (!this.#isSolveDeferred) {
      const { corrections } = getMapSettings(survey);
      const flight = await computeFlight(photos, corrections, overlaps, yieldPoint);
      this.#solved = { surveyId: survey.id, corrections, runs: new WeakSet(photos.flatMap(({ run }) => run ?? [])) };
      this.#nextSolveTime = performance.now() + IDLE_TIME_FACTOR * (performance.now() - startTime);
      this.store.setState({ flight });
      ({ pendingPairs } = flight);
    }
    for (const { id, run } of photos) if (run) checkedPhotoIds.add(id);
    for (const { second } of pendingPairs) checkedPhotoIds.delete(second.photo.id);

    const deadline = performance.now() + UPDATE_INTERVAL_MILLISECONDS;
    for (const [id, pairs] of Map.groupBy(pendingPairs, ({ second }) => second.photo.id)) {
      if (failedPhotoIds.has(id)) continue;
      await this.#comparePairs(cache, id, pairs).catch((error: unknown) => {
        signal.throwIfAborted();
        failedPhotoIds.add(id);
        this.store.setState({ error: getErrorMessage(error) });
      });
      if (this.#isStale || performance.now() > deadline) break;
    }
    this.#isStale ||= pendingPairs.some(({ second }) => !failedPhotoIds.has(second.photo.id));
  }

  async #loadStoredOverlaps(cache: OverlapCache, photoId: string): Promise<OverlapsByPairKey> {
    const stored = await loadOverlaps(this.#session.store, cache.surveyId, photoId);
    Object.assign(cache.overlaps, stored);
    cache.loadedPhotoIds.add(photoId);
    return stored;
  }

  /** Compares and stores `pairs`, whose second photo is `photoId`. Skips those that another tab has stored. */
  #comparePairs(cache: OverlapCache, photoId: string, pairs: readonly PhotoPair[]): Promise<void> {
    const { scheduler, store, crops, platform } = this.#session;
    const { surveyId, overlaps } = cache;
    const loadInput = async ({ photo, camera }: OrientedPhoto): Promise<OverlapInput> => {
      const preview = await crops.loadPreview(photo, surveyId);
      if (!preview) throw appErrors.createError('missing-preview', { path: photo.path });
      return { fingerprint: photo.fingerprint, preview, camera };
    };
    return scheduler.runJob(
      { lockName: `speck-overlaps-${surveyId}-${photoId}`, isBackground: true },
      async (signal) => {
        const stored = await this.#loadStoredOverlaps(cache, photoId);
        for (const { key, first, second } of pairs.filter(({ key }) => !(key in stored))) {
          const inputs = [await loadInput(first), await loadInput(second)] as const;
          overlaps[key] = stored[key] = await platform.imageDecoder.comparePhotos(...inputs, signal);
        }
        await saveOverlaps(store, surveyId, photoId, stored);
      },
    );
  }
}
