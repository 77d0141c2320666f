import { Check, ChevronDown, FolderInput, House, Pencil, Plus, Save, Trash2, Users } from 'lucide-react';
import { DropdownMenu as Menu } from 'radix-ui';
import { lazy, Suspense, useRef, useState, type ReactNode } from 'react';
import type { SurveySession } from '../../app/survey-session.ts';
import { deleteSurvey } from '../../storage/deletion.ts';
import { createSurvey, openSurvey, updateSurvey } from '../../storage/surveys.ts';
import { SURVEY_EXTENSION } from '../../survey/file-kinds.ts';
import { WORKFLOWS, type Survey } from '../../survey/survey.ts';
import { downloadBlob } from '../common/download.ts';
import { showScreen } from '../common/navigation.ts';
import { ConfirmDialog, NameDialog } from '../common/PromptDialogs.tsx';
import { runTask, showErrorToast } from '../common/toasts.ts';
import { useRestoreFocus } from '../common/use-restore-focus.ts';
import { WORKFLOW_DETAILS } from '../common/workflows.ts';
import { offerUndo } from '../state/deletion.ts';
import { importSurveyFile } from '../state/import-files.ts';
import { useSession } from '../state/session.ts';
import { useSurvey } from '../state/use-survey.ts';
import '../survey/survey.css';
import { DropTarget } from './DropTarget.tsx';
import { ToastList } from './ToastList.tsx';

const TeamDialog = lazy(async () => ({ default: (await import('../survey/TeamDialog.tsx')).TeamDialog }));

function downloadSurveyFile(session: SurveySession, survey: Survey): Promise<void> {
  return runTask('Saving the survey', async (options) => {
    const { writeSurveyFile } = await import('../../storage/survey-file.ts');
    const file = await writeSurveyFile(session.store, survey, options);
    downloadBlob(file, file.name);
  });
}

function WorkflowMenuItems({ survey }: { survey: Survey }): ReactNode {
  const { store } = useSession();
  return (
    <>
      <Menu.Separator className="menu-separator" />
      <Menu.RadioGroup value={survey.workflow ?? ''} aria-label="Job">
        <Menu.Label className="menu-note muted">Job</Menu.Label>
        {[...WORKFLOWS, undefined].map((workflow) => (
          <Menu.RadioItem
            key={workflow ?? ''}
            value={workflow ?? ''}
            onSelect={() => void updateSurvey(store, { workflow }).catch(showErrorToast)}
          >
            <Check visibility={workflow === survey.workflow ? 'visible' : 'hidden'} />
            {workflow ? WORKFLOW_DETAILS[workflow].title : 'Any: show everything'}
          </Menu.RadioItem>
        ))}
      </Menu.RadioGroup>
    </>
  );
}

/** Always mounted, so it also renders the drop target and the toasts. */
export function SurveyMenu(): ReactNode {
  const session = useSession();
  const survey = useSurvey((state) => state.survey);
  const surveys = useSurvey((state) => state.surveys);
  // The dialog is tied to a survey ID, since another tab may delete that survey.
  const [dialog, setDialog] = useState<{ kind: 'new' | 'rename' | 'delete' | 'team'; surveyId?: string }>();
  const dialogKind = dialog?.surveyId === survey?.id ? dialog?.kind : undefined;
  const createDialogOpener = (kind: 'new' | 'rename' | 'delete' | 'team') => () =>
    setDialog({ kind, surveyId: survey?.id });
  const closeDialog = (): void => setDialog(undefined);
  const trigger = useRestoreFocus(dialogKind !== undefined);
  const fileInput = useRef<HTMLInputElement>(null);

  return (
    <>
      <Menu.Root modal={false}>
        <Menu.Trigger ref={trigger} className="plain survey-name">
          <span className="visually-hidden">Survey menu: </span>
          <span>{survey?.name ?? 'No survey yet'}</span>
          <ChevronDown />
        </Menu.Trigger>
        <Menu.Content className="menu survey-menu" align="start" sideOffset={4} collisionPadding={8}>
          {survey?.isSample && (
            <Menu.Item onSelect={() => showScreen('start')}>
              <House /> Start your own
            </Menu.Item>
          )}
          <Menu.Item onSelect={createDialogOpener('new')}>
            <Plus /> New survey
          </Menu.Item>
          <Menu.Item onSelect={() => fileInput.current!.click()}>
            <FolderInput /> Open survey file
          </Menu.Item>
          {survey && (
            <>
              <Menu.Item onSelect={() => void downloadSurveyFile(session, survey)}>
                <Save /> Save survey file
              </Menu.Item>
              <Menu.Item onSelect={createDialogOpener('team')}>
                <Users /> Split and merge
              </Menu.Item>
              <Menu.Item onSelect={createDialogOpener('rename')}>
                <Pencil /> Rename
              </Menu.Item>
              <Menu.Item onSelect={createDialogOpener('delete')}>
                <Trash2 /> Delete
              </Menu.Item>
              {!survey.isSample && <WorkflowMenuItems survey={survey} />}
              <Menu.Separator className="menu-separator" />
              <Menu.RadioGroup value={survey.id} aria-label="Surveys">
                <Menu.Label className="menu-note muted">Surveys</Menu.Label>
                {surveys.map(({ id, name }) => (
                  <Menu.RadioItem
                    key={id}
                    value={id}
                    onSelect={() => void openSurvey(session.store, id).catch(showErrorToast)}
                  >
                    <Check visibility={id === survey.id ? 'visible' : 'hidden'} /> <span>{name}</span>
                  </Menu.RadioItem>
                ))}
              </Menu.RadioGroup>
            </>
          )}
        </Menu.Content>
      </Menu.Root>
      <input
        ref={fileInput}
        type="file"
        accept={`${SURVEY_EXTENSION},.zip`}
        hidden
        onChange={({ target }) => {
          if (target.files?.[0]) void importSurveyFile(session, target.files[0]);
          target.value = '';
        }}
      />
      {dialogKind === 'new' && (
        <NameDialog
          title="New survey"
          onName={(name) => createSurvey(session.store, { name }).then(() => showScreen('photos'))}
          onClose={closeDialog}
        />
      )}
      {dialogKind === 'rename' && (
        <NameDialog
          title="Rename survey"
          name={survey!.name}
          onName={(name) => updateSurvey(session.store, { name })}
          onClose={closeDialog}
        />
      )}
      {dialogKind === 'delete' && (
        <ConfirmDialog
          title="Delete survey"
          onConfirm={() => offerUndo(session, `Deleted “${survey!.name}”.`, deleteSurvey(session.store, survey!.id))}
          onClose={closeDialog}
        >
          The results, decisions and notes of “{survey!.name}” will be deleted. Your original files are not touched.
        </ConfirmDialog>
      )}
      <Suspense>{dialogKind === 'team' && <TeamDialog onClose={closeDialog} />}</Suspense>
      <DropTarget />
      <ToastList />
    </>
  );
}
