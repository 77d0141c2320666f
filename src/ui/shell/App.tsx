import { Camera, Film, Images, ListChecks, MapIcon, type LucideIcon } from 'lucide-react';
import { Tabs } from 'radix-ui';
import { lazy, Suspense, useEffect, useEffectEvent, type ComponentType, type ReactNode } from 'react';
import { showScreen, useScreen, type ScreenName } from '../common/navigation.ts';
import { getHomeScreen, isScreenRelevant } from '../common/workflows.ts';
import { useLiveState } from '../live/live-state.ts';
import { OfflineStatus } from '../offline/OfflineStatus.tsx';
import { PhotosScreen } from '../photos/PhotosScreen.tsx';
import { ReviewScreen } from '../review/ReviewScreen.tsx';
import { SettingsDialog } from '../settings/SettingsDialog.tsx';
import type { ModelRole } from '../../app/model-registry.ts';
import { SampleBar } from '../start/SampleBar.tsx';
import { StartScreen } from '../start/StartScreen.tsx';
import { useBackendState } from '../state/session.ts';
import { useSurvey, useWorkflow } from '../state/use-survey.ts';
import { ModelAlert } from './ModelAlert.tsx';
import { ScreenErrorBoundary } from './ScreenBoundary.tsx';
import './shell.css';
import { SurveyMenu } from './SurveyMenu.tsx';

const MapScreen = lazy(async () => ({ default: (await import('../map/MapScreen.tsx')).MapScreen }));
const VideoScreen = lazy(async () => ({ default: (await import('../video/VideoScreen.tsx')).VideoScreen }));
const LiveScreen = lazy(async () => ({ default: (await import('../live/LiveScreen.tsx')).LiveScreen }));
const LiveStatusBar = lazy(async () => ({ default: (await import('../live/LiveStatusBar.tsx')).LiveStatusBar }));

const SCREENS: Record<
  Exclude<ScreenName, 'start'>,
  { title: string; Icon: LucideIcon; Screen: ComponentType; use: ModelRole }
> = {
  photos: { title: 'Photos', Icon: Images, Screen: PhotosScreen, use: 'photos' },
  review: { title: 'Review', Icon: ListChecks, Screen: ReviewScreen, use: 'photos' },
  map: { title: 'Map', Icon: MapIcon, Screen: MapScreen, use: 'photos' },
  video: { title: 'Video', Icon: Film, Screen: VideoScreen, use: 'live' },
  live: { title: 'Live', Icon: Camera, Screen: LiveScreen, use: 'live' },
};

export function App(): ReactNode {
  const { screen } = useScreen();
  const { Screen, use: role } = SCREENS[screen === 'start' ? 'photos' : screen];
  const workflow = useWorkflow();
  const surveyId = useSurvey(({ survey }) => survey?.id);
  const isSample = useSurvey(({ survey }) => survey?.isSample);
  const isLoaded = useSurvey((state) => state.isLoaded);
  const hasPhotos = useSurvey(({ photos }) => photos.length > 0);
  const hasVideos = useSurvey(({ videos }) => videos.length > 0);
  const isRelevant = (name: string): boolean =>
    isScreenRelevant(name as ScreenName, workflow, { hasPhotos, hasVideos });
  const leaveIrrelevantScreen = useEffectEvent(() => {
    if (screen !== 'start' && !isRelevant(screen)) showScreen(getHomeScreen(workflow));
  });
  useEffect(() => leaveIrrelevantScreen(), [surveyId, workflow]);
  const isEmptyHome = isLoaded && !hasPhotos && !hasVideos && screen === getHomeScreen(workflow);
  const { backend } = useBackendState(role);
  const hasLiveStatus = useLiveState(({ session, error }) => Boolean(session ?? error?.wasRunning));
  return (
    <Tabs.Root className="app" value={screen} onValueChange={(name) => showScreen(name as ScreenName)}>
      <header className="app-header">
        <h1>Speck</h1>
        <div className="app-survey">
          <SurveyMenu />
        </div>
        <Tabs.List className="app-tabs" aria-label="Screens">
          {Object.entries(SCREENS)
            .filter(([name]) => name === screen || isRelevant(name))
            .map(([name, { title, Icon }]) => (
              <Tabs.Trigger key={name} value={name}>
                <Icon />
                {title}
              </Tabs.Trigger>
            ))}
        </Tabs.List>
        <div className="app-status" data-backend={backend?.kind}>
          <OfflineStatus />
          <ModelAlert role={role} />
          <SettingsDialog role={role} />
        </div>
      </header>
      {isSample && screen !== 'start' && <SampleBar />}
      <Suspense>{hasLiveStatus && <LiveStatusBar />}</Suspense>
      <main className="app-screen">
        {screen === 'start' ? (
          <StartScreen />
        ) : (
          <Tabs.Content key={screen} value={screen} className="app-screen" tabIndex={-1}>
            <ScreenErrorBoundary>
              <Suspense>{isEmptyHome ? <StartScreen /> : <Screen />}</Suspense>
            </ScreenErrorBoundary>
          </Tabs.Content>
        )}
      </main>
    </Tabs.Root>
  );
}
