import { useEffect, useState } from 'react';
import { useShallow } from 'zustand/shallow';
import type { SurveySession } from '../../app/survey-session.ts';
import { getAnalysisKey } from '../../app/video-analysis-store.ts';
import type { Video } from '../../survey/survey.ts';
import { useSession, useTrackingRuns } from '../state/session.ts';

export type VideoStatus = 'waiting' | 'tracking' | 'tracked' | 'unfinished' | 'failed' | 'not tracked';

async function loadStoredStatus(session: SurveySession, surveyId: string, videoId: string): Promise<VideoStatus> {
  const { trackingResult, error } = (await session.videoAnalyses.openAnalysis(surveyId, videoId)).store.getState();
  if (trackingResult?.isComplete) return 'tracked';
  if (error) return 'failed';
  return trackingResult ? 'unfinished' : 'not tracked';
}

/** Returns each video's status, or undefined while it is loading. */
export function useVideoStatuses(surveyId: string, videos: readonly Video[]): (VideoStatus | undefined)[] {
  const session = useSession();
  const runStatuses = useTrackingRuns(
    useShallow((runs) =>
      videos.map(({ id }): VideoStatus | undefined => {
        const run = runs[getAnalysisKey(surveyId, id)];
        return run && (run.stage === 'waiting' ? 'waiting' : 'tracking');
      }),
    ),
  );
  const [storedStatuses, setStoredStatuses] = useState<Record<string, VideoStatus>>({});
  useEffect(() => {
    // RunPanel already shows the status of a single video.
    if (videos.length === 1) return;
    let isCurrent = true;
    // Load sequentially and retain nothing: the tracks of a long video take tens of megabytes.
    void (async () => {
      for (const { id } of videos.filter((_, index) => !runStatuses[index])) {
        const status = await loadStoredStatus(session, surveyId, id).catch((): VideoStatus => 'failed');
        if (!isCurrent) return;
        setStoredStatuses((statuses) => ({ ...statuses, [id]: status }));
      }
    })();
    return () => void (isCurrent = false);
  }, [session, surveyId, videos, runStatuses]);
  return videos.map(({ id }, index) => runStatuses[index] ?? storedStatuses[id]);
}
