import { useMemo, useState, type ReactNode } from 'react';
import { formatClockTime } from '../../../core/clock-time.ts';
import { listUnfinishedPassages } from '../../../counting/study/checks.ts';
import type { Study } from '../../../counting/study/study.ts';
import type { StudySummary } from '../../../counting/study/summary.ts';
import { getArmName, TURN_LABELS } from '../../../export/traffic/study-tables.ts';
import { getMovementColor } from '../../../export/traffic/turning-diagram.ts';
import type { Video } from '../../../survey/survey.ts';
import { useRepeatDetector } from '../../common/repeat-guard.ts';
import { useShortcuts } from '../../common/use-shortcuts.ts';
import {
  createSampleStep,
  HIGHLIGHT_COLOR,
  useUnfinishedStep,
  type CheckAction,
  type CheckStep,
} from './check-steps.tsx';
import { PathStage, type PathScene } from './PathStage.tsx';
import type { UpdateVideo } from './use-study.ts';
import { useTrackCorrections, type TrackCorrections } from './use-track-corrections.ts';

/** Above this count, a uniform sample of the paths is drawn. */
const MAX_PATH_COUNT = 4000;
const CROSSWALK_COLOR = '#ff9ad5';

function createOverviewScene({ passages, crosswalkUses, junction, files, frame }: Study): PathScene {
  const paths = [
    ...passages.map(({ journey, movement }) => ({
      journey,
      color: movement ? getMovementColor(junction, movement, true) : HIGHLIGHT_COLOR,
    })),
    ...crosswalkUses.map(({ journey }) => ({ journey, color: CROSSWALK_COLOR })),
  ];
  const stride = Math.ceil(paths.length / MAX_PATH_COUNT);
  const file = files.find(({ video }) => video === frame.video)!;
  return { file, time: frame.time, paths: paths.filter((_, index) => index % stride === 0) };
}

function PathLegend({ study }: { study: Study }): ReactNode {
  const { junction, passages } = study;
  const entries = [
    ...junction.movements
      .filter((movement) => passages.some((passage) => passage.movement === movement))
      .map((movement) => [
        getMovementColor(junction, movement, true),
        `From ${getArmName(study, movement.fromArmIndex)}: ${TURN_LABELS[movement.turnType].toLowerCase()}`,
      ]),
    [HIGHLIGHT_COLOR, 'No movement'],
    [CROSSWALK_COLOR, 'On a crossing, counted at the dashed line'],
  ];
  return (
    <ul className="path-legend">
      {entries.map(([color, text], index) => (
        <li key={index}>
          <span className="swatch" style={{ background: color }} /> {text}
        </li>
      ))}
    </ul>
  );
}

/** Lists the stored joins, assignments and endings, each with a button that removes it. */
function DecisionList({ study, corrections }: { study: Study; corrections: TrackCorrections }): ReactNode {
  const decisions = study.journeys
    .flatMap(({ tracks }) => tracks)
    .flatMap((track) => {
      const review = track.reviews.find(({ movement, successorId }) => movement !== undefined || successorId);
      if (!review) return [];
      const action = review.movement ? 'assigned' : review.successorId ? 'joined' : 'ended';
      return { track, text: `${track.label}, ${formatClockTime(track.end.time, 'seconds')}: ${action}` };
    });
  if (decisions.length === 0) return null;
  return (
    <details>
      <summary>Your decisions ({decisions.length})</summary>
      {decisions.map(({ track, text }) => (
        <div key={`${track.file.video.id}/${track.trackIndex}`} className="field">
          {text}
          <button
            className="plain"
            aria-label={`Remove ${text}`}
            onClick={({ detail }) =>
              detail < 2 && corrections.correctTrack(track, { movement: undefined, successorId: undefined })
            }
          >
            Remove
          </button>
        </div>
      ))}
    </details>
  );
}

interface StudyCheckProps {
  summary: StudySummary;
  surveyId: string;
  videos: readonly Video[];
  updateVideo: UpdateVideo;
}

/** All paths over a frame, the unfinished tracks, and the random sample. */
export function StudyCheck({ summary, surveyId, videos, updateVideo }: StudyCheckProps): ReactNode {
  const { study } = summary;
  const [mode, setMode] = useState<'paths' | 'unfinished' | 'sample'>('paths');
  const corrections = useTrackCorrections(updateVideo);
  const overviewScene = useMemo(() => createOverviewScene(study), [study]);
  const unfinishedPassages = useMemo(() => listUnfinishedPassages(study), [study]);
  const unfinishedStep = useUnfinishedStep(study, unfinishedPassages, corrections);
  const step: CheckStep | undefined =
    mode === 'unfinished' ? unfinishedStep : mode === 'sample' ? createSampleStep(summary, corrections) : undefined;
  const { undoCorrection } = corrections;
  const actions = [
    ...(step?.actions ?? []),
    ...(step && undoCorrection ? [{ key: 'u', label: 'Undo', run: undoCorrection, isNavigation: true }] : []),
  ];
  const isRepeat = useRepeatDetector();
  // The second half of a double tap would decide the next item unseen.
  const runAction = ({ key, run, isNavigation }: CheckAction): void => void ((isNavigation || !isRepeat(key)) && run());
  useShortcuts(Object.fromEntries(actions.map((action) => [action.key, () => runAction(action)])));
  const scene = step?.scene ?? overviewScene;
  const video = videos.find(({ id }) => id === scene.file.video.id);
  const modeLabels = { paths: 'All paths', unfinished: `Unfinished (${unfinishedPassages.length})`, sample: 'Sample' };

  return (
    <>
      {video && <PathStage key={video.id} study={study} scene={scene} surveyId={surveyId} video={video} />}
      <aside className="panel video-panel check-panel" aria-label="Checks">
        <div className="row">
          {(['paths', 'unfinished', 'sample'] as const).map((each) => (
            <button key={each} aria-pressed={mode === each} onClick={() => setMode(each)}>
              {modeLabels[each]}
            </button>
          ))}
        </div>
        {step ? <p role="status">{step.description}</p> : <PathLegend study={study} />}
        <div className="check-actions">
          {actions.map((action) => (
            <button
              key={action.key}
              aria-keyshortcuts={action.key}
              onClick={({ detail }) => detail < 2 && runAction(action)}
            >
              <span>{action.label}</span> <kbd aria-hidden>{action.key.toUpperCase()}</kbd>
            </button>
          ))}
        </div>
        {mode === 'unfinished' && <DecisionList study={study} corrections={corrections} />}
      </aside>
    </>
  );
}
