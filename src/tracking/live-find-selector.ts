import type { LiveTrack } from './live-tracker.ts';

/** The tracks for which the current frame is to be saved. */
export interface FrameRequest {
  tracks: LiveTrack[];
  /** The earlier request for the same tracks, which this frame shows better. */
  replaces?: FrameRequest;
}

/** A frame is replaced only this soon after the first, so that a find that has been reported keeps its name. */
const REPLACEMENT_SECONDS = 10;
/** The factor by which the tracks' view quality must improve. It bounds the number of replacements. */
const MIN_QUALITY_GAIN = 1.3;
/** Longer than a track can go undetected. */
const ENTRY_TIMEOUT_SECONDS = 60;
const RETRY_SECONDS = 2;

/** Track IDs restart with another model or frame size. */
function getTrackKey({ id, startTime }: LiveTrack): string {
  return `${id} ${startTime}`;
}

function sumViewQuality(tracks: readonly LiveTrack[]): number {
  return tracks.reduce((sum, { viewQuality }) => sum + viewQuality, 0);
}

/** Chooses the frames of a live source to save: each track's first, and then a clearly better one in its place. */
export class LiveFindSelector {
  readonly #entriesByKey = new Map<string, { request: FrameRequest; firstTime: number; lastTime: number }>();
  #time = 0;
  #retryTime = -Infinity;

  /** `time` is in seconds. Each track is in at most one of the returned requests. */
  selectFrames(time: number, tracks: readonly LiveTrack[]): FrameRequest[] {
    this.#time = time;
    for (const track of tracks) {
      const entry = this.#entriesByKey.get(getTrackKey(track));
      if (entry) entry.lastTime = time;
    }
    for (const [key, { lastTime }] of this.#entriesByKey)
      if (time - lastTime > ENTRY_TIMEOUT_SECONDS) this.#entriesByKey.delete(key);
    if (time < this.#retryTime) return [];

    const detected = tracks.filter(({ viewQuality }) => viewQuality > 0);
    const groups = Map.groupBy(detected, (track) => this.#entriesByKey.get(getTrackKey(track))?.request);
    return [...groups].flatMap(([replaces, members]) => {
      const firstTime = this.#entriesByKey.get(getTrackKey(members[0]!))?.firstTime ?? time;
      const isDue =
        !replaces ||
        (time - firstTime <= REPLACEMENT_SECONDS &&
          members.length === replaces.tracks.length &&
          sumViewQuality(members) >= MIN_QUALITY_GAIN * sumViewQuality(replaces.tracks));
      if (!isDue) return [];
      const request = { tracks: members, replaces };
      for (const track of members) this.#entriesByKey.set(getTrackKey(track), { request, firstTime, lastTime: time });
      return request;
    });
  }

  /** Reverts `request`, which could not be saved, so that its tracks are selected again after a pause. */
  retryFrame(request: FrameRequest): void {
    this.#retryTime = this.#time + RETRY_SECONDS;
    for (const [key, entry] of this.#entriesByKey) {
      if (entry.request !== request) continue;
      if (request.replaces) entry.request = request.replaces;
      else this.#entriesByKey.delete(key);
    }
  }
}
