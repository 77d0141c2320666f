import { useEffect, useEffectEvent, useMemo, useState } from 'react';
import { useStore } from 'zustand';
import { needsPreparation, prepareStudyVideos } from '../../../app/traffic-study.ts';
import type { VideoAnalysisStore } from '../../../app/video-analysis-store.ts';
import { getErrorMessage } from '../../../core/errors.ts';
import { computeStudy, findStudyFrame, type Study } from '../../../counting/study/study.ts';
import type { StudyVideo } from '../../../counting/study/timeline.ts';
import type { Video } from '../../../survey/survey.ts';
import { showErrorToast } from '../../common/toasts.ts';
import { useSession } from '../../state/session.ts';

/** Saves a change to the analysis of one of the study's videos, and reports a failure. */
export type UpdateVideo = (video: StudyVideo, change: Parameters<VideoAnalysisStore['updateAnalysis']>[0]) => void;

interface LoadedVideos {
  videos: StudyVideo[];
  updateVideo: UpdateVideo;
}

export type StudyState =
  | { status: 'loading' }
  | { status: 'failed'; message: string }
  | { status: 'ready'; study: Study; isPreparing: boolean; updateVideo: UpdateVideo };

/** Mirrors the analyses of `items`. Returns an error message if one cannot be loaded. */
function useStudyVideos(surveyId: string, items: readonly Video[]): LoadedVideos | string | undefined {
  const session = useSession();
  const [result, setResult] = useState<LoadedVideos | string>();
  useEffect(() => {
    const abort = new AbortController();
    const loadVideos = async (): Promise<void> => {
      const stores: VideoAnalysisStore[] = [];
      for (const { id } of items) stores.push(await session.videoAnalyses.openAnalysis(surveyId, id));
      if (abort.signal.aborted) return;
      const updateVideo: UpdateVideo = ({ id }, change) =>
        void stores
          .find(({ videoId }) => videoId === id)!
          .updateAnalysis(change)
          .catch(showErrorToast);
      const publishVideos = (): void => {
        const videos = items.map(({ id, path }, index) => ({ id, path, analysis: stores[index]!.store.getState() }));
        setResult({ videos, updateVideo });
      };
      for (const { store } of stores) abort.signal.addEventListener('abort', store.subscribe(publishVideos));
      publishVideos();
    };
    loadVideos().catch((error: unknown) => setResult(getErrorMessage(error)));
    return () => abort.abort();
  }, [session, surveyId, items]);
  return result;
}

/** Counts the junction that is drawn on one video in all of `items`, and reads their clocks and alignments first. */
export function useStudy(surveyId: string, items: readonly Video[], referenceVideoId: string): StudyState {
  const session = useSession();
  const loaded = useStudyVideos(surveyId, items);
  const videos = typeof loaded === 'object' ? loaded.videos : undefined;
  const study = useMemo(() => {
    const reference = videos?.find(({ id }) => id === referenceVideoId);
    const frame = reference && findStudyFrame(reference);
    return frame && computeStudy(videos!, frame);
  }, [videos, referenceVideoId]);

  // Preparation is repeated when a run ends or an original is linked, and not when it stores its own results.
  const originalsVersion = useStore(session.store.originals.versionStore, ({ version }) => version);
  const runStates = videos?.map(({ id, analysis }) => [id, analysis.trackingResult?.isComplete]);
  const preparationKey = study && [originalsVersion, runStates].join();
  const [preparedKey, setPreparedKey] = useState<string>();
  const prepareVideos = useEffectEvent((signal: AbortSignal) =>
    prepareStudyVideos(session, videos!, study!.frame, signal),
  );
  useEffect(() => {
    if (preparationKey === undefined) return;
    const abort = new AbortController();
    void prepareVideos(abort.signal)
      .catch((error: unknown) => abort.signal.aborted || showErrorToast(error))
      .then(() => abort.signal.aborted || setPreparedKey(preparationKey));
    return () => abort.abort();
  }, [preparationKey]);

  if (loaded === undefined) return { status: 'loading' };
  if (typeof loaded === 'string') return { status: 'failed', message: loaded };
  if (!study)
    return { status: 'failed', message: 'A study needs two or more arms, drawn on a tracked part of the video.' };
  const isPreparing =
    preparedKey !== preparationKey && loaded.videos.some((video) => needsPreparation(video, study.frame));
  return { status: 'ready', study, isPreparing, updateVideo: loaded.updateVideo };
}
