import { ArrowLeft } from 'lucide-react';
import { Tabs } from 'radix-ui';
import { useMemo, type ReactNode } from 'react';
import { updateTrafficSettings, type TrafficChanges } from '../../../app/traffic-study.ts';
import { summarizeStudy } from '../../../counting/study/summary.ts';
import type { Video } from '../../../survey/survey.ts';
import { DEFAULT_TRAFFIC_SETTINGS } from '../../../survey/traffic-settings.ts';
import { showErrorToast } from '../../common/toasts.ts';
import { useSession, useSettings } from '../../state/session.ts';
import { useSurvey } from '../../state/use-survey.ts';
import { StudyCheck } from './StudyCheck.tsx';
import { StudyExport } from './StudyExport.tsx';
import { BinSelect, StudyResults } from './StudyResults.tsx';
import { StudySetup } from './StudySetup.tsx';
import './study.css';
import { useStudy } from './use-study.ts';

interface StudyViewProps {
  surveyId: string;
  videos: readonly Video[];
  /** The video on which the arms are drawn. */
  referenceVideoId: string;
  onClose(): void;
}

/** The turning-movement count of all of the survey's videos. */
export function StudyView({ surveyId, videos, referenceVideoId, onClose }: StudyViewProps): ReactNode {
  const session = useSession();
  const state = useStudy(surveyId, videos, referenceVideoId);
  const defaults = useSettings(({ trafficDefaults }) => trafficDefaults) ?? DEFAULT_TRAFFIC_SETTINGS;
  const settings = useSurvey(({ survey }) => survey?.trafficSettings) ?? defaults;
  const study = state.status === 'ready' ? state.study : undefined;
  const summary = useMemo(() => study && summarizeStudy(study, settings), [study, settings]);
  const updateSettings = (changes: TrafficChanges): void =>
    void updateTrafficSettings(session, changes).catch(showErrorToast);
  const isBusy = state.status === 'loading' || (state.status === 'ready' && state.isPreparing);

  return (
    <Tabs.Root className="study" defaultValue="results" role="region" aria-label="Traffic study" aria-busy={isBusy}>
      <h2 className="visually-hidden">Traffic study</h2>
      <div className="study-bar">
        <button autoFocus onClick={onClose}>
          <ArrowLeft /> Video
        </button>
        <Tabs.List aria-label="Parts of the study">
          <Tabs.Trigger value="results">Results</Tabs.Trigger>
          <Tabs.Trigger value="check">Check</Tabs.Trigger>
          <Tabs.Trigger value="setup">Setup</Tabs.Trigger>
        </Tabs.List>
        <StudyExport summary={isBusy ? undefined : summary} onExport={() => updateSettings({})} />
      </div>
      {state.status === 'ready' && summary && !isBusy ? (
        <>
          <Tabs.Content value="results" className="study-page">
            <div className="stack">
              <StudyResults
                summary={summary}
                chartAction={<BinSelect settings={settings} onSettingsChange={updateSettings} />}
              />
            </div>
          </Tabs.Content>
          <Tabs.Content value="check" className="workspace" tabIndex={-1}>
            <StudyCheck summary={summary} surveyId={surveyId} videos={videos} updateVideo={state.updateVideo} />
          </Tabs.Content>
          <Tabs.Content value="setup" className="study-page" tabIndex={-1}>
            <StudySetup summary={summary} onSettingsChange={updateSettings} updateVideo={state.updateVideo} />
          </Tabs.Content>
        </>
      ) : (
        <p className="empty-state" role={state.status === 'failed' ? 'alert' : 'status'}>
          {state.status === 'failed' ? state.message : 'Finding the junction and the clock in each file…'}
        </p>
      )}
    </Tabs.Root>
  );
}
