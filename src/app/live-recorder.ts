import { formatClockTime, toLocalClockTime } from '../core/clock-time.ts';
import { getErrorMessage } from '../core/errors.ts';
import { createStore } from '../core/store.ts';
import { createWarning } from '../geo/position-problems.ts';
import { deleteUnreviewedFrames } from '../storage/frames.ts';
import { createSurvey, updateSurvey } from '../storage/surveys.ts';
import { generateId } from '../survey/survey.ts';
import { LiveFindSelector, type FrameRequest } from '../tracking/live-find-selector.ts';
import type { LiveTrack } from '../tracking/live-tracker.ts';
import { getDefaultThreshold } from '../tracking/track.ts';
import { needsNewSurvey } from './add-files.ts';
import { appErrors } from './errors.ts';
import { encodeFrame, saveFramePhoto } from './frame-photo.ts';
import type { LiveResult } from './live-session.ts';
import type { SurveySession } from './survey-session.ts';

/** For one survey. Beyond `imageBytes`, a frame keeps only its preview and its crops, which take about 40 kB. */
export const LIVE_STORAGE_LIMITS = { imageBytes: 300e6, frameCount: 2000 };
/** Bounds the memory if saving is slower than new tracks appear. Such a track is saved from a later frame. */
const MAX_PENDING_FRAME_COUNT = 8;

export interface LiveRecorderState {
  savedTrackCount: number;
  /** Why the latest frame was not saved. */
  error?: string;
}

/** Saves the tracks of a live search as finds of the open survey, while it runs. */
export class LiveRecorder {
  readonly store = createStore<LiveRecorderState>({ savedTrackCount: 0 });
  readonly #session: SurveySession;
  readonly #selector = new LiveFindSelector();
  readonly #savedFrames = new WeakMap<FrameRequest, { surveyId: string; photoId: string }>();
  #queue = Promise.resolve();
  #pendingCount = 0;
  #surveyId?: string;

  constructor(session: SurveySession) {
    this.#session = session;
  }

  /** `tracks` are those of `result` that qualify as finds. The result's frame may be closed once this returns. */
  addResult(result: LiveResult, tracks: readonly LiveTrack[]): void {
    if (this.#pendingCount >= MAX_PENDING_FRAME_COUNT) return;
    const requests = this.#selector.selectFrames(result.frame.capturedAt / 1000, tracks);
    if (requests.length === 0) return;
    const { width, height } = result.frame.image;
    const image = encodeFrame(result.frame.image);
    const capturedAt = new Date(Date.now() - (performance.now() - result.frame.capturedAt));
    const clockText = formatClockTime(toLocalClockTime(capturedAt), 'iso');

    const saveFrame = async (request: FrameRequest): Promise<void> => {
      const { store } = this.#session;
      const surveyId = await this.#openSurvey();
      const liveFrames = store.state.getState().photos.filter(({ frame }) => frame && !frame.videoFingerprint);
      if (liveFrames.length >= LIVE_STORAGE_LIMITS.frameCount)
        throw appErrors.createError('too-many-live-frames', { frameCount: liveFrames.length });
      const photoId = await saveFramePhoto(this.#session, {
        surveyId,
        item: {
          path: `Live ${clockText.replace('T', ' ').replaceAll(':', '.')}.jpg`,
          fingerprint: `live-${generateId()}${generateId()}`,
          frame: {},
        },
        image: await image,
        storesImage: liveFrames.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0) < LIVE_STORAGE_LIMITS.imageBytes,
        // A hit that passed a lowered live threshold must not be hidden by the survey's.
        objects: request.tracks.map(({ box, confidence, classIndex }) => ({
          ...box,
          score: Math.max(confidence, getDefaultThreshold(result.model, classIndex)),
          classIndex,
        })),
        sourceSize: { width, height },
        model: result.model,
        getGeoreference: (size) => ({
          kind: 'camera',
          size,
          capturedAt: clockText,
          warning: createWarning('live-frame'),
        }),
      });
      this.#savedFrames.set(request, { surveyId, photoId });
      const replaced = request.replaces && this.#savedFrames.get(request.replaces);
      if (replaced) await deleteUnreviewedFrames(store, replaced.surveyId, [replaced.photoId]);
      const addedCount = replaced ? 0 : request.tracks.length;
      this.store.setState(({ savedTrackCount }) => ({
        savedTrackCount: savedTrackCount + addedCount,
        error: undefined,
      }));
    };
    for (const request of requests) {
      this.#pendingCount++;
      this.#queue = this.#queue
        .then(() => (this.#isReviewed(request.replaces) ? undefined : saveFrame(request)))
        .catch((error: unknown) => {
          this.#selector.retryFrame(request);
          this.store.setState({ error: getErrorMessage(error) });
        })
        .finally(() => this.#pendingCount--);
    }
  }

  /** A frame that has a review is not replaced by a better one. */
  #isReviewed(request: FrameRequest | undefined): boolean {
    const photoId = request && this.#savedFrames.get(request)?.photoId;
    return this.#session.store.state.getState().photos.some(({ id, reviews }) => id === photoId && reviews.length > 0);
  }

  /** Resolves to the ID of the open survey, or of a new one if new photos would begin one. */
  async #openSurvey(): Promise<string> {
    const { store } = this.#session;
    await this.#session.waitUntilLoaded();
    const { survey } = store.state.getState();
    if (survey && survey.id === this.#surveyId) return survey.id;
    if (survey?.isSample || needsNewSurvey(store, [])) await createSurvey(store, { workflow: survey?.workflow });
    else await updateSurvey(store, { openedAt: Date.now() });
    return (this.#surveyId = store.getOpenSurveyId());
  }
}
