import { createYieldPoint } from '../core/async.ts';
import type { Flight } from '../geolocation/flight.ts';
import { getReviewFilter } from '../results/learned-queue.ts';
import { saveObjectLinks } from '../storage/reviews.ts';
import { linkObjects, type ClusterIndices } from '../survey/object-links.ts';
import { getObservations, type PhotoResult } from '../survey/observations.ts';
import { isExcludedFromClustering, isReviewDeleted } from '../survey/reviews.ts';
import type { Photo, Review } from '../survey/survey.ts';
import { IDLE_TIME_FACTOR } from './flight-solver.ts';
import type { SurveySession } from './survey-session.ts';

/** What a clustering depends on. */
interface ClusteringInputs {
  flight: Flight | undefined;
  thresholds: string;
  photos: readonly Photo[];
}

const MIN_UPDATE_INTERVAL_MILLISECONDS = 200;

const geometryKeyCache = new WeakMap<readonly Review[], string>();

/** Serializes the review fields that affect clustering. A status or a note does not. */
function getGeometryKey(reviews: readonly Review[]): string {
  if (!geometryKeyCache.has(reviews)) {
    const serializeGeometry = ({ box: { cx, cy, w, h }, objectClass }: Pick<Review, 'box' | 'objectClass'>): string =>
      [cx, cy, w, h, objectClass.group].join();
    const keys = reviews.flatMap((review) => {
      const [geometry, isExcluded] = [serializeGeometry(review), isExcludedFromClustering(review)];
      const isUnchanged = review.originalDetection && serializeGeometry(review.originalDetection) === geometry;
      return isReviewDeleted(review) || (isUnchanged && !isExcluded) ? [] : [review.id, geometry, isExcluded].join();
    });
    geometryKeyCache.set(reviews, keys.join(' '));
  }
  return geometryKeyCache.get(reviews)!;
}

function hasSameInputs(a: ClusteringInputs, b: ClusteringInputs | undefined): boolean {
  return (
    b !== undefined &&
    a.flight === b.flight &&
    a.thresholds === b.thresholds &&
    a.photos.length === b.photos.length &&
    a.photos.every((photo, index) => {
      const other = b.photos[index]!;
      return (
        photo === other ||
        (photo.run === other.run &&
          photo.state === other.state &&
          getGeometryKey(photo.reviews) === getGeometryKey(other.reviews))
      );
    })
  );
}

/** Groups the open survey's observations into objects, and saves each object's identity. */
export class ObjectLinker {
  readonly #session: SurveySession;
  #clustering?: { inputs: ClusteringInputs; clusterIndices: ClusterIndices };
  /** Also set by an update that failed, so that the background loop does not retry it. */
  #lastInputs?: ClusteringInputs;
  #lastUpdate: Promise<unknown> = Promise.resolve();
  #isWatching = false;
  #isInvalidated = false;
  #isScheduled = false;
  #nextUpdateTime = 0;

  constructor(session: SurveySession) {
    this.#session = session;
  }

  /** Keeps the links up to date in the background for the rest of the session. */
  watchSurvey(): void {
    this.#isWatching = true;
    this.#session.store.state.subscribe(() => this.#scheduleUpdate());
    this.#session.flight.store.subscribe(() => this.#scheduleUpdate());
  }

  /** Enables background updates of a survey of any size, until the returned function is called. */
  addSubscriber(): () => void {
    const unsubscribe = this.#session.flight.addSubscriber();
    this.#scheduleUpdate();
    return unsubscribe;
  }

  /** Schedules an update after a change that may affect inherited statuses. */
  invalidateLinks(): void {
    this.#isInvalidated = true;
    this.#scheduleUpdate();
  }

  /** Resolves once the overlap checks are complete and every observation that passes the thresholds is linked. */
  async updateLinks(): Promise<void> {
    await this.#session.flight.updateFlight();
    await this.#enqueueUpdate();
  }

