import { useState, type ReactNode } from 'react';
import { formatTimecode, parseTimecode } from '../../core/timecode.ts';
import type { TimeRange, TrackingPlan, VideoInfo } from '../../tracking/tracking-result.ts';
import { getDefaultFrameRate } from '../../app/tracking-runs.ts';
import { DetailPicker } from '../survey/DetailPicker.tsx';

interface RunFormProps {
  info: VideoInfo;
  /** The previous run's plan, for the initial values. */
  plan?: TrackingPlan;
  onStart(detectionRange: TimeRange, samplingRate: number): void;
}

const FRAME_RATE_OPTIONS = [2, 5, 10, 15, 30];

/** The time range and the frame rate of a new run. */
export function RunForm({ info, plan, onStart }: RunFormProps): ReactNode {
  const { duration, frameRate } = info;
  const endText = formatTimecode(duration, 1);
  const [rangeTexts, setRangeTexts] = useState({
    From: formatTimecode(plan?.detectionRange.start ?? 0, 1),
    To: formatTimecode(plan?.detectionRange.end ?? duration, 1),
  });
  const [samplingRate, setSamplingRate] = useState(Math.min(plan?.frameRate ?? getDefaultFrameRate(info), frameRate));
  const [validationMessage, setValidationMessage] = useState<string>();

  const submitForm = (): void => {
    const start = parseTimecode(rangeTexts.From.trim() || '0');
    const end = rangeTexts.To.trim() === '' || rangeTexts.To === endText ? duration : parseTimecode(rangeTexts.To);
    if (start === undefined || end === undefined)
      setValidationMessage('Give times as seconds, or as minutes and seconds: 90 or 1:30.');
    else if (start >= duration) setValidationMessage(`“From” is past the end of the video, at ${endText}.`);
    else if (start >= end) setValidationMessage('“From” must come before “To”.');
    else onStart({ start, end: Math.min(end, duration) }, samplingRate);
  };
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        submitForm();
      }}
    >
      <div className="field run-range">
        {(['From', 'To'] as const).map((name) => (
          <label key={name} className="field">
            {name}
            <input
              value={rangeTexts[name]}
              onChange={({ target }) => setRangeTexts({ ...rangeTexts, [name]: target.value })}
            />
          </label>
        ))}
      </div>
      <label className="field" title="Fewer is faster. Fast or dense traffic needs more.">
        Frames a second
        <select value={samplingRate} onChange={({ target }) => setSamplingRate(Number(target.value))}>
          {FRAME_RATE_OPTIONS.filter((option) => option < frameRate - 0.5).map((each) => (
            <option key={each}>{each}</option>
          ))}
          <option value={frameRate}>All ({Math.round(frameRate)})</option>
        </select>
      </label>
      <DetailPicker />
      {validationMessage && (
        <p className="notice error" role="alert">
          {validationMessage}
        </p>
      )}
      <button className="primary">Track</button>
    </form>
  );
}
