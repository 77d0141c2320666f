import type { SurveySession } from '../../app/survey-session.ts';
import { appErrors } from '../../app/errors.ts';
import { createSurvey, updateSurvey } from '../../storage/surveys.ts';
import { getMapSettings, type Area, type MapSettings, type Terrain } from '../../survey/map-settings.ts';
import { formatCount } from '../common/format.ts';
import { showScreen } from '../common/navigation.ts';
import { runTask, showToast } from '../common/toasts.ts';

function getCurrentMapSettings({ store }: SurveySession): MapSettings {
  return getMapSettings(store.state.getState().survey);
}

/** A function is applied to the stored settings too, so it must be pure. See `updateSurvey`. */
export function updateMapSettings(
  session: SurveySession,
  changes: Partial<MapSettings> | ((settings: MapSettings) => Partial<MapSettings>),
): Promise<void> {
  return updateSurvey(session.store, (survey) => {
    const settings = getMapSettings(survey);
    return { mapSettings: { ...settings, ...(typeof changes === 'function' ? changes(settings) : changes) } };
  });
}

export function updateAreas(session: SurveySession, change: (areas: Area[]) => Area[]): Promise<void> {
  return updateMapSettings(session, ({ areas }) => ({ areas: change(areas) }));
}

export function importAreas(session: SurveySession, file: File): Promise<void> {
  return runTask(`Reading ${file.name}`, async () => {
    const { survey } = session.store.state.getState();
    const { readAreas } = await import('../../media/areas/read-areas.ts');
    const { areas, skippedCount } = await readAreas(file, getCurrentMapSettings(session).areas);
    if (session.store.state.getState().survey?.id !== survey?.id) {
      throw appErrors.createError('survey-changed-during-import', { fileName: file.name });
    }
    // Photos are never added to the sample survey, so their areas must not be either.
    if (!survey || survey.isSample) await createSurvey(session.store, { workflow: survey?.workflow });
    await updateAreas(session, (existing) => [...existing, ...areas]);
    const skippedText = skippedCount > 0 ? ` Passed over ${formatCount(skippedCount, 'feature')} with no polygon.` : '';
    showToast(`Added ${formatCount(areas.length, 'area')} to the map.${skippedText}`);
    if (session.store.state.getState().photos.some(({ run }) => run)) showScreen('map');
  });
}

/** Does nothing if another survey has been opened since `surveyId` was. */
export async function updateTerrain(
  session: SurveySession,
  surveyId: string,
  change: (terrain: Terrain | undefined) => Terrain | undefined,
): Promise<void> {
  if (session.store.state.getState().survey?.id !== surveyId) return;
  await updateMapSettings(session, ({ corrections }) => ({
    corrections: { ...corrections, terrain: change(corrections.terrain) },
  }));
}

/** Keeps the launch elevations only for the same file, since another may have another vertical datum. */
export function importTerrain(session: SurveySession, file: File): Promise<void> {
  return runTask(`Reading ${file.name}`, async ({ signal }) => {
    const { state, originals } = session.store;
    const { survey, photos } = state.getState();
    const { readTerrain } = await import('../../media/terrain/read-terrain.ts');
    const sources = await Promise.all(
      photos.map(async (photo) => (photo.run ? photo : ((await originals.findFile(photo)) ?? photo))),
    );
    const grid = await readTerrain(file, sources, signal);
    await updateTerrain(session, survey!.id, (previous) => ({
      ...(previous?.name === file.name && previous),
      name: file.name,
      grid,
    }));
  });
}
