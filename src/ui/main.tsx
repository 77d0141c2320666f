import type { ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import { forgetGpuCrash } from '../app/browser/gpu-crash-guard.ts';
import { createBrowserPlatform } from '../app/browser/platform.ts';
import { loadSettings, saveSettings } from '../app/browser/stored-settings.ts';
import { SurveySession } from '../app/survey-session.ts';
import { installRepeatGuard } from './common/repeat-guard.ts';
import { showErrorToast } from './common/toasts.ts';
import { startAddressSync } from './shell/address.ts';
import { App } from './shell/App.tsx';
import { checkBrowserRequirements, describeStorageFailure, type UnmetRequirement } from './shell/requirements.ts';
import { SessionContext } from './state/session.ts';

function RequirementPage({ title, advice }: UnmetRequirement): ReactNode {
  return (
    <main className="empty-state">
      <h1>{title}</h1>
      <p>{advice}</p>
    </main>
  );
}

async function createRootElement(): Promise<ReactNode> {
  const unmetRequirement = checkBrowserRequirements();
  if (unmetRequirement) return <RequirementPage {...unmetRequirement} />;
  let session: SurveySession;
  try {
    session = await SurveySession.open(createBrowserPlatform(), { settings: loadSettings(), onError: showErrorToast });
  } catch (error) {
    return <RequirementPage {...describeStorageFailure(error)} />;
  }
  session.settings.subscribe((settings, previous) => {
    if (settings.backend !== previous.backend) forgetGpuCrash();
    saveSettings(settings, previous);
  });
  // Loading the model takes longest, so it starts before the first render.
  session.detectors.getDetector('photos');
  session.flight.watchSurvey();
  session.objectLinker.watchSurvey();
  installRepeatGuard();
  await startAddressSync(session);
  return (
    <SessionContext value={session}>
      <App />
    </SessionContext>
  );
}

void createRootElement().then((element) => createRoot(document.getElementById('root')!).render(element));
