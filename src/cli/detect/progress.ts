import type { SurveySession } from '../../app/survey-session.ts';
import { formatTimecode } from '../../core/timecode.ts';
import { getCountedObservations } from '../../results/survey-results.ts';
import { describeRunLimit } from '../../survey/run-limits.ts';
import type { Photo } from '../../survey/survey.ts';

const BAR_WIDTH = 24;
const PLAIN_LINE_INTERVAL_MILLISECONDS = 30_000;
/** An earlier estimate would mostly measure the startup. */
const MIN_ELAPSED_MILLISECONDS = 3000;

export type TextStream = Pick<NodeJS.WriteStream, 'write'> & Partial<Pick<NodeJS.WriteStream, 'isTTY' | 'columns'>>;

/** File names and error messages may contain terminal control sequences. */
export function escapeControlCharacters(text: string): string {
  return text.replace(/\p{Cc}/gu, ' ');
}

/** Prints a line for each finished photo, with a progress bar on a terminal and an occasional status line elsewhere. */
export class ProgressReporter {
  readonly #stream: TextStream;
  /** By fingerprint: the fraction of a photo that an interrupted run had finished. */
  readonly #restoredFractions = new Map<string, number>();
  readonly #startedAt = performance.now();
  #lastLineAt = this.#startedAt;

  constructor(stream: TextStream) {
    this.#stream = stream;
  }

  markRestored(fingerprint: string, fraction: number): void {
    this.#restoredFractions.set(fingerprint, fraction);
  }

  printLine(text: string): void {
    this.clearBar();
    this.#stream.write(`${escapeControlCharacters(text)}\n`);
    this.#lastLineAt = performance.now();
  }

  clearBar(): void {
    if (this.#stream.isTTY) this.#stream.write('\r\x1b[K');
  }

  /** Reports on the photos that are waiting now, until the returned function is called. */
  watchQueue({ store, photoQueue }: SurveySession): () => void {
    const batchIds = new Set(store.state.getState().photos.flatMap(({ id, state }) => (state === 'waiting' ? id : [])));
    const pendingIds = new Set(batchIds);
    const reportProgress = (): void => {
      const { survey, photos } = store.state.getState();
      const batch = photos.filter(({ id }) => batchIds.has(id));
      for (const photo of batch) {
        if (photo.state === 'waiting' || !pendingIds.delete(photo.id)) continue;
        const limit = photo.run && describeRunLimit(photo.run);
        const restoredFraction = this.#restoredFractions.get(photo.fingerprint) ?? 0;
        const share = restoredFraction < 1 ? `${Math.floor(100 * restoredFraction)}% ` : '';
        const suffix = restoredFraction > 0 ? ` (${share}from the interrupted run)` : '';
        const outcome =
          photo.state === 'done'
            ? `${getCountedObservations(photo, survey!.filter).length} hits${limit ? `, but ${limit}` : ''}${suffix}`
            : 'failed';
        this.printLine(`[${batchIds.size - pendingIds.size}/${batchIds.size}] ${photo.path}: ${outcome}`);
      }
      const { runningJobs } = photoQueue.store.getState();
      this.#printStatus(batch, ({ id }) => (pendingIds.has(id) ? (runningJobs[id]?.progress?.fraction ?? 0) : 1));
    };
    const unsubscribers = [store.state.subscribe(reportProgress), photoQueue.store.subscribe(reportProgress)];
    return () => {
      for (const unsubscribe of unsubscribers) unsubscribe();
      this.clearBar();
    };
  }

  /** Weights each photo by its file size. Restored work takes no time, so it is left out of the estimate. */
  #printStatus(batch: Photo[], getFraction: (photo: Photo) => number): void {
    let [doneBytes, restoredBytes, totalBytes] = [0, 0, 1];
    for (const photo of batch) {
      totalBytes += photo.sizeBytes;
      const restoredFraction = this.#restoredFractions.get(photo.fingerprint) ?? 0;
      restoredBytes += photo.sizeBytes * restoredFraction;
      doneBytes += photo.sizeBytes * Math.max(0, getFraction(photo) - restoredFraction);
    }
    const now = performance.now();
    const elapsed = now - this.#startedAt;
    const fraction = (doneBytes + restoredBytes) / totalBytes;
    const remainingSeconds = ((elapsed / 1000) * (totalBytes - doneBytes - restoredBytes)) / doneBytes;
    const hasEstimate = doneBytes > 0 && elapsed > MIN_ELAPSED_MILLISECONDS;
    const status = `${Math.floor(100 * fraction)}%${hasEstimate ? `, ${formatTimecode(remainingSeconds)} left` : ''}`;
    if (this.#stream.isTTY) {
      const bar = '█'.repeat(Math.round(BAR_WIDTH * fraction)).padEnd(BAR_WIDTH, '░');
      this.#stream.write(`\r${`${bar} ${status}`.slice(0, (this.#stream.columns || 80) - 1)}\x1b[K`);
    } else if (now - this.#lastLineAt > PLAIN_LINE_INTERVAL_MILLISECONDS) this.printLine(status);
  }
}
