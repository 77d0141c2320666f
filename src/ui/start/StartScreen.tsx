import { ArrowLeft, ChevronRight, Play } from 'lucide-react';
import type { ReactNode } from 'react';
import type { SurveySession } from '../../app/survey-session.ts';
import { ADD_ITEMS_LOCK_NAME } from '../../app/add-files.ts';
import { createSurvey, updateSurvey } from '../../storage/surveys.ts';
import { WORKFLOWS, type Workflow } from '../../survey/survey.ts';
import { showScreen, useScreen } from '../common/navigation.ts';
import { showErrorToast } from '../common/toasts.ts';
import { getHomeScreen, WORKFLOW_DETAILS } from '../common/workflows.ts';
import { useSession } from '../state/session.ts';
import { useWorkflow } from '../state/use-survey.ts';
import { AddFilesButtons } from '../survey/AddFilesButtons.tsx';
import { openSample } from './open-sample.ts';
import './start.css';

const WORKFLOW_TEXTS: Record<Workflow, { summary: string; instructions: string }> = {
  search: {
    summary: 'From a card of photos to finds with coordinates.',
    instructions:
      'Drop photos, a whole card or a video here. Use the originals: their tags give each find its position. You can review the first finds while the rest are searched.',
  },
  traffic: {
    summary: 'From a hover video to a turning-movement study.',
    instructions:
      'Drop the videos of one junction here, with their .SRT files if you have them. Then draw a gate across each arm, and open the study.',
  },
  mapping: {
    summary: 'From an orthomosaic to a count for each area.',
    instructions:
      'Drop a GeoTIFF of any size here, with your areas as GeoJSON, KML or GeoPackage. You can also draw the areas on the map.',
  },
};

/** Sets the open survey's workflow if it is empty, and otherwise creates a survey. */
async function startWorkflow({ store, platform }: SurveySession, workflow: Workflow): Promise<void> {
  // Serialized, so that a double click creates one survey.
  await platform.lockManager.request(ADD_ITEMS_LOCK_NAME, {}, () => {
    const { survey, photos, videos } = store.state.getState();
    const isReusable = survey && !survey.isSample && photos.length + videos.length === 0;
    return (isReusable ? updateSurvey : createSurvey)(store, { workflow });
  });
  showScreen(getHomeScreen(workflow));
}

function SampleButton({ workflow }: { workflow: Workflow }): ReactNode {
  const session = useSession();
  return (
    <button className="plain sample-button" onClick={() => void openSample(session, workflow)}>
      <Play /> Try a sample<span className="visually-hidden"> to {WORKFLOW_DETAILS[workflow].title.toLowerCase()}</span>
    </button>
  );
}

function WorkflowChooser(): ReactNode {
  const session = useSession();
  return (
    <>
      <h2>What is the job?</h2>
      <p className="muted">Speck finds people and vehicles in drone pictures, on this device. Nothing is uploaded.</p>
      <div className="workflow-cards">
        {WORKFLOWS.map((workflow) => {
          const { title, Icon } = WORKFLOW_DETAILS[workflow];
          return (
            <div key={workflow} className="workflow-card">
              <button
                className="workflow-choice"

                onClick={() => startWorkflow(session, workflow).catch(showErrorToast)}
              >
                <Icon />
                <b>
                  {title} <ChevronRight />
                </b>
                <span className="muted">{WORKFLOW_TEXTS[workflow].summary}</span>
              </button>
              <SampleButton workflow={workflow} />
            </div>
          );
        })}
      </div>
      <p className="muted">Or drop any photos, orthomosaic or video here.</p>
      <div className="row">
        <AddFilesButtons />
      </div>
    </>
  );
}

/** The button that had the focus has been unmounted, so the heading takes it. */
function focusIfUnfocused(element: HTMLElement | null): void {
  if (document.activeElement === document.body) element?.focus();
}

function WorkflowInstructions({ workflow }: { workflow: Workflow }): ReactNode {
  const { title, Icon } = WORKFLOW_DETAILS[workflow];
  return (
    <>
      <div className="start-drop-area">
        <Icon className="empty-icon" />
        <h2 ref={focusIfUnfocused} tabIndex={-1}>
          {title}
        </h2>
        <p className="muted">{WORKFLOW_TEXTS[workflow].instructions}</p>
        <div className="row">
          <AddFilesButtons className="primary" />
        </div>
      </div>
      <div className="row">
        <button className="plain" onClick={() => showScreen('start')}>
          <ArrowLeft /> Another job
        </button>
        <SampleButton workflow={workflow} />
      </div>
    </>
  );
}

/** Offers the workflows, or tells what to add to an empty survey that has one. */
export function StartScreen(): ReactNode {
  const workflow = useWorkflow();
  const { screen } = useScreen();
  return (
    <div className="start">
      <div className="empty-state">
        {workflow && screen !== 'start' ? <WorkflowInstructions workflow={workflow} /> : <WorkflowChooser />}
      </div>
    </div>
  );
}
