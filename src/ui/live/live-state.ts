import { create } from 'zustand';
import type { LiveRecorder } from '../../app/live-recorder.ts';
import type { LiveSession } from '../../app/live-session.ts';
import { DEFAULT_FILTER, type DetectionFilter } from '../../survey/survey.ts';

interface LiveUiState {
  /** It keeps running while other screens are shown. */
  session?: LiveSession;
  /** That of the latest session. It may still be saving after the session has ended. */
  recorder?: LiveRecorder;
  /** Why the last session ended. `wasRunning` is false if its source never opened. */
  error?: { message: string; wasRunning: boolean };
  lastAlertText?: string;
  filter: DetectionFilter;
}

export const useLiveState = create<LiveUiState>(() => ({ filter: DEFAULT_FILTER }));
