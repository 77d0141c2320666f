import { useState, type ReactNode } from 'react';
import { formatClockTime } from '../../../core/clock-time.ts';
import { findJoinCandidates, findNextSample, getPassageOutcome, isTruncated } from '../../../counting/study/checks.ts';
import type { Passage } from '../../../counting/study/passages.ts';
import type { Study } from '../../../counting/study/study.ts';
import type { StudySummary } from '../../../counting/study/summary.ts';
import { getArmName, TURN_LABELS } from '../../../export/traffic/study-tables.ts';
import { describeSample } from '../../../export/traffic/study-text.ts';
import type { PathScene } from './PathStage.tsx';
import type { TrackCorrections } from './use-track-corrections.ts';

/** A button with a keyboard shortcut. */
export interface CheckAction {
  key: string;
  label: string;
  run(): void;
  /** Whether it may be repeated quickly, because it decides nothing. */
  isNavigation?: boolean;
}

/** The current item of a check: what to show, and what the user can decide. */
export interface CheckStep {
  description: ReactNode;
  scene?: PathScene;
  actions: CheckAction[];
}

export const HIGHLIGHT_COLOR = '#ffe11a';
const CANDIDATE_COLOR = '#4cf0ff';

/** Returns a scene that highlights `passage` at a clock time within its journey. */
function createPassageScene({ journey }: Passage, time: number): PathScene {
  const { file } = journey.tracks.findLast(({ start }) => start.time <= time) ?? journey.tracks[0]!;
  return { file, time: time - file.range.start, paths: [{ journey, color: HIGHLIGHT_COLOR, isHighlighted: true }] };
}

export function useUnfinishedStep(study: Study, passages: Passage[], corrections: TrackCorrections): CheckStep {
  const [position, setPosition] = useState(0);
  const [selection, setSelection] = useState<{ passage?: Passage; candidateIndex: number }>({ candidateIndex: 0 });
  const index = Math.min(position, passages.length - 1);
  const passage = passages[index];
  if (!passage) return { description: 'Every track that entered or left has a movement, or was ended.', actions: [] };

  const { entry, exit, journey } = passage;
  const { arms } = study.junction;
  const lastTrack = journey.tracks.at(-1)!;
  const candidates = findJoinCandidates(study, passage);
  const candidateIndex = selection.passage === passage ? selection.candidateIndex : 0;
  const candidate = candidates[candidateIndex];
  const knownArm = arms[(entry ?? exit)!.armIndex]!.zone;
  const time = entry ? lastTrack.end.time : journey.tracks[0]!.start.time;
  const scene = createPassageScene(passage, time);
  if (candidate) scene.paths.push({ journey: candidate, color: CANDIDATE_COLOR, isHighlighted: true });

  const actions: (CheckAction | false | undefined)[] = [
    candidate && {
      key: 'j',
      label: 'Join to the blue track',
      run: () => corrections.joinTracks(lastTrack, candidate.tracks[0]!),
    },
    candidates.length > 1 && {
      key: 'o',
      label: 'Other blue track',
      isNavigation: true,
      run: () => setSelection({ passage, candidateIndex: (candidateIndex + 1) % candidates.length }),
    },
    ...arms.map(({ zone }, armIndex) => ({
      key: String(armIndex + 1),
      label: `${entry ? 'Left by' : 'Came from'} ${zone.name}`,
      run() {
        const [from, to] = entry ? [knownArm, zone] : [zone, knownArm];
        corrections.correctTrack(lastTrack, { movement: { fromArmId: from.id, toArmId: to.id } });
      },
    })),
    { key: 'e', label: 'End it: no movement', run: () => corrections.correctTrack(lastTrack, { movement: null }) },
    index > 0 && { key: 'p', label: 'Previous', isNavigation: true, run: () => setPosition(index - 1) },
    index < passages.length - 1 && { key: 'n', label: 'Next', isNavigation: true, run: () => setPosition(index + 1) },
  ];
  const gapSeconds = candidate ? candidate.tracks[0]!.start.time - time : 0;
  const description = (
    <>
      <strong>
        {index + 1} of {passages.length}: {journey.label}, {formatClockTime(time, 'seconds')}.
      </strong>{' '}
      {entry ? `It entered by ${knownArm.name} and never left.` : `It left by ${knownArm.name} without entering.`}
      {isTruncated(study, passage) && ` Filming ${entry ? 'stopped' : 'started'} while it was in the junction.`}
      {candidate &&
        ` The blue track (${candidate.label}) starts ${Math.abs(gapSeconds).toFixed(1)} s ${gapSeconds < 0 ? 'earlier' : 'later'}.`}
    </>
  );
  return { description, scene, actions: actions.filter((action) => !!action) };
}

export function createSampleStep({ study, getClass }: StudySummary, corrections: TrackCorrections): CheckStep {
  const passage = findNextSample(study);
  if (!passage) return { description: `No counted vehicle is left to check. ${describeSample(study)}`, actions: [] };
  const { fromArmIndex, toArmIndex, turnType } = passage.movement!;
  const recordCheck = (isCorrect: boolean): void =>
    corrections.correctTrack(passage.journey.tracks[0]!, {
      sampleCheck: { isCorrect, outcome: getPassageOutcome(study, passage) },
    });
  return {
    description: (
      <>
        <strong>
          {passage.journey.label} ({getClass(passage).name}), from {getArmName(study, fromArmIndex)} to{' '}
          {getArmName(study, toArmIndex)}: {TURN_LABELS[turnType].toLowerCase()}.
        </strong>{' '}
        Play it with <kbd>K</kbd>. Are its movement and its class correct?
        <span className="muted sample-result">{describeSample(study)}</span>
      </>
    ),
    scene: createPassageScene(passage, passage.time),
    actions: [
      { key: 'y', label: 'Correct', run: () => recordCheck(true) },
      { key: 'x', label: 'Wrong', run: () => recordCheck(false) },
    ],
  };
}
