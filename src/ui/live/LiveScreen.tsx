import { Camera, ScreenShare } from 'lucide-react';
import type { ReactNode } from 'react';
import { canShareScreen, type CaptureSource } from '../../media/camera/capture-source.ts';
import { useSession } from '../state/session.ts';
import { startLiveSearch, stopLiveSearch } from './live-search.ts';
import { useLiveState } from './live-state.ts';
import './live.css';
import { LivePanel } from './LivePanel.tsx';
import { LiveStage } from './LiveStage.tsx';
import { SourcePicker } from './SourcePicker.tsx';
import { useLiveMasks } from './use-live-masks.ts';

export function LiveScreen(): ReactNode {
  const surveySession = useSession();
  const { session, error } = useLiveState();
  const maskEditor = useLiveMasks();
  const startSession = (source: CaptureSource): void => startLiveSearch(surveySession, source);

  if (session) {
    return (
      <div className="workspace">
        <LiveStage session={session} maskEditor={maskEditor} />
        <LivePanel session={session} maskEditor={maskEditor} onStart={startSession} onStop={stopLiveSearch} />
      </div>
    );
  }
  return (
    <div className="empty-state">
      <Camera className="empty-icon" />
      <h2>Watch a live camera</h2>
      <p className="muted">
        Use a webcam, a phone's rear camera, an HDMI capture stick on the drone's controller, or a screen that shows the
        drone's picture. Each person is saved on this device with their frame, for Review. Nothing is uploaded.
      </p>
      {error && !error.wasRunning && (
        <p className="notice error live-error" role="alert">
          {error.message}
        </p>
      )}
      <div className="row">
        <button className="primary" onClick={() => startSession({ kind: 'camera' })}>
          <Camera /> Start camera
        </button>
        {canShareScreen() && (
          <button onClick={() => startSession({ kind: 'screen' })}>
            <ScreenShare /> Share a screen
          </button>
        )}
      </div>
      {error && <SourcePicker onPick={startSession} />}
    </div>
  );
}
