import { Film } from 'lucide-react';
import type { ReactNode } from 'react';
import { formatTimecode } from '../../core/timecode.ts';
import type { Photo } from '../../survey/survey.ts';
import { showVideo } from '../state/selection.ts';
import { useSurvey } from '../state/use-survey.ts';

/** Opens the video that `photo` is a frame of, at that frame. Renders nothing if the survey has no such video. */
export function ShowInVideoButton({ photo: { frame } }: { photo: Photo }): ReactNode {
  const video = useSurvey(({ videos }) => videos.find(({ fingerprint }) => fingerprint === frame?.videoFingerprint));
  return (
    video && (
      <button onClick={() => showVideo(video.id, frame!.time)}>
        <Film /> Video at {formatTimecode(frame!.time!, 1)}
      </button>
    )
  );
}
