import { Pause, Play, StepBack, StepForward } from 'lucide-react';
import type { ReactNode } from 'react';
import { useStore } from 'zustand';
import { formatTimecode } from '../../core/timecode.ts';
import type { VideoPlayer } from '../../media/video/video-player.ts';
import type { TimeRange } from '../../tracking/tracking-result.ts';

const PLAYBACK_RATES = [0.25, 0.5, 1, 2, 4];

/** Playback, frame stepping and seeking. The timeline highlights `processedRange`. */
export function PlaybackControls({
  player,
  processedRange,
}: {
  player: VideoPlayer;
  processedRange?: TimeRange;
}): ReactNode {
  const { requestedTime, isPlaying, playbackRate } = useStore(player.store);
  const { duration, frameRate } = player.info;
  const formatPercent = (seconds: number): string => `${(100 * seconds) / duration}%`;
  return (
    <div className="transport">
      <button
        className="plain"
        aria-label={isPlaying ? 'Pause' : 'Play'}
        disabled={!player.video}
        onClick={() => player.togglePlayback()}
      >
        {isPlaying ? <Pause /> : <Play />}
      </button>
      <button
        className="plain"
        aria-label="Previous frame"
        title="Previous frame (,)"
        onClick={() => player.stepFrames(-1)}
      >
        <StepBack />
      </button>
      <button className="plain" aria-label="Next frame" title="Next frame (.)" onClick={() => player.stepFrames(1)}>
        <StepForward />
      </button>
      <div className="timeline">
        <div>
          {processedRange && (
            <span
              style={{
                left: formatPercent(processedRange.start),
                width: formatPercent(processedRange.end - processedRange.start),
              }}
            />
          )}
        </div>
        <input
          type="range"
          aria-label="Position"
          aria-valuetext={formatTimecode(requestedTime, 2)}
          max={Math.round(player.lastFrameTime * frameRate)}
          value={player.frameIndex}
          onChange={({ target }) => player.seekToFrame(target.valueAsNumber)}
        />
      </div>
      <span className="transport-time">
        {formatTimecode(requestedTime, 1)} <span className="muted">/ {formatTimecode(duration, 1)}</span>
      </span>
      <select
        aria-label="Speed"
        value={playbackRate}
        onChange={({ target }) => player.store.setState({ playbackRate: Number(target.value) })}
      >
        {PLAYBACK_RATES.map((rate) => (
          <option key={rate} value={rate}>
            {rate}×
          </option>
        ))}
      </select>
    </div>
  );
}
