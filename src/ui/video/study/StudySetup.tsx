import { useState, type ReactNode } from 'react';
import { formatClockTime, parseClockTime } from '../../../core/clock-time.ts';
import { formatTimecode } from '../../../core/timecode.ts';
import type { StudySummary } from '../../../counting/study/summary.ts';
import type { TimelineFile } from '../../../counting/study/timeline.ts';
import { CLOCK_SOURCE_LABELS, describeScaleWithAdvice, listFileWarnings } from '../../../export/traffic/study-text.ts';
import type { TrafficSettings } from '../../../survey/traffic-settings.ts';
import { showErrorToast } from '../../common/toasts.ts';
import { CommittedInput } from '../CommittedInput.tsx';
import { ClassEditor } from './ClassEditor.tsx';
import type { SettingsProps } from './StudyResults.tsx';
import type { UpdateVideo } from './use-study.ts';

function ClockEditor({ files, updateVideo }: { files: TimelineFile[]; updateVideo: UpdateVideo }): ReactNode {
  const [shiftsAllFiles, setShiftsAllFiles] = useState(true);
  const correctStartTime = (file: TimelineFile, text: string): void => {
    const startTime = parseClockTime(text);
    if (startTime === undefined || !/^2/.test(text)) return showErrorToast('Enter a whole date and time.');
    const shiftedFiles =
      shiftsAllFiles && file.clockSource !== 'none'
        ? files.filter(({ clockSource }) => clockSource !== 'none')
        : [file];
    for (const { video, range } of shiftedFiles)
      updateVideo(video, { correctedStartTime: Math.max(0, range.start + startTime - file.range.start) });
  };
  return (
    <section className="stack" aria-label="Clock">
      <h3>Clock</h3>
      <p className="muted">When each file starts, in local time. A file’s tags are often hours off, so check them.</p>
      {files.length > 1 && (
        <label className="row">
          <input
            type="checkbox"
            checked={shiftsAllFiles}
            onChange={({ target }) => setShiftsAllFiles(target.checked)}
          />
          A correction moves all files
        </label>
      )}
      {files.map((file, index) => {
        const { video, range, clockSource, predecessor } = file;
        const warnings = listFileWarnings(file);
        return (
          <div key={video.id} className="zone-card clock-card" role="group" aria-label={video.path}>
            <strong>{video.path}</strong>
            <div className="row">
              <CommittedInput
                type="datetime-local"
                step={1}
                aria-label={`Start of ${video.path}`}
                value={clockSource === 'none' ? '' : formatClockTime(range.start, 'iso')}
                onCommit={(text) => correctStartTime(file, text)}
              />
              {clockSource === 'user' && (
                <button onClick={() => updateVideo(video, { correctedStartTime: undefined })}>Reset</button>
              )}
              {index > 0 && !predecessor && (
                <button
                  onClick={() => updateVideo(video, { correctedStartTime: Math.max(0, files[index - 1]!.range.end) })}
                >
                  Follow the previous file
                </button>
              )}
            </div>
            <span className="muted">
              {formatTimecode(range.end - range.start)} long, {CLOCK_SOURCE_LABELS[clockSource]}
              {predecessor && `, continues ${predecessor.video.path}`}
            </span>
            {warnings.length > 0 && <p className="notice">Note: {warnings.join('; ')}.</p>}
          </div>
        );
      })}
    </section>
  );
}

interface StudySetupProps extends Pick<SettingsProps, 'onSettingsChange'> {
  summary: StudySummary;
  updateVideo: UpdateVideo;
}

export function StudySetup({
  summary: { study, settings },
  onSettingsChange,
  updateVideo,
}: StudySetupProps): ReactNode {
  const labels = study.files
    .flatMap(({ source }) => source?.trackingResult.model.classes ?? [])
    .filter(({ group }) => group !== 'person')
    .map(({ label }) => label);
  return (
    <div className="study-setup">
      <div className="stack">
        <h3>Road</h3>
        <label className="field">
          Traffic drives on the
          <select
            value={settings.drivingSide ?? ''}
            onChange={({ target }) =>
              onSettingsChange({ drivingSide: (target.value || undefined) as TrafficSettings['drivingSide'] })
            }
          >
            <option value="">{study.inferredDrivingSide}, as the video shows</option>
            <option>left</option>
            <option>right</option>
          </select>
        </label>
        <label className="field">
          Speeds in
          <select
            value={settings.speedUnit}
            onChange={({ target }) => onSettingsChange({ speedUnit: target.value as TrafficSettings['speedUnit'] })}
          >
            <option>km/h</option>
            <option>mph</option>
          </select>
        </label>
        <p className={study.scaleProblem ? 'notice' : 'muted'}>{describeScaleWithAdvice(study)}</p>
        <ClockEditor files={study.files} updateVideo={updateVideo} />
      </div>
      <ClassEditor
        classes={settings.classes}
        labels={[...new Set(labels)]}
        onChange={(edit) => onSettingsChange(({ classes }) => ({ classes: edit(classes) }))}
      />
    </div>
  );
}