  #getInputs(): ClusteringInputs {
    const { survey, photos } = this.#session.store.state.getState();
    const { surveyId, flight } = this.#session.flight.store.getState();
    const thresholds = JSON.stringify(survey && getReviewFilter(photos, survey.filter).confidenceThresholds);
    // Later photos cannot be linked yet.
    const processedCount = photos.findLastIndex(({ id }) => flight?.processedPhotoIds.has(id)) + 1;
    return {
      flight: surveyId === survey?.id ? flight : undefined,
      thresholds,
      photos: photos.slice(0, processedCount),
    };
  }

  #needsBackgroundUpdate(): boolean {
    const inputs = this.#getInputs();
    if (!inputs.flight || this.#session.scheduler.signal.aborted) return false;
    if (!this.#session.flight.isEager) return false;
    if (this.#isInvalidated) return true;
    if (hasSameInputs(inputs, this.#lastInputs)) return false;
    return (
      inputs.flight !== this.#lastInputs?.flight ||
      inputs.thresholds !== this.#lastInputs.thresholds ||
      !this.#session.flight.isBatching
    );
  }

  #scheduleUpdate(): void {
    if (!this.#isWatching || this.#isScheduled || !this.#needsBackgroundUpdate()) return;
    this.#isScheduled = true;
    const runUpdate = async (): Promise<void> => {
      const startTime = performance.now();
      if (this.#needsBackgroundUpdate()) await this.#enqueueUpdate().catch(this.#session.reportError);
      const endTime = performance.now();
      this.#nextUpdateTime =
        endTime + Math.max(MIN_UPDATE_INTERVAL_MILLISECONDS, IDLE_TIME_FACTOR * (endTime - startTime));
      this.#isScheduled = false;
      this.#scheduleUpdate();
    };
    setTimeout(() => void runUpdate(), Math.max(0, this.#nextUpdateTime - performance.now()));
  }

  #enqueueUpdate(): Promise<void> {
    const update = this.#lastUpdate.then(() =>
      this.#session.scheduler.runJob({ isBackground: true }, (signal) => this.#runUpdate(signal)),
    );
    // The caller handles the rejection.
    this.#lastUpdate = update.catch(() => {});
    return update;
  }

  async #runUpdate(signal: AbortSignal): Promise<void> {
    const { store, flight: flightSolver } = this.#session;
    const { survey } = store.state.getState();
    const inputs = this.#getInputs();
    const { flight, photos } = inputs;
    if (!survey || !flight) return;
    this.#isInvalidated = false;
    this.#lastInputs = inputs;

    // A new photo waits for its heading check, or its objects would be named and then merged with others.
    const pendingPairs = flightSolver.store.getState().error ? [] : flight.pendingPairs;
    const uncheckedIds = new Set(pendingPairs.map(({ second }) => second.photo.id));
    const yieldPoint = createYieldPoint(signal);
    const { confidenceThresholds } = getReviewFilter(photos, survey.filter);
    const results: PhotoResult[] = [];
    const { runningJobs } = this.#session.photoQueue.store.getState();
    let isEarlierPhotoPending = false;
    for (const photo of photos) {
      const isProcessed = flight.processedPhotoIds.has(photo.id);
      // New photos are linked in order, so that names do not depend on which of two concurrent runs finishes first.
      if (!photo.objectLinks) {
        isEarlierPhotoPending ||= photo.run
          ? !isProcessed || uncheckedIds.has(photo.id)
          : photo.state === 'waiting' && photo.id in runningJobs;
        if (isEarlierPhotoPending) continue;
      }
      if (!isProcessed) continue;
      results.push({ photo, observations: getObservations(photo, confidenceThresholds) });
      await yieldPoint();
    }

    if (!this.#clustering || !hasSameInputs(inputs, this.#clustering.inputs)) {
      // The map projections are loaded only for a survey that has positions.
      const clusterIndices = photos.some(({ run }) => run?.georeference)
        ? await (await import('../geolocation/survey-map.ts')).computeClusterIndices(results, flight, yieldPoint)
        : new Map<string, number>();
      this.#clustering = { inputs, clusterIndices };
    }
    const changes = await linkObjects(results, this.#clustering.clusterIndices, Date.now(), yieldPoint);
    if (changes.size === 0) return;
    await saveObjectLinks(store, survey.id, changes);
    // A status that was set meanwhile has not reached the observations that were just linked.
    const currentPhotos = store.state.getState().photos;
    if (photos.some(({ reviews }, index) => reviews !== currentPhotos[index]?.reviews)) this.invalidateLinks();
  }
}
