import { Merge, Redo2, Split, Undo2 } from 'lucide-react';
import { useRef, type MouseEvent, type ReactNode } from 'react';
import { useStore } from 'zustand';
import { getStatusEdits, type SurveyObject } from '../../results/survey-objects.ts';
import { dedupeClassesByLabel } from '../../results/survey-results.ts';
import type { Observation } from '../../survey/observations.ts';
import { isSplitOff, joinNotes } from '../../survey/reviews.ts';
import type { Photo, ReviewStatus } from '../../survey/survey.ts';
import { formatScore } from '../common/format.ts';
import { useIsStable, useRepeatDetector } from '../common/repeat-guard.ts';
import { useShortcuts } from '../common/use-shortcuts.ts';
import { focusObservation } from '../state/selection.ts';
import { useSession } from '../state/session.ts';
import { useCrop } from './ObservationCrop.tsx';
import './survey.css';
import { useObjectLinks } from './use-object-links.ts';

interface ReviewPanelProps {
  photo: Photo;
  observation: Observation;
  /** The object that `observation` belongs to. */
  object: SurveyObject;
  /** Called after the user has given the object a status other than `unreviewed`. */
  onReview?: (reviewStatus: ReviewStatus) => void;
}

const MAX_NOTE_LENGTH = 2000;
const STATUS_BUTTONS = [
  { status: 'confirmed', text: 'Confirm', key: 'C' },
  { status: 'maybe', text: 'Maybe', key: 'M' },
  { status: 'rejected', text: 'Reject', key: 'X' },
] as const;
const STATUS_TEXTS = { confirmed: 'Confirmed', maybe: 'Maybe', rejected: 'Rejected', unreviewed: 'Reopened' };
const isTouchDevice = matchMedia('(pointer: coarse)').matches;

/** Renders Undo, and Redo while there is an undone step. */
export function UndoButton(): ReactNode {
  const { reviews } = useSession();
  const { undoSteps, redoSteps } = useStore(reviews.store);
  const isRepeat = useRepeatDetector();
  const runCommand = (command: 'undoReview' | 'redoReview'): void => {
    const target = reviews[command]();
    if (target) focusObservation(target);
  };
  const onUndoKey = ({ shiftKey }: KeyboardEvent): void => runCommand(shiftKey ? 'redoReview' : 'undoReview');
  useShortcuts({ z: onUndoKey, 'mod+z': onUndoKey });
  return (
    <span className="undo-buttons">
      {redoSteps.length > 0 && (
        <button
          className="plain"
          onClick={() => isRepeat('redo') || runCommand('redoReview')}
          title="Redo (Shift+Z)"
          aria-label="Redo"
          aria-keyshortcuts="Shift+Z"
        >
          <Redo2 />
        </button>
      )}
      <button
        className="plain"
        disabled={undoSteps.length === 0}
        onClick={() => isRepeat('undo') || runCommand('undoReview')}
        title="Undo (Z)"
        aria-label="Undo"
        aria-keyshortcuts="Z"
      >
        <Undo2 />
      </button>
    </span>
  );
}

/** Lists who gave the object which status, if it is disputed or a reviewer is named. */
function StatusAuthors({ object }: { object: SurveyObject }): ReactNode {
  const edits = getStatusEdits(object);
  const lines = edits.map(({ value, author, timestamp }) => {
    const time = new Date(timestamp).toLocaleString(undefined, { dateStyle: 'short', timeStyle: 'short' });
    return `${STATUS_TEXTS[value]}${author && ` by ${author}`}${timestamp > 0 ? `, ${time}` : ''}`;
  });
  if (object.isDisputed)
    return <p className="notice">{['The verdicts disagree. Yours will settle it.', ...lines].join('\n')}</p>;
  return edits.some(({ author }) => author) && <small className="muted wrapping">{lines.join('; ')}</small>;
}

