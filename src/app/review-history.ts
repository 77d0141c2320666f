import type { Box } from '../core/geometry.ts';
import { createStore } from '../core/store.ts';
import { getReviewFilter } from '../results/learned-queue.ts';
import { saveReviews } from '../storage/reviews.ts';
import { findObjectMembers } from '../survey/object-links.ts';
import { getOrCreateReview, type Observation } from '../survey/observations.ts';
import { editReview, revertReview, type EditStamp } from '../survey/reviews.ts';
import {
  generateId,
  type ObjectClass,
  type Photo,
  type Review,
  type ReviewField,
  type ReviewValues,
} from '../survey/survey.ts';
import type { SurveySession } from './survey-session.ts';

/** A change to the object of `observation`. */
export interface ObjectUpdate {
  observation: Observation;
  changes: Partial<Pick<ReviewValues, 'reviewStatus' | 'note' | 'objectClass'>>;
}

interface ReviewChange {
  photoId: string;
  previousReview: Review;
  changes: Partial<ReviewValues>;
}

/** One user action. */
interface HistoryStep {
  /** The observation to select when the step is undone or redone. */
  target: Pick<Observation, 'id' | 'photoId'>;
  reviewChanges: ReviewChange[];
}

/** Writes reviews optimistically, and keeps the open survey's undo history. A failed write goes to `reportError`. */
export class ReviewHistory {
  readonly store = createStore<{ undoSteps: HistoryStep[]; redoSteps: HistoryStep[] }>({
    undoSteps: [],
    redoSteps: [],
  });
  readonly #session: SurveySession;
  readonly #replicaId = generateId();

  constructor(session: SurveySession) {
    this.#session = session;
    session.store.state.subscribe(({ survey }, previous) => {
      if (survey?.id !== previous.survey?.id) this.store.setState({ undoSteps: [], redoSteps: [] });
    });
  }

  /** Applies `changes` to every observation of the object of `observation`. */
  updateReview(observation: Observation, changes: ObjectUpdate['changes']): Promise<void> {
    return this.updateReviews([{ observation, changes }]);
  }

  /** Updates several objects atomically, as one undo step. */
  async updateReviews(updates: readonly ObjectUpdate[]): Promise<void> {
    if (!updates[0]) return;
    const { survey, photos } = this.#session.store.state.getState();
    const { confidenceThresholds } = getReviewFilter(photos, survey!.filter);
    const reviewChanges = updates.flatMap(({ observation, changes }) =>
      findObjectMembers(photos, observation, confidenceThresholds).map((member) => this.#createChange(member, changes)),
    );
    await this.#commitStep({ target: updates[0].observation, reviewChanges });
  }

  updateBox(observation: Observation, box: Box): Promise<void> {
    return this.#commitStep({ target: observation, reviewChanges: [this.#createChange(observation, { box })] });
  }

  /** Makes `observation` an unreviewed object of its own, or with `isSplit` false lets it be clustered again. */
  setSplit(observation: Observation, isSplit: boolean): Promise<void> {
    const changes = isSplit ? { isSplit, reviewStatus: 'unreviewed' as const } : { isSplit };
    const saving = this.#commitStep({ target: observation, reviewChanges: [this.#createChange(observation, changes)] });
    this.#session.objectLinker.invalidateLinks();
    return saving;
  }

  /** Returns the new observation's ID. */
  addManualObservation(photo: Photo, box: Box, objectClass: ObjectClass): string {
    const target = { id: `${photo.run!.id}:added-${generateId()}`, photoId: photo.id };
    const previousReview: Review = { id: target.id, reviewStatus: 'unreviewed', note: '', box, objectClass, edits: [] };
    const changes = { reviewStatus: 'confirmed' as const, box, objectClass };
    void this.#commitStep({ target, reviewChanges: [{ photoId: photo.id, previousReview, changes }] });
    return target.id;
  }

  /** Reverts the last step's own edits and no others. Returns its target, or undefined if there is no step. */
  undoReview(): HistoryStep['target'] | undefined {
    const { undoSteps, redoSteps } = this.store.getState();
    const step = undoSteps.at(-1);
    if (!step) return;
    this.store.setState({ undoSteps: undoSteps.slice(0, -1), redoSteps: [...redoSteps, step] });
    void this.#saveStep(step, (review, { previousReview, changes }, stamp) =>
      revertReview(review, previousReview, Object.keys(changes) as ReviewField[], stamp),
    );
    this.#session.objectLinker.invalidateLinks();
    return step.target;
  }

  /** Reapplies the last undone step. Returns its target, or undefined if there is none. */
  redoReview(): HistoryStep['target'] | undefined {
    const { undoSteps, redoSteps } = this.store.getState();
    const step = redoSteps.at(-1);
    if (!step) return;
    this.store.setState({ undoSteps: [...undoSteps, step], redoSteps: redoSteps.slice(0, -1) });
    void this.#saveStep(step, (review, { changes }, stamp) => editReview(review, changes, stamp));
    this.#session.objectLinker.invalidateLinks();
    return step.target;
  }

  #findPhoto(photoId: string): Photo | undefined {
    return this.#session.store.state.getState().photos.find(({ id }) => id === photoId);
  }

  #createChange(observation: Observation, changes: ReviewChange['changes']): ReviewChange {
    const { id, photoId } = observation;
    const stored = this.#findPhoto(photoId)?.reviews.find((review) => review.id === id);
    return { photoId, previousReview: stored ?? getOrCreateReview(observation), changes };
  }

  #commitStep(step: HistoryStep): Promise<void> {
    const { undoSteps } = this.store.getState();
    const lastStep = undoSteps.at(-1);
    const isNoteEdit = ({ reviewChanges }: HistoryStep): boolean =>
      reviewChanges.some(({ changes }) => 'note' in changes);
    // A note is saved on each keystroke, and undone as a whole.
    if (lastStep && lastStep.target.id === step.target.id && isNoteEdit(lastStep) && isNoteEdit(step)) {
      const reviewChanges = step.reviewChanges.map((change) => {
        const first = lastStep.reviewChanges.find(
          ({ previousReview }) => previousReview.id === change.previousReview.id,
        );
        return { ...(first ?? change), changes: change.changes };
      });
      this.store.setState({ undoSteps: undoSteps.with(-1, { ...step, reviewChanges }), redoSteps: [] });
    } else this.store.setState({ undoSteps: [...undoSteps, step], redoSteps: [] });
    return this.#saveStep(step, (review, { changes }, stamp) => editReview(review, changes, stamp));
  }

  /** Applies `transform` to the current version of each of the step's reviews whose photo still exists. */
  #saveStep(
    { reviewChanges }: HistoryStep,
    transform: (review: Review, change: ReviewChange, stamp: EditStamp) => Review,
  ): Promise<void> {
    const { store, reportError } = this.#session;
    const author = store.state.getState().survey?.reviewerName ?? '';
    const stamp = { replicaId: this.#replicaId, author, timestamp: Date.now() };
    const reviewsByPhotoId = new Map<string, Review[]>();
    for (const [photoId, changes] of Map.groupBy(reviewChanges, (change) => change.photoId)) {
      const reviews = this.#findPhoto(photoId)?.reviews;
      if (!reviews) continue;
      const getCurrentReview = ({ previousReview }: ReviewChange): Review =>
        reviews.find(({ id }) => id === previousReview.id) ?? previousReview;
      reviewsByPhotoId.set(
        photoId,
        changes.map((change) => transform(getCurrentReview(change), change, stamp)),
      );
    }
    return saveReviews(store, reviewsByPhotoId).catch(reportError);
  }
}
