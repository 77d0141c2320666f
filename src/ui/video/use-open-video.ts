import { useEffect, useState } from 'react';
import type { SurveySession } from '../../app/survey-session.ts';
import type { VideoAnalysisStore } from '../../app/video-analysis-store.ts';
import { getErrorMessage } from '../../core/errors.ts';
import { VideoFile } from '../../media/video/video-file.ts';
import { VideoPlayer } from '../../media/video/video-player.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useSelection } from '../state/selection.ts';
import { useSession } from '../state/session.ts';

export interface OpenedVideo {
  analysisStore: VideoAnalysisStore;
  player: VideoPlayer;
  /** Undefined if the original is inaccessible or undecodable. Stored results are still shown. */
  file?: File;
}

interface OpenVideoResult {
  openedVideo?: OpenedVideo;
  error?: string;
}

async function openVideo(
  session: SurveySession,
  surveyId: string,
  videoId: string,
  file: File | null,
): Promise<OpenVideoResult> {
  const analysisStore = await session.videoAnalyses.openAnalysis(surveyId, videoId);
  let error: string | undefined;
  const video = await (file ? VideoFile.open(file) : undefined)?.catch(
    (cause: unknown) => void (error = getErrorMessage(cause)),
  );
  const isNew = !analysisStore.store.getState().videoInfo;
  if (video && isNew) {
    analysisStore.updateAnalysis({ videoInfo: video.info }).catch(showErrorToast);
    void session.trackingRuns.ensureVideoTracked(analysisStore, file!);
  }
  const { videoInfo, trackingResult } = analysisStore.store.getState();
  if (!videoInfo) return { error };
  const player = new VideoPlayer(videoInfo, video);
  const { videoId: selectedId, videoTime } = useSelection.getState();
  const hasTarget = selectedId === videoId && videoTime !== undefined;
  player.seek(hasTarget ? videoTime : (trackingResult?.plan.detectionRange.start ?? 0));
  return { openedVideo: { analysisStore, player, file: video && file! }, error };
}

/** Opens a video and its analysis, and starts tracking on first open. Returns undefined while loading. */
export function useOpenVideo(
  surveyId: string,
  videoId: string,
  file: File | null | undefined,
): OpenVideoResult | undefined {
  const session = useSession();
  const [result, setResult] = useState<OpenVideoResult>();
  useEffect(() => {
    if (file === undefined) return;
    let isCurrent = true;
    const pending = openVideo(session, surveyId, videoId, file).catch((error: unknown): OpenVideoResult => ({
      error: getErrorMessage(error),
    }));
    void pending.then((opened) => isCurrent && setResult(opened));
    return () => {
      isCurrent = false;
      void pending.then(({ openedVideo }) => openedVideo?.player.close());
    };
  }, [session, surveyId, videoId, file]);
  return result;
}
