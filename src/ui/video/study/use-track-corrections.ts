import { useState } from 'react';
import type { StudyTrack } from '../../../counting/study/journeys.ts';
import { createTrackReview, updateTrackReviews, type TrackCorrection } from '../../../counting/track-reviews.ts';
import type { UpdateVideo } from './use-study.ts';

export interface TrackCorrections {
  correctTrack(track: StudyTrack, correction: TrackCorrection): void;
  joinTracks(earlier: StudyTrack, later: StudyTrack): void;
  /** Undefined if there is nothing to undo. */
  undoCorrection?(): void;
}

/** Saves corrections of a study's tracks, with an undo stack that lasts as long as the component. */
export function useTrackCorrections(updateVideo: UpdateVideo): TrackCorrections {
  const [undoStack, setUndoStack] = useState<[StudyTrack, TrackCorrection][]>([]);
  const saveCorrection = ({ file, trackIndex }: StudyTrack, correction: TrackCorrection): void =>
    updateVideo(file.video, ({ trackReviews }) => ({
      trackReviews: updateTrackReviews(trackReviews, file.source!.trackingResult, trackIndex, correction),
    }));
  const correctTrack = (track: StudyTrack, correction: TrackCorrection): void => {
    const keys = Object.keys(correction) as (keyof TrackCorrection)[];
    setUndoStack([...undoStack, [track, Object.fromEntries(keys.map((key) => [key, track.reviews.at(-1)?.[key]]))]]);
    saveCorrection(track, correction);
  };
  const undoCorrection = (): void => {
    saveCorrection(...undoStack.at(-1)!);
    setUndoStack(undoStack.slice(0, -1));
  };
  return {
    correctTrack,
    joinTracks(earlier, later) {
      // The later track needs a review for the link to refer to.
      const successor = later.reviews[0] ?? createTrackReview(later.file.source!.trackingResult, later.trackIndex);
      saveCorrection(later, {});
      correctTrack(earlier, { successorId: successor.id });
    },
    undoCorrection: undoStack.length > 0 ? undoCorrection : undefined,
  };
}
