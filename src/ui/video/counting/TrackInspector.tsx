import { ChevronLeft, ChevronRight, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { formatTimecode } from '../../../core/timecode.ts';
import { getTrackLabel } from '../../../counting/counts.ts';
import type { ReviewedTrackingResult } from '../../../counting/track-reviews.ts';
import { useUpdateZoneEditor, useZoneEditor } from './zone-editor.ts';

interface TrackInspectorProps {
  trackingResult: ReviewedTrackingResult;
  trackIndex: number;
  /** A null `label` excludes the track. */
  onLabelChange(trackIndex: number, label: string | null): void;
}

const EXCLUDED_VALUE = 'none';

function TrackClassSelect({ trackingResult, trackIndex, onLabelChange }: TrackInspectorProps): ReactNode {
  const { model, classOverrides, isComplete } = trackingResult;
  const findClassIndex = (label: string): number => model.classes.findIndex((each) => each.label === label);
  return (
    <select
      aria-label={`Class of track ${trackIndex + 1}`}
      disabled={!isComplete}
      title={
        isComplete ? 'Correct its class, or take it out of the counts' : 'It can be corrected once tracking is complete'
      }
      value={
        classOverrides?.[trackIndex] === null
          ? EXCLUDED_VALUE
          : findClassIndex(getTrackLabel(trackingResult, trackIndex))
      }
      onChange={({ target: { value } }) =>
        onLabelChange(trackIndex, value === EXCLUDED_VALUE ? null : model.classes[Number(value)]!.label)
      }
    >
      {[...new Set(model.classes.map(({ label }) => label))].map((label) => (
        <option key={label} value={findClassIndex(label)}>
          {label}
        </option>
      ))}
      <option value={EXCLUDED_VALUE}>Do not count</option>
    </select>
  );
}

/** The selected track's class editor, and the previous and next buttons while browsing. */
export function TrackInspector(props: TrackInspectorProps): ReactNode {
  const { trackingResult, trackIndex } = props;
  const browseState = useZoneEditor((editor) => editor.browseState);
  const updateEditor = useUpdateZoneEditor();
  const { title, timestamps = [], index = 0 } = browseState ?? {};
  const moveIndex = (offset: number): void =>
    updateEditor({ browseState: { ...browseState!, index: (index + offset + timestamps.length) % timestamps.length } });
  return (
    <div className="stage-bar" role="group" aria-label="Selected track">
      <p role="status">
        <strong>{title ?? `Track ${trackIndex + 1}`}</strong>{' '}
        <span className="muted">
          {browseState
            ? `${index + 1} of ${timestamps.length}, at ${formatTimecode(timestamps[index]!.time, 1)}`
            : `${Math.round(trackingResult.tracks.confidences[trackIndex]! * 100)}% sure`}
        </span>
      </p>
      {browseState && (
        <>
          <button aria-label="Previous" onClick={() => moveIndex(-1)}>
            <ChevronLeft />
          </button>
          <button aria-label="Next" autoFocus onClick={() => moveIndex(1)}>
            <ChevronRight />
          </button>
        </>
      )}
      <TrackClassSelect {...props} />
      <button
        className="plain"
        aria-label="Close"
        onClick={() => updateEditor({ browseState: undefined, selectedTrackIndex: undefined })}
      >
        <X />
      </button>
    </div>
  );
}
