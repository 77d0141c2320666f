import { Film, Plus } from 'lucide-react';
import { lazy, Suspense, type ReactNode } from 'react';
import type { Video } from '../../survey/survey.ts';
import { FilePicker } from '../common/FilePickers.tsx';
import { importFiles } from '../state/import-files.ts';
import { useSelection } from '../state/selection.ts';
import { useSession } from '../state/session.ts';
import { useOriginalFile, useSurvey } from '../state/use-survey.ts';
import { LinkOriginalsPrompt } from '../survey/LinkOriginals.tsx';
import { useOpenVideo } from './use-open-video.ts';
import { useVideoStatuses } from './use-video-statuses.ts';
import './video.css';
import { VideoChooser } from './VideoChooser.tsx';
import { VideoWorkspace } from './VideoWorkspace.tsx';

const StudyView = lazy(async () => ({ default: (await import('./study/StudyView.tsx')).StudyView }));

function SelectedVideo({
  surveyId,
  video,
  chooser,
  onOpenStudy,
}: {
  surveyId: string;
  video: Video;
  chooser: ReactNode;
  onOpenStudy(): void;
}): ReactNode {
  const file = useOriginalFile(video);
  const { openedVideo, error } = useOpenVideo(surveyId, video.id, file) ?? {};
  const header = (
    <>
      {chooser}
      {error && (
        <p className="notice error" role="alert">
          {error}
        </p>
      )}
      {file === null && (
        <LinkOriginalsPrompt item={video}>
          To show or track {video.path}, Speck needs the file again.
        </LinkOriginalsPrompt>
      )}
    </>
  );
  if (openedVideo)
    return <VideoWorkspace {...openedVideo} path={video.path} header={header} onOpenStudy={onOpenStudy} />;
  return <div className="empty-state video-unopened">{error || file === null ? header : 'Opening the video…'}</div>;
}

function SurveyVideos({ surveyId, videos }: { surveyId: string; videos: readonly Video[] }): ReactNode {
  const videoId = useSelection((selection) => selection.videoId);
  const video = videos.find(({ id }) => id === videoId) ?? videos[0]!;
  const chooser = <VideoChooser video={video} videos={videos} statuses={useVideoStatuses(surveyId, videos)} />;
  const studyVideoId = useSelection((selection) => selection.studyVideoId);
  if (studyVideoId === video.id)
    return (
      <Suspense>
        <StudyView
          surveyId={surveyId}
          videos={videos}
          referenceVideoId={video.id}
          onClose={() => useSelection.setState({ studyVideoId: undefined })}
        />
      </Suspense>
    );
  return (
    <SelectedVideo
      key={video.id}
      surveyId={surveyId}
      video={video}
      chooser={chooser}
      onOpenStudy={() => useSelection.setState({ studyVideoId: video.id })}
    />
  );
}

export function VideoScreen(): ReactNode {
  const session = useSession();
  const surveyId = useSurvey(({ survey }) => survey?.id);
  const videos = useSurvey((state) => state.videos);
  if (videos.length > 0) return <SurveyVideos key={surveyId} surveyId={surveyId!} videos={videos} />;
  return (
    <div className="empty-state">
      <Film className="empty-icon" />
      <h2>Count traffic in a video</h2>
      <p className="muted">
        Drop an MP4, MOV or WebM file of any length. Speck tracks every vehicle and person in it, and you draw gates
        across the road to count them. Nothing is uploaded.
      </p>
      <FilePicker onPick={(entries) => importFiles(session, entries)} className="primary">
        <Plus /> Add a video
      </FilePicker>
    </div>
  );
}
