import { useMemo } from 'react';
import { DEFAULT_DETECTION_SETTINGS } from '../../detection/settings.ts';
import type { Photo } from '../../survey/survey.ts';
import { useQueue } from '../state/session.ts';

/** Returns `photo` with the partial detections of its first run while that is in progress, and otherwise unchanged. */
export function usePartialResults(photo: Photo): Photo {
  const job = useQueue((state) => (photo.run ? undefined : state.runningJobs[photo.id]));
  const model = job?.model;
  const { width, height } = job?.progress?.size ?? {};
  const detections = job?.progress?.detections;
  return useMemo(() => {
    if (!model || !detections) return photo;
    const size = { width: width!, height: height! };
    return {
      ...photo,
      run: {
        id: 'partial',
        finishedAt: 0,
        model,
        settings: { ...DEFAULT_DETECTION_SETTINGS, minScore: model.thresholds.minScore },
        size,
        detections,
      },
    };
  }, [photo, model, width, height, detections]);
}
