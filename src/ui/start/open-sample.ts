import type { SurveySession } from '../../app/survey-session.ts';
import { waitForState } from '../../core/store.ts';
import type { Workflow } from '../../survey/survey.ts';
import { showScreen } from '../common/navigation.ts';
import { runTask, showErrorToast } from '../common/toasts.ts';
import { WORKFLOW_DETAILS } from '../common/workflows.ts';
import { showAddedItems } from '../state/import-files.ts';
import { updateAreas } from '../state/map-settings.ts';
import { useSelection } from '../state/selection.ts';

/** Calls `showResult` once `completion` resolves, unless the user has acted or navigated meanwhile. */
async function showWhenComplete(completion: Promise<unknown>, showResult: () => void): Promise<void> {
  const controller = new AbortController();
  for (const type of ['pointerdown', 'keydown', 'wheel', 'drop', 'popstate'])
    addEventListener(type, () => controller.abort(), { capture: true, signal: controller.signal });
  await completion;
  if (!controller.signal.aborted) showResult();
  controller.abort();
}

/** Opens the workflow's sample survey, creating it if needed, and shows its result when the model has finished. */
export function openSample(session: SurveySession, workflow: Workflow): Promise<void> {
  return runTask('Opening the sample', async () => {
    const { files, zones, areas } = await (await import('../sample/samples.ts')).loadSample(workflow);
    const name = `Sample: ${WORKFLOW_DETAILS[workflow].title.toLowerCase()}`;
    const result = await session.addFiles(files, { sample: { name, workflow } });
    const { survey, videos } = session.store.state.getState();
    const isNew = result.addedItems.length > 0;
    if (areas && isNew) await updateAreas(session, () => areas);
    if (!zones) {
      await showAddedItems(session, result);
      const isDone = waitForState(session.store.state, ({ photos }) => photos.every(({ state }) => state === 'done'));
      showWhenComplete(isDone, () => showScreen('map')).catch(showErrorToast);
      return;
    }
    const analysisStore = await session.videoAnalyses.openAnalysis(survey!.id, videos[0]!.id);
    if (isNew) {
      const { attachSubtitles } = await import('../../app/attach-subtitles.ts');
      await attachSubtitles(
        session,
        files.filter(({ path }) => path.endsWith('.srt')),
        files,
      );
      await analysisStore.updateAnalysis({ zones });
    }
    await showAddedItems(session, result);
    // The callback retains `analysisStore`, which the session references only weakly.
    const isTracked = waitForState(analysisStore.store, ({ trackingResult }) => trackingResult?.isComplete === true);
    showWhenComplete(isTracked, () => useSelection.setState({ studyVideoId: analysisStore.videoId })).catch(
      showErrorToast,
    );
  });
}
