import { Play, Plus, Square, Trash2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { removeItem } from '../../storage/deletion.ts';
import type { Video } from '../../survey/survey.ts';
import { FilePicker } from '../common/FilePickers.tsx';
import { ConfirmDialog } from '../common/PromptDialogs.tsx';
import { trackVideos } from '../state/all-videos.ts';
import { importFiles } from '../state/import-files.ts';
import { offerUndo } from '../state/deletion.ts';
import { showVideo } from '../state/selection.ts';
import { useSession } from '../state/session.ts';
import type { VideoStatus } from './use-video-statuses.ts';

interface VideoListProps {
  videos: readonly Video[];
  /** Parallel to `videos`. */
  statuses: (VideoStatus | undefined)[];
}

function TrackingSummary({ videos, statuses }: VideoListProps): ReactNode {
  const session = useSession();
  const countVideos = (...expectedStatuses: VideoStatus[]): number =>
    statuses.filter((status) => expectedStatuses.includes(status!)).length;
  return (
    <div className="field">
      <span className="muted">
        {countVideos('tracked')} of {videos.length} videos tracked
      </span>
      {countVideos('waiting') > 0 ? (
        <button onClick={() => session.trackingRuns.cancelAllRuns()}>
          <Square /> Stop all
        </button>
      ) : (
        countVideos('unfinished', 'failed', 'not tracked') > 0 && (
          <button onClick={() => void trackVideos(session, videos)}>
            <Play /> Track the rest
          </button>
        )
      )}
    </div>
  );
}

export function VideoChooser({ video, videos, statuses }: VideoListProps & { video: Video }): ReactNode {
  const session = useSession();
  const [isConfirmingRemoval, setIsConfirmingRemoval] = useState(false);
  const isSingleVideo = videos.length === 1;
  return (
    <>
      <div className="video-chooser">
        <select aria-label="Video" value={video.id} onChange={({ target }) => showVideo(target.value)}>
          {videos.map(({ id, path }, index) => (
            <option key={id} value={id}>
              {path}
              {!isSingleVideo && statuses[index] && ` (${statuses[index]})`}
            </option>
          ))}
        </select>
        <FilePicker onPick={(entries) => importFiles(session, entries)}>
          <Plus /> <span className="visually-hidden">Add a video</span>
        </FilePicker>
        <button aria-label="Remove video" title="Remove video" onClick={() => setIsConfirmingRemoval(true)}>
          <Trash2 />
        </button>
        {isConfirmingRemoval && (
          <ConfirmDialog
            title="Remove video"
            onConfirm={() => offerUndo(session, `Removed ${video.path}.`, removeItem(session.store, video.id))}
            onClose={() => setIsConfirmingRemoval(false)}
          >
            The tracks, gates and counts of {video.path} will be deleted. The file itself is not touched.
          </ConfirmDialog>
        )}
      </div>
      {!isSingleVideo && <TrackingSummary videos={videos} statuses={statuses} />}
    </>
  );
}