/** Edits an object's status, class and note. */
export function ReviewPanel({ photo, observation, object, onReview }: ReviewPanelProps): ReactNode {
  useObjectLinks();
  const { reviews } = useSession();
  const { reviewStatus } = object.observation;
  const { name, label, group, runnerUp } = observation;
  const noteInput = useRef<HTMLTextAreaElement>(null);
  const classes = dedupeClassesByLabel([...photo.run!.model.classes, { name, label, group }]);
  const isSplit = isSplitOff(observation.review);

  // Input is accepted only after the crop has been displayed for longer than a double tap takes.
  const isCropLoaded = useCrop(observation) !== undefined;
  const stateKey = [observation.id, reviewStatus, isSplit, object.isDisputed].join();
  const acceptsInput = useIsStable(isCropLoaded ? stateKey : undefined);

  const setClass = (index: number): void => void reviews.updateReview(observation, { objectClass: classes[index]! });
  const setStatus = (status: ReviewStatus): void => {
    if (!acceptsInput) return;
    if (status !== reviewStatus || object.isDisputed) void reviews.updateReview(observation, { reviewStatus: status });
    if (status !== 'unreviewed') onReview?.(status);
  };
  const onStatusClick = ({ detail }: MouseEvent, status: ReviewStatus): void => {
    // The system's double-click interval may exceed the repeat interval.
    if (detail !== 2) setStatus(status === reviewStatus && !object.isDisputed ? 'unreviewed' : status);
  };
  const canSplit = isSplit || object.observations.length > 1;
  const toggleSplit = (): void => void (acceptsInput && reviews.setSplit(observation, !isSplit));
  useShortcuts({
    ...Object.fromEntries(STATUS_BUTTONS.map(({ key, status }) => [key.toLowerCase(), () => setStatus(status)])),
    ...Object.fromEntries(classes.slice(0, 9).map((_, index) => [index + 1, () => setClass(index)])),
    n: () => noteInput.current!.focus(),
    s: canSplit && toggleSplit,
  });

  return (
    <>
      <div className="verdicts">
        {STATUS_BUTTONS.map(({ status, text, key }) => (
          <button
            key={status}
            data-verdict={status}
            aria-pressed={reviewStatus === status}
            aria-disabled={!acceptsInput}
            aria-keyshortcuts={key}
            onClick={(event) => onStatusClick(event, status)}
          >
            {text} <kbd aria-hidden>{key}</kbd>
          </button>
        ))}
      </div>
      <StatusAuthors object={object} />
      <div className="field">
        <select
          aria-label="Class"
          title="Class (keys 1 to 9)"
          value={classes.findIndex((each) => each.label === label)}
          onChange={({ target }) => setClass(Number(target.value))}
        >
          {classes.map((each, index) => (
            <option key={each.label} value={index}>
              {each.label}
              {index < 9 && !isTouchDevice && ` (key ${index + 1})`}
            </option>
          ))}
        </select>
        <span className="muted object-score">
          <b>{formatScore(observation)}</b>
          {runnerUp && <small>{`or ${runnerUp.label} ${formatScore(runnerUp)}`}</small>}
        </span>
      </div>
      <textarea
        ref={noteInput}
        aria-label="Note"
        placeholder={isTouchDevice ? 'Note' : 'Note (key N)'}
        rows={1}
        maxLength={MAX_NOTE_LENGTH}
        value={joinNotes(object.observations.map(({ note }) => note))}
        onChange={({ target }) => void reviews.updateReview(observation, { note: target.value })}
        onKeyDown={(event) => {
          const endsEditing = event.key === 'Escape' || (event.key === 'Enter' && !event.shiftKey);
          if (!endsEditing || event.nativeEvent.isComposing) return;
          event.preventDefault();
          event.currentTarget.blur();
        }}
      />
      {canSplit && (
        <button
          aria-disabled={!acceptsInput}
          aria-keyshortcuts="S"
          title={isSplit ? 'Group it with its other sightings again' : 'This sighting shows something else'}
          onClick={toggleSplit}
        >
          {isSplit ? <Merge /> : <Split />}
          {isSplit ? 'Rejoin its find' : `Split off 1 of ${object.observations.length} sightings`}{' '}
          <kbd aria-hidden>S</kbd>
        </button>
      )}
    </>
  );
}
