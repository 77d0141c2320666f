import { useEffect, useState, type ReactNode } from 'react';
import { useStore } from 'zustand';
import type { LiveSession } from '../../app/live-session.ts';
import { isFeedDead, MOTIONLESS_TIMEOUT_SECONDS } from '../../media/camera/feed-monitor.ts';
import { beginActivity } from '../common/activity.ts';
import { showScreen, useScreen } from '../common/navigation.ts';
import { playAlarmSound } from './alert-sound.ts';
import { HiddenTabNotice } from './HiddenTabNotice.tsx';
import { stopLiveSearch } from './live-search.ts';
import { useLiveState } from './live-state.ts';
import './live.css';

const ALARM_INTERVAL_MILLISECONDS = 5000;
const ALARM_TITLES = { frozen: 'The live picture is frozen.', 'no-signal': 'The live picture has no signal.' };

/** Repeats its sound until it is silenced or unmounted. */
function FeedAlarm({ title }: { title: string }): ReactNode {
  const [isSilenced, setIsSilenced] = useState(false);
  useEffect(() => {
    if (isSilenced) return;
    playAlarmSound();
    const timer = setInterval(playAlarmSound, ALARM_INTERVAL_MILLISECONDS);
    return () => clearInterval(timer);
  }, [isSilenced]);
  return (
    <div className="live-bar live-alarm">
      <p role="alert">
        <strong>{title}</strong> No ground is being searched. Check the link to the drone, and the cable.
      </p>
      <button disabled={isSilenced} onClick={() => setIsSilenced(true)}>
        Silence
      </button>
    </div>
  );
}

/** Sounds only once, since the drone may be hovering on purpose. */
function MotionlessWarning(): ReactNode {
  useEffect(playAlarmSound, []);
  return (
    <div className="live-bar">
      <p role="alert">
        <strong>The live picture has not moved for {MOTIONLESS_TIMEOUT_SECONDS} seconds.</strong> Unless the drone is
        hovering, the link is frozen.
      </p>
    </div>
  );
}

function SessionStatus({ session }: { session: LiveSession }): ReactNode {
  const feedStatus = useStore(session.store, (state) => state.feedStatus);
  const hasResult = useStore(session.store, (state) => state.result !== undefined);
  const lastAlertText = useLiveState((state) => state.lastAlertText);
  const recorder = useLiveState((state) => state.recorder!);
  const saveError = useStore(recorder.store, (state) => state.error);
  const { screen } = useScreen();
  useEffect(() => beginActivity(), []);
  const stage = isFeedDead(feedStatus) ? 'waiting for the picture' : hasResult ? 'running' : 'starting';
  return (
    <>
      {isFeedDead(feedStatus) && <FeedAlarm title={ALARM_TITLES[feedStatus]} />}
      {feedStatus === 'motionless' && <MotionlessWarning />}
      {saveError && (
        <div className="live-bar live-alarm">
          <p role="alert">
            <strong>Live finds are not being saved.</strong> {saveError}
          </p>
        </div>
      )}
      <HiddenTabNotice />
      {screen !== 'live' && (
        <div className="live-bar">
          <p role="status">
            The live search is {stage}. <strong>{lastAlertText}</strong>
          </p>
          <button onClick={() => showScreen('live')}>Show</button>
          <button onClick={stopLiveSearch}>Stop live search</button>
        </div>
      )}
    </>
  );
}

/** Shows the live search's alarms above every screen, and its status above the other screens. */
export function LiveStatusBar(): ReactNode {
  const { session, error } = useLiveState();
  return (
    <section aria-label="Live search">
      {session && <SessionStatus session={session} />}
      {error?.wasRunning && (
        <div className="live-bar live-alarm">
          <p role="alert">
            <strong>The live search has stopped.</strong> {error.message}
          </p>
          <button onClick={stopLiveSearch}>Dismiss</button>
        </div>
      )}
    </section>
  );
}
