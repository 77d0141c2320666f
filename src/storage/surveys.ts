import { DEFAULT_FILTER, generateId, type Survey } from '../survey/survey.ts';
import { codecs } from './codecs/index.ts';
import { runWriteTransaction } from './database.ts';
import type { SurveyStore } from './survey-store.ts';

function createDefaultSurvey(): Survey {
  const now = Date.now();
  const dateText = new Date(now).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
  return {
    id: generateId(),
    name: `Survey ${dateText}`,
    createdAt: now,
    openedAt: now,
    isPaused: false,
    filter: DEFAULT_FILTER,
  };
}

export async function createSurvey(
  store: SurveyStore,
  overrides: Partial<Pick<Survey, 'name' | 'workflow' | 'isSample'>> = {},
): Promise<void> {
  const { database } = store;
  const survey = { ...createDefaultSurvey(), ...overrides };
  await runWriteTransaction(database, [database.surveys], () =>
    database.surveys.add(codecs.surveyCodec.encode(survey)),
  );
  await store.loadSurvey(survey.id);
  store.broadcastChange({ surveyId: survey.id });
}

export async function openSurvey(store: SurveyStore, id: string): Promise<void> {
  await store.loadSurvey(id);
  await updateSurvey(store, { openedAt: Date.now() });
}

type SurveyChanges = Partial<Omit<Survey, 'id'>>;

/**
 * Updates the open survey's mirror at once, then its record. A failure reverts the mirror. Pass a pure function if the
 * changes depend on the current value: it is called again with the stored record, which another tab may have changed.
 */
export async function updateSurvey(
  store: SurveyStore,
  changes: SurveyChanges | ((survey: Survey) => SurveyChanges),
): Promise<void> {
  const { database } = store;
  const surveyId = store.getOpenSurveyId();
  const applyChanges = (survey: Survey): Survey =>
    survey.id === surveyId ? { ...survey, ...(typeof changes === 'function' ? changes(survey) : changes) } : survey;
  store.applyOptimisticUpdate(({ survey, surveys }) => ({
    survey: applyChanges(survey!),
    surveys: surveys.map(applyChanges),
  }));
  try {
    await runWriteTransaction(database, [database.surveys], async () => {
      const row = await database.surveys.get(surveyId);
      if (row) await database.surveys.put(codecs.surveyCodec.encode(applyChanges(codecs.surveyCodec.decode(row))));
    });
    store.broadcastChange({ surveyId });
  } catch (error) {
    await store.reloadChange({ surveyId });
    throw error;
  }
}
