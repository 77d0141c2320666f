import { LiveRecorder } from '../../app/live-recorder.ts';
import { LiveSession, type LiveResult } from '../../app/live-session.ts';
import type { SurveySession } from '../../app/survey-session.ts';
import { passesFilter } from '../../counting/counts.ts';
import { isPersonClass } from '../../detection/manifest.ts';
import type { CaptureSource } from '../../media/camera/capture-source.ts';
import type { LiveTrack } from '../../tracking/live-tracker.ts';
import { playAlarmSound, playAlertSound } from './alert-sound.ts';
import { useLiveState } from './live-state.ts';

/** The minimum interval between two alerts. */
const ALERT_COOLDOWN_MILLISECONDS = 2000;

/** Returns the confident tracks, even of a hidden class, that have `alertLabel` or, if `includesPeople`, are people. */
function findWatchedTracks(
  { model, tracks }: LiveResult,
  alertLabel: string | undefined,
  includesPeople = false,
): LiveTrack[] {
  const filter = { ...useLiveState.getState().filter, hiddenLabels: [] };
  const alertGroup = model.groups.find(({ label }) => label === alertLabel)?.name;
  return tracks.filter(({ classIndex, confidence }) => {
    const modelClass = model.classes[classIndex]!;
    const isWatched =
      modelClass.label === alertLabel ||
      modelClass.group === alertGroup ||
      (includesPeople && isPersonClass(modelClass));
    return isWatched && passesFilter(filter, model, classIndex, confidence);
  });
}

/** Saves the class that has an alert, and people unless the survey counts traffic. Returns the recorder. */
function recordFinds(session: LiveSession, surveySession: SurveySession): LiveRecorder {
  const recorder = new LiveRecorder(surveySession);
  session.store.subscribe(({ result }, previous) => {
    if (!result || result === previous.result || result.isWarmingUp) return;
    const includesPeople = surveySession.store.state.getState().survey?.workflow !== 'traffic';
    const { liveAlertLabel } = surveySession.settings.getState();
    recorder.addResult(result, findWatchedTracks(result, liveAlertLabel, includesPeople));
  });
  return recorder;
}

/** Plays a sound whenever a track of the selected class or group starts. */
function subscribeToAlerts(session: LiveSession, { settings }: SurveySession): void {
  let [alertedTrackIds, lastAlertTime] = [new Set<number>(), -Infinity];
  session.store.subscribe(({ result }, previous) => {
    const { liveAlertLabel } = settings.getState();
    if (!liveAlertLabel || !result || result === previous.result) return;
    // Track IDs restart with another model.
    if (result.model !== previous.result?.model) alertedTrackIds.clear();
    // An object that is still in view after the warm-up sounds its alert then.
    if (result.isWarmingUp) return;
    const tracks = findWatchedTracks(result, liveAlertLabel);
    const newTrack = tracks.find(({ id }) => !alertedTrackIds.has(id));
    if (!newTrack || result.completedAt - lastAlertTime < ALERT_COOLDOWN_MILLISECONDS) return;
    [alertedTrackIds, lastAlertTime] = [new Set(tracks.map(({ id }) => id)), result.completedAt];
    playAlertSound();
    const { label } = result.model.classes[newTrack.classIndex]!;
    useLiveState.setState({ lastAlertText: `${label} appeared at ${new Date().toLocaleTimeString()}.` });
  });
}

export function stopLiveSearch(): void {
  useLiveState.getState().session?.stop();
  useLiveState.setState({ session: undefined, error: undefined, lastAlertText: undefined });
}

/** Replaces any running session: a phone opens one camera at a time. */
export function startLiveSearch(surveySession: SurveySession, source: CaptureSource): void {
  stopLiveSearch();
  const { models, detectors } = surveySession;
  const session = new LiveSession(source, () => ({
    settings: surveySession.getDetectionSettings(),
    masks: surveySession.settings.getState().liveMasks,
    // Unless the user selected a model, a fast device may switch to the larger photo model.
    hasLargerModel: models.getCurrentModel('photos') !== models.getCurrentModel('live'),
    getDetector: (usesLargerModel) => detectors.getDetector(usesLargerModel ? 'photos' : 'live'),
  }));
  subscribeToAlerts(session, surveySession);
  session.store.subscribe(({ error, size }) => {
    if (!error || useLiveState.getState().session !== session) return;
    if (size) playAlarmSound();
    useLiveState.setState({ session: undefined, error: { message: error, wasRunning: size !== undefined } });
  });
  useLiveState.setState({ session, recorder: recordFinds(session, surveySession) });
}
