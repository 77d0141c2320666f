import { ListChecks, RotateCw } from 'lucide-react';
import { useEffect, useMemo, type ReactNode } from 'react';
import { useStore } from 'zustand';
import { applyTrackReviews } from '../../counting/track-reviews.ts';
import { getReviewableObservations } from '../../results/survey-results.ts';
import { findExclusionReason, type ExclusionReason } from '../../results/video-finds.ts';
import { updateVideo } from '../../storage/frames.ts';
import { formatCount } from '../common/format.ts';
import { showScreen } from '../common/navigation.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useSession, useSettings } from '../state/session.ts';
import { useSurvey } from '../state/use-survey.ts';
import { MaskControls, type MaskEditor } from '../survey/OverlayMasks.tsx';
import type { OpenedVideo } from './use-open-video.ts';

const EXCLUSION_TEXTS: Record<ExclusionReason, string> = {
  study: 'Off, since this survey counts traffic.',
  gates: 'Off, since this video has gates.',
  traffic: 'Off, since this video shows traffic.',
  crowd: 'Off, since this video shows a crowd.',
};

/** Keeps the video's finds up to date, and renders their status and the masks' controls. */
export function FindsPanel({ analysisStore, file, maskEditor }: OpenedVideo & { maskEditor: MaskEditor }): ReactNode {
  const { store, videoFinds } = useSession();
  const { surveyId, videoId, key } = analysisStore;
  const { trackingResult, trackReviews, masks, zones, correctedStartTime } = useStore(analysisStore.store);
  const update = useStore(videoFinds.store, (updates) => updates[key]);
  const video = useSurvey(({ videos }) => videos.find(({ id }) => id === videoId));
  const findCount = useSurvey(({ survey, photos }) =>
    photos
      .filter(({ frame }) => frame && frame.videoFingerprint === video?.fingerprint)
      .reduce((sum, photo) => sum + getReviewableObservations(photo, survey!.filter).length, 0),
  );
  const liveMasks = useSettings((settings) => settings.liveMasks) ?? [];
  const workflow = useSurvey(({ survey }) => survey?.workflow);
  const reason = useMemo(
    () =>
      trackingResult && findExclusionReason(applyTrackReviews(trackingResult, trackReviews, masks), zones, workflow),
    [trackingResult, trackReviews, masks, zones, workflow],
  );
  const choice = video?.addsPeople;
  useEffect(
    () => void videoFinds.updateFinds(analysisStore),
    [videoFinds, analysisStore, file, trackingResult, trackReviews, masks, correctedStartTime, reason, choice],
  );

  return (
    <section className="stack" aria-label="Finds" aria-busy={update !== undefined && !update.error}>
      <div className="field">
        <label className="row">
          <input
            type="checkbox"
            checked={choice ?? (workflow !== 'traffic' && !reason)}
            onChange={({ target }) =>
              updateVideo(store, surveyId, videoId, { addsPeople: target.checked }).catch(showErrorToast)
            }
          />
          Add people to Review
        </label>
        {findCount > 0 && (
          <button onClick={() => showScreen('review')}>
            <ListChecks /> {formatCount(findCount, 'find')}
          </button>
        )}
      </div>
      {choice === undefined && reason && <small className="muted">{EXCLUSION_TEXTS[reason]}</small>}
      {update?.progress !== undefined && <progress aria-label="Finds saved" value={update.progress} />}
      {update?.error && (
        <div className="notice error field" role="alert">
          Not all of the people are in Review. {update.error}
          <button onClick={() => void videoFinds.updateFinds(analysisStore)}>
            <RotateCw /> Retry
          </button>
        </div>
      )}
      <MaskControls editor={maskEditor}>
        {liveMasks.length > 0 && !masks?.length && (
          <button onClick={() => maskEditor.updateMasks(() => liveMasks)}>Use Live's masks</button>
        )}
      </MaskControls>
    </section>
  );
}
